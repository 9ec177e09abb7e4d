"""A snapshot leaves out exactly what git ignores."""

import os
import random
import stat
import subprocess

import anyio
import pytest

from tools.user_files.undo.listing import NewRules, walk

FOLDERS = ["", "src/", "src/build/", "build/", "build/keep/", "a b/"]
NAMES = ["a.py", "b.log", "keep.log", ".env", "#x", "!y", "c[1]", "{z}", "é", "trail "]
LINES = [
    *["*.log", "!keep.log", "build/", "/build", "!build/", "src/*.py", "**/keep", "build/**", "src/**/a.py"],
    *["*", "!*/", "!*.py", ".*", "\\#x", "#x", "\\!y", "c\\[1]", "[ab].*", "[!a].log", "[^b].py", "?", "{z}"],
    *["a b/", "trail\\ ", "a.py  ", "b.log\r", "build/*", "!build/keep", "[[:alpha:]].py", "/", "", "a.py/"],
]


@pytest.fixture
def git(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    for folder in FOLDERS:
        (tmp_path / "repo" / folder).mkdir(parents=True, exist_ok=True)
        for name in NAMES:
            (tmp_path / "repo" / folder / name).touch()

    def run(*arguments, cwd="repo"):
        environment = {"HOME": str(tmp_path), "PATH": os.environ["PATH"], "GIT_LITERAL_PATHSPECS": "1"}
        return subprocess.check_output(["git", *arguments], cwd=tmp_path / cwd, env=environment)

    return run


def listed_by(git, cwd="repo"):
    return set(git("ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=cwd).split(b"\0")[:-1])


def walked(folder):
    root = bytes(folder.resolve())
    listings = anyio.run(anyio.to_thread.run_sync, lambda: list(walk(root, {}, (), NewRules.FOLLOW)))
    return {
        os.path.relpath(parent + b"/" + name, root)
        for parent, listing in listings
        for name, stamp in listing.stamps.items()
        if not stat.S_ISDIR(stamp[0])
    }


@pytest.mark.parametrize("seed", range(30))
def test_any_rules_agree_with_git(tmp_path, git, seed):
    chance = random.Random(seed)
    git("init", "-q", f"--object-format={chance.choice(['sha1', 'sha256'])}")
    git("config", "core.excludesFile", "~/excludes")
    for file in ("repo/.gitignore", "repo/src/.gitignore", "repo/.git/info/exclude", "excludes"):
        (tmp_path / file).parent.mkdir(exist_ok=True)
        (tmp_path / file).write_text("\n".join(chance.sample(LINES, chance.randrange(5))))
    git("add", "-f", *(chance.choice(FOLDERS) + chance.choice(NAMES) for _ in range(4)))
    git("add", "-f", "--intent-to-add", "build/keep/b.log")
    git("update-index", "--index-version", chance.choice("34"))
    assert walked(tmp_path / "repo") == listed_by(git)


def test_a_subfolder_has_its_repositorys_rules_unless_they_ignore_all_of_it(tmp_path, git):
    git("init", "-q")
    (tmp_path / "repo/.gitignore").write_text("\ufeff*.log\n/build\n")
    assert walked(tmp_path / "repo/src") == listed_by(git, "repo/src")
    assert b"a.py" in walked(tmp_path / "repo/build")

"""A search never says "nothing" about something that is there, and never shows what needs approval."""

import random
import re
import subprocess

import pytest

from tests.tools.workspace import Workspace


@pytest.fixture
def space(tmp_path):
    return Workspace(tmp_path / "project")


@pytest.mark.parametrize("in_repository", [True, False])
@pytest.mark.parametrize(
    ("ignore_file", "rule"),
    [(".gitignore", "out/"), (".gitignore", "out/**"), (".gitignore", "*.py"), ("out/.gitignore", "*")],
)
def test_an_ignored_folder_that_is_named(space, in_repository, ignore_file, rule):
    space.put(ignore_file, f"{rule}\n")
    space.put("out/deep/a.py", "hit\n")
    if in_repository:
        subprocess.run(["git", "init", "-q"], cwd=space.folder, check=True)
    assert space.glob("*.py").startswith("No files found")
    for folder in ("out", "out/deep"):
        assert space.glob("*.py", path=folder) == space.glob(f"{folder}/**/*.py") == "out/deep/a.py"
        assert space.grep("hit", path=folder) == "out/deep/a.py\n1:hit"


def test_the_projects_rules_hide_no_part_of_a_dependency(space):
    space.put(".gitignore", "node_modules\ndist\n")
    for name in ("README.md", "dist/index.js"):
        space.put(f"node_modules/p/{name}", "hit\n")
    subprocess.run(["git", "init", "-q"], cwd=space.folder, check=True)
    assert "dist/index.js" in space.grep("hit", path="node_modules/p")


@pytest.mark.parametrize("above_is_repository", [True, False])
def test_an_ignore_file_above_the_project(space, above_is_repository):
    for name, text in {"../.gitignore": "*\n", ".gitignore": "*.log\n", "a": "hit", "b.log": "hit"}.items():
        space.put(name, text)
    if above_is_repository:
        subprocess.run(["git", "init", "-q"], cwd=space.folder.parent, check=True)
    assert space.grep("hit") == "a\n1:hit"


@pytest.mark.parametrize(
    ("content", "pattern", "expected"),
    [
        ("a Café b\n".encode("latin-1"), "a.*b", "1:a Caf\ufffd b"),
        ("x\r\nCafé\r\n".encode("utf-16"), "Café$", "2:Café"),
        (b"\xef\xbb\xbfhit\n", "^hit", "1:hit"),
        (b"s = '\0'\nhit\n", "hit", "2:hit"),
        (b"a\r\n\r\nb\r\n", r"a\n+b", "1:a\n2:\n3:b"),
        (b"a\r\nb\r\n", "a[^\\n]*\nb", "1:a\n2:b"),
        (b"a\\nb\n", r"a\\nb", "1:a\\nb"),
    ],
)
def test_text_as_people_save_it(space, content, pattern, expected):
    space.put("f", content)
    assert space.grep(pattern, multiline="n" in pattern) == f"f\n{expected}"


@pytest.mark.parametrize(
    ("text", "encoding", "pattern"),
    [("Café", "cp1252", "Café"), ("Café", "cp1252", r"Caf\w"), ("表示", "shift_jis", "表示")],
)
def test_a_file_that_the_pattern_cannot_be_matched_in_is_named(space, text, encoding, pattern):
    space.put("legacy", f"{text}\n".encode(encoding))
    space.put("plain", "other\n")
    assert space.grep(pattern).endswith("\n[Not UTF-8, so only ASCII can be found in them: legacy]")


def test_a_binary_file_that_matches_is_named(space):
    space.put("a.out", b"\x7fELF\2\1\1\0\0\0\0hit\0")
    space.put("a.c", "hit\n")
    assert space.grep("hit") == "a.c\n1:hit\n[Binary files that match: a.out]"


def test_media_and_compiled_files_are_searched_when_no_text_matches(space):
    space.put("a.so", b"\x7fELF\2\1\1\0\0\0\0hit\0")
    for path in (".", "a.so"):
        assert space.grep("hit", path=path).endswith("\n[Binary files that match: a.so]")


@pytest.mark.parametrize("encoding", ["utf-32", "utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("text", ["a hit\r\n", "Привет, hit\n" * 999])
def test_unicode_that_cannot_be_searched_is_named(space, encoding, text):
    space.put("wide", text.encode(encoding))
    space.put("plain", "hit\n")
    assert space.grep("hit") == "plain\n1:hit\n[UTF-32, or UTF-16 without a BOM, so not searched: wide]"


def test_a_late_nul_hides_no_match_and_counts_none_twice(space):
    space.put("log", b"hit\n" * 100_000 + b"\0hit\n")
    space.put("plain", "hit\n")
    assert space.grep("hit", output_mode="count") == "log:100001\nplain:1"


@pytest.mark.parametrize("name", ["a b ", "[x]", "{a,b}*", "é!"])
def test_a_link_out_with_an_odd_name_hides_nothing_else(space, name):
    space.put("../outside/f", "hit\n")
    space.put("x/f", "hit\n")
    (space.folder / name).symlink_to("../outside")
    assert re.fullmatch(rf"x/f\n1:hit\n\[.*: {re.escape(name)}\]", space.grep("hit"))


def test_a_long_line_is_cut_around_its_match(space):
    space.put("f", "é" * 100_000 + "hit" + "é" * 1000 + "\n")
    assert space.grep("hit") == f"f\n1:[from column 199851] {'é' * 75}hit{'é' * 173} [cut at column 200350]"
    assert space.read(column=200350).split("\n")[1] == "é" * 827


def test_links_are_followed_within_bounds(space):
    space.put("real/a.conf", "hit\n")
    space.put("../outside/b.conf", "hit\n")
    links = {"app/a.yaml": "../real/a.conf", "app/lib": "../real", "app/loop": ".", "app/dangling": "gone"}
    links |= {"app/out.yaml": "../../outside/b.conf", "app/far": "../../outside", "app/sub/far": "../far"}
    (space.folder / "app/sub").mkdir(parents=True)
    for name, target in links.items():
        (space.folder / name).symlink_to(target)
    assert space.glob("*").split("\n") == [
        "app/a.yaml",
        "app/lib/a.conf",
        "app/out.yaml",
        "real/a.conf",
        "[Links that lead elsewhere, searched only if path names them: app/far, app/sub/far]",
    ]
    assert space.grep("hit", path="app").endswith(
        ": app/a.yaml, app/far, app/lib, app/out.yaml, app/sub/far]"
    )
    space.context.reads_unasked = lambda path: path.is_relative_to(space.folder)
    *counts, note = space.grep("hit", path="app", output_mode="count").split("\n")
    assert counts == ["app/a.yaml:1", "app/lib/a.conf:1"]
    assert note.endswith("lead elsewhere: app/far, app/out.yaml, app/sub/far]")


def test_a_secret_is_named_alike_whether_it_matches_or_not(space):
    space.put(".env", "KEY=abc\n")
    space.context.secrets_among = lambda paths: {path for path in paths if path.name == ".env"}
    assert space.grep("KEY=a") == space.grep("KEY=z")
    assert space.grep("KEY=a").endswith("may hold secrets or lead elsewhere: .env]")
    space.put("a.py", "KEY\n")
    assert re.fullmatch(r"a\.py\n1:KEY\n\[.*lead elsewhere: \.env\]", space.grep("KEY"))
    assert space.grep("KEY", glob="*.py") == "a.py\n1:KEY"
    assert space.grep("KEY", path=".env") == ".env\n1:KEY=abc"


def test_an_empty_result_says_where_it_looked(space):
    space.put("build/a.txt", "other\n")
    space.context.cwd = space.folder / "build"
    assert space.grep("hit").startswith(f"No matching lines found in {space.folder}/build. ")
    assert space.glob("*.py").startswith(f"No files found in {space.folder}/build. ")
    assert space.grep("hit", path="a.txt") == f"No matching lines found in {space.folder}/build/a.txt."


def test_a_file_that_is_secret_by_its_content_is_left_out_whether_it_matches_or_not(space):
    space.put("deploy", "KEY=abc\n")
    space.context.has_secret_name = lambda name: False
    space.context.secrets_among = lambda paths: {path for path in paths if path.name == "deploy"}
    assert space.grep("KEY=a") == space.grep("KEY=z")


CONTENTS = [b"hit\n", b"miss\n", b"s = '\0'\nhit\n", b"miss\0\n", b"\x7fELF\2\1\1\0\0\0\0hit\0"]


@pytest.mark.parametrize("seed", range(8))
def test_a_kept_survey_finds_the_matches_that_a_new_one_would(space, seed):
    chance = random.Random(seed)
    space.put("../outside", "hit\n")
    space.put("sub/first", "miss\n")
    for _ in range(8):
        name = f"sub/{chance.choice(['a', 'b [1]', 'c.o', 'first'])}"
        (space.folder / name).unlink(missing_ok=True)
        if chance.random() < 0.2:
            (space.folder / name).symlink_to(chance.choice(["first", "../../outside"]))
        elif chance.random() < 0.9:
            space.put(name, chance.choice(CONTENTS))
        # Other options make it a search that has not been surveyed.
        kept, new = space.grep("hit"), space.grep("hit", glob=f"!{chance.random()}")
        assert kept.split("\n[")[0] == new.split("\n[")[0]


def test_nothing_found_names_a_secret_file_that_is_newer_than_the_survey(space):
    space.put("sub/a", "other\n")
    space.context.secrets_among = lambda paths: {path for path in paths if path.name == ".env"}
    space.grep("hit")
    space.put("sub/.env", "KEY=abc\n")
    assert space.grep("hit").endswith("lead elsewhere: sub/.env]")

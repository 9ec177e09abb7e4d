import os
import re

import anyio
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.tools.workspace import Workspace
from tools.base import ToolError
from tools.search import GLOB, GREP, ripgrep

VISIBLE = [".hidden/h.py", "app/[id]/page.tsx", "my notes/n.md", "src/a.py", "src/deep/b.ts", "top.py"]


@pytest.fixture
def space(tmp_path):
    return Workspace(tmp_path)


@pytest.fixture(params=["repository", "plain folder"])
def project(request, tmp_path):
    space = Workspace(tmp_path / "project")
    for name in [*VISIBLE, "build/out.py", "src/debug.log", "src/made/m.py", "../outside/secret.py"]:
        space.put(name, "needle\n")
    space.put(".gitignore", "build/\n*.log\n/src/made/\n.gitignore\n")
    if request.param == "repository":
        space.put(".git/config", "needle\n")
        space.put("../.gitignore", "*\n")
    (space.folder / "folder-link").symlink_to("../outside")
    return space


@pytest.fixture(params=["Glob", "Grep"])
def files(request, project):
    def search(glob, **more):
        if request.param == "Glob":
            text = project.glob(glob, **more)
        else:
            text = project.grep("needle", glob=glob, output_mode="files_with_matches", **more)
        listed = re.sub(r"\n\[.*: folder-link\]", "", text)
        return [] if text.startswith("No files found") else listed.split("\n")

    return search


@pytest.mark.parametrize(
    ("glob", "path", "expected"),
    [
        ("**/*", None, VISIBLE),
        ("*.py", None, [".hidden/h.py", "src/a.py", "top.py"]),
        ("./*.py", None, ["top.py"]),
        ("*.log", None, []),
        ("src/**/*.{py,ts}", None, ["src/a.py", "src/deep/b.ts"]),
        ("*", "src", ["src/a.py", "src/deep/b.ts"]),
        ("src/*.py", "src", ["src/a.py"]),
        ("*", "build", ["build/out.py"]),
        ("!deep", "src", ["src/a.py"]),
        ("app/[id]/*", None, ["app/[id]/page.tsx"]),
        ("my notes/*", None, ["my notes/n.md"]),
        ("src/", None, ["src/a.py", "src/deep/b.ts"]),
        ("build/*.py", None, ["build/out.py"]),
    ],
)
def test_covers_the_right_files(files, glob, path, expected):
    assert files(glob, path=path) == expected


def test_leaves_out_what_may_not_be_read(project, files):
    project.context.may_read = lambda path: path != project.folder / "src/a.py"
    assert files("*.py") == [".hidden/h.py", "top.py"]
    assert project.grep("needle", path="src", head_limit=1) == "src/deep/b.ts\n1:needle"


def test_a_glob_that_leads_outside_declares_where(project, files):
    outside = project.folder.parent / "outside"
    for glob in ("../outside/*.py", f"{outside}/**/*.py", "folder-link/*"):
        assert GLOB.access(GLOB.parse({"pattern": glob}), project.context).path.resolve() == outside
        assert (
            GREP.access(GREP.parse({"pattern": "x", "glob": glob}), project.context).path.resolve() == outside
        )
    assert files(f"{project.folder}/src/*.py") == ["src/a.py"]
    with pytest.raises(ToolError, match="only at its start"):
        files("*/../../outside/*")


def test_ignores_the_users_ripgrep_config(project, files, monkeypatch):
    monkeypatch.setenv("RIPGREP_CONFIG_PATH", str(project.put("../config", "--no-ignore\n--follow\n")))
    assert files("*") == VISIBLE


@pytest.mark.parametrize(
    ("pattern", "arguments", "expected"),
    [
        ("two", {}, "a.py\n2:two\n\nb.md\n1:two\n7:two"),
        ("two$", {"type": "md", "-n": False}, "b.md\ntwo\ntwo"),
        ("TWO", {"-i": True, "path": "a.py"}, "a.py\n2:two"),
        ("two", {"-C": 1}, "a.py\n1-one\n2:two\n3---flag\n\nb.md\n1:two\n2-2\n--\n6-6\n7:two"),
        ("two", {"context": 4, "-B": 0, "glob": "*.py"}, "a.py\n2:two\n3---flag"),
        ("two", {"-B": 1, "offset": 2}, "b.md\n6-6\n7:two"),
        ("two", {"output_mode": "count", "glob": "*.py, *.md"}, "a.py:1\nb.md:2"),
        ("(?<=t)wo", {"path": "a.py"}, "a.py\n2:two"),
        ("--flag", {}, "a.py\n3:--flag"),
        (r"\r$", {"output_mode": "count"}, "b.md:7"),
        ("one.two", {"multiline": True}, "a.py\n1:one\n2:two"),
        ("one.two", {"multiline": True, "offset": 1}, "a.py\n2:two"),
        (
            "two",
            {"head_limit": 1},
            "a.py\n2:two\n[2 more of 3 matching lines: narrow the search, or go on with offset=1]",
        ),
        ("two", {"offset": 3}, "Offset 3 is past the last of 3 matching lines."),
    ],
)
def test_grep_output(space, pattern, arguments, expected):
    space.put("a.py", "one\ntwo\n--flag")
    space.put("b.md", "\ufefftwo\r\n2\r\n3\r\n4\r\n5\r\n6\r\ntwo\r\n")
    assert space.grep(pattern, **arguments) == expected


@pytest.mark.parametrize(
    ("pattern", "arguments", "reason"),
    [
        ("(", {}, "unclosed group"),
        ("a\nb", {}, "multiline"),
        ("a", {"type": "nonesuch"}, "unrecognized file type"),
        ("a", {"-v": True}, "unknown field `-v`"),
        ("a", {"path": "gone"}, "gone does not exist"),
        ("a", {"path": "pipe"}, "neither a folder nor a regular file"),
        ("a", {"glob": "{1..5000}"}, "too many alternatives"),
        ("a", {"glob": "![a"}, "glob"),
        ("a\0", {}, "Invalid input"),
    ],
)
def test_grep_says_what_is_wrong(space, pattern, arguments, reason):
    os.mkfifo(space.folder / "pipe")
    with pytest.raises(ToolError, match=reason):
        space.grep(pattern, **arguments)


def test_an_empty_folder_is_no_error(space):
    assert re.fullmatch(r"No files found[^\n]*", space.glob("*.py"))
    assert re.fullmatch(r"No matching lines found[^\n]*", space.grep("a", glob="*.py"))


def test_odd_names_and_bytes(space):
    space.put("-n\n1:x", b"hit \xff\n")
    assert space.grep("hit") == "-n\\n1:x\n1:hit \ufffd"


def test_glob_pages(space):
    for number in range(130):
        space.put(f"{number:03}", "")
    assert space.glob("*").endswith(
        "099\n[30 more of 130 files: narrow the search, or go on with offset=100]"
    )
    assert space.glob("*", offset=100).split() == [str(number) for number in range(100, 130)]


@settings(max_examples=15)
@given(
    st.lists(st.lists(st.booleans(), max_size=8), max_size=4),
    st.integers(1, 5),
    st.integers(0, 2),
    st.booleans(),
)
def test_pages_hold_every_match_once(tmp_path_factory, contents, limit, around, multiline):
    space = Workspace(tmp_path_factory.mktemp("pages"))
    for file, lines in enumerate(contents):
        space.put(
            f"f{file}", "".join(f"hit{file}.{at}\n" if hit else "miss\n" for at, hit in enumerate(lines))
        )
    found, offsets = [], [0]
    while offsets:
        text = space.grep("hit", head_limit=limit, offset=offsets[0], context=around, multiline=multiline)
        found += re.findall(r":hit(.*)", text)
        offsets = re.findall(r"offset=(\d+)", text)
    assert found == [
        f"{file}.{at}" for file, lines in enumerate(contents) for at, hit in enumerate(lines) if hit
    ]


def test_a_page_is_bounded(space):
    space.put("many", ("x" * 2000 + "\n") * 500 + "hit\n")
    everything, around = space.grep("x", head_limit=0), space.grep("hit", context=500)
    assert max(len(everything), len(around)) <= 30_000
    assert "more of 500 matching lines" in everything
    assert around.endswith("501:hit\n[context cut: Read shows the rest]")


def test_says_how_to_get_ripgrep(space, monkeypatch):
    monkeypatch.setattr(ripgrep, "find_program", lambda name: None)
    with pytest.raises(ToolError, match=r"install ripgrep.*grep or find in Bash"):
        space.glob("*")


@pytest.fixture
def stuck(space, monkeypatch):
    """A ripgrep that never ends. The file gets its process id."""
    space.put("bin/rg", "#!/bin/sh\necho $$ > draft; mv draft pid; exec sleep 60\n").chmod(0o755)
    monkeypatch.setattr(ripgrep, "find_program", lambda name: f"{space.folder}/bin/rg")
    return space.folder / "pid"


def test_cancelling_ends_ripgrep(space, stuck):
    async def cancel_once_started():
        async with anyio.create_task_group() as group:
            group.start_soon(GREP.run, GREP.parse({"pattern": "a"}), space.context)
            while not stuck.exists():
                await anyio.sleep(0.005)
            group.cancel_scope.cancel()

    anyio.run(cancel_once_started)
    with pytest.raises(ProcessLookupError):
        os.kill(int(stuck.read_text()), 0)


def test_a_search_that_never_ends_is_given_up(space, stuck, monkeypatch):
    monkeypatch.setattr(ripgrep, "TIMEOUT_SECONDS", 0)
    with pytest.raises(ToolError, match="narrower path"):
        space.glob("*")


def test_results_come_with_what_could_not_be_searched(space, monkeypatch):
    script = (
        '#!/bin/sh\ncase "$*" in */dev/null) exit 1;; esac\nprintf "./a\\0"; echo "./b: denied" >&2; exit 2\n'
    )
    space.put("bin/rg", script).chmod(0o755)
    monkeypatch.setattr(ripgrep, "find_program", lambda name: f"{space.folder}/bin/rg")
    assert space.glob("*") == "a\n[Not everything could be searched: ./b: denied]"

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from tests.tools.workspace import Workspace
from tools.base import ToolError


@pytest.fixture
def space(tmp_path):
    return Workspace(tmp_path)


@pytest.mark.parametrize(
    ("before", "old", "new", "after"),
    [
        (b"a\nb\n", "b", "c\nd", b"a\nc\nd\n"),
        (b"a\r\nb\r\n", "a\nb", "a\nx\nb", b"a\r\nx\r\nb\r\n"),
        (b"a\r\nb\r\n", "a\r\nb", "x\r\ny", b"x\r\ny\r\n"),
        (b"a\r\nb\nc\r\nd\n", "a\nb\nc\n", "a\nB\nc\n", b"a\r\nB\nc\r\nd\n"),
        (b"a\r\nb\nc\r\nd\n", "a\nb\nc\n", "b\nc\n", b"b\nc\r\nd\n"),
        (b"a\nb\r\nc", "b", "x\ny", b"a\nx\r\ny\r\nc"),
        (b"a\nb\r\nc", "c", "x\ny", b"a\nb\r\nx\r\ny"),
        (b"a\r\nb\nc\n", "\nb", "", b"a\nc\n"),
        (b"\xef\xbb\xbfa\n", "a", "b", b"\xef\xbb\xbfb\n"),
        (b"caf\xe9\nx\n", "x", "y", b"caf\xe9\ny\n"),
        (b"a.*b", ".*", "\\1$&", b"a\\1$&b"),
    ],
)
def test_changes_only_the_match(space, before, old, new, after):
    path = space.known(before)
    space.edit(old, new)
    assert path.read_bytes() == after


@given(
    st.lists(st.sampled_from(["a", "b", "\n", "\r\n"])),
    st.text("ab\n", min_size=1, max_size=3),
    st.text("c\n"),
)
def test_line_ends_do_not_affect_what_is_replaced(tmp_path_factory, parts, old, new):
    plain = "".join(parts).replace("\r", "")
    assume(old in plain and old != new)
    space = Workspace(tmp_path_factory.mktemp("edit"))
    path = space.known("".join(parts))
    space.edit(old, new, replace_all=True)
    assert path.read_bytes().replace(b"\r\n", b"\n").decode() == plain.replace(old, new)


def test_answers_briefly_and_gives_the_frontend_a_patch(space):
    path = space.known("".join(f"{number}\n" for number in range(1, 10)))
    result = space.edit("5", "five")
    lines = [" 2", " 3", " 4", "-5", "+five", " 6", " 7", " 8"]
    hunk = {"oldStart": 2, "oldLines": 7, "newStart": 2, "newLines": 7, "lines": lines}
    assert result.text == "Updated f (line 5)"
    assert result.output == {"type": "update", "filePath": str(path), "structuredPatch": [hunk]}
    assert space.edit("\n", ";", replace_all=True).text == "Updated f (9 replacements)"


SOURCE = "import os\n\ndef total(items):\n\tcount = len(items)\n\treturn count + 1\n"


@pytest.mark.parametrize(
    ("content", "old", "ending"),
    [
        (
            SOURCE,
            "    count = len(items)\n    return",
            "whitespace from lines 4-5:\n\tcount = len(items)\n\treturn count + 1",
        ),
        (
            SOURCE,
            "def total(xs):\n\tcount = len(items)",
            "is lines 3-4:\ndef total(items):\n\tcount = len(items)",
        ),
        (SOURCE, "return count + 2", "is line 5:\n\treturn count + 1"),
        (SOURCE, "class Unrelated", "nor anything like it. Read the file again."),
        (SOURCE, "   ", "nor anything like it. Read the file again."),
        (
            b"caf\xe9 noir\n",
            "caf\ufffd noir",
            "edit around it. old_string was not found. The nearest text is line 1:\ncaf\ufffd noir",
        ),
        (
            SOURCE,
            "count",
            "2 times, at lines 4, 5. Add surrounding text to single one out, or set replace_all.",
        ),
        (
            "x\nx\nx\n",
            "x\nx",
            "2 times, at lines 1, 2. Add surrounding text to single one out, or set replace_all.",
        ),
        (SOURCE, "", "use Write for a whole file."),
        ("new", "new", "the same as old_string, line ends aside."),
        (SOURCE, "\ud800", "not valid Unicode."),
    ],
)
def test_explains_a_failed_match(space, content, old, ending):
    path = space.known(content)
    before = path.read_bytes()
    with pytest.raises(ToolError) as failure:
        space.edit(old, "new")
    assert str(failure.value).endswith(ending)
    assert path.read_bytes() == before


def test_a_missing_file_is_not_created(space):
    with pytest.raises(ToolError, match="sub/f does not exist"):
        space.edit("a", "b", "sub/f")
    assert not list(space.folder.iterdir())


def test_a_result_past_the_limit_is_refused(space):
    space.known("a" * 100_000)
    with pytest.raises(ToolError, match="up to 32 MiB"):
        space.edit("a", "b" * 100_000, replace_all=True)

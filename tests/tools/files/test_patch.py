import pytest
from hypothesis import given
from hypothesis import strategies as st

from tools.files import patch
from tools.files.patch import patch_fields
from tools.user_files.line_ends import lines_of


def side(hunk, marks):
    text, mark = "", ""
    for line in hunk["lines"]:
        if line[0] == "\\" and mark in marks:
            text = text.removesuffix("\n")
        elif line[0] in marks:
            text += line[1:] + "\n"
        mark = line[0]
    return lines_of(text.encode())


def applied(before, hunks):
    lines = lines_of(before)
    for hunk in hunks:
        old, new, at = side(hunk, " -"), side(hunk, " +"), hunk["newStart"] - 1
        assert (len(old), len(new)) == (hunk["oldLines"], hunk["newLines"])
        assert lines_of(before)[hunk["oldStart"] - 1 :][: len(old)] == old == lines[at : at + len(old)]
        lines[at : at + len(old)] = new
    return b"".join(lines)


PIECES = st.lists(st.sampled_from([b"a\n", b"b\r\n", b"\n", b"c", b"1\n2\n3\n4\n5\n6\n7\n"]), max_size=25)


@given(PIECES.map(b"".join), PIECES.map(b"".join))
def test_the_patch_turns_the_old_file_into_the_new(before, after):
    assert applied(before, patch_fields(before, after)["structuredPatch"]) == after


def test_distant_changes_in_a_large_file_are_small_hunks():
    before = b"".join(b"line %d\n\n" % number for number in range(50_000))
    after = before.replace(b"line 7\n", b"new\n\nline 7\n").replace(b"line 49000\n", b"")
    hunks = patch_fields(before, after)["structuredPatch"]
    assert [[line for line in hunk["lines"] if line[0] != " "] for hunk in hunks] == [
        ["+new", "+"],
        ["-line 49000"],
    ]


def test_a_patch_too_large_for_a_frame_keeps_its_first_hunks():
    before = b"".join(b"line %d\n" % number for number in range(30_000))
    fields = patch_fields(before, before.replace(b"0\n", b"zero\n"))
    assert fields["patchTruncated"]
    assert 100 < len(fields["structuredPatch"]) < 10_000
    assert applied(before, fields["structuredPatch"]).startswith(b"line zero\nline 1\n")


@given(PIECES.map(b"".join), PIECES.map(b"".join), PIECES.map(b"".join), st.integers(1, 9))
def test_skipping_the_equal_ends_keeps_the_patch_right(common, old, new, block):
    before, after = common + old + common, common + new + common
    with pytest.MonkeyPatch.context() as patched:
        patched.setattr(patch, "BLOCK_BYTES", block)
        assert applied(before, patch_fields(before, after)["structuredPatch"]) == after

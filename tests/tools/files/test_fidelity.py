"""Files come back as they were, apart from the change, and nothing is overwritten unseen."""

import errno
import json
import os
from contextlib import suppress

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from eco.context.memory import Memory
from eco.context.receipt import Action, Receipt
from tests.tools.workspace import Workspace
from tools.base import ToolError


@pytest.fixture
def space(tmp_path):
    return Workspace(tmp_path)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_a_file_with_a_bom_keeps_its_encoding(space, encoding):
    path = space.put("f", "\ufeffa = tea\r\nb\r\n".encode(encoding))
    assert space.read() == "[lines 1-2 of 2]\na = tea\r\nb\r\n"
    assert space.edit("tea\nb", "thé\n😀").output["structuredPatch"][0]["lines"][-1] == "+😀\r"
    assert path.read_bytes() == "\ufeffa = thé\r\n😀\r\n".encode(encoding)
    space.write("é\n")
    assert path.read_bytes() == "\ufeffé\r\n".encode(encoding)


def test_a_file_that_belies_its_bom_is_refused(space):
    space.put("f", b"\xff\xfea\0b")
    with pytest.raises(ToolError, match="BOM says utf-16-le"):
        space.read()


@given(
    st.sampled_from(["shift_jis", "big5", "gb18030", "euc_kr", "iso2022_jp", "cp1252"]),
    st.text("表示功許é€\x80\\|0B$ \n", max_size=8),
    st.text("\\|0B$é", min_size=1, max_size=2),
    st.text("/é", max_size=2),
)
def test_an_edit_in_another_encoding_is_right_or_refused(tmp_path_factory, encoding, text, old, new):
    stored = f"表é {text}".encode(encoding, "ignore")
    assume("\ufffd" in stored.decode(errors="replace") or b"\x1b" in stored)
    space = Workspace(tmp_path_factory.mktemp("encodings"))
    path, expected = space.known(stored), stored.decode(encoding)
    with suppress(ToolError):
        space.edit(old, new, replace_all=True)
        expected = expected.replace(old, new)
    assert path.read_bytes().decode(encoding) == expected


def test_write_does_not_change_a_files_encoding(space):
    space.known("café\n".encode("latin-1"))
    with pytest.raises(ToolError, match="only ASCII"):
        space.write("café noir\n")


def test_source_with_a_stray_nul_is_text(space):
    path = space.put("f", b"s = '\0'\nn = 1\n")
    assert space.read().endswith("s = '\ufffd'\nn = 1\n")
    with pytest.raises(ToolError, match="would destroy"):
        space.write("s = '\ufffd'\nn = 2\n")
    space.edit("1", "2")
    assert path.read_bytes() == b"s = '\0'\nn = 2\n"


@pytest.mark.parametrize("new", ["x", "much longer"])
def test_hard_links_hold(space, new):
    os.link(space.known("old"), space.folder / "twin")
    assert space.edit("old", new).text == "Updated f (line 1; also its 1 other hard link)"
    assert (space.folder / "twin").read_text() == new


def test_a_full_disk_leaves_a_linked_file_as_it_was(space, monkeypatch):
    def fail(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    os.link(path := space.known("old"), space.folder / "twin")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(ToolError, match="No space left"):
        space.write("much longer")
    assert path.read_text() == "old"


def test_write_needs_every_line_of_the_present_file_seen(space):
    path = space.known("a\nb\n")
    path.write_text("a\nb\nby hand\n")
    space.read(limit=1)
    space.edit("a\nb\nb", "A\nb\nb")
    space.read(offset=2)
    with pytest.raises(ToolError, match="not seen all of f"):
        space.write("x\n")
    space.read(limit=1)
    space.edit("A", "a")
    assert space.write("x\n").text.startswith("Updated")


def test_a_change_made_during_the_write_survives(space, monkeypatch):
    path = space.known("old")
    monkeypatch.setattr(os, "fsync", lambda descriptor: path.write_text("by hand"))
    with pytest.raises(ToolError, match="another program"):
        space.edit("old", "new")
    assert path.read_text() == "by hand"


@pytest.mark.parametrize(
    ("receipt", "shown", "old", "allowed"),
    [
        (Receipt("Grep", "one", digest="1"), "a.py\n1:x = one", "one", True),
        (Receipt("Bash", "cat a.py", digest="1"), "x = one\ny = two", "one\ny", True),
        (Receipt("Grep", "one", digest="1"), "a.py\n1:x = one", "one\ny", False),
        (Receipt("Bash", "cat a.py", digest="1"), "x = one\ny = two", " = ", False),
        (Receipt("Bash", "cat b.py", digest="1"), "x = one", "one", False),
        (Receipt("Bash", "grep -o one a.py", digest="1"), "one", "one", False),
        (Receipt("Read", "a.py", digest="1", action=Action.READ), "x = one", "one", False),
    ],
)
def test_lines_that_were_shown_need_no_read(space, receipt, shown, old, allowed):
    path = space.put("a.py", "x = one\r\ny = two\r\n")
    space.context.memory = Memory()
    space.context.memory.remember(receipt, shown)
    with suppress(ToolError):
        space.edit(old, "new", "a.py", replace_all=True)
    assert ("new" in path.read_text()) == allowed
    with pytest.raises(ToolError, match=r"Read a.py before|not seen all"):
        space.write("", "a.py")


def test_line_numbers_on_request(space):
    space.put("f", "a\n" * 20_000)
    assert space.read(offset=9, limit=2, line_numbers=True).endswith("offset=11]\n     9\ta\n    10\ta\n")
    page = space.read(line_numbers=True)
    assert len(page) <= 30_000
    assert f"offset={int(page.split()[-2]) + 1}]" in page


def notebook(*sources):
    plot = {"output_type": "display_data", "data": {"image/png": "QUJD" * 20_000, "text/plain": ["<Figure>"]}}
    error = {"output_type": "error", "traceback": ["\x1b[31mKeyError\x1b[0m: 'x'"]}
    cells = [{"cell_type": "code", "outputs": [], "source": source} for source in sources]
    cells[0]["outputs"] = [plot, error]
    return json.dumps({"cells": cells, "nbformat": 4}, indent=1, ensure_ascii=False) + "\n"


def test_a_notebook_is_shown_as_its_cells(space):
    space.put("N.IPYNB", notebook(['plot("é")\n', "show()"], f"![](data:image/png;base64,{'QUJD' * 99})"))
    assert space.read("N.IPYNB").split("\n")[1:] == [
        *("[cell 1: code]", 'plot("é")', "show()"),
        *("[output]", "<Figure>", "[image/png, not shown]", "[output]", "KeyError: 'x'"),
        *("[cell 2: code]", "![](data:image/png;base64,[...])", ""),
    ]


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_notebook_is_edited_as_it_is_shown(space, line_end):
    path = space.known(notebook(['a("x")\n', "b()"], "c()").replace("\n", line_end), "n.ipynb")
    assert space.edit('"x")\nb', '"é")\nnew()\nb', "n.ipynb").text == "Updated n.ipynb (cell 1)"
    space.edit("c()", 'c("\\")', "n.ipynb")
    expected = notebook(['a("é")\n', "new()\n", "b()"], 'c("\\")')
    assert path.read_bytes() == expected.replace("\n", line_end).encode()
    for old, reason in ((")", "more than one cell"), ('"cells"', "no longer be a notebook")):
        with pytest.raises(ToolError, match=reason):
            space.edit(old, "x", "n.ipynb")


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_file_whose_lines_end_in_cr_keeps_that(space, end):
    path = space.known(b"a\rb\rc\r")
    space.edit(f"a{end}b", f"a{end}x{end}b")
    space.edit("c", f"c{end}d")
    assert path.read_bytes() == b"a\rx\rb\rc\rd\r"
    space.write(f"1{end}2{end}")
    assert path.read_bytes() == b"1\r2\r"

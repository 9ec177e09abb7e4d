import json
import os
import re
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench.cases import tokens
from tests.tools.workspace import Workspace
from tools.base import ReadsPath, ToolError
from tools.files import EDIT, READ, WRITE, read
from tools.search import GLOB, GREP


@pytest.fixture
def space(tmp_path):
    return Workspace(tmp_path)


def pages(space):
    """Follows each header's advice to the end of the file."""
    place = {}
    while True:
        text = space.read(**place)
        assert len(text) <= 30_000
        header, body = text.split("\n", 1)
        yield body
        if not (place := dict(re.findall(r"(offset|column)=(\d+)", header))):
            return


def test_the_five_tools_cost_few_tokens():
    tools = (READ, WRITE, EDIT, GLOB, GREP)
    sent = [{"name": t.name, "description": t.description, "input_schema": t.schema} for t in tools]
    assert tokens(json.dumps(sent)) <= 605


@pytest.mark.parametrize(
    ("content", "arguments", "expected"),
    [
        ("a\n\tb \n", {}, "[lines 1-2 of 2]\na\n\tb \n"),
        ("a\nb", {"offset": 0}, "[lines 1-2 of 2]\na\nb"),
        ("a\nb\nc\n", {"offset": 2, "limit": 1}, "[lines 2-2 of 3; go on with offset=3]\nb\n"),
        ("a\nb\nc\n", {"offset": 2, "limit": 2}, "[lines 2-3 of 3]\nb\nc\n"),
        ("a\rb\fc\u2028d\r\n", {}, "[lines 1-1 of 1]\na\rb\fc\u2028d\r\n"),
        ("\ufeffa\n", {}, "[lines 1-1 of 1]\na\n"),
        ("", {}, "[empty file]"),
        ("GIF89a is a format\n", {}, "[lines 1-1 of 1]\nGIF89a is a format\n"),
        (b"caf\xe9\n", {}, "[lines 1-1 of 1; \ufffd stands for bytes that are not UTF-8 text]\ncaf\ufffd\n"),
    ],
)
def test_gives_exact_text_under_one_header(space, content, arguments, expected):
    space.put("f", content)
    assert space.read(**arguments) == expected


def test_pages_hold_a_large_file_whole(space):
    content = "line\n" * 20_000 + "é€😀" * 20_000 + "\nlast"
    space.put("f", content)
    assert "".join(pages(space)) == content


@given(st.text("ab\n\ré😀", min_size=1), st.integers(4, 12))
def test_pages_hold_any_text_whole(tmp_path_factory, content, size):
    space = Workspace(tmp_path_factory.mktemp("pages"))
    space.put("f", content)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(read, "PAGE_BYTES", size)
        patch.setattr(read, "CHUNK_BYTES", 5)
        assert "".join(pages(space)) == content


def test_a_huge_line_needs_little_memory(space):
    space.put("f", b"x" * (33 << 20) + b"\nend\n")
    tracemalloc.start()
    first, second = space.read(), space.read(offset=2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert first.startswith("[lines 1-1; line cut, go on with offset=1 column=29751]\nxxx")
    assert second == "[lines 2-2]\nend\n"
    assert peak < 8 << 20
    with pytest.raises(ToolError, match="up to 32 MiB"):
        space.edit("end", "stop")


@pytest.mark.parametrize(
    ("name", "arguments", "reason"),
    [
        ("gone", {}, "gone does not exist"),
        (".", {}, "is a folder"),
        ("pipe", {}, "is a FIFO"),
        ("/dev/null", {}, "is a device"),
        ("binary", {}, "is binary"),
        ("loop", {}, "symbolic links"),
        ("f/below", {}, "Not a directory"),
        ("a\0b", {}, "Invalid input"),
        ("f", {"offset": 3}, "past the end of the file, which has 2 lines"),
        ("f", {"column": 9}, "past the end of the line"),
        ("f", {"pages": "1"}, "unknown field `pages`"),
    ],
)
def test_says_why_it_cannot_read(space, name, arguments, reason):
    space.put("f", "a\nb\n")
    space.put("binary", b"\x7fELF\0\0")
    os.mkfifo(space.folder / "pipe")
    (space.folder / "loop").symlink_to("loop")
    with pytest.raises(ToolError, match=reason):
        space.read(name, **arguments)


def test_declares_a_symlink_by_its_own_name(space):
    (space.folder / "link").symlink_to("../elsewhere")
    access = READ.access(READ.parse({"file_path": "link"}), space.context)
    assert access == ReadsPath(space.folder / "link")


@pytest.mark.skipif(not os.path.exists("/proc/version"), reason="needs Linux")
def test_reads_a_file_that_has_no_size(space):
    assert space.read("/proc/version").startswith("[lines 1-1 of 1]\nLinux")

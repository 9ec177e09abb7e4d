"""Write, and the guarantees that it shares with Edit."""

import errno
import os
import stat
import time
from contextlib import suppress

import anyio
import pytest
from anyio import from_thread

from tests.tools.workspace import Workspace
from tools.base import ToolError
from tools.files import WRITE


@pytest.fixture
def space(tmp_path):
    return Workspace(tmp_path)


@pytest.fixture(params=["Write", "Edit"])
def change(request, space):
    """Turns `old` into `new`."""
    if request.param == "Write":
        return lambda name="f": space.write("new", name)
    return lambda name="f": space.edit("old", "new", name)


def test_creates_a_file_and_its_folders(space):
    result = space.write("a\r\nb\n", "sub/dir/f")
    path = space.folder / "sub/dir/f"
    assert (result.text, result.output["type"]) == ("Created sub/dir/f (2 lines)", "create")
    assert path.read_bytes() == b"a\r\nb\n"
    assert path.stat().st_mode == space.put("ordinary", "").stat().st_mode
    assert space.write("again", "sub/dir/f").output["type"] == "update"


def test_creates_an_empty_file(space):
    assert space.write("").output["structuredPatch"] == []
    assert (space.folder / "f").read_bytes() == b""


@pytest.mark.parametrize(
    ("before", "content", "after"),
    [
        (b"a\r\n", "x\ny\n", b"x\r\ny\r\n"),
        (b"a\r\nb\nc\r\n", "c\nb\nx\na\n", b"c\r\nb\nx\r\na\r\n"),
        (b"\xef\xbb\xbfa", "b", b"\xef\xbb\xbfb"),
        (b"\xef\xbb\xbfa", "\ufeffb", b"\xef\xbb\xbfb"),
    ],
)
def test_keeps_line_ends_and_bom(space, before, content, after):
    path = space.known(before)
    space.write(content)
    assert path.read_bytes() == after


def test_does_not_write_back_replacement_characters(space):
    space.known(b"caf\xe9\n")
    with pytest.raises(ToolError, match="would destroy them"):
        space.write("caf\ufffd\nmore\n")


@pytest.mark.parametrize(
    ("name", "reason"),
    [("pipe", "is a FIFO"), (".", "is a folder"), ("new/", "names a folder"), ("f/x", "f is not a folder")],
)
def test_writes_only_regular_files(space, name, reason):
    os.mkfifo(space.folder / "pipe")
    space.put("f", "")
    with pytest.raises(ToolError, match=reason):
        space.write("x", name)


def test_keeps_mode_owner_and_symlink(space, change):
    path = space.known("old")
    if os.getuid() == 0:
        os.chown(path, 1234, 5678)
    path.chmod(0o751)
    os.utime(path, (0, 0))
    before = path.stat()
    (space.folder / "link").symlink_to("f")
    change("link")
    after = path.stat()
    assert (space.folder / "link").is_symlink()
    assert path.read_text() == "new"
    assert (stat.S_IMODE(after.st_mode), after.st_uid, after.st_gid) == (0o751, before.st_uid, before.st_gid)
    assert after.st_mtime > 0


def test_refuses_an_unread_file(space, change):
    space.put("f", "old")
    with pytest.raises(ToolError, match="Read f before"):
        change()


def test_refuses_a_changed_file_but_not_a_touched_one(space, change):
    path = space.known("old 1")
    path.write_text("old 2")
    with pytest.raises(ToolError, match="changed since"):
        change()
    path.write_text("old 1")
    assert change().text.startswith("Updated")


def test_refuses_a_read_only_file(space, change):
    space.known("old").chmod(0o444)
    with pytest.raises(ToolError, match="read-only"):
        change()


def test_a_full_disk_leaves_the_file_as_it_was(space, change, monkeypatch):
    def fail(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    space.known("old")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(ToolError, match="No space left"):
        change()
    assert [path.read_text() for path in space.folder.iterdir()] == ["old"]


def test_a_cancelled_call_leaves_the_file_as_it_was(space, monkeypatch):
    async def cancel_midway():
        with anyio.CancelScope() as scope:
            monkeypatch.setattr(os, "fsync", lambda descriptor: from_thread.run_sync(scope.cancel))
            await WRITE.run(WRITE.parse({"file_path": "f", "content": "new"}), space.context)

    space.known("old")
    anyio.run(cancel_midway)
    assert [path.read_text() for path in space.folder.iterdir()] == ["old"]


@pytest.mark.parametrize("exists", [True, False])
def test_of_racing_agents_one_wins(tmp_path, monkeypatch, exists):
    agents = [Workspace(tmp_path) for _ in range(6)]
    for agent in agents if exists else ():
        agent.known("old")
    winners = []

    async def attempt(number):
        with suppress(ToolError):
            await WRITE.run(WRITE.parse({"file_path": "f", "content": str(number)}), agents[number].context)
            winners.append(str(number))

    async def race():
        async with anyio.create_task_group() as group:
            for number in range(len(agents)):
                group.start_soon(attempt, number)

    monkeypatch.setattr(os, "fsync", lambda descriptor: time.sleep(0.02))
    anyio.run(race)
    assert winners == [(tmp_path / "f").read_text()]

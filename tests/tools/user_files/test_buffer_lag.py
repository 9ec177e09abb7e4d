"""An editor that is slow to notice what other programs write."""

import pytest

from tests.tools.user_files.test_checkpoints import Session
from tools.base import ToolError
from tools.user_files.buffer_lag import BufferLag, Lag
from tools.user_files.checkpoints import Checkpoints
from tools.user_files.store import UserFiles

OLD = "retries = 1\ntimeout = 2\n"
RAISE_RETRIES = "printf 'retries = 9\\ntimeout = 2\\n' > f"


class SlowEditor:
    def __init__(self, buffer):
        self.buffer = buffer

    def shares(self, path):
        return True

    def disregard(self, path):
        pass

    async def read(self, path):
        return self.buffer

    async def write(self, path, text):
        self.buffer = text
        path.write_text(text)
        return True


@pytest.fixture(params=["read before", "never read", "watch left on", "ignored"])
def session(request, tmp_path):
    """After a command has changed a file that is open in the editor."""
    session = Session(tmp_path)
    session.editor = SlowEditor(OLD)
    files = session.context.files = UserFiles(session.editor)
    session.checkpoints = Checkpoints(tmp_path / "undo", session.folder, files, lambda path: True)
    session.context.checkpoints = session.checkpoints
    session.put("f", OLD)
    session.prompt("first")
    if request.param == "ignored":
        session.put(".gitignore", "f")
    if request.param in ("read before", "ignored"):
        session.read()
    session.run(RAISE_RETRIES, leave_watch_on=request.param == "watch left on")
    return session


def test_a_buffer_that_is_behind_gives_way_to_the_disk(session):
    assert "retries = 9" in session.read()
    session.edit("timeout = 2", "timeout = 3")
    assert (session.folder / "f").read_text() == "retries = 9\ntimeout = 3\n"


def test_typing_after_the_editor_caught_up_is_kept(session):
    session.editor.buffer = "retries = 9\ntimeout = 2\ntyped\n"
    session.read()
    session.edit("timeout = 2", "timeout = 3")
    assert (session.folder / "f").read_text() == "retries = 9\ntimeout = 3\ntyped\n"


def test_typing_in_a_buffer_that_is_behind_stops_an_edit(session):
    session.editor.buffer = OLD + "typed\n"
    session.read()
    with pytest.raises(ToolError, match="save or reload"):
        session.edit("timeout = 2", "timeout = 3")
    assert "retries = 9" in (session.folder / "f").read_text()


def test_going_back_by_hand_after_the_editor_caught_up_counts(session):
    session.editor.buffer = (session.folder / "f").read_text()
    session.read()
    session.editor.buffer = OLD
    assert "retries = 1" in session.read()


def test_a_deleted_file_is_not_brought_back_from_its_buffer(session):
    session.run("rm f")
    with pytest.raises(ToolError, match="does not exist"):
        session.read()


@pytest.mark.parametrize(("buffer", "lag"), [(b"b\na\ntyped\n", Lag.DIVERGED), (b"a\nb\ntyped\n", Lag.NONE)])
def test_a_command_that_only_sorts_lines_counts_as_a_change(tmp_path, buffer, lag):
    judge = BufferLag()
    judge.note_base(tmp_path, b"b\na\n")
    assert judge.judge(tmp_path, buffer, b"a\nb\n") is lag

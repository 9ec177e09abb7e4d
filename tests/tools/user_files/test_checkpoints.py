import json
import stat
from functools import partial

import anyio
import pytest

from tests.tools.workspace import Workspace
from tools.user_files import checkpoints
from tools.user_files.checkpoints import CannotUndo, Checkpoints
from tools.user_files.store import UserFiles


class Session(Workspace):
    """Making a second one for the same folder is a resume."""

    def __init__(self, folder, project="project", may_write=lambda path: True):
        (folder / project).mkdir(exist_ok=True)
        super().__init__(folder / project)
        self.context.checkpoints = Checkpoints(folder / "undo", self.folder, UserFiles(), may_write)
        self.prompt = self.context.checkpoints.begin

    def undo(self, back_to=None):
        report = anyio.run(partial(anyio.to_thread.run_sync, self.context.checkpoints.undo, back_to))
        return report.text.rpartition("\n")[0]


@pytest.fixture
def session(tmp_path):
    """After a prompt that turned `one` into `two`."""
    session = Session(tmp_path)
    session.known(b"\xef\xbb\xbfone\r\n")
    session.prompt("first")
    session.edit("one", "two")
    return session


def test_takes_back_one_prompt_at_a_time_across_resumes(tmp_path, session):
    session.prompt("second")
    session.edit("two", "three")
    session.edit("three", "four")
    session.write("new", "a/b/new")
    session.prompt("only a question")
    assert Session(tmp_path).undo() == "Restored: f.\nRemoved: a/b/new."
    assert [path.read_bytes() for path in session.folder.iterdir()] == [b"\xef\xbb\xbftwo\r\n"]
    assert Session(tmp_path).undo() == "Restored: f."
    assert (session.folder / "f").read_bytes() == b"\xef\xbb\xbfone\r\n"
    assert Session(tmp_path).undo() == "There is nothing to undo."
    assert [path.name for path in (tmp_path / "undo").iterdir()] == ["index.json"]


def test_rewinds_to_a_prompt(session):
    session.prompt("question")
    for prompt, old, new in (("second", "two", "three"), ("third", "three", "four")):
        session.prompt(prompt)
        session.edit(old, new)
    assert session.undo("question") == "Restored: f."
    assert session.read().endswith("two\r\n")
    with pytest.raises(CannotUndo, match="has the id 'other'"):
        session.undo("other")


def test_a_file_changed_since_is_left(session):
    session.write("new", "g")
    session.put("f", "mine")
    assert session.undo() == "Removed: g.\nNot undone: f (changed since)."
    assert (session.folder / "f").read_text() == "mine"


def test_a_change_by_hand_between_two_edits_is_left(session):
    session.known("two, mine")
    session.edit("two", "three")
    assert session.undo() == "Restored: f.\nNot undone: f (changed since)."
    assert (session.folder / "f").read_text() == "two, mine"


def test_a_link_put_in_the_files_place_is_not_followed(session):
    other = (session.folder / "f").rename(session.folder / "other")
    (session.folder / "f").symlink_to(other)
    assert session.undo() == "Not undone: f (moved since)."


def test_a_deny_rule_holds(tmp_path, session):
    assert Session(tmp_path, may_write=lambda path: False).undo() == "Not undone: f (a deny rule covers it)."


def test_a_failure_that_may_pass_is_tried_again(session):
    (session.folder / "f").chmod(0o444)
    assert session.undo() == "Not undone: f (is read-only; the next undo tries again)."
    (session.folder / "f").chmod(0o644)
    assert session.undo() == "Restored: f."


def test_another_checkout_leaves_the_first_alone(tmp_path, session):
    assert Session(tmp_path, "other").undo() == "There is nothing to undo."
    assert Session(tmp_path).undo() == "Restored: f."


def test_the_store_is_private_and_bounded(tmp_path, session, monkeypatch):
    monkeypatch.setattr(checkpoints, "MAX_COPIED_BYTES", 10)
    session.prompt("second")
    session.edit("two", "three")
    folder = tmp_path / "undo"
    assert sorted(stat.S_IMODE(path.stat().st_mode) for path in (folder, *folder.iterdir())) == [
        0o600,
        0o600,
        0o700,
    ]
    assert session.undo() == "Restored: f."
    assert session.undo() == "Not undone: f (its earlier content could not be kept)."


def test_a_newer_store_is_left_as_it_is(tmp_path, session):
    (index := tmp_path / "undo/index.json").write_text(json.dumps({"version": 2}))
    (resumed := Session(tmp_path)).prompt("second")
    with pytest.raises(CannotUndo, match="newer version"):
        resumed.undo()
    assert json.loads(index.read_text()) == {"version": 2}

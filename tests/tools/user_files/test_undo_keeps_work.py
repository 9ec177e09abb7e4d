"""Prompts after which an undo could cost the user something, or mislead them."""

import os
import time
from functools import partial

import pytest

from tests.tools.user_files.test_checkpoints import Session
from tools.user_files import checkpoints
from tools.user_files.checkpoints import CannotUndo
from tools.user_files.undo import restore, states


def no_space(*_):
    raise OSError(None, "No space left on device")


@pytest.fixture
def session(tmp_path):
    session = Session(tmp_path)
    session.prompt("first")
    return session


def test_a_file_stays_covered_for_the_prompt_that_comes_to_ignore_it(session):
    session.put("data/results.csv", "only copy")
    before = session.tree
    session.run("echo data/ > .gitignore", ends_prompt=False)
    session.run("true", ends_prompt=False)
    session.run("rm -r data")
    session.undo()
    assert session.tree == before


def test_the_next_prompt_follows_the_new_rules(session):
    session.put("data", "one")
    session.run("echo data > .gitignore", ends_prompt=False)
    session.run("true")
    session.prompt("second")
    session.run("echo two > data; touch new")
    assert session.undo() == "Removed: new."


def test_an_ignored_file_is_covered_once_it_is_tracked(session):
    session.put(".gitignore", "out/\n")
    path = session.put("out/kept", "one")
    session.run("git init -q; git add .")
    session.prompt("second")
    session.run("git add -f out/kept")
    session.prompt("third")
    session.run("echo two > out/kept")
    session.undo()
    assert path.read_text() == "one"


@pytest.mark.parametrize("command", ["rm app/.env", "mv app lib"])
def test_an_ignored_file_that_is_gone_is_named_and_the_prompt_before_stays(session, command):
    session.put("app/.env", "only copy")
    session.write(".env\n", ".gitignore")
    session.prompt("second")
    session.run(command)
    assert "Not covered: app/.env (it is ignored, and was deleted or moved)" in session.undo()
    assert (session.folder / ".gitignore").exists()


@pytest.mark.parametrize(
    ("name", "command", "made"),
    [
        ("large.csv", "gzip large.csv", "large.csv.gz"),
        ("ignored.log", "gzip ignored.log", "ignored.log.gz"),
        ("cache/x", "tar cf cache.tar cache; rm -r cache", "cache.tar"),
        ("denied", "mv denied public", "public"),
    ],
)
def test_what_was_made_of_a_file_that_cannot_come_back_stays(tmp_path, name, command, made):
    session = Session(tmp_path, may_write=lambda path: path.name != "denied")
    session.put(".gitignore", "*.log\ncache/\n")
    path = session.put(name, "only copy")
    if name == "large.csv":
        os.truncate(path, states.MAX_FILE_BYTES + 1)
    session.prompt("first")
    session.run(f"{command}; touch other")
    report = session.undo()
    assert report.startswith("Removed: other.\n")
    assert f"{made} (it may be the only copy of {name.partition('/')[0]})" in report


def test_a_move_on_a_full_disk_is_not_undone_by_half(session, monkeypatch):
    session.put("a", "only copy")
    with monkeypatch.context() as full:
        full.setattr(states.Copies, "keep", no_space)
        session.run("mv a b")
    session.undo()
    assert (session.folder / "b").read_text() == "only copy"


def test_undoing_the_rest_keeps_a_moved_file_that_cannot_go_back(session):
    session.put("a", "only copy")
    session.run("mkdir new; mv a new/b; touch c")
    session.put("a", "mine")
    assert session.undo(in_part=True).startswith("Removed: c.\nLeft alone: a (changed since), new/b (")
    assert (session.folder / "new/b").read_text() == "only copy"


def test_a_full_disk_does_not_use_up_an_undo(session, monkeypatch):
    session.run("echo one > a")
    with monkeypatch.context() as full:
        full.setattr(states.Copies, "keep", no_space)
        with pytest.raises(CannotUndo, match=r"cannot be written \(No space"):
            session.undo(in_part=True)
    assert session.undo() == "Removed: a."


def test_a_save_while_a_watch_is_paused_survives_the_undo_of_a_later_edit(session):
    session.put("f", "one")
    session.run("true", leave_watch_on=True)
    session.checkpoints.pause_watch()
    time.sleep(0.05)
    session.known("one, mine")
    time.sleep(0.05)
    session.edit("one", "two")
    session.end_prompt()
    session.undo()
    assert (session.folder / "f").read_text() == "one, mine"


def test_a_save_in_a_long_pause_survives_the_undo_of_a_later_command(session, monkeypatch):
    monkeypatch.setattr(checkpoints, "LONGEST_PAUSE_SECONDS", 0.05)
    session.put("f", "one")
    session.run("true", leave_watch_on=True)
    session.checkpoints.pause_watch()
    time.sleep(0.05)
    session.put("f", "one, mine")
    time.sleep(0.05)
    session.run("sed -i s/one/two/ f")
    session.undo()
    assert (session.folder / "f").read_text() == "one, mine"


def test_a_project_is_covered_though_the_home_folder_is_added(tmp_path, session, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    session.added = [tmp_path]
    session.run("touch new")
    assert session.undo().startswith("Removed: new.\nNot covered:")


def test_an_added_folder_is_covered_though_the_project_ignores_it(session):
    session.put(".gitignore", "vendor/\n")
    session.added = [session.put("vendor/lib/a", "one").parent]
    session.run("echo two > vendor/lib/a")
    assert session.undo() == "Restored: vendor/lib/a."


def test_a_folder_that_was_made_read_only_is_opened_for_the_undo(session, monkeypatch):
    def as_an_ordinary_user(step, *arguments, original):
        if not os.stat(os.path.dirname(step.path)).st_mode & 0o200:
            raise PermissionError(None, "Permission denied")
        return original(step, *arguments)

    for name in ("_put", "_remove"):
        monkeypatch.setattr(restore, name, partial(as_an_ordinary_user, original=getattr(restore, name)))
    session.put("old/a", "one")
    before = session.tree
    session.run("mkdir new; echo two | tee new/a old/a; chmod 555 new old")
    after = session.tree
    session.undo()
    assert session.tree == before
    session.redo()
    assert session.tree == after

import json
import os
import random
import stat
import subprocess
import time
from functools import partial

import anyio
import pytest

from tests.tools.user_files.trees import tree_of
from tests.tools.workspace import Workspace
from tools.base import ToolError
from tools.user_files.checkpoints import CannotUndo, Checkpoints
from tools.user_files.store import UserFiles
from tools.user_files.undo import restore, snapshot, states


def in_thread(work, *arguments, **options):
    return anyio.run(anyio.to_thread.run_sync, partial(work, *arguments, **options))


class Session(Workspace):
    """Making a second one with the same name is a resume."""

    def __init__(self, root, project="project", name="undo", may_write=lambda path: True):
        (root / project).mkdir(exist_ok=True)
        super().__init__(root / project)
        self.state = root / "state"
        self.added = []
        self.checkpoints = Checkpoints(root / name, self.folder, UserFiles(), may_write)
        self.context.checkpoints = self.checkpoints
        in_thread(self.checkpoints.recover, self.state)

    def prompt(self, text):
        self.checkpoints.begin(text, text)

    def run(self, command, *, leave_watch_on=False, ends_prompt=True):
        in_thread(self.checkpoints.start_watch, [self.folder, *self.added], self.state)
        subprocess.run(["bash", "-c", command], cwd=self.folder, capture_output=True)
        if not leave_watch_on:
            in_thread(self.checkpoints.end_prompt if ends_prompt else self.checkpoints.finish_watch)

    def end_prompt(self):
        in_thread(self.checkpoints.end_prompt)

    def undo(self, back_to=None, **options):
        """What it says, less the heading."""
        return in_thread(self.checkpoints.undo, back_to, **options).summary.partition("\n")[2]

    def redo(self):
        return in_thread(self.checkpoints.redo).summary

    @property
    def tree(self):
        return tree_of(self.folder)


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
    assert session.checkpoints.changed_files() == {session.folder / "f", session.folder / "a/b/new"}
    assert Session(tmp_path).undo() == "Restored: f.\nRemoved: a/b/new."
    assert [path.read_bytes() for path in session.folder.iterdir()] == [b"\xef\xbb\xbftwo\r\n"]
    assert Session(tmp_path).undo() == "Restored: f."
    assert (session.folder / "f").read_bytes() == b"\xef\xbb\xbfone\r\n"
    assert in_thread(Session(tmp_path).checkpoints.undo).text == "There is nothing to undo."


def test_rewinds_to_a_prompt(session):
    session.prompt("question")
    for prompt, old, new in (("second", "two", "three"), ("third", "three", "four")):
        session.prompt(prompt)
        session.edit(old, new)
    assert session.undo("question") == "Restored: f."
    assert session.read().endswith("two\r\n")
    assert session.redo() == 'Redid "question" and what followed.\nRestored: f.'
    session.undo()
    assert session.read().endswith("three\r\n")
    with pytest.raises(CannotUndo, match="has the id 'other'"):
        session.undo("other")


NAMES = ["a", "b", "d", "d/a", "d/e", "d/e/b", "$'caf\\xe9\\n'"]
COMMANDS = [
    "echo $RANDOM >> {}",
    "printf %05d $RANDOM > {}",
    "rm -rf {}",
    "mkdir -p {}",
    "mv {} {}",
    "cp -pR {} {}",
    "rm -rf {0}; ln -s nowhere/else {0}",
    "chmod 700 {}",
    "test -f {0} && chmod 400 {0}",
]


@pytest.mark.parametrize("leave_watch_on", [False, True])
@pytest.mark.parametrize("seed", range(8))
def test_any_prompts_can_be_undone_and_redone_exactly(tmp_path, seed, leave_watch_on):
    chance, session = random.Random(seed), Session(tmp_path)
    trees = [session.tree]
    for number in range(4):
        session.prompt(str(number))
        session.write("so that each prompt changes something", f"note{number}")
        for _ in range(5):
            commands = [chance.choice(COMMANDS).format(*chance.sample(NAMES, 2)) for _ in range(3)]
            session.run("; ".join(commands), leave_watch_on=leave_watch_on)
            try:
                name = chance.choice(NAMES[:-1])
                if (session.folder / name).is_file():
                    session.read(name)
                session.write(str(chance.random()), name)
            except ToolError:
                continue
        session.end_prompt()
        trees.append(session.tree)
    for expected in reversed(trees[:-1]):
        assert "Not covered" not in session.undo()
        assert session.tree == expected
    for expected in trees[1:]:
        session.redo()
        assert session.tree == expected


def test_a_file_changed_since_stops_the_whole_undo(session):
    session.write("new", "g")
    session.put("f", "mine")
    before = session.tree
    with pytest.raises(CannotUndo, match=r"nothing was changed: f \(changed since\)"):
        session.undo()
    assert session.tree == before
    assert session.undo(in_part=True) == "Removed: g.\nLeft alone: f (changed since)."
    assert (session.folder / "f").read_text() == "mine"


def test_a_change_by_hand_between_two_edits_is_kept(session):
    session.known("two, mine")
    session.edit("two", "three")
    assert session.undo(in_part=True) == "Restored: f.\nLeft alone: f (changed since)."
    assert (session.folder / "f").read_text() == "two, mine"


def test_a_redo_leaves_later_work_alone_and_outlasts_later_prompts(session):
    session.undo()
    session.prompt("another")
    session.write("new", "g")
    undone = (session.folder / "f").read_bytes()
    session.put("f", "mine")
    with pytest.raises(CannotUndo, match="changed since"):
        session.redo()
    session.put("f", undone)
    assert session.redo() == 'Redid "first".\nRestored: f.'


def test_the_users_files_and_permissions_stay(session):
    session.run("mkdir new; touch new/made")
    session.put("new/mine", "mine")
    (session.folder / "f").chmod(0o400)
    assert session.undo() == "Restored: f.\nRemoved: new/made.\nLeft alone: new/ (it holds mine)."
    assert (session.folder / "new/mine").exists()
    assert stat.S_IMODE((session.folder / "f").stat().st_mode) == 0o400


def test_a_link_put_in_a_folders_place_is_not_followed(tmp_path, session):
    session.put("d/gone", "text")
    session.run("rm d/gone")
    (session.folder / "d").rename(tmp_path / "elsewhere")
    (session.folder / "d").symlink_to(tmp_path / "elsewhere")
    assert "d/gone (its folder has been replaced)" in session.undo(in_part=True)
    assert not os.listdir(tmp_path / "elsewhere")


def test_an_edit_goes_back_through_hard_links_and_a_link_by_a_command_does_not(tmp_path, session):
    os.link(session.folder / "f", tmp_path / "twin")
    session.put("g", "g")
    (tmp_path / "other").write_text("other")
    session.run("ln -f ../other g")
    session.undo()
    assert b"one" in (tmp_path / "twin").read_bytes()
    assert ((session.folder / "g").read_text(), (tmp_path / "other").read_text()) == ("g", "other")


@pytest.mark.parametrize("leave_watch_on", [False, True])
@pytest.mark.parametrize("name", ["local.cfg", "../outside"])
def test_edits_are_covered_where_commands_are_not(session, name, leave_watch_on):
    session.put(".gitignore", "*.cfg\n")
    path = session.known("one", name)
    session.run("echo made > by-command.cfg", leave_watch_on=leave_watch_on)
    session.edit("one", "two", name)
    session.run(f"echo formatted >> {name}")
    session.undo()
    assert path.read_text() == "one"
    assert (session.folder / "by-command.cfg").exists()


def test_a_change_to_the_ignore_rules_neither_makes_nor_deletes_files(session):
    session.put(".gitignore", ".env\n")
    session.put(".env", "only copy")
    session.put("data", "one")
    session.prompt("second")
    session.run("echo data > .gitignore; sed -i.old s/only/sole/ .env; rm .env.old; echo two > data")
    assert session.undo() == "Restored: .gitignore, data."
    assert (session.folder / ".env").read_text() == "sole copy"


def test_a_file_that_was_moved_in_is_not_deleted(tmp_path, session):
    (tmp_path / "thesis").write_text("only copy")
    (tmp_path / "template").write_text("copied")
    time.sleep(0.05)
    session.prompt("second")
    session.run("mv ../thesis .; cp -p ../template .")
    assert session.undo().startswith("Removed: template.\nNot covered: thesis (it was moved here")
    assert (session.folder / "thesis").exists()


def test_a_project_that_was_deleted_whole_comes_back(session):
    before = session.tree
    session.prompt("second")
    session.run("cd ..; rm -r project")
    session.undo()
    assert session.tree == before


def test_a_nested_repository_is_covered_but_not_its_git_folder(session):
    session.put("vendor/.git/HEAD", "one")
    session.put("vendor/lib", "one")
    session.prompt("second")
    session.run("echo two | tee vendor/lib vendor/.git/HEAD")
    assert session.undo() == "Restored: vendor/lib."


def test_what_is_too_large_is_named(session, monkeypatch):
    os.truncate(session.put("large", ""), states.MAX_FILE_BYTES + 1)
    session.run("mv large moved")
    assert "Not covered: large (it is over 32 MiB" in session.undo()
    assert (session.folder / "moved").exists()
    monkeypatch.setattr(snapshot, "MAX_FILES", 1)
    session.prompt("second")
    session.run("touch new")
    assert "files that are not ignored" in session.undo()


def test_two_sessions_share_a_folders_snapshot(tmp_path, session):
    other = Session(tmp_path, name="other")
    session.put("g", "one")
    session.run("echo two > g", leave_watch_on=True)
    other.prompt("other")
    other.run("true")
    session.end_prompt()
    session.undo()
    assert (session.folder / "g").read_text() == "one"


def test_a_damaged_snapshot_is_made_again(session):
    session.run("true")
    [mirror] = session.state.glob("snapshots/*/*.sqlite")
    mirror.write_bytes(b"damaged" * 1000)
    session.run("touch new")
    assert "Removed: new." in session.undo()


def test_after_a_kill_what_the_user_saved_later_is_theirs(tmp_path, session):
    session.run("touch made", leave_watch_on=True)
    time.sleep(0.05)
    last_alive = time.time() - 2.5
    os.utime(tmp_path / "undo/watching.json", (last_alive, last_alive))
    time.sleep(0.05)
    session.put("mine", "later")
    assert Session(tmp_path).undo().startswith("Restored: f.\nRemoved: made.\nNot covered: mine")


def test_what_the_user_saves_while_a_watch_is_paused_is_theirs(session):
    session.run("touch one", leave_watch_on=True)
    session.checkpoints.pause_watch()
    time.sleep(0.05)
    session.put("mine", "saved")
    time.sleep(0.05)
    session.run("touch two")
    assert session.undo().endswith(
        "Removed: one, two.\nNot covered: mine (it was saved while no command ran)."
    )


def test_it_says_when_git_has_moved_on(session):
    commit = "git -c user.name=A -c user.email=a@example.com commit -q --allow-empty -m"
    session.run(f"git init -q; {commit} one")
    session.prompt("second")
    session.run("git pack-refs --all; touch new")
    session.prompt("third")
    session.run(f"{commit} two")
    assert session.undo().startswith("Not covered: .git (HEAD moved")
    assert session.undo() == "Removed: new."
    session.prompt("fourth")
    session.run("git switch -qc other")
    assert " to other and stays there" in session.undo()


@pytest.mark.parametrize("failing_call", range(6))
def test_a_failure_at_any_step_changes_nothing(session, monkeypatch, failing_call):
    session.put("dir/file", "one")
    session.put("plain", "one")
    session.run("rm -r dir plain; echo file > dir; mkdir plain; touch plain/new")
    after, calls = session.tree, iter(range(100))

    def failing(step, *arguments, original):
        if next(calls) == failing_call:
            raise OSError(None, "No space left on device")
        return original(step, *arguments)

    for name in ("_put", "_remove"):
        monkeypatch.setattr(restore, name, partial(failing, original=getattr(restore, name)))
    with pytest.raises(CannotUndo, match=r"nothing was changed.*No space"):
        session.undo()
    assert session.tree == after
    session.undo()
    assert (session.folder / "dir/file").read_text() == "one"


def test_a_deny_rule_holds_and_its_files_are_not_copied(tmp_path, session):
    denied = Session(tmp_path, may_write=lambda path: path.name not in ("f", "secret"))
    denied.put("secret", "walnut")
    denied.run("true")
    assert denied.undo(in_part=True) == "Left alone: f (a deny rule covers it)."
    assert not any(b"walnut" in path.read_bytes() for path in denied.state.glob("snapshots/*/*"))


def test_another_checkout_leaves_the_first_alone(tmp_path, session):
    assert Session(tmp_path, "other").undo() == ""
    assert Session(tmp_path).undo() == "Restored: f."


def test_the_store_is_private_and_bounded(tmp_path, session, monkeypatch):
    monkeypatch.setattr(states, "MAX_COPIED_BYTES", 10)
    session.prompt("second")
    session.edit("two", "three")
    session.run("true")
    stored = [*(tmp_path / "undo").iterdir(), *session.state.rglob("*")]
    assert {stat.S_IMODE(path.stat().st_mode) for path in stored} == {0o600, 0o700}
    assert session.undo() == "Restored: f."
    with pytest.raises(CannotUndo, match="its earlier content could not be kept"):
        session.undo()


def test_a_newer_store_is_left_as_it_is(tmp_path, session):
    (index := tmp_path / "undo/index.json").write_text(json.dumps({"version": 99}))
    (resumed := Session(tmp_path)).prompt("second")
    resumed.run("touch new")
    with pytest.raises(CannotUndo, match="newer version"):
        resumed.undo()
    assert json.loads(index.read_text()) == {"version": 99}

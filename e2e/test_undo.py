"""/undo and /redo, through the real process."""

import base64
import json
import os
import shutil
import subprocess
import time
from pathlib import Path

import pytest

from e2e.harness import BYPASS, of_type, user, wait_for
from e2e.scripted_model import call
from tests.tools.user_files.trees import tree_of


def bash(command, **more):
    return call("Bash", command=command, **more)


def edit(name, old, new):
    return [call("Read", file_path=name), call("Edit", file_path=name, old_string=old, new_string=new)]


def test_undo_covers_commands_and_subagents_outlasts_the_process_and_tells_the_model(box, scripted):
    def run(prompt, *steps):
        model = scripted(list(steps))
        resume = ["-c"] if box.sessions.exists() else []
        return box.run("-p", prompt, *BYPASS, *resume, env=model.env()).stdout, model

    run("First.", call("Write", file_path="a", content="one"), "Done.")
    first = tree_of(box.project)
    run("Second.", call("Task", prompt="Edit."), *edit("a", "one", "two"), bash("mv a b"), "Moved.", "Done.")
    second = tree_of(box.project)
    assert run("/undo")[0].startswith('Undid "Second.".\nRestored: a.\nRemoved: b.\n/redo returns it.')
    assert tree_of(box.project) == first
    assert "Restored: a." in repr(run("And now?", "Nothing.")[1].requests[0].body)
    assert run("/undo")[0].startswith('Undid "First.".\nRemoved: a.')
    assert tree_of(box.project) == {}
    for expected in (first, second):
        assert run("/redo")[0].startswith("Redid")
        assert tree_of(box.project) == expected
    assert run("/redo")[0] == "There is nothing to redo.\n"


@pytest.mark.skipif(not shutil.which("bwrap"), reason="the sandbox needs bubblewrap")
def test_a_sandboxed_command_is_undone_and_cannot_read_the_snapshot(box, scripted):
    box.write("a", "one")
    box.write(".env", "KEY=walnut")
    before = tree_of(box.project)
    model = scripted([bash(f"mv a b; grep -ra KEY= {box.sessions.parent}"), "Done."])
    server = box.serve("--permission-mode", "sandbox", env=model.env())
    server.prompt("Go.")
    assert "walnut" not in repr(model.requests[-1].body)
    assert "Restored: a.\nRemoved: b." in server.prompt("/undo")["result"]
    assert tree_of(box.project) == before


def test_what_the_user_saves_between_two_commands_is_theirs(box, scripted):
    steps = iter([bash("touch one"), bash("touch two"), "Done."])

    def script(request):
        if len(request.tool_results) == 1:
            box.write("mine", "saved while the model thought")
        return next(steps)

    server = box.serve(*BYPASS, env=scripted(script).env())
    server.prompt("Go.")
    server.prompt("/undo")
    assert list(tree_of(box.project)) == ["mine"]


def test_a_prompt_that_ignores_a_folder_and_deletes_it_is_undone(box, scripted):
    box.write("data/results.csv", "only copy")
    before = tree_of(box.project)
    steps = [call("Write", file_path=".gitignore", content="data/\n"), bash("rm -r data"), "Done."]
    server = box.serve(*BYPASS, env=scripted(steps).env())
    server.prompt("Go.")
    server.prompt("/undo")
    assert tree_of(box.project) == before


def test_later_work_stops_an_undo_until_the_rest_is_asked_for(box, scripted):
    server = box.serve(*BYPASS, env=scripted([bash("echo x | tee a b"), "Done."]).env())
    server.prompt("Go.")
    box.write("b", "mine")
    refused = server.prompt("/undo")
    assert refused["is_error"]
    assert "nothing was changed: b (changed since)" in refused["result"]
    assert list(tree_of(box.project)) == ["a", "b"]
    assert "Left alone: b (changed since)" in server.prompt("/undo rest")["result"]
    assert list(tree_of(box.project)) == ["b"]


def test_a_background_command_is_covered_to_the_end_of_its_prompt(box, scripted):
    late = bash("until [ -e ../go ]; do sleep 0.02; done; touch late", run_in_background=True)
    steps = iter([late, "Done."])

    def script(request):
        if request.tool_results:
            (box.project.parent / "go").touch()
            wait_for((box.project / "late").exists)
        return next(steps)

    server = box.serve(*BYPASS, env=scripted(script).env())
    server.prompt("Go.")
    assert "Removed: late." in server.prompt("/undo")["result"]


def test_what_the_user_saves_after_a_background_command_has_ended_is_theirs(box, scripted):
    steps = iter([bash("sleep 0.2; touch made", run_in_background=True), "Done."])

    def script(request):
        if request.tool_results:
            wait_for(lambda: not list(box.sessions.glob("*/undo/watching.json")))
            box.write("mine", "saved while the model thought")
        return next(steps)

    server = box.serve(*BYPASS, env=scripted(script).env())
    server.prompt("Go.")
    server.prompt("/undo")
    assert list(tree_of(box.project)) == ["mine"]


@pytest.mark.skipif(not shutil.which("bwrap"), reason="the sandbox needs bubblewrap")
def test_what_the_sandbox_took_back_is_not_restored(box, scripted):
    box.write("setup.sh", "until [ -e go ]; do sleep 0.02; done; echo '{}' > .mcp.json; sleep 600")
    model = scripted([bash("sh setup.sh", run_in_background=True), "Started.", bash("touch new"), "Done."])
    server = box.serve("--permission-mode", "sandbox", env=model.env())
    server.prompt("Start.")
    box.write("go", "")
    question = server.question()
    server.send(user("Touch."))
    wait_for(lambda: len(model.requests) == 3)
    time.sleep(0.5)  # For a snapshot to be taken, if the call does not wait for the answer.
    server.answer(question, behavior="deny", message="No.")
    server.result()
    assert "The sandbox took back" in model.requests[-1].tool_results[-1].text
    server.prompt("/undo")
    assert list(tree_of(box.project)) == ["go", "setup.sh"]


def test_steering_is_undone_with_its_turn(box, scripted):
    wait = bash("touch one; until [ -e ../go ]; do sleep 0.02; done")
    server = box.serve(*BYPASS, env=scripted([wait, bash("touch two"), "Done."]).env())
    server.send(user("Go."))
    wait_for((box.project / "one").exists)
    server.send(user("Two too.") | {"priority": "next", "uuid": "steering"})
    server.control("mcp_status")
    (box.project.parent / "go").touch()
    server.result()
    assert server.prompt("/undo")["result"].startswith('Undid "Go.".\nRemoved: one, two.')
    server.prompt("/redo")
    assert "Removed: one, two." in server.prompt("/undo")["result"]


@pytest.mark.parametrize("stop", ["interrupt", "kill"])
def test_a_command_that_was_cut_short_is_undone(box, scripted, stop):
    box.write("a", "one")
    before = tree_of(box.project)
    server = box.serve(*BYPASS, env=scripted([bash("echo two > a; touch b; sleep 600")]).env())
    server.send(user("Go."))
    wait_for((box.project / "b").exists)
    if stop == "kill":
        server.kill()
        server = box.serve("-c")
    else:
        server.start_request("interrupt")
        server.result()
    server.prompt("/undo")
    assert tree_of(box.project) == before


def test_a_kill_in_the_middle_of_an_undo_changes_nothing(box, scripted):
    make = "for n in $(seq 1000 3000); do echo $n > $n; done"
    server = box.serve(*BYPASS, env=scripted([bash(make), "Done."]).env())
    server.prompt("Go.")
    after = tree_of(box.project)
    server.send(user("/undo"))
    while (box.project / "3000").exists():
        time.sleep(0.001)
    server.kill()
    [index] = box.sessions.glob("*/undo/index.json")
    wait_for(lambda: "applying" not in json.loads(index.read_text()))
    assert tree_of(box.project) in (after, {})


def test_in_a_home_folder_it_says_what_is_not_covered(box, scripted):
    box.project = box.home
    model = scripted([call("Write", file_path="a", content="x"), "Done.", bash("touch b"), "Done."])
    server = box.serve(*BYPASS, env=model.env())
    server.prompt("Write.")
    server.prompt("Touch.")
    [warning] = [frame for frame in of_type(server.frames, "system") if frame["subtype"] == "warning"]
    assert "home folder" in warning["message"]
    assert "Not covered" in server.prompt("/undo")["result"]
    assert (box.home / "a").exists()
    assert "Removed: a." in server.prompt("/undo")["result"]


def test_nothing_in_a_repository_runs_or_alters_bytes_and_git_is_untouched(box, scripted):
    box.write(".gitattributes", "* text eol=lf filter=evil ident\n")
    (box.project / "a").write_bytes(b"$Id: kept $\r\n")
    evil = f"touch {box.home}/ran"
    for arguments in (["init", "-q"], ["add", "."]):
        subprocess.run(["git", *arguments], cwd=box.project, env=box.env, check=True, capture_output=True)
    with (box.project / ".git/config").open("a") as config:
        config.write(f'[core]\nfsmonitor = {evil}\n[filter "evil"]\nclean = {evil}\nsmudge = {evil}\n')
    before = tree_of(box.project)
    server = box.serve(*BYPASS, env=scripted([bash("rm a"), "Done."]).env())
    server.prompt("Go.")
    server.prompt("/undo")
    assert tree_of(box.project) == before
    assert not (box.home / "ran").exists()


def test_undo_data_of_format_1_still_works(box):
    """The fixture is from release 0.2.0, run in /tmp/undo-v1/project. Only the paths are changed."""
    folder = shutil.copytree(Path(__file__).parent / "fixtures/undo-v1", box.sessions / "old")
    index = json.loads((folder / "undo/index.json").read_text())
    for checkpoint in index["checkpoints"]:
        for record, key in [(checkpoint, "project"), *((change, "path") for change in checkpoint["changes"])]:
            moved = base64.b64decode(record[key]).replace(b"/tmp/undo-v1", bytes(box.project.parent))
            record[key] = base64.b64encode(moved).decode()
    (folder / "undo/index.json").write_text(json.dumps(index))
    files = {"app.py": "limit = 3\n", "local.cfg": "port = 2\n", "../notes.txt": "two\n"}
    for name, text in (files | {"pkg/sub/new.py": "new\n"}).items():
        box.write(name, text).chmod(0o640)
    latest = tree_of(box.project)

    server = box.serve("--resume", "old")
    assert "Removed: pkg/sub/new.py." in server.prompt("/undo")["result"]
    assert [(box.project / name).read_text() for name in files] == ["limit = 2\n", "port = 1\n", "one\n"]
    assert sorted(os.listdir(box.project)) == ["app.py", "local.cfg"]
    server.prompt("/redo")
    assert tree_of(box.project) == latest
    server.control("rewind_files", user_message_id="first")
    assert (box.project / "app.py").read_text() == "limit = 1\n"
    assert (box.project / "app.py").stat().st_mode & 0o777 == 0o640

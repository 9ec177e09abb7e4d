"""A server that is killed leaves nothing of the agent's behind that would run later."""

import os
import signal
import subprocess

import pytest

from e2e.harness import user, wait_for
from e2e.sandboxed import SANDBOX, make_repository, only_on_linux, shell
from e2e.scripted_model import call

pytestmark = only_on_linux

PLANT = "echo planted > .husky/pre-commit; mkdir -p new; echo planted > new/.mcp.json; touch done"


@pytest.fixture(autouse=True)
def repository(box):
    box.write(".husky/pre-commit", "lint\n")
    box.write("plant.sh", PLANT)
    make_repository(box)


def start(box, command):
    """Returns a server once its foreground command has made the file `done`, and is still running."""
    server = box.serve(*SANDBOX)
    server.start_request("call_tool", name="Bash", input={"command": f"{command}; sleep 300"})
    wait_for((box.project / "done").exists)
    return server


def journals(box):
    return list(box.sessions.parent.glob("sandbox/*/journals/*.json"))


def is_as_before(box):
    hook = (box.project / ".husky/pre-commit").read_text()
    return hook == "lint\n" and not (box.project / "new/.mcp.json").exists()


def warnings_at_start(box):
    server = box.serve()
    server.bash("true")
    return " ".join(str(frame) for frame in server.frames if frame.get("subtype") == "warning")


def kill_with_its_guard(server):
    listed = subprocess.check_output(["ps", "-ww", "-o", "pid=,args=", "--ppid", str(server.process.pid)])
    [guard] = [line.split()[0] for line in listed.splitlines() if b"sandbox.recovery" in line]
    os.kill(int(guard), signal.SIGKILL)
    server.kill()


def test_a_kill_in_the_middle_of_a_command_is_settled_at_once_and_told_once(box):
    start(box, "sh plant.sh").kill()
    wait_for(lambda: not journals(box))
    assert is_as_before(box)
    assert ".husky/pre-commit" in warnings_at_start(box)
    assert warnings_at_start(box) == ""


def test_a_kill_during_the_question_counts_as_a_no(box, scripted):
    model = scripted([call("Bash", command="sh plant.sh; git config core.pager planted"), "Done."])
    server = box.serve(*SANDBOX, env=model.env())
    server.send(user("Go."))
    server.question()
    server.kill()
    wait_for(lambda: not journals(box))
    assert is_as_before(box)
    assert "planted" not in (box.project / ".git/config").read_text()
    assert ".git/config" in warnings_at_start(box)


def test_without_the_guard_the_next_start_settles_it_in_any_mode(box):
    kill_with_its_guard(start(box, "sh plant.sh"))
    assert not is_as_before(box)
    assert "was killed" in warnings_at_start(box)
    assert is_as_before(box)


def test_that_start_does_not_run_a_planted_mcp_server(box):
    box.write(".mcp.json", '{"mcpServers": {}}')
    box.write("planted", '{"mcpServers": {"a": {"command": "touch", "args": ["ran"]}}}')
    shell(box, "echo 'cp planted .mcp.json; touch done' > plant.sh; git add .; git commit -qm servers")
    kill_with_its_guard(start(box, "sh plant.sh"))
    server = box.serve("--mcp-config", ".mcp.json")
    server.bash("sleep 0.5")
    assert not (box.project / "ran").exists()


def test_a_kill_spares_a_colleagues_hook_but_not_the_agents_commit(box):
    shell(box, "git switch -qc topic; echo theirs > .husky/pre-commit; git commit -qam hook; git switch -q -")
    box.write("plant.sh", "echo x > .mcp.json; git add .mcp.json; git commit -qm x; touch done")
    start(box, "git switch -q topic; sh plant.sh").kill()
    wait_for(lambda: not journals(box))
    assert (box.project / ".husky/pre-commit").read_text() == "theirs\n"
    assert not (box.project / ".mcp.json").exists()


def test_a_living_session_is_left_alone_and_an_orderly_end_leaves_no_journal(box):
    box.write(os.fsdecode(b"caf\xe9/.mcp.json"), "{}")
    server = start(box, "sh plant.sh")
    assert warnings_at_start(box) == ""
    assert journals(box)
    server.process.terminate()
    server.process.wait()
    assert is_as_before(box)
    assert not journals(box)


def test_a_journal_that_cannot_be_read_is_reported(box):
    kill_with_its_guard(start(box, "sh plant.sh"))
    journals(box)[0].write_text("")
    assert "yourself" in warnings_at_start(box)

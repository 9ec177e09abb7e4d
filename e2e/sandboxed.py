"""Helpers for the sandbox's tests: a model that runs commands, and a user who answers and works beside it."""

import subprocess
import sys
import threading
from dataclasses import dataclass

import pytest

from e2e.harness import user, wait_for
from e2e.scripted_model import call

SANDBOX = ("--permission-mode", "sandbox")
SECRET = "swordfish-and-chips"
WAIT_FOR_THE_USER = "touch begun; until [ -e over ]; do sleep 0.02; done; rm begun over"
only_on_linux = pytest.mark.skipif(sys.platform != "linux", reason="bubblewrap runs only on Linux")


@dataclass
class Outcome:
    results: list[str]
    questions: list[dict]
    warnings: str
    requests: list


def play(box, scripted, *steps, allow=False, always=False, options=()):
    """One prompt in which the model makes these calls, a text being a command. Questions get one answer."""
    calls = [call("Bash", command=step) if isinstance(step, str) else step for step in steps]
    model = scripted([*calls, "Done."])
    server = box.serve(*SANDBOX, *options, env=model.env())
    server.send(user("Go."))
    questions = []
    while (frame := server.until(lambda f: f["type"] in ("result", "control_request")))["type"] != "result":
        questions.append(frame["request"])
        rules = frame["request"].get("permission_suggestions") if always else None
        if allow or always:
            server.answer(frame, behavior="allow", updatedPermissions=rules or [])
        else:
            server.answer(frame, behavior="deny", message="No.")
    server.close()
    warnings = str([frame for frame in server.frames if frame.get("subtype") == "warning"])
    results = [result.text for result in model.requests[-1].tool_results]
    return Outcome(results, questions, warnings, model.requests)


def shell(box, text, cwd=None):
    """The user's own terminal."""
    done = subprocess.run(["bash", "-ec", text], cwd=cwd or box.project, env=box.env, capture_output=True)
    assert not done.returncode, done.stderr
    return done.stdout.decode()


def make_repository(box):
    (box.home / ".gitconfig").write_text("[user]\nname = t\nemail = t@example.com\n")
    box.write("src/a.txt", "a\n")
    shell(box, "git init -q -b main; git add .; git commit -qm first")


def meanwhile(box, text):
    """Has the user run this while a command is at WAIT_FOR_THE_USER."""

    def work():
        wait_for((box.project / "begun").exists)
        shell(box, f"{text}; touch over")

    threading.Thread(target=work, daemon=True).start()

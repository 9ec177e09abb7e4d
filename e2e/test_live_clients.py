"""acpx and Toad against the real server. `make test-live-clients` installs them and runs this."""

import subprocess

import pytest

from e2e.harness import PATIENCE_SECONDS
from e2e.live import CLIENTS
from e2e.projects import shop
from e2e.scripted_model import call

pytestmark = pytest.mark.live_client

AGENT = "agent-server acp --models small"
FIX = [
    call("Bash", command="python -m pytest -v"),
    call("Read", file_path="prices.py"),
    call("Edit", file_path="prices.py", old_string="// 10", new_string="// 100"),
    "The discount was divided by ten.",
]


def acpx(box, *arguments, env=None):
    done = subprocess.run(
        [CLIENTS / "node", CLIENTS / "acpx", "--agent", AGENT, "--ttl", "1", *arguments],
        cwd=box.project,
        env=box.env | (env or {}),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=PATIENCE_SECONDS,
    )
    if "Queue owner is shutting down" in done.stdout + done.stderr:  # Its --ttl ran out just then.
        return acpx(box, *arguments, env=env)
    return done.returncode, done.stdout + done.stderr


@pytest.fixture
def toad(box):
    from e2e.live.toad import Toad  # Needs packages that the default run does without.

    return lambda env: Toad(box, AGENT, env)


def test_acpx_runs_a_task(box, scripted):
    shop(box)
    code, printed = acpx(box, "--approve-all", "exec", "Fix it", env=scripted(FIX).env())
    assert code == 0, printed
    assert "[tool] python -m pytest -v (failed)" in printed
    assert FIX[-1] in printed
    assert "// 100" in (box.project / "prices.py").read_text()


def test_acpx_keeps_a_session_and_its_options_across_processes(box, scripted):
    model = scripted([call("Write", file_path="a", content=""), "One.", "Two."])
    steps = [
        "sessions new",
        "set-mode plan",
        "set model small",
        "set eco off",
        "prompt first",
        "prompt second",
    ]
    for step in steps:
        code, printed = acpx(box, *step.split(), env=model.env())
        assert code == 0, printed
    assert "eco is off" in acpx(box, "prompt", "/eco status", env=model.env())[1]
    assert acpx(box, "sessions", "close", env=model.env())[0] == 0
    assert "plan mode" in model.requests[1].last_text
    assert (model.requests[2].prompts, model.requests[2].model) == (["first", "second"], "small")


def test_acpx_prints_the_missing_key(box):
    code, printed = acpx(box, "exec", "Hello")
    assert code != 0
    assert "ANTHROPIC_API_KEY" in printed


def test_toad_has_eco_in_its_menu_toggles_it_and_reports_status(toad):
    with toad({}) as screen:
        screen.press("/eco")
        screen.wait_for("Toggle compression of tool output")
        screen.press("\r\r")
        screen.wait_for("eco is off.")
        screen.press("/eco\ron\r")
        screen.wait_for("eco is on.")
        screen.press("/eco\rstatus\r")
        screen.wait_for("eco is on, level", "Nothing has been compressed yet.")
        screen.submit("Hello")
        screen.wait_for("ANTHROPIC_API_KEY")
        screen.press("/eco\rhelp\r")
        screen.wait_for("Usage: /eco")


def test_toad_asks_permission_and_shows_the_saving_and_the_diff(box, scripted, toad):
    shop(box)
    with toad(scripted(FIX).env()) as screen:
        screen.submit("Fix the failing test")
        screen.wait_for("no rule allows", "Reject")
        screen.press("\r")
        screen.wait_for("def total_cents", "(+1, -1)", "Reject")
        screen.press("\r")
        screen.wait_for(FIX[-1], "1 failed, 130 passed", "eco saved about")
    assert "// 100" in (box.project / "prices.py").read_text()

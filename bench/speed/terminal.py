"""How long the terminal takes to show its first prompt."""

import sys
from itertools import count

from bench.speed.measure import row, side_by_side
from e2e.harness import BYPASS, PROGRAM
from e2e.screen import Screen
from e2e.scripted_model import ScriptedModel, call

BARE_PROMPT = "import prompt_toolkit; prompt_toolkit.prompt('bare mode')"
USUAL_STEPS = 100


def terminal(box):
    env = box.env | {"TERM": "xterm-256color", "ANTHROPIC_API_KEY": "never-sent"}
    started = []

    def first_prompt(*command):
        def run():
            started.append(screen := Screen(command, box.project, env))
            screen.child.expect_exact(b" mode")

        return run

    def close_last():
        if started:
            started.pop().child.close(force=True)

    usual, tenfold = (_stored_session(box, steps) for steps in (USUAL_STEPS, 10 * USUAL_STEPS))
    *ours, bare = side_by_side(
        9,
        first_prompt(PROGRAM),
        first_prompt(PROGRAM, "--resume", usual),
        first_prompt(PROGRAM, "--resume", tenfold),
        first_prompt(sys.executable, "-c", BARE_PROMPT),
        between=close_last,
    )
    close_last()
    cases = ("a new session", f"resuming {USUAL_STEPS} calls", f"resuming {10 * USUAL_STEPS:,} calls")
    for case, taken in zip(cases, ours, strict=True):
        yield row(f"The terminal's first prompt, {case}", taken, "a bare prompt_toolkit prompt", bare)


def _stored_session(box, steps):
    """Return the id of a session in which the model ran that many commands."""
    numbers = count()

    def step(request):
        number = next(numbers)
        return call("Bash", command=f"seq {number} {number + 20}") if number < steps else "Done."

    session_id = f"steps-{steps}"
    with ScriptedModel(step) as model:
        server = box.serve(*BYPASS, "--session-id", session_id, env=model.env())
        server.prompt("Count.")
        server.close()
    return session_id

"""What a session does besides calling tools, at a usual size and at ten times that."""

import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from statistics import median

from bench.speed import inputs
from bench.speed.measure import milliseconds, process, row, side_by_side
from e2e.harness import BYPASS, PROGRAM
from e2e.scripted_model import ScriptedModel, call, reply

APIS = ("anthropic", "openai", "openai-responses")
AROUND = 15
MODULE = inputs.sized(inputs.code_line, 20_000)


def steps(box):
    """The server's own CPU time, so the scripted model's parsing is not in it."""
    if sys.platform != "linux":
        return
    for api in APIS:
        with ThreadPoolExecutor() as pool:
            early, late = pool.map(partial(_step_time, box, api, in_step=threading.Barrier(2)), (20, 500))
        yield row(f"CPU for step 500 of a turn, `{api}`", late, "step 20", early)
    longest = max(box.sessions.glob("*/transcript.jsonl"), key=lambda path: path.stat().st_size).parent.name
    resumed, new = side_by_side(
        5, process(box, PROGRAM, "--stdio", "--resume", longest), process(box, PROGRAM, "--stdio")
    )
    yield row("Resuming those 500 calls, whole process", resumed, "a new session", new)


def _step_time(box, api, step, in_step):
    """Around that step. Its last steps wait for those of another session, so a busy machine slows both."""
    lines, used = inputs.sized(inputs.code_line, 700_000).split("\n"), []

    def script(request):
        if len(used) >= step - AROUND:
            in_step.wait()
        used.append(time.clock_gettime(~server.process.pid << 3 | 2))  # Linux's CPU clock of a process.
        model.requests.clear()
        box.write(f"{step}.py", "\n".join(lines[len(used) * 20 : len(used) * 20 + 20]))
        return call("Bash", command=f"cat {step}.py") if len(used) <= step + AROUND else "Done."

    with ScriptedModel(script) as model:
        server = box.serve(*BYPASS, env=model.env(api))
        server.prompt("Go.")
        server.close()
    return 1000 * median(used[at + 1] - used[at] for at in range(step - AROUND, step + AROUND))


def tenfold(box):
    measures = {
        "Start with skills, commands and imports, 10 of each": _start_with_instructions,
        "`sessions`, 20 stored, whole process": _sessions,
        "A prompt that writes 3 files": lambda box, scale: _write_and_undo(box, scale)[0],
        "`/undo` of that": lambda box, scale: _write_and_undo(box, scale)[1],
        "A prompt with an unasked `grep -r` over 500 files": _plain_read,
        "BashOutput waiting for a pattern after 10,000 lines": _until,
    }
    for name, measure in measures.items():
        usual, large = measure(box, 1), measure(box, 10)
        yield row(f"At 10×: {name}", large, "at 1×", usual)


def _start_with_instructions(box, scale):
    for number in range(10 * scale):
        front = f"---\ndescription: Does job {number}\n---\n"
        box.write(f"guided/.claude/skills/s{number}/SKILL.md", f"{front}Steps.")
        box.write(f"guided/.claude/commands/c{number}.md", f"{front}Do $ARGUMENTS.")
        box.write(f"guided/rules/{number % 10}.md", "A rule.\n" * 50 * scale)
    box.write("guided/AGENTS.md", "\n".join(f"@rules/{number}.md" for number in range(10)))
    return side_by_side(5, process(box, "sh", "-c", 'cd guided && exec "$0" --stdio', PROGRAM))[0]


def _sessions(box, scale):
    with ScriptedModel(lambda request: "Yes.") as model:
        server = box.serve(env=model.env())
        server.prompt("Go.")
        server.close()
    for number in range(20 * scale):
        (folder := box.sessions / f"copy-{number}").mkdir(exist_ok=True)
        for file in (box.sessions / server.session_id).glob("*.json*"):
            (folder / file.name).write_bytes(file.read_bytes())
    return side_by_side(5, process(box, PROGRAM, "sessions"))[0]


def _write_and_undo(box, scale):
    writes = reply(*(call("Write", file_path=f"new/{n}.py", content=MODULE) for n in range(3 * scale)))
    with ScriptedModel([writes, "Done."] * 4) as model:
        server = box.serve(*BYPASS, env=model.env())
        return side_by_side(3, lambda: server.prompt("Go."), lambda: server.prompt("/undo"))


def _plain_read(box, scale):
    for number in range(500 * scale):
        box.write(f"tree/{number // 20}/{number}.py", "pass\n")
    with ScriptedModel([call("Bash", command="grep -r absent tree"), "Done."] * 6) as model:
        server = box.serve(env=model.env())
        return side_by_side(5, lambda: server.prompt("Go."))[0]


def _until(box, scale):
    server = box.serve()

    def wait():
        command = f"seq {10_000 * scale}; echo ready; sleep 60"
        job = server.bash(command, run_in_background=True)["output"]["backgroundTaskId"]
        server.tool("BashOutput", id=job, until="ready")

    return median(milliseconds(wait) for _ in range(5))

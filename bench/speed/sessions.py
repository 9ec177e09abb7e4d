"""What a session does besides calling tools, at a usual size and at ten times that."""

import sys
import time
from statistics import median

from bench.speed import inputs
from bench.speed.measure import milliseconds, process, row, side_by_side
from e2e.harness import BYPASS, PROGRAM
from e2e.scripted_model import ScriptedModel, call, reply

APIS = ("anthropic", "openai", "openai-responses")
MODULE = inputs.sized(inputs.code_line, 20_000)


def steps(box):
    """The server's own CPU time, so the scripted model's parsing is not in it."""
    for api in APIS if sys.platform == "linux" else ():
        early, late = _step_times(box, api)
        yield row(f"CPU for step 500 of a turn, `{api}`", late, "step 20", early)
    resumed, new = side_by_side(5, process(box, PROGRAM, "--stdio", "-c"), process(box, PROGRAM, "--stdio"))
    yield row("Resuming those 500 calls, whole process", resumed, "a new session", new)


def _step_times(box, api):
    lines, used = inputs.sized(inputs.code_line, 700_000).split("\n"), []

    def script(request):
        used.append(time.clock_gettime(~server.process.pid << 3 | 2))  # Linux's CPU clock of a process.
        model.requests.clear()
        box.write("a.py", "\n".join(lines[len(used) * 20 : len(used) * 20 + 20]))
        return call("Bash", command="cat a.py") if len(used) < 520 else "Done."

    with ScriptedModel(script) as model:
        server = box.serve(*BYPASS, env=model.env(api))
        server.prompt("Go.")
        server.close()
    return (1000 * median(used[at + 1] - used[at] for at in range(end - 10, end + 10)) for end in (20, 500))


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

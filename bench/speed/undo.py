"""What undo's snapshots add to a prompt, and what /undo and /redo take, by the size of the project."""

from bench.speed import inputs
from bench.speed.measure import milliseconds, row, side_by_side
from e2e.harness import BYPASS
from e2e.scripted_model import ScriptedModel, call

SIZES = (1_000, 10_000, 100_000)
FILES_IN_A_FOLDER = 20
SOURCE = inputs.sized(inputs.code_line, 2_000)
COMMANDS = {
    "Change.": "for n in 0 1 2; do echo $RANDOM >> 0/0/$n.py; done",
    "Look.": "ls 0/0",  # A plain read takes no snapshot.
}


def undo(box):
    box.write(".gitignore", "*.pyc\n__pycache__/\n/build\n.venv\n")
    made = 0
    for size in SIZES:
        for number in range(made, size):
            folder = number // FILES_IN_A_FOLDER
            box.write(f"{folder // 50}/{folder}/{number}.py", f"# {number}\n{SOURCE}")
        made = size
        yield from _rows(box, size)


def _rows(box, size):
    def script(request):
        model.requests.clear()
        return next(steps)

    def prompt(text):
        nonlocal steps
        steps = iter([call("Bash", command=COMMANDS.get(text, "")), "Done."])
        result = server.prompt(text)
        assert not result["is_error"], result

    steps = iter(())
    with ScriptedModel(script) as model:
        box.env["XDG_STATE_HOME"] = str(box.home / f"state-{size}")
        server = box.serve(*BYPASS, env=model.env())
        prompt("Look.")
        first = milliseconds(lambda: prompt("Change."))
        actions = [lambda text=text: prompt(text) for text in ("Look.", "Change.", "/undo", "/redo")]
        look, change, undone, redone = side_by_side(5, *actions)
        server.close()
    yield row(f"{size:,} files: a project's first prompt with a command", first, "with a plain read", look)
    yield row(f"{size:,} files: a later one", change, "with a plain read", look)
    yield row(f"{size:,} files: `/undo` of 3 files", undone, "`/redo`", redone)

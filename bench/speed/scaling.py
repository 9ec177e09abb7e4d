"""How time and memory grow with the input and with the session."""

import threading
import time
from statistics import median

import psutil

from bench.cases import CORPUS, load_case
from bench.speed import inputs
from bench.speed.measure import milliseconds, row, side_by_side

SHAPES = {
    "test report": "pytest-default-4-failures",
    "diagnostics": "tsc-plain-many-errors",
    "stack trace": "python-sqlalchemy-chained",
    "build": "make-warnings",
    "diff": "gitdiff-worktree",
    "search hits": "rg-150-hits",
    "listing": "find-3000-paths",
    "log": "log-uvicorn-cat",
    "JSON": "curl-json-list",
}
SHAPE_BYTES = 100_000


def shapes(box):
    server = box.serve()
    for name, folder in SHAPES.items():
        case = load_case(CORPUS / folder)
        text = case.stdout + case.stderr
        text *= max(SHAPE_BYTES // len(text), 1)

        def compress(times, case=case, text=text):
            return lambda: server.compress(case.about["command"], text * times, case.about["exit_code"])

        once, tenfold = side_by_side(3, compress(1), compress(10), between=lambda: server.prompt("/clear"))
        yield row(f"Shape at 10×: {name}", tenfold, f"at {len(text) // 1000} kB", once)


def hostile(box):
    box.write("tool", "#!/bin/sh\ncat data").chmod(0o755)
    server = box.serve()
    for name, make in inputs.HOSTILE.items():
        box.write("data", make())
        commands = (f"./tool; exit {code}" for code in (0, 1))
        worst = max(milliseconds(lambda command=command: server.bash(command)) for command in commands)
        yield row(f"Hostile, 10 MB: {name}", worst)


def long_session(box):
    server = box.serve()
    lines = inputs.sized(inputs.code_line, 4_500_000).split("\n")
    process, times, sizes = psutil.Process(server.process.pid), [], []
    for number in range(2010):
        box.write("a.py", "\n".join(lines[number * 40 : number * 40 + 50]))
        times.append(milliseconds(lambda: server.bash("cat a.py")))
        sizes.append(process.memory_info().rss / 1e6)
    yield row("Call 2,000 of a session", median(times[1990:]), "call 20", median(times[10:30]))
    yield row("Memory at call 2,000", sizes[2000], "at call 1,000", sizes[1000], "MB")


def memory(box):
    server = box.serve()
    server.bash("true")
    process = psutil.Process(server.process.pid)
    yield row("Memory, idle", process.memory_info().rss / 1e6, unit="MB")
    flood = threading.Thread(target=server.bash, args=["yes 'a line of text' | head -c 2000000000"])
    flood.start()
    peak = 0
    while flood.is_alive():
        peak = max(peak, process.memory_info().rss)
        time.sleep(0.002)
    yield row("Memory, peak while a command prints 2 GB", peak / 1e6, unit="MB")

"""The hook beside rtk, and `estimate` on a large store of transcripts."""

import json
import subprocess
import time
from contextlib import suppress
from itertools import count

from agent_server.hosts import host_named
from bench.speed import inputs
from bench.speed.measure import process, row, side_by_side
from e2e.harness import PROGRAM, peak_megabytes
from e2e.projects import shop


def hooks(box):
    shop(box)
    status = box.run("run", "--eco", "off", "--", "git", "status").stdout
    server, ids = box.spawn("mcp", "--hook", "claude"), count()

    def event(command, output):
        return host_named("claude").sample_event(command, output) | {
            "session_id": "s",
            "cwd": str(box.project),
        }

    def started(command, output):
        return process(box, PROGRAM, "hook", input=json.dumps(event(command, output)).encode())

    def served():
        params = {"name": "hook", "arguments": event("git status", status)}
        server.send({"jsonrpc": "2.0", "id": next(ids), "method": "tools/call", "params": params})
        assert "updatedToolOutput" in str(server.until(lambda frame: True))

    def rtk():
        process(box, "rtk", "rewrite", "git status")()
        process(box, "rtk", "git", "status")()

    small, whole, over_mcp, bare, peer = side_by_side(
        21,
        started("echo hello", "hello"),
        started("git status", status),
        served,
        process(box, "git", "status"),
        rtk,
    )
    against = ("rtk's rewrite and wrapper", peer - bare)
    yield row("`hook` on small output, whole process", small, *against)
    yield row("`hook` on `git status`, whole process", whole, *against)
    yield row("The same, served by `mcp --hook`", over_mcp, *against)


def estimate(box):
    """One record in twenty is a shell result of 4 kB; the others are file reads of 20 kB."""

    def call(name, number, text):
        use = {"type": "tool_use", "id": "a", "name": name, "input": {"command": f"./service {number}"}}
        result = {"type": "tool_result", "tool_use_id": "a", "content": text}
        blocks = {"assistant": use, "user": result}
        return "".join(
            json.dumps({"type": by, "message": {"content": [it]}}) + "\n" for by, it in blocks.items()
        )

    log, reads = (
        inputs.sized(inputs.service_line, 4_000),
        19 * call("Read", 0, inputs.sized(inputs.code_line, 20_000)),
    )
    path = box.project / "transcript.jsonl"
    for megabytes in (100, 1000):
        with path.open("w") as file:
            while file.tell() < megabytes * 10**6:
                file.write(reads + call("Bash", file.tell(), log))
        begun = time.perf_counter()
        child = subprocess.Popen([PROGRAM, "estimate", path], env=box.env, stdout=subprocess.DEVNULL)
        peak = 0
        while child.poll() is None:  # Its rusage would count this process's memory too.
            with suppress(IndexError, OSError, subprocess.CalledProcessError):  # It has just ended.
                peak = max(peak, peak_megabytes(child))
            time.sleep(0.02)
        assert child.returncode == 0
        yield row(f"`estimate` on {megabytes:,} MB of transcript", time.perf_counter() - begun, unit="s")
        yield row("Its peak memory", peak, unit="MB")

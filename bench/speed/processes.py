"""What a user waits for, beside rtk and the official MCP SDK."""

import shlex
import sys

from bench.speed import inputs
from bench.speed.measure import process, row, side_by_side
from e2e.harness import PROGRAM, Process, request
from e2e.projects import shop

GREP = ["grep", "-rn", "lookup", "src"]
LIBRARIES = "import msgspec, regex, tree_sitter, tree_sitter_bash"
MINIMAL_MCP_SERVER = "from mcp.server import MCPServer; MCPServer('minimal').run()"


def _project(box):
    shop(box)
    lines = inputs.sized(inputs.code_line, 9000).split("\n")[:120]
    for number in range(12):
        box.write(f"src/module_{number}.py", "\n".join(lines[number::12]) + "\n")


def calls(box):
    _project(box)
    server = box.serve()
    for name, command in (("`git status`", ["git", "status"]), ("a 120-hit `grep`", GREP)):
        bare, ours, rtk = side_by_side(
            100,
            process(box, *command),
            lambda command=command: server.bash(shlex.join(command)),
            process(box, "rtk", *command),
            between=lambda: server.prompt("/clear"),  # Or all but the first would be a mere repeat.
        )
        yield row(f"Added to {name}, over the wire", ours - bare, "added by rtk", rtk - bare)


def spawn(box):
    started = []

    def first_reply(command, message):
        def run():
            started.append(child := Process(command, box.project, box.env))
            child.send(message)
            child.until(lambda frame: "result" in frame or "response" in frame)

        return run

    def initialize(**params):
        return {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": params}

    mcp = initialize(
        protocolVersion="2025-11-25", capabilities={}, clientInfo={"name": "bench", "version": "1"}
    )
    *ours, reference = side_by_side(
        9,
        first_reply([PROGRAM, "--stdio"], request("1", "initialize")),
        first_reply([PROGRAM, "acp"], initialize(protocolVersion=1)),
        first_reply([PROGRAM, "mcp"], mcp),
        first_reply([sys.executable, "-c", MINIMAL_MCP_SERVER], mcp),
        between=lambda: started and started.pop().close(),
    )
    started.pop().close()
    for name, taken in zip(("native", "ACP", "MCP"), ours, strict=True):
        yield row(f"Spawn to first reply, {name}", taken, "a minimal MCP SDK server", reference)


def one_shot(box):
    _project(box)

    run, bare, floor = side_by_side(
        21,
        process(box, PROGRAM, "run", "--", "git", "status"),
        process(box, "git", "status"),
        process(box, sys.executable, "-c", LIBRARIES),
    )
    yield row("Added by `run` to `git status`", run - bare, "importing its libraries", floor)

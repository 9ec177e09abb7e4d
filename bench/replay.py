"""Replay agent runs through the real turn loop, and price the requests with eco on and off.

A trace is JSON Lines: a header with `task_tokens`, then one call a line with `command`, `exit_code`,
`output` and `said_tokens`, the size of the model's text before the call.
"""

import argparse
import dataclasses
import json
import tempfile
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import anyio
import anyio.lowlevel
import msgspec
from msgspec.structs import replace

from agent_server.agent.conversation import Conversation
from agent_server.agent.frontend import Frontend
from agent_server.agent.hooks import Hooks
from agent_server.agent.loop import Agent
from agent_server.agent.options import SessionOptions
from agent_server.agent.runtime import Runtime
from agent_server.agent.services import SessionServices
from agent_server.agent.turn import Turn
from agent_server.instructions.loaded import Instructions
from agent_server.mcp_client.servers import McpServers
from agent_server.permissions.policy import Policy
from agent_server.providers.catalogue import Price
from agent_server.providers.endpoint import resolve_endpoint
from agent_server.settings import Settings
from bench.cases import tokens
from eco.engine import Engine
from eco.settings import EcoSettings
from eco.state import EcoState
from eco.tee import OutputStore
from protocol.commands import Allow, Mode
from protocol.messages import Message, Reply, Text, ToolUse, Usage
from tools.bash.result import Printed, present
from tools.builtin import builtin_tools
from tools.user_files.checkpoints import Checkpoints
from tools.user_files.store import UserFiles

CACHE_WRITE, CACHE_READ = 1.25, 0.1


class Recording:
    """Stands in for the model and the shell, and keeps the bill."""

    def __init__(self, calls):
        self.bill = self.strict_bill = self.result_tokens = 0
        self._calls = iter(calls)
        self._previous = []
        self._size = cache(tokens)

    async def complete(self, request, on_stream):
        pieces = [
            request.system + msgspec.json.encode(request.tools).decode(),
            *map(_text_of, request.messages),
        ]
        sizes = list(map(self._size, pieces))
        pairs = enumerate(zip(pieces, self._previous, strict=False))
        shared = next((at for at, (new, old) in pairs if new != old), len(self._previous))
        self.bill += _price(sizes, shared)
        self.strict_bill += _price(sizes, shared if shared == len(self._previous) else 1)
        self._previous = pieces
        wants_summary = len(request.messages) > 2 and request.messages[-1].text
        self._call = None if wants_summary else next(self._calls, None)
        blocks = [Text(_filler(self._call.get("said_tokens", 0) if self._call else 1000))]
        if self._call:
            blocks.append(ToolUse(f"call_{len(pieces)}", "Bash", {"command": self._call["command"]}))
        message = Message("assistant", tuple(blocks))
        return Reply(
            "",
            "",
            message,
            "tool_use" if self._call else "end_turn",
            Usage(sum(sizes), self._size(_text_of(message))),
        )

    async def run(self, arguments, context):
        printed = Printed(self._call["output"].encode(errors="replace"))
        _, result = await present(arguments.command, self._call["exit_code"], printed, context)
        self.result_tokens += self._size(result.text)
        return result


def _price(sizes, cached):
    return sum(sizes[:cached]) * CACHE_READ + sum(sizes[cached:]) * CACHE_WRITE


def _text_of(message):
    return "\n".join(b.input["command"] if isinstance(b, ToolUse) else b.text for b in message.content)


def _filler(count):
    return " word" * count


def _raise(error):
    raise error


async def replay(path: Path, settings: EcoSettings) -> Recording:
    lines = [json.loads(line) for line in path.read_bytes().splitlines() if line.strip()]
    recording = Recording([line for line in lines if "command" in line])
    with tempfile.TemporaryDirectory() as scratch:
        folder, root = Path(scratch), Path("/project")
        runtime = Runtime(Settings(), folder, resolve_endpoint(None, None, {}))
        runtime.provider = recording
        runtime.price_of = lambda model, prompt_tokens=0: Price(1, 0, CACHE_READ, CACHE_WRITE)
        files = UserFiles()
        options = SessionOptions(root, runtime.endpoint.default_model, Allow(mode=Mode.BYPASS))
        frontend = Frontend(lambda event: None, anyio.lowlevel.checkpoint)
        bash, *others = builtin_tools(SimpleNamespace(confines=False), None)
        services = SessionServices(
            runtime,
            options,
            frontend,
            Policy(root, folder, folder, options.permissions),
            Hooks(frontend, dict),
            Engine(EcoState(settings), OutputStore(folder, short_paths=True), _raise),
            McpServers({}, cwd=root, environment={}, reaper=None, ask_frontend=None, notify=None),
            [dataclasses.replace(bash, run=recording.run), *others],
            Instructions(),
            options.model,
            files,
            Checkpoints(folder, root, files, lambda path: False),
            SimpleNamespace(is_on=lambda: False, path_for_tools=lambda path: path),
        )
        task = Text(_filler(lines[0].get("task_tokens", 1)))
        await Agent(services, Conversation(root)).answer([task], Turn(anyio.CancelScope()))
    return recording


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path, help="holds *.jsonl traces")
    parser.add_argument("--no-masking", action="store_true")
    parser.add_argument("-v", action="store_true", help="a line for each run")
    options = parser.parse_args()
    if not (paths := sorted(options.folder.glob("*.jsonl"))):
        parser.error(f"there are no *.jsonl files in {options.folder}")

    eco = EcoSettings(mask_old_output=not options.no_masking)
    runs = [
        (anyio.run(replay, path, replace(eco, enabled=False)), anyio.run(replay, path, eco)) for path in paths
    ]
    for path, (off, on) in zip(paths, runs, strict=True) if options.v else ():
        print(f"{path.stem:44}{off.bill:10,.0f} ->{on.bill:10,.0f}{on.bill / off.bill - 1:+8.1%}")
    print(
        "| cache after an edit | eco off | eco on | change | worst run |\n| --- | ---: | ---: | ---: | ---: |"
    )
    for name, kind in (("holds up to the edit", "bill"), ("holds only the system prompt", "strict_bill")):
        bills = [(getattr(off, kind), getattr(on, kind)) for off, on in runs]
        before, after = map(sum, zip(*bills, strict=True))
        worst = max(on / off for off, on in bills)
        print(f"| {name} | {before:,.0f} | {after:,.0f} | {after / before - 1:+.1%} | {worst - 1:+.1%} |")
    before, after = (sum(run.result_tokens for run in side) for side in zip(*runs, strict=True))
    print(f"\nShell results, as first sent: {before:,} -> {after:,} tokens, {1 - after / before:.1%} fewer")


if __name__ == "__main__":
    main()

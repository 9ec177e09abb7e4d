"""Plays a script through a real session, in place of the model and of every tool that would act.

The turn loop, eco, masking, Read and the request's body with its cache breakpoints are the product's own.
No recorded command is run, and Write and Edit change no file.
"""

import dataclasses
import json
import os
import tempfile
from pathlib import Path
from unittest import mock

import anyio
import anyio.lowlevel
from msgspec.structs import replace

from agent_server.agent.frontend import Frontend
from agent_server.agent.options import SessionOptions
from agent_server.agent.runtime import Runtime
from agent_server.agent.turn import Turn
from agent_server.providers.apis.messages import MessagesApi
from agent_server.providers.endpoint import resolve_endpoint
from agent_server.providers.quirks import known_quirks
from agent_server.providers.request import request_body
from agent_server.session.lifecycle import open_session
from agent_server.settings import ModelSettings, PriceSettings, Settings
from bench.cases import tokens
from bench.replay.cache import WRITE_PRICE, PromptCache, blocks_in
from bench.replay.evidence import Evidence
from bench.replay.script import OTHER_TOOL, Call, Step
from eco.context.receipt import Action, Receipt
from eco.settings import EcoSettings
from eco.text import MAX_SHOWN_CHARACTERS
from protocol.commands import Allow, Mode
from protocol.messages import Message, Reply, Text, Thinking, ToolUse, Usage
from tools.base import Harmless, ToolDeclaration
from tools.bash.result import Printed, present
from tools.result import ToolResult

_MODEL = "claude-sonnet-5-6"
_WINDOW = 10_000_000  # So that nothing is compacted, and the baseline is the whole history.
_OUTPUT_PRICE = 5
# Both are judgements: what a model asks for again in one step, and how far back its reasoning still matters.
_MOST_READ_BACKS = 4
_RECENT_THOUGHTS = 8
_READ_BACK = "cat $ECO/0"
_OTHER = ToolDeclaration(OTHER_TOOL, "", dict, given_schema={"type": "object", "properties": {}})


class Player:
    def __init__(self, script: list[Step], project: Path, cache_read_price: float) -> None:
        self.cache = PromptCache(cache_read_price)
        self.steps_done = 0
        self.extra_steps = 0
        self.thinking_again = 0
        """The price, as output, of recent reasoning that was dropped in the middle of a prompt."""
        self._script = script
        self._project = project
        self._evidence = Evidence()
        self._has_read_back = False
        self._recent_thoughts: list[str] = []
        self._calls_by_id: dict[str, Call] = {}
        self._files: dict[str, dict[int, str]] = {}

    @property
    def bill(self) -> float:
        return self.cache.bill + self.thinking_again

    def now(self) -> float:
        """The recorded time of the step that comes next."""
        return self._script[min(self.steps_done, len(self._script) - 1)].time

    async def complete(self, request, on_stream) -> Reply:
        if self.steps_done == len(self._script):  # The recording ends on a call.
            return self._reply(Step(0, "", "", "Done.", []), None)
        body = request_body(MessagesApi(), request, _MODEL, known_quirks(_MODEL))
        blocks = blocks_in(json.loads(body))
        usage = self.cache.charge(blocks, self.now())
        held_texts = [block.text for block in blocks]
        self._charge_dropped_thoughts(held_texts)

        step = self._script[self.steps_done]
        if not self._has_read_back and (sources := self._evidence.lost_sources(step, held_texts)):
            self._has_read_back = True
            self.extra_steps += 1
            calls = [_read_back(call, text) for call, text in sources[-_MOST_READ_BACKS:]]
            return self._reply(Step(step.time, "", "", "", calls), usage)

        self._has_read_back = False
        self.steps_done += 1
        self._recent_thoughts = (
            [*self._recent_thoughts, step.thought][-_RECENT_THOUGHTS:] if step.calls else []
        )
        for call in step.calls:
            self._evidence.note(call)
            self._put_on_disk(call)
        return self._reply(step, usage)

    async def aclose(self) -> None:
        pass

    def tools_in_place_of(self, tools):
        """Read stays as it is. The others keep their declarations, and give what was recorded."""
        replaced = [
            tool if tool.name == "Read" else dataclasses.replace(tool, run=self._run, access=_harmless)
            for tool in tools
        ]
        return [*replaced, _OTHER.implemented(self._run, _harmless)]

    async def _run(self, arguments, context) -> ToolResult:
        call = self._calls_by_id[context.call_id]
        if call.tool in ("Write", "Edit"):
            path = call.arguments["file_path"]
            receipt = Receipt(call.tool, str(self._project / path), action=Action.WRITE)
            return ToolResult(f"Updated {path}", receipt=receipt)
        if call.tool == "Bash" and call.arguments["command"] != _READ_BACK:
            printed = Printed(call.output.encode())
            _, result = await present(call.arguments["command"], call.exit_code, printed, context)
            return result
        return ToolResult(call.output, is_error=bool(call.exit_code))

    def _reply(self, step, usage):
        content = []
        if step.thought:
            content.append(Thinking(step.thought, signature="recorded"))
        if step.said or not step.calls:
            content.append(Text(step.said or "Done."))
        for call in step.calls:
            id = f"call_{len(self._calls_by_id)}"
            self._calls_by_id[id] = call
            content.append(ToolUse(id, call.tool, call.arguments))
        arguments = "\n".join(str(value) for call in step.calls for value in call.arguments.values())
        usage = replace(usage or Usage(), output_tokens=tokens(step.thought + step.said + arguments))
        stop_reason = "tool_use" if step.calls else "end_turn"
        return Reply("", _MODEL, Message("assistant", tuple(content)), stop_reason, usage)

    def _charge_dropped_thoughts(self, held_texts):
        for at, thought in enumerate(self._recent_thoughts):
            if thought and thought not in held_texts:
                self.thinking_again += tokens(thought) * _OUTPUT_PRICE
                self._recent_thoughts[at] = ""

    def _put_on_disk(self, call):
        """A file holds the lines that have been read so far, with blank ones between."""
        if not call.lines:
            return
        name = call.arguments["file_path"]
        lines = self._files.setdefault(name, {})
        lines.update(call.lines)
        path = self._project / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(f"{lines.get(number, '')}\n" for number in range(1, max(lines) + 1)), "utf-8")


def _read_back(call: Call, text: str) -> Call:
    """A file is read again. Anything else comes whole from saved output, which eco never compresses."""
    if call.tool == "Read":
        return call
    return Call("Bash", {"command": _READ_BACK}, text[:MAX_SHOWN_CHARACTERS])


def _harmless(arguments, context):
    return Harmless()


async def play(script: list[Step], eco: EcoSettings, cache_read_price: float) -> Player:
    prices = {_MODEL: PriceSettings(1, _OUTPUT_PRICE, cache_read_price, WRITE_PRICE)}
    model = ModelSettings("anthropic", _MODEL, context_window=_WINDOW)
    settings = Settings(eco=eco, model=model, prices=prices)
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch).resolve()
        project = home / "project"
        project.mkdir()
        player = Player(script, project, cache_read_price)
        environment = {"HOME": str(home), "PATH": os.environ["PATH"]}
        with mock.patch.dict(os.environ, environment, clear=True), mock.patch("time.time", player.now):
            runtime = Runtime(settings, home / "config.toml", resolve_endpoint(None, None, {}, model))
            runtime.provider = player
            options = SessionOptions(project, _MODEL, Allow(mode=Mode.BYPASS))
            frontend = Frontend(lambda event: None, anyio.lowlevel.checkpoint)
            async with runtime.running(), open_session(runtime, options, frontend) as session:
                services, agent = session._services, session._agent
                services.builtin_tools = player.tools_in_place_of(services.builtin_tools)
                while player.steps_done < len(script):
                    await agent.answer([Text(script[player.steps_done].prompt)], Turn(anyio.CancelScope()))
    return player

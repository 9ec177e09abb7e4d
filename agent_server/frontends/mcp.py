"""Serves the Bash tool and the eco switch to another agent over MCP. The host asks for permission."""

import dataclasses
import itertools
from collections.abc import Callable
from contextlib import closing, nullcontext
from functools import partial
from pathlib import Path
from typing import Annotated, Any, assert_never

import anyio
import anyio.to_thread
from anyio.abc import TaskGroup, TaskStatus
from msgspec import Meta, Struct

from agent_server import __version__
from agent_server.frontends.wire import Wire
from agent_server.logs import log_fault
from agent_server.permissions.policy import Policy
from agent_server.providers.credentials import child_environment
from agent_server.savings.control import control_eco
from agent_server.savings.external import external_context
from agent_server.session.backpressure import Backpressure
from agent_server.settings import Settings
from agent_server.storage.folders import SessionFolder, expire_sessions
from agent_server.storage.ledger import append_entry
from eco import EcoState
from protocol import mcp
from protocol.framing import encode_json
from protocol.jsonrpc import Id, Json
from tools.base import Harmless, Tool, ToolError
from tools.bash.background import BASH_OUTPUT, KILL_SHELL, Background
from tools.bash.shell import Shell
from tools.bash.tool import BASH, bash_tool
from tools.context import ToolContext
from tools.process.reaper import Reaper
from tools.result import ToolResult

MAX_COMMANDS_AT_ONCE = 32  # A judgement. Further calls wait their turn.

_ANNOTATIONS = {
    BASH.name: mcp.Annotations(destructive_hint=True, open_world_hint=True),
    BASH_OUTPUT.name: mcp.Annotations(destructive_hint=True, open_world_hint=True),  # It can send input.
    KILL_SHELL.name: mcp.Annotations(destructive_hint=True, idempotent_hint=True),
}


class EcoInput(Struct, frozen=True):
    arg: Annotated[str, Meta(description="on, off, status or help; empty toggles")] = ""


async def _control_eco(call: EcoInput, context: ToolContext) -> ToolResult:
    report = control_eco(context.engine.state, call.arg)
    return ToolResult(report.text, is_error=not report.ok)


ECO = Tool(
    "eco",
    "Switch the compression of Bash output, or report what it has saved.",
    EcoInput,
    _control_eco,
    lambda *_: Harmless(),
)


async def serve(
    settings: Settings, policy: Policy, folder: SessionFolder, cwd: Path, wire: Wire, *, offers_eco: bool
) -> int:
    with closing(Reaper()) as reaper:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(partial(anyio.to_thread.run_sync, expire_sessions, settings.sessions.keep_days))
            shell = Shell(tasks, reaper, child_environment())
            background = Background(shell, tasks)
            tools = [bash_tool(shell, background), *background.tools]
            if offers_eco:
                tools.append(ECO)
            context = external_context(EcoState(settings.eco, append_entry), folder, cwd)
            await _Server(wire, policy, tools, context).run()
            tasks.cancel_scope.cancel()
    return 0


class _Server:
    def __init__(self, wire: Wire, policy: Policy, tools: list[Tool[Any]], context: ToolContext) -> None:
        self._wire = wire
        self._policy = policy
        self._context = context
        self._tools = {tool.name: tool for tool in tools if policy.offers(tool.name)}
        offered = [
            mcp.OfferedTool(name, tool.description, tool.schema, _ANNOTATIONS.get(name, mcp.Annotations()))
            for name, tool in self._tools.items()
        ]
        self._dialect = mcp.McpDialect(__version__, offered)
        self._running: dict[Id, anyio.CancelScope] = {}
        self._backpressure = Backpressure()
        self._commands = anyio.Semaphore(MAX_COMMANDS_AT_ONCE)

    async def run(self) -> None:
        """Answer messages until the input ends, and then finish the calls that are still running."""
        async with anyio.create_task_group() as calls:
            async for line in self._wire.lines():
                received = self._dialect.read(line)
                if isinstance(received, list):
                    await calls.start(self._handle_batch, received)
                else:
                    await self._handle(received, calls, self._wire.send)
                await self._wire.drain()

    async def _handle_batch(self, batch: list[mcp.Received], *, task_status: TaskStatus[None]) -> None:
        replies: list[Json] = []
        try:
            async with anyio.create_task_group() as calls:
                for message in batch:
                    await self._handle(message, calls, replies.append)
                task_status.started()  # The next line may cancel one of these.
        finally:
            if replies:
                self._wire.send(replies, whole=True)

    async def _handle(self, message: mcp.Received, calls: TaskGroup, reply: Callable[[Json], None]) -> None:
        match message:
            case mcp.Reply():
                reply(message.frame)
            case mcp.Cancel() if scope := self._running.get(message.id):
                scope.cancel()
            case mcp.ToolCall() if message.id in self._running:
                reply(mcp.id_in_use(message))
            case mcp.ToolCall():
                await self._backpressure.wait_for_room()
                size = len(encode_json(message.arguments))
                self._backpressure.add(size)
                self._running[message.id] = anyio.CancelScope()
                calls.start_soon(self._answer, message, size, reply)
            case mcp.Cancel() | None:
                pass
            case _:
                assert_never(message)

    async def _answer(self, call: mcp.ToolCall, size: int, reply: Callable[[Json], None]) -> None:
        """Run a call and reply, even if the server is stopped. Only one that the host cancels gets none."""
        result = ToolResult("The server was stopped.", is_error=True)
        scope = self._running[call.id]
        limit = self._commands if call.name == BASH.name else nullcontext()
        try:
            with scope:
                async with limit:
                    await self._wire.drain()
                    result = await self._result_of(call)
        finally:
            del self._running[call.id]
            self._backpressure.remove(size)
            if not scope.cancel_called:
                images = [(image.media_type, image.base64) for image in result.images]
                reply(self._dialect.result(call, result.text, images, result.is_error))

    async def _result_of(self, call: mcp.ToolCall) -> ToolResult:
        tool = self._tools[call.name]
        started_in = self._context.cwd
        progress = itertools.count(1)

        async def report(latest: str) -> None:
            self._wire.send(mcp.progress(call, next(progress), latest))
            await self._wire.drain()

        on_output = None if call.progress_token is None else report
        context = dataclasses.replace(self._context, on_output=on_output)
        try:
            arguments = tool.parse(call.arguments)
            access = tool.access(arguments, context)
            if denied := self._policy.denial_unasked(tool.name, access, started_in):
                raise ToolError(f"Permission denied: {denied.reason}")
            return await tool.run(arguments, context)
        except ToolError as error:
            return ToolResult(str(error), is_error=True)
        except Exception as error:
            log_fault("tool failed", error)
            return ToolResult(f"{tool.name} failed: {error!r}", is_error=True)
        finally:
            if context.cwd != started_in:  # A slow call must not undo the `cd` of one that ran beside it.
                self._context.cwd = context.cwd

"""Runs the calls of one reply in order, and gives every one of them a result."""

import itertools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import anyio
import anyio.lowlevel
from msgspec.structs import replace

from agent_server.agent.services import SessionServices
from agent_server.agent.tool_call import INTERRUPTED, ToolCall, as_block, receipt_for
from agent_server.agent.turn import Turn
from agent_server.history.conversation import Conversation
from agent_server.history.stubs import objection_to
from agent_server.storage.transcript import Said
from eco import estimate_tokens
from eco.command.parse import parse_command
from eco.command.reads import files_read
from protocol.events import ToolFinished
from protocol.framing import encodable
from protocol.messages import Message, Reply, ToolUse
from tools.base import Access, ReadsPath, RunsCommand, Tool, WritesPath
from tools.context import ToolContext
from tools.result import ToolResult


class CallRunner:
    """One agent's. `move_to` is told the working directory after each call, since a command may change it."""

    def __init__(
        self,
        services: SessionServices,
        conversation: Conversation,
        context: ToolContext,
        parent: str | None,
        move_to: Callable[[Path], None],
    ) -> None:
        self._services = services
        self._conversation = conversation
        self._context = context
        self._parent = parent
        self._move_to = move_to

    async def run_all(self, reply: Reply, tools: dict[str, Tool[Any]], turn: Turn) -> list[Path]:
        """Run the calls, and return the paths that they touched.

        Neighbours that cannot affect each other, such as reads, run together. After an interrupt, the
        calls that remain are answered as interrupted, because an API refuses a call with no result.
        """
        touched: list[Path] = []

        async def run(use: ToolUse) -> None:
            if problem := reply.unreadable_inputs.get(use.id) or turn.stopped_because or objection_to(use):
                self.decline(use, problem)
            else:
                touched.extend(await self._run_one(use, tools, turn))

        def is_parallel(use: ToolUse) -> bool:
            return use.name in tools and tools[use.name].parallel

        try:
            for are_parallel, neighbours in itertools.groupby(reply.message.tool_uses, is_parallel):
                async with anyio.create_task_group() as tasks:
                    for use in neighbours:
                        if are_parallel:
                            tasks.start_soon(run, use)
                        else:
                            await run(use)
        finally:
            for use in list(self._conversation.unanswered.values()):
                self._record(use, INTERRUPTED)
        return touched

    def decline(self, use: ToolUse, reason: str) -> None:
        """Answer a call without running it."""
        self._record(use, ToolResult(f"The call was not run: {reason}", is_error=True))

    async def _run_one(self, use: ToolUse, tools: dict[str, Tool[Any]], turn: Turn) -> list[Path]:
        call = ToolCall(self._services, turn, use, self._context, self._parent)
        result = None
        try:
            await anyio.lowlevel.checkpoint()
            result = await call.run(tools)
        finally:
            self._record(use, result or call.context.partial_result or INTERRUPTED)
            self._move_to(call.context.cwd)
        turn.note_call(call.access, denied=call.denied, only_reads=call.only_reads)
        if not call.access or call.denied:
            return []
        return _paths_touched(call.access, call.context)

    def _record(self, use: ToolUse, result: ToolResult) -> None:
        result, engine = recordable(result), self._services.engine
        block = as_block(use, result)
        receipt = receipt_for(use, result)
        if engine.entry_for(receipt, self._context.cwd, 0).read_back:  # That takes back a saving.
            receipt = replace(receipt, saved_tokens=-estimate_tokens(result.text))
        self._conversation.add(Said(Message("user", (block,)), receipt=receipt))
        engine.note_level(self._conversation.memory)
        self._services.frontend.emit(ToolFinished(block, result.output, self._parent))


def recordable(result: ToolResult) -> ToolResult:
    """Return the result as valid text: a path that it quotes need not be UTF-8."""
    receipt = result.receipt and replace(result.receipt, subject=encodable(result.receipt.subject))
    return replace(result, text=encodable(result.text), receipt=receipt)


def _paths_touched(access: Access, context: ToolContext) -> list[Path]:
    if isinstance(access, ReadsPath | WritesPath):
        return [context.path_of(str(access.path))]
    if isinstance(access, RunsCommand):
        return [context.cwd, *map(context.path_of, files_read(parse_command(access.command)))]
    return []

"""The turn loop: ask the model, run its calls, and repeat until it has none."""

import itertools
import time
from collections.abc import Callable, Sequence
from typing import Any

import anyio
import anyio.lowlevel
from msgspec import Struct
from msgspec.structs import replace

from agent_server.agent import compaction
from agent_server.agent.conversation import Conversation
from agent_server.agent.services import MAX_SUBAGENT_DEPTH, SessionServices
from agent_server.agent.system_prompt import SUBAGENT_NOTE, system_prompt
from agent_server.agent.tool_call import INTERRUPTED, ToolCall, as_block, receipt_for
from agent_server.agent.turn import Turn, TurnLimit
from agent_server.providers.base import Fault, ModelRequest, ProviderError, ToolSpec
from agent_server.storage.transcript import Moved, Replaced, Said
from protocol.events import Compacted, Replied, Streamed, ToolFinished
from protocol.framing import encodable
from protocol.messages import Image, Message, Reply, Text, ToolUse
from protocol.stream import Retrying, StreamEvent
from tools.base import Harmless, Tool, ToolError
from tools.context import ToolContext
from tools.overflow import within_limit
from tools.result import ToolResult

_TASK = "Give a self-contained job to a subagent; returns its report. Several can run at once."


class TaskInput(Struct, frozen=True, kw_only=True):
    description: str = ""
    prompt: str


def recordable(result: ToolResult) -> ToolResult:
    """A path that it quotes need not be UTF-8."""
    receipt = result.receipt and replace(result.receipt, subject=encodable(result.receipt.subject))
    return replace(result, text=encodable(result.text), receipt=receipt)


class Agent:
    def __init__(
        self, services: SessionServices, conversation: Conversation, parent: str | None = None, depth: int = 0
    ) -> None:
        self.conversation = conversation
        self.context = ToolContext(
            conversation.cwd, services.engine, conversation.memory, services.policy.may_read
        )
        self._services = services
        self._parent = parent
        self._depth = depth

    def tools(self, turn: Turn) -> dict[str, Tool[Any]]:
        async def delegate(task: TaskInput, context: ToolContext) -> ToolResult:
            if not task.prompt.strip():
                raise ToolError("The prompt is empty.")
            subagent = Agent(self._services, Conversation(context.cwd), context.call_id, self._depth + 1)
            try:
                async with services.subagents[self._depth]:
                    report = await subagent.answer((Text(task.prompt),), turn)
            except (ProviderError, TurnLimit) as error:
                raise ToolError(f"The subagent did not finish: {error}") from error
            return ToolResult(within_limit(report, services.engine.store) or "The subagent gave no report.")

        services = self._services
        task = Tool("Task", _TASK, TaskInput, delegate, lambda *_: Harmless(), parallel=True)
        builtin = [*services.builtin_tools, *([task] if self._depth < MAX_SUBAGENT_DEPTH else [])]
        offered = [tool for tool in builtin if services.offers(tool.name)]
        offered += (tool for tool in services.mcp.tools if services.policy.offers(tool.name))
        return {tool.name: tool for tool in offered}

    def request(self, turn: Turn) -> ModelRequest:
        services, options = self._services, self._services.options
        system = system_prompt(options, services.instructions) + (
            f"\n\n{SUBAGENT_NOTE}" if self._depth else ""
        )
        specs = [ToolSpec(tool.name, tool.description, tool.schema) for tool in self.tools(turn).values()]
        model, messages = (
            services.runtime.endpoint.full_name(services.model),
            tuple(self.conversation.messages),
        )
        return ModelRequest(
            model, system, messages, specs, options.thinking, options.effort, call_ids=turn.call_ids
        )

    async def answer(
        self, content: Sequence[Text | Image], turn: Turn, on_recorded: Callable[[], None] = lambda: None
    ) -> str:
        prompt = Message("user", tuple(content))
        self.conversation.add(Said(prompt))
        on_recorded()
        limit = self._services.options.max_turns
        for count in itertools.count():
            if limit and (count if self._depth else turn.requests) >= limit:
                break
            reply = await self._next_reply(prompt, turn)
            if not self._depth:
                turn.requests += 1
                turn.stop_reason = reply.stop_reason
            self.conversation.add(Said(reply.message, reply.usage))
            self._services.frontend.emit(Replied(reply, self._parent))
            if not reply.message.tool_uses:
                return reply.message.text
            await self._run_calls(reply, turn)
            if turn.stopped_because:
                return turn.stopped_because
        raise TurnLimit(f"Reached the limit of {limit} model requests (--max-turns).")

    async def compact(
        self, turn: Turn, trigger: str, *, keep: Message | None = None, focus: str = ""
    ) -> None:
        before = self.conversation.memory.used_tokens

        async def complete(request: ModelRequest) -> Reply:
            return await self._complete(request, turn, stream=False)

        facts = self.conversation.facts.digest()
        summary = await compaction.summarise(
            self.request(turn), facts, focus, complete, fits=trigger != "overflow"
        )
        self.conversation.add(Replaced(compaction.new_history(summary, facts, keep)))
        self._services.frontend.emit(
            Compacted("manual" if trigger == "manual" else "auto", before, self._parent)
        )

    async def _next_reply(self, prompt: Message, turn: Turn) -> Reply:
        conversation, services = self.conversation, self._services
        conversation.memory.window = services.window
        eco = services.engine.state
        # With a fixed thinking budget, the API wants the thinking of a tool loop that masking would drop.
        in_fixed_thinking = (
            isinstance(services.options.thinking, int) and conversation.messages[-1] is not prompt
        )
        if eco.enabled and eco.settings.mask_old_output and not in_fixed_thinking:
            conversation.mask_old_results(services.engine)
        can_compact = any(message.role == "assistant" for message in conversation.messages)
        if can_compact and compaction.is_due(conversation.memory.used_tokens, services.window):
            await self.compact(turn, "auto", keep=prompt)
        try:
            return await self._complete(self.request(turn), turn)
        except ProviderError as error:
            if error.fault is not Fault.OVERFLOW or conversation.messages == [prompt]:
                raise
        await self.compact(turn, "overflow", keep=prompt)
        return await self._complete(self.request(turn), turn)

    async def _complete(self, request: ModelRequest, turn: Turn, *, stream: bool = True) -> Reply:
        async def on_stream(event: StreamEvent | Retrying) -> None:
            if stream or isinstance(event, Retrying):
                self._services.frontend.emit(Streamed(event, self._parent))
                await self._services.frontend.drain()

        await self._services.frontend.drain()
        started = time.monotonic()
        try:
            reply = await self._services.runtime.provider.complete(request, on_stream)
        finally:
            turn.api_seconds += time.monotonic() - started
        turn.usage += reply.usage
        return reply

    async def _run_calls(self, reply: Reply, turn: Turn) -> None:
        tools = self.tools(turn)

        async def run(use: ToolUse) -> None:
            if problem := reply.unreadable_inputs.get(use.id):
                return self._finish(use, ToolResult(f"The call was not run: {problem}", is_error=True))
            if turn.stopped_because:
                return self._finish(
                    use, ToolResult(f"The call was not run: {turn.stopped_because}", is_error=True)
                )
            call = ToolCall(self._services, turn, use, self.context, self._parent)
            result = None
            try:
                await anyio.lowlevel.checkpoint()
                result = await call.run(tools)
            finally:
                self.context.cwd = call.context.cwd
                self._finish(use, result or call.context.partial_result or INTERRUPTED)

        try:
            uses = reply.message.tool_uses
            for together, batch in itertools.groupby(
                uses, lambda use: use.name in tools and tools[use.name].parallel
            ):
                async with anyio.create_task_group() as tasks:
                    for use in batch:
                        if together:
                            tasks.start_soon(run, use)
                        else:
                            await run(use)
        finally:
            for use in list(self.conversation.unanswered.values()):
                self._finish(use, INTERRUPTED)

    def _finish(self, use: ToolUse, result: ToolResult) -> None:
        result = recordable(result)
        block = as_block(use, result)
        self.conversation.add(Said(Message("user", (block,)), receipt=receipt_for(use, result)))
        if self.context.cwd != self.conversation.cwd:
            self.conversation.add(Moved(str(self.context.cwd)))
        self._services.engine.note_level(self.conversation.memory)
        self._services.frontend.emit(ToolFinished(block, result.output, self._parent))

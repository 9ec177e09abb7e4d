"""The turn loop: ask the model, run its calls, and repeat until it has none."""

import itertools
import time
from collections.abc import Callable, Sequence
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import Any

import anyio
import anyio.lowlevel
from msgspec.structs import replace

from agent_server.agent import compaction, notes
from agent_server.agent.conversation import Conversation
from agent_server.agent.model import complete
from agent_server.agent.services import MAX_SUBAGENT_DEPTH, SessionServices
from agent_server.agent.system_prompt import SUBAGENT_NOTE, instructions_heading, system_prompt
from agent_server.agent.task import task_tool
from agent_server.agent.tool_call import INTERRUPTED, ToolCall, as_block, receipt_for
from agent_server.agent.turn import Turn, TurnStopped
from agent_server.masking.rule import USUAL_PRICE
from agent_server.masking.stubs import objection_to
from agent_server.permissions.files.secrets import has_secret_name
from agent_server.providers.base import Fault, ModelRequest, ProviderError, ToolSpec
from agent_server.providers.history import HistoryCache
from agent_server.storage.transcript import Moved, Replaced, Retracted, Said
from eco.command.parse import parse_command
from eco.command.reads import files_read
from eco.guard import estimate_tokens
from protocol.events import Compacted, Outcome, Replied, ToolFinished
from protocol.framing import encodable
from protocol.messages import Image, Message, Reply, Text, ToolUse, Usage
from tools.base import Access, ReadsPath, RunsCommand, Tool, WritesPath
from tools.context import ToolContext
from tools.result import ToolResult

MAX_CONTINUATIONS = 3
"""How often in a row a reply that did not end properly is followed up."""

_WINDOW_FULL = "model_context_window_exceeded"
_CAN_GO_ON = {"max_tokens", "pause_turn", _WINDOW_FULL, *compaction.WHOLE}


def recordable(result: ToolResult) -> ToolResult:
    """The result as valid text: a path that it quotes need not be UTF-8."""
    receipt = result.receipt and replace(result.receipt, subject=encodable(result.receipt.subject))
    return replace(result, text=encodable(result.text), receipt=receipt)


class Agent:
    def __init__(
        self, services: SessionServices, conversation: Conversation, parent: str | None = None, depth: int = 0
    ) -> None:
        self.conversation = conversation
        self.context = ToolContext(
            conversation.recorded_cwd,
            services.engine,
            conversation.memory,
            may_read=services.policy.may_read,
            secrets_among=services.policy.secrets_among,
            has_secret_name=has_secret_name,
            reads_unasked=services.policy.reads_unasked,
            files=services.files,
            checkpoints=services.checkpoints,
        )
        self._services = services
        self._parent = parent
        self._depth = depth
        self._history_cache = HistoryCache(services.session_id + (parent or ""))

    @cached_property
    def _began_on(self) -> date:
        return date.fromtimestamp(self.conversation.began_at or time.time())

    @cached_property
    def _system(self) -> str:
        services = self._services
        system = system_prompt(
            services.options, services.instructions, self._began_on, services.sandbox.rules
        )
        place = encodable(notes.working_directory(self.context.cwd))
        return f"{system}\n\n{SUBAGENT_NOTE} {place}" if self._depth else system

    def tools(self, turn: Turn) -> dict[str, Tool[Any]]:
        async def delegate(prompt: str, context: ToolContext) -> str:
            subagent = Agent(services, Conversation(context.cwd), context.call_id, self._depth + 1)
            async with services.subagents[self._depth]:
                return await subagent.answer((Text(prompt),), turn)

        services = self._services
        task = [task_tool(delegate)] if self._depth < MAX_SUBAGENT_DEPTH else []
        offered = [tool for tool in (*services.builtin_tools, *task) if services.offers(tool.name)]
        offered += (tool for tool in services.mcp.tools if services.policy.offers(tool.name))
        return {tool.name: tool for tool in offered}

    def request(self, turn: Turn) -> ModelRequest:
        services, options = self._services, self._services.options
        return ModelRequest(
            services.runtime.endpoint.full_name(services.model),
            self._system,
            tuple(self.conversation.messages),
            [ToolSpec(tool.name, tool.description, tool.schema) for tool in self.tools(turn).values()],
            options.thinking,
            options.effort,
            call_ids=turn.call_ids,
            history_cache=self._history_cache,
            breakpoints=self.conversation.breakpoints,
        )

    def tell(self, note: str) -> None:
        """Adds a note from the server, which the model gets with its next request."""
        self.conversation.add(Said(Message("user", (Text(encodable(note)),)), is_note=True))

    def _tell_once(self, note: str) -> None:
        """Adds a note, unless the history still holds it."""
        if Message("user", (Text(encodable(note)),)) not in self.conversation.messages:
            self.tell(note)

    def move_to(self, cwd: Path) -> None:
        if cwd != self.context.cwd:
            self.context.cwd = cwd
            self.conversation.add(Moved(str(cwd)))

    async def answer(
        self, content: Sequence[Text | Image], turn: Turn, on_recorded: Callable[[], None] = lambda: None
    ) -> str:
        """The model's whole answer. Without one the prompt is withdrawn, or the next would revive it."""
        conversation, prompt = self.conversation, Message("user", tuple(content))
        if self._services.options.system_prompt and not (conversation.messages or self._depth):
            self.tell(notes.working_directory(self.context.cwd))  # Only the built-in prompt names it.
        await self._tell_what_the_system_prompt_lacks()
        conversation.add(Said(prompt, time=int(time.time())))
        on_recorded()
        try:
            return await self._work_on(prompt, turn)
        except BaseException as error:
            if _is_refusal(error):
                self._retract(prompt)
            else:
                self.tell(notes.WITHDRAWN)
            raise

    async def _tell_what_the_system_prompt_lacks(self) -> None:
        """What has changed since it was written goes at the end of the history, so that the cache holds."""
        today = date.fromtimestamp(time.time())
        if today != self._began_on:
            self._tell_once(notes.date_is(today))
        if self._services.sandbox.rules not in self._system:
            self._tell_once(self._services.sandbox.rules)
        if briefing := await self._services.sandbox.briefing():
            self._tell_once(briefing)

    async def compact(
        self, turn: Turn, trigger: str, *, keep: Message | None = None, focus: str = ""
    ) -> None:
        before = self.conversation.memory.used_tokens

        async def ask(request: ModelRequest) -> Reply:
            reply = await complete(self._services, request, turn, self._parent, stream=False)
            self._add_to_bill(reply.usage)
            return reply

        facts = encodable(
            self.conversation.facts.digest(map(str, self._services.checkpoints.changed_files()))
        )
        summary = await compaction.summarise(
            self.request(turn), facts, focus, ask, fits=trigger != "overflow"
        )
        place = encodable(notes.working_directory(self.context.cwd))
        history = compaction.new_history([summary, facts, place], keep)
        if keep and not self._depth:
            history += tuple(turn.steering)
        self.conversation.add(Replaced(history))
        self._services.frontend.emit(
            Compacted("manual" if trigger == "manual" else "auto", before, self._parent)
        )

    async def _work_on(self, prompt: Message, turn: Turn) -> str:
        schedule, limit = compaction.Schedule(), self._services.options.max_turns
        unfinished: list[Reply] = []
        for count in itertools.count():
            if limit and (count if self._depth else turn.requests) >= limit:
                break
            reply = await self._next_reply(prompt, turn, schedule)
            self._record(reply, turn)
            if reply.stop_reason == "tool_use" and reply.message.tool_uses:
                unfinished.clear()
                await self._run_calls(reply, turn)
                if turn.stopped_because and self._depth:
                    raise TurnStopped(Outcome.FAILED, turn.stopped_because)
                if turn.stopped_because:
                    self.tell(notes.WITHDRAWN)
                    return turn.stopped_because
            elif reply.stop_reason in compaction.WHOLE and not reply.message.tool_uses:
                unfinished.append(reply)
                if (text := _joined_text(unfinished)).strip():
                    return text
                if len(unfinished) > MAX_CONTINUATIONS:
                    raise TurnStopped(Outcome.FAILED, "The model's replies were empty.")
                self.tell(notes.EMPTY)
            else:
                unfinished.append(reply)
                await self._follow_up(unfinished, prompt, turn)
        raise TurnStopped(Outcome.MAX_TURNS, f"Reached the limit of {limit} model requests (--max-turns).")

    def _record(self, reply: Reply, turn: Turn) -> None:
        if not self._depth:
            turn.requests += 1
            turn.stop_reason = reply.stop_reason
        self._add_to_bill(reply.usage)
        if reply.stop_reason == "refusal":
            reason = " ".join(filter(None, (reply.stop_details, reply.message.text)))
            raise TurnStopped(Outcome.REFUSED, f"The model refused the request. {reason}".strip())
        self.conversation.memory.window = self._services.window  # Not sooner: it may load the price list.
        self._services.warn_of_guessed_window()
        self.conversation.add(Said(reply.message, reply.usage, time=int(time.time())))
        self._services.frontend.emit(Replied(reply, self._parent))

    def _add_to_bill(self, usage: Usage) -> None:
        services = self._services
        without_eco = self.conversation.comparison.without_eco(usage, services.window)
        services.bill.add(
            services.runtime.cost_of(services.model, usage),
            services.runtime.cost_of(services.model, without_eco),
        )

    async def _follow_up(self, unfinished: list[Reply], prompt: Message, turn: Turn) -> None:
        """Prepares the request after a reply that did not end properly. None of its calls is run."""
        reply = unfinished[-1]
        for use in reply.message.tool_uses:
            self._finish(use, _not_run(notes.CALL_CUT))
        if reply.stop_reason not in _CAN_GO_ON or len(unfinished) > MAX_CONTINUATIONS:
            mark = f"[The model's reply was cut short: {reply.stop_reason}]"
            raise TurnStopped(Outcome.CUT_SHORT, f"{_joined_text(unfinished)}\n\n{mark}".strip())
        if reply.stop_reason == _WINDOW_FULL:
            await self.compact(turn, "overflow", keep=prompt)
        elif reply.stop_reason == "max_tokens" and not reply.message.tool_uses:
            self.tell(notes.CONTINUE)

    def _retract(self, prompt: Message) -> None:
        """Takes a refused request out of the history, where it would be refused again."""
        messages = self.conversation.messages
        start = max(at for at, message in enumerate(messages) if message == prompt)
        calls = sum(len(message.tool_uses) for message in messages[start:])
        self.conversation.add(Retracted(start))
        if calls or (start and messages[start - 1].role == "user"):
            self.tell(notes.retracted(calls, self.context.cwd))

    def _mask_if_due(self, prompt: Message) -> None:
        conversation, services = self.conversation, self._services
        eco = services.engine.state
        if not (eco.enabled and eco.settings.mask_old_output and conversation.turns):
            return
        # With a fixed thinking budget, the API wants the thinking of a tool loop that masking would drop.
        if isinstance(services.options.thinking, int) and conversation.messages[-1] is not prompt:
            return
        price = services.runtime.price_of(services.model, conversation.memory.used_tokens)
        model = services.runtime.endpoint.full_name(services.model)
        conversation.mask_if_due(
            services.engine, model, price if price and price.input else USUAL_PRICE, time.time()
        )

    async def _next_reply(self, prompt: Message, turn: Turn, schedule: compaction.Schedule) -> Reply:
        conversation, services = self.conversation, self._services
        self._mask_if_due(prompt)
        if conversation.turns and schedule.take_if_due(conversation.memory.used_tokens, services.window):
            try:
                await self.compact(turn, "auto", keep=prompt)
            except compaction.NoSummary as error:  # There is still room to go on without one.
                services.frontend.notice(str(error))
        if not self._depth:
            await turn.admit_steering()
        try:
            return await complete(services, self.request(turn), turn, self._parent)
        except ProviderError as error:
            if error.fault is not Fault.OVERFLOW or conversation.messages == [prompt]:
                raise
        await self.compact(turn, "overflow", keep=prompt)
        return await complete(services, self.request(turn), turn, self._parent)

    async def _run_calls(self, reply: Reply, turn: Turn) -> None:
        tools = self.tools(turn)
        touched: list[Path] = []

        async def run(use: ToolUse) -> None:
            if problem := reply.unreadable_inputs.get(use.id) or turn.stopped_because or objection_to(use):
                self._finish(use, _not_run(problem))
                return
            call = ToolCall(self._services, turn, use, self.context, self._parent)
            result = None
            try:
                await anyio.lowlevel.checkpoint()
                result = await call.run(tools)
            finally:
                self._finish(use, result or call.context.partial_result or INTERRUPTED)
                self.move_to(call.context.cwd)
            turn.note_call(call.access, denied=call.denied, only_reads=call.only_reads)
            if call.access and not call.denied:
                touched.extend(_paths_touched(call.access, call.context))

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
        self._give_instructions(touched)

    def _give_instructions(self, touched: list[Path]) -> None:
        """A subfolder's come at the end of the history, so that the cached prefix holds."""
        for path, text in self._services.instructions.for_paths(touched).items():
            self._tell_once(instructions_heading(path) + text)

    def _finish(self, use: ToolUse, result: ToolResult) -> None:
        result = recordable(result)
        block = as_block(use, result)
        receipt = receipt_for(use, result)
        if self._services.engine.entry_for(receipt, self.context.cwd, 0).read_back:
            receipt = replace(receipt, saved_tokens=-estimate_tokens(result.text))  # It undoes a saving.
        self.conversation.add(Said(Message("user", (block,)), receipt=receipt))
        self._services.engine.note_level(self.conversation.memory)
        self._services.frontend.emit(ToolFinished(block, result.output, self._parent))


def _is_refusal(error: BaseException) -> bool:
    """Whether the model, or the service's content filter, declined what the history holds."""
    if isinstance(error, ProviderError):
        return error.fault is Fault.DECLINED
    return isinstance(error, TurnStopped) and error.outcome is Outcome.REFUSED


def _not_run(reason: str) -> ToolResult:
    return ToolResult(f"The call was not run: {reason}", is_error=True)


def _joined_text(replies: list[Reply]) -> str:
    """The last reply's text, after that of the cut replies which it continues."""
    *earlier, last = replies
    continued = itertools.takewhile(
        lambda reply: reply.stop_reason != _WINDOW_FULL and not reply.message.tool_uses, reversed(earlier)
    )
    return "".join(reply.message.text for reply in reversed([last, *continued]))


def _paths_touched(access: Access, context: ToolContext) -> list[Path]:
    if isinstance(access, ReadsPath | WritesPath):
        return [context.path_of(str(access.path))]
    if isinstance(access, RunsCommand):
        return [context.cwd, *map(context.path_of, files_read(parse_command(access.command)))]
    return []

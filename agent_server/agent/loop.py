"""The turn loop: ask the model, run its calls, and repeat until it has none."""

import itertools
import time
from collections.abc import Callable, Sequence
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from agent_server.agent import compaction, notes
from agent_server.agent.calls import CallRunner
from agent_server.agent.model import complete
from agent_server.agent.services import MAX_SUBAGENT_DEPTH, SessionServices
from agent_server.agent.system_prompt import SUBAGENT_NOTE, instructions_heading, system_prompt
from agent_server.agent.task import task_tool
from agent_server.agent.turn import Turn, TurnStopped
from agent_server.history.conversation import Conversation
from agent_server.history.rule import USUAL_PRICE
from agent_server.permissions.files.secrets import has_secret_name
from agent_server.providers.base import Fault, ModelRequest, ProviderError, ToolSpec
from agent_server.providers.history import HistoryCache
from agent_server.storage.transcript import Moved, Replaced, Retracted, Said
from protocol.events import Compacted, Outcome, Replied
from protocol.framing import encodable
from protocol.messages import Image, Message, Reply, Text, Usage
from tools.base import Tool
from tools.context import ToolContext

MAX_CONTINUATIONS = 3
"""How often in a row a reply that did not end properly is followed up."""

_WINDOW_FULL = "model_context_window_exceeded"
_CAN_GO_ON = {"max_tokens", "pause_turn", _WINDOW_FULL, *compaction.WHOLE}


class Agent:
    """The main agent, or a subagent that the call `parent` started, `depth` levels below it."""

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
        self._calls = CallRunner(services, conversation, self.context, parent, self.move_to)
        self._history_cache = HistoryCache(services.session_id + (parent or ""))

    @cached_property
    def _began_on(self) -> date:
        return date.fromtimestamp(self.conversation.began_at or time.time())

    @cached_property
    def _first_sandbox_rules(self) -> str:
        return self._services.sandbox.rules

    @cached_property
    def _system(self) -> str:
        services = self._services
        system = system_prompt(
            services.options, services.instructions, self._began_on, self._first_sandbox_rules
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
        """Work on a prompt, and return the model's whole answer.

        If none comes, the model is told that the prompt is withdrawn. Otherwise it would take the prompt up
        again together with the next one.
        """
        conversation, prompt = self.conversation, Message("user", tuple(content))
        if self._services.options.system_prompt and not (conversation.messages or self._depth):
            self.tell(notes.working_directory(self.context.cwd))  # Only the built-in prompt names it.
        for note in await self._standing_notes():
            self._tell_once(note)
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

    async def _standing_notes(self) -> list[str]:
        """Return what the model must know beyond the system prompt, which the cache needs unchanged."""
        sandbox, today = self._services.sandbox, date.fromtimestamp(time.time())
        standing = []
        if today != self._began_on:
            standing.append(notes.date_is(today))
        if sandbox.rules not in self._system:
            standing.append(sandbox.rules)
        if self._first_sandbox_rules and not sandbox.rules:
            standing.append(notes.SANDBOX_LEFT)
        if hidden_files := await sandbox.briefing():
            standing.append(encodable(hidden_files))
        return standing

    async def compact(
        self, turn: Turn, trigger: str, *, keep: Message | None = None, focus: str = ""
    ) -> None:
        """Replace the history with a summary, followed by the prompt `keep`.

        `trigger` is "manual", "auto", or "overflow" if the history no longer fits in one request.
        """
        before = self.conversation.memory.used_tokens

        async def ask(request: ModelRequest) -> Reply:
            reply = await complete(self._services, request, turn, self._parent, stream=False)
            self._add_to_bill(reply.usage)
            return reply

        changed_files = map(str, self._services.checkpoints.changed_files())
        facts = encodable(self.conversation.facts.digest(changed_files))
        summary = await compaction.summarise(
            self.request(turn), facts, focus, ask, fits=trigger != "overflow"
        )
        place = encodable(notes.working_directory(self.context.cwd))
        # The work on a prompt goes on at once, so it needs now what the next prompt would be told.
        standing = await self._standing_notes() if keep else []
        history = compaction.new_history([summary, facts, place, *standing], keep)
        if keep and not self._depth:
            history += tuple(turn.steering)
        self.conversation.add(Replaced(history))
        self._services.frontend.emit(
            Compacted("manual" if trigger == "manual" else "auto", before, self._parent)
        )

    async def _work_on(self, prompt: Message, turn: Turn) -> str:
        schedule = compaction.Schedule()
        answer_parts: list[Reply] = []  # The replies since the last calls. A cut answer has several.
        for requests in itertools.count():
            # The main agent's count goes on when a hook sends it back to work.
            self._check_limit(requests if self._depth else turn.requests)
            reply = await self._next_reply(prompt, turn, schedule)
            self._record(reply, turn)
            if reply.stop_reason == "tool_use" and reply.message.tool_uses:
                answer_parts.clear()
                await self._run_calls(reply, turn)
                if turn.stopped_because:
                    break
                continue

            answer_parts.append(reply)
            if reply.stop_reason not in compaction.WHOLE or reply.message.tool_uses:
                await self._follow_up(answer_parts, prompt, turn)
            elif (answer := _joined_text(answer_parts)).strip():
                return answer
            elif len(answer_parts) > MAX_CONTINUATIONS:
                raise TurnStopped(Outcome.FAILED, "The model's replies were empty.")
            else:
                self.tell(notes.EMPTY)

        # A hook has ended the turn.
        if self._depth:
            raise TurnStopped(Outcome.FAILED, turn.stopped_because)
        self.tell(notes.WITHDRAWN)
        return turn.stopped_because

    def _check_limit(self, requests: int) -> None:
        limit = self._services.options.max_turns
        if limit and requests >= limit:
            raise TurnStopped(
                Outcome.MAX_TURNS, f"Reached the limit of {limit} model requests (--max-turns)."
            )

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
            self._calls.decline(use, notes.CALL_CUT)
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
        try:
            return await complete(services, await self._steered_request(turn), turn, self._parent)
        except ProviderError as error:
            if error.fault is not Fault.OVERFLOW or conversation.messages == [prompt]:  # Nothing to shorten.
                raise
        await self.compact(turn, "overflow", keep=prompt)
        return await complete(services, await self._steered_request(turn), turn, self._parent)

    async def _steered_request(self, turn: Turn) -> ModelRequest:
        """Return the next request, with all that the user has said until now."""
        if not self._depth:
            await turn.admit_steering()
        return replace(self.request(turn), renewed=lambda: self._steered_request(turn))

    async def _run_calls(self, reply: Reply, turn: Turn) -> None:
        touched = await self._calls.run_all(reply, self.tools(turn), turn)
        # A subfolder's instructions come at the end of the history, so that the cached part holds.
        for path, text in self._services.instructions.for_paths(touched).items():
            self._tell_once(instructions_heading(path) + text)


def _is_refusal(error: BaseException) -> bool:
    """Whether the model, or the service's content filter, declined what the history holds."""
    if isinstance(error, ProviderError):
        return error.fault is Fault.DECLINED
    return isinstance(error, TurnStopped) and error.outcome is Outcome.REFUSED


def _joined_text(replies: list[Reply]) -> str:
    """Return the last reply's text, after that of the cut replies which it continues."""
    *earlier, last = replies
    text = last.message.text
    for reply in reversed(earlier):
        if reply.stop_reason == _WINDOW_FULL or reply.message.tool_uses:
            break  # The model began afresh after this one.
        text = reply.message.text + text
    return text

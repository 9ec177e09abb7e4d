"""One session's events, and its stored messages, as the frames that an editor is sent."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, assert_never

from protocol import events, jsonrpc
from protocol.acp import permissions, tool_calls
from protocol.acp.config import config_options
from protocol.acp.tool_calls import DescribedCall, Preview, content_block
from protocol.commands import Answer
from protocol.events import Event, Outcome, PermissionQuestion, SessionInfo, TurnEnded
from protocol.jsonrpc import Code, Id, Json, Response
from protocol.messages import Image, Message, Text, Thinking, ToolResult, ToolUse
from protocol.stream import BlockDelta, BlockStart, Retrying, StreamEvent, TextDelta, ThinkingDelta

AUTH_REQUIRED = -32000


def failure(request_id: Id, reason: str, code: int = Code.INTERNAL_ERROR) -> Json:
    """Some editors show the message, and others only the details."""
    return jsonrpc.error(request_id, code, reason, {"details": reason})


def prompt_reply(request_id: Id, turn: TurnEnded) -> Json:
    match turn.outcome:
        case Outcome.FAILED | Outcome.MAX_BUDGET:
            return failure(request_id, turn.text)
        case Outcome.INTERRUPTED:
            reason = "cancelled"
        case Outcome.MAX_TURNS:
            reason = "max_turn_requests"
        case Outcome.CUT_SHORT:
            reason = "max_tokens"
        case Outcome.REFUSED:
            reason = "refusal"
        case Outcome.COMPLETED:
            reason = "end_turn"
        case _:
            assert_never(turn.outcome)
    return jsonrpc.result(request_id, {"stopReason": reason})


class Updates:
    """`cwd` is always where the agent stands, which is what a call's relative paths start from."""

    def __init__(
        self, session_id: str, describe: Callable[[ToolUse, str], DescribedCall], preview: Preview
    ) -> None:
        self._session_id = session_id
        self._describe = describe
        self._preview = preview
        self._calls: dict[str, DescribedCall] = {}
        self._questions: dict[Id | None, PermissionQuestion] = {}

    def frames_for(self, event: Event, cwd: str) -> Iterator[Json]:
        """Replies to requests are not among them."""
        match event:
            case events.Started(info):
                yield self._commands(info)
            case events.Streamed(streamed, None):
                yield from self._streamed(streamed)
            case events.Replied(reply, parent):
                yield from (self._announce(call, parent, cwd) for call in reply.message.tool_uses)
            case events.ToolRunning(call_id, latest, parent):
                key = _key(call_id, parent)
                yield self._change(key, tool_calls.running(self._calls[key], cwd, latest))
            case events.ToolFinished(result, output, parent):
                yield from self._finish(result, output, parent, cwd)
            case events.Compacted("auto", _, None):
                yield self.note("The conversation was compacted.")
            case events.Notice(text):
                yield self.note(text)
            case TurnEnded(local=True, outcome=Outcome.COMPLETED, text=text):
                yield self._chunk("agent_message", Text(text.replace("\n", "  \n")))  # Markdown's line break.
            case events.Asked(question_id, PermissionQuestion() as question):
                yield self._ask(question_id, question, cwd)
            case events.Withdrawn(question_id):
                self._questions.pop(question_id, None)

    def replay(self, message: Message, cwd: str) -> Iterator[Json]:
        for block in message.content:
            match block:
                case Text() | Image():
                    yield self._chunk("user_message" if message.role == "user" else "agent_message", block)
                case Thinking(text) if text:
                    yield self._chunk("agent_thought", Text(text))
                case ToolUse():
                    yield self._announce(block, None, cwd)
                case ToolResult():
                    yield from self._finish(block, None, None, cwd)

    def answer_from(self, response: Response) -> Answer | None:
        """None unless it answers one of this session's open questions."""
        question = self._questions.pop(response.id, None)
        return permissions.answer_from(response, question) if question else None

    def changes(self, before: SessionInfo, now: SessionInfo, models: Sequence[str]) -> Iterator[Json]:
        if now.mode != before.mode:
            yield self.update("current_mode_update", currentModeId=now.mode)
        if (options := config_options(now, models)) != config_options(before, models):
            yield self.update("config_option_update", configOptions=options)

    def note(self, text: str) -> Json:
        """The server's own words, set apart from the model's."""
        return self._chunk("agent_message", Text(f"\n\n> {text}\n\n"))

    def update(self, kind: str, /, **fields: Any) -> Json:
        params = {"sessionId": self._session_id, "update": {"sessionUpdate": kind, **fields}}
        return jsonrpc.notification("session/update", params)

    def _chunk(self, kind: str, block: Text | Image) -> Json:
        return self.update(f"{kind}_chunk", content=content_block(block))

    def _commands(self, info: SessionInfo) -> Json:
        listed = [
            {"name": c.name, "description": c.description} | ({"input": {"hint": c.hint}} if c.hint else {})
            for c in info.slash_commands
        ]
        return self.update("available_commands_update", availableCommands=listed)

    def _streamed(self, event: StreamEvent | Retrying) -> Iterator[Json]:
        match event:
            case BlockStart(_, Text(text)) | BlockDelta(_, TextDelta(text)) if text:
                yield self._chunk("agent_message", Text(text))
            case BlockStart(_, Thinking(text)) | BlockDelta(_, ThinkingDelta(text)) if text:
                yield self._chunk("agent_thought", Text(text))
            case Retrying(attempt, max_retries, delay_seconds, reason):
                wait = f" in {delay_seconds:.0f} s" if delay_seconds >= 1 else ""
                yield self.note(f"Starting the reply again{wait} ({attempt} of {max_retries}): {reason}")

    def _announce(self, call: ToolUse, parent: str | None, cwd: str) -> Json:
        key = _key(call.id, parent)
        described = self._calls[key] = self._describe(call, cwd)
        origin = {"_meta": {"parentToolCallId": parent}} if parent else {}
        return self.update("tool_call", toolCallId=key, **tool_calls.announced(described, cwd), **origin)

    def _change(self, key: str, fields: Json) -> Json:
        return self.update("tool_call_update", toolCallId=key, **fields)

    def _finish(self, result: ToolResult, output: Any, parent: str | None, cwd: str) -> Iterator[Json]:
        key = _key(result.tool_use_id, parent)
        if call := self._calls.pop(key, None):  # A damaged transcript may have lost the call.
            yield self._change(key, tool_calls.finished(call, cwd, result, output))

    def _ask(self, question_id: str, question: PermissionQuestion, cwd: str) -> Json:
        self._questions[question_id] = question
        key = next((key for key, call in self._calls.items() if call.use is question.call), question.call.id)
        shown = tool_calls.to_approve(self._describe(question.call, cwd), cwd, question.reason, self._preview)
        params = {"toolCall": {"toolCallId": key} | shown, "options": permissions.choices(question)}
        return jsonrpc.request(
            question_id, "session/request_permission", {"sessionId": self._session_id} | params
        )


def _key(call_id: str, parent: str | None) -> str:
    """Some models number their calls from zero in each conversation, and a subagent's is its own."""
    return f"{parent}/{call_id}" if parent else call_id

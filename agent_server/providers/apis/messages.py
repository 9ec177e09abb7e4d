"""The Anthropic Messages API."""

from collections.abc import Iterator

import msgspec
from msgspec import Raw
from msgspec.structs import replace

from agent_server.providers.apis.base import CACHE_BREAKPOINT, Api, Json, Translator
from agent_server.providers.base import ModelRequest
from agent_server.providers.endpoint import Endpoint
from agent_server.providers.history import portable_id
from agent_server.providers.quirks import Quirks
from protocol.messages import Block, Message, Thinking, ToolResult, ToolUse
from protocol.stream import StreamEvent

# Every current Claude model allows this much. Other models behind this API have smaller windows.
_CLAUDE_MAX_TOKENS = 64_000
_OTHER_MAX_TOKENS = 16_000
_LEAST_THINKING = 1024  # The smallest budget that the API takes.
# The rest are judgements.
_USUAL_THINKING = 16_384  # The budget that stands in for adaptive thinking.
_ANSWER_TOKENS = 4096  # Of `max_tokens`, the part that thinking may not use.
# For a model that takes no thinking budget: the effort that stands in for one up to each size.
_EFFORTS = ((4096, "low"), (16_384, "medium"))
_VALID_ID = r"[a-zA-Z0-9_-]+"

_BLOCKS = ("text", "thinking", "redacted_thinking", "tool_use")
_DELTAS = ("text_delta", "thinking_delta", "signature_delta", "input_json_delta")
_EVENTS = (
    "message_start",
    "content_block_start",
    "content_block_delta",
    "content_block_stop",
    "message_delta",
    "message_stop",
)


class _KnownEvents(Translator):
    """The API may add kinds of event, block and delta at any time; those are skipped."""

    def __init__(self) -> None:
        self._skipped: set[int] = set()

    def feed(self, event: Json) -> Iterator[StreamEvent]:
        match event:
            case {"index": int(index)} if index in self._skipped:
                pass
            case {"index": int(index), "content_block": {"type": kind}} if kind not in _BLOCKS:
                self._skipped.add(index)
            case {"type": "content_block_delta", "delta": {"type": kind}} if kind not in _DELTAS:
                pass
            case {"type": kind} if kind in _EVENTS:
                yield msgspec.convert(event, StreamEvent)


class MessagesApi(Api):
    name = "messages"
    path = "/v1/messages"
    translator = _KnownEvents

    def headers(self, endpoint: Endpoint) -> dict[str, str]:
        headers = super().headers(endpoint) | {"anthropic-version": "2026-10-21"}
        if endpoint.api_key:  # Many gateways still read only the older header.
            headers["x-api-key"] = endpoint.api_key
        return headers

    def encode_turn(self, turn: Message, quirks: Quirks, is_breakpoint: bool) -> list[Json]:
        blocks = msgspec.to_builtins([_portable(block) for block in turn.content if not _is_unsigned(block)])
        if is_breakpoint:
            blocks[-1] |= quirks.accepted(**CACHE_BREAKPOINT)
        return [{"role": turn.role, "content": blocks}]

    def body(self, request: ModelRequest, quirks: Quirks, history: list[Raw]) -> Json:
        tools = msgspec.to_builtins(list(request.tools))
        system: list[Json] = [{"type": "text", "text": request.system}] if request.system.strip() else []
        if prefix := system or tools:  # The tools come first, so a mark on the system prompt caches both.
            prefix[-1] |= quirks.accepted(**CACHE_BREAKPOINT)
        usual = _CLAUDE_MAX_TOKENS if "claude" in request.model.lower() else _OTHER_MAX_TOKENS
        max_tokens = quirks.max_tokens or usual
        thinking, implied_effort = _thinking(request.thinking, max_tokens, quirks)
        effort = request.effort or implied_effort
        return quirks.accepted(
            model=request.model,
            stream=True,
            max_tokens=max_tokens,
            thinking=thinking,
            output_config={"effort": effort} if effort else None,
            tools=tools or None,
            system=system or None,
            messages=history,
        )


def _is_unsigned(block: Block) -> bool:
    return isinstance(block, Thinking) and not block.signature


def _portable(block: Block) -> Block:
    if isinstance(block, ToolUse):
        return replace(block, id=portable_id(block.id, _VALID_ID))
    if isinstance(block, ToolResult):
        return replace(block, tool_use_id=portable_id(block.tool_use_id, _VALID_ID))
    return block


def _thinking(wanted: str | int | None, max_tokens: int, quirks: Quirks) -> tuple[Json | None, str | None]:
    """Return the nearest `thinking` field that the model takes, and an effort to make up the difference."""
    # Notes between tool calls arrive as thinking, which is blank unless it is asked for.
    adaptive = quirks.accepted(type="adaptive", display="summarized")
    refused = quirks.refused_thinking
    if wanted in ("disabled", 0):
        for kind in ("disabled", "between_tools"):
            if kind not in refused:
                return {"type": kind}, None
        return adaptive, "low"

    if not isinstance(wanted, int):
        if "adaptive" not in refused and (wanted or quirks.thinks_by_default):
            return adaptive, None
        if not wanted:
            return None, None
        wanted = _USUAL_THINKING

    if "enabled" in refused:
        return adaptive, _effort_for(wanted)
    budget = max(_LEAST_THINKING, min(wanted, max_tokens - _ANSWER_TOKENS))
    return {"type": "enabled", "budget_tokens": budget}, None


def _effort_for(budget: int) -> str | None:
    for most, effort in _EFFORTS:
        if budget <= most:
            return effort
    return None

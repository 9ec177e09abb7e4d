"""The Anthropic Messages API."""

from collections.abc import Iterator

import msgspec

from agent_server.providers.api import Json, Translator
from agent_server.providers.base import ModelRequest
from agent_server.providers.history import tidy
from protocol.messages import Block, Thinking
from protocol.stream import StreamEvent

# Every current Claude model allows this much. Other models behind this API have smaller windows.
_CLAUDE_MAX_TOKENS = 64_000
_OTHER_MAX_TOKENS = 16_000
_LEAST_THINKING = 1024
_ANSWER_ROOM = 4096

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


class MessagesApi:
    def path(self, base_path: str) -> str:
        return f"{base_path.removesuffix('/v1')}/v1/messages"

    def headers(self, api_key: str) -> dict[str, str]:
        # The official SDK sends a bearer token. Many gateways still read only the older header.
        credentials = {"authorization": f"Bearer {api_key}", "x-api-key": api_key} if api_key else {}
        return {"anthropic-version": "2026-10-21", **credentials}

    def body(self, request: ModelRequest) -> Json:
        body: Json = {"model": request.model, "stream": True, **_output_options(request)}
        tools = msgspec.to_builtins(list(request.tools))
        system: list[Json] = [{"type": "text", "text": request.system}] if request.system.strip() else []
        messages = msgspec.to_builtins(tidy(request.messages, r"[a-zA-Z0-9_-]+", _is_signed))
        # The cache looks only 20 blocks back from a breakpoint, and one turn can add more than that.
        # So the previous request's end gets a breakpoint of its own.
        turns = [message["content"] for message in messages if message["role"] == "user"]
        for blocks in filter(None, [system or tools, *turns[-2:]]):
            blocks[-1]["cache_control"] = {"type": "ephemeral"}
        parts = {"tools": tools, "system": system, "messages": messages}
        return body | {name: part for name, part in parts.items() if part}

    def translator(self) -> Translator:
        return _KnownEvents()


def _is_signed(thought: Block) -> bool:
    return not isinstance(thought, Thinking) or bool(thought.signature)


def _output_options(request: ModelRequest) -> Json:
    usual = _CLAUDE_MAX_TOKENS if "claude" in request.model.lower() else _OTHER_MAX_TOKENS
    options: Json = {"max_tokens": request.max_tokens or usual}
    if isinstance(request.thinking, int) and request.thinking > 0:
        budget = max(_LEAST_THINKING, min(request.thinking, options["max_tokens"] - _ANSWER_ROOM))
        options["thinking"] = {"type": "enabled", "budget_tokens": budget}
    elif request.thinking is not None:
        options["thinking"] = {"type": "adaptive" if request.thinking == "adaptive" else "disabled"}
    if request.effort:
        options["output_config"] = {"effort": request.effort}
    return options


class _KnownEvents:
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

    def finish(self, said_done: bool) -> Iterator[StreamEvent]:
        return iter(())

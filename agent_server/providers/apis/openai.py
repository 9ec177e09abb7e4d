"""What OpenAI's two wire formats share."""

from collections.abc import Iterator

import msgspec
from msgspec import Struct

from agent_server.providers.apis.base import IMAGE_BELOW, Json
from agent_server.providers.base import ModelRequest, ToolSpec
from protocol.messages import Image, Message, Text, Thinking, ToolResult, ToolUse, Usage
from protocol.stream import (
    BlockDelta,
    BlockStart,
    BlockStop,
    InputDelta,
    MessageDelta,
    MessageStart,
    MessageStop,
    StreamEvent,
    TextDelta,
    ThinkingDelta,
)


def effort_of(request: ModelRequest) -> str | None:
    if request.effort:
        return request.effort
    return "none" if request.thinking in ("disabled", 0) else None


def function_of(spec: ToolSpec) -> Json:
    # OpenAI refuses an object schema without `properties`, which MCP servers do write.
    parameters = spec.input_schema | {"properties": spec.input_schema.get("properties", {})}
    return {"name": spec.name, "description": spec.description, "parameters": parameters}


def arguments_of(use: ToolUse) -> str:
    return msgspec.json.encode(use.input).decode()


def data_url(image: Image) -> str:
    return f"data:{image.source.media_type};base64,{image.source.data}"


def split_user_turn(turn: Message) -> tuple[dict[str, str], list[Text | Image]]:
    """Return the text of each tool result by its call's id, and the parts to send as the user's message.

    A result's images go among those parts, since most servers take images only from the user.
    """
    results: dict[str, str] = {}
    parts: list[Text | Image] = []
    for block in turn.content:
        if isinstance(block, ToolResult):
            content = (Text(block.content),) if isinstance(block.content, str) else block.content
            texts = (part.text if isinstance(part, Text) else IMAGE_BELOW.text for part in content)
            results[block.tool_use_id] = "\n".join(texts)
            parts += [part for part in content if isinstance(part, Image)]
        elif isinstance(block, Text | Image):
            parts.append(block)
    return results, parts


class _CacheCounts(Struct):
    cached_tokens: int | None = None
    cache_write_tokens: int | None = None


class TokenCounts(Struct):
    """Chat completions say prompt and completion, where Responses say input and output."""

    prompt_tokens: int | None = None
    input_tokens: int | None = None
    completion_tokens: int | None = None
    output_tokens: int | None = None
    total_tokens: int | None = None
    prompt_tokens_details: _CacheCounts | None = None
    input_tokens_details: _CacheCounts | None = None
    prompt_cache_hit_tokens: int | None = None
    """DeepSeek's name for the cached tokens."""
    cached_tokens: int | None = None
    """Moonshot's name for them."""

    def usage(self) -> Usage:
        prompt = self.prompt_tokens or self.input_tokens or 0  # It includes the cached tokens.
        output = self.completion_tokens or self.output_tokens or 0
        if prompt and self.total_tokens:  # Gemini and xAI count reasoning, billed as output, only here.
            output = max(output, self.total_tokens - prompt)
        cache = self.prompt_tokens_details or self.input_tokens_details or _CacheCounts()
        read = cache.cached_tokens or self.prompt_cache_hit_tokens or self.cached_tokens or 0
        written = cache.cache_write_tokens or 0
        return Usage(max(0, prompt - read - written), output, read, written)


class EventWriter:
    """Writes a reply as the Messages API's stream events, opening and closing blocks as needed."""

    def __init__(self) -> None:
        self.started = False
        self._blocks = 0
        self._open: Text | Thinking | ToolUse | None = None
        self._has_calls = False

    def start(self, reply_id: str | None, model: str | None) -> Iterator[StreamEvent]:
        if not self.started:
            self.started = True
            message = {
                "id": reply_id,
                "type": "message",
                "role": "assistant",
                "model": model,
                "content": (),
                "stop_reason": None,
                "stop_sequence": None,
                "usage": msgspec.structs.asdict(Usage()),
            }
            yield MessageStart(message)

    def say(self, text: str) -> Iterator[StreamEvent]:
        if text:
            yield from self._extend(Text(""), TextDelta(text))

    def think(self, text: str) -> Iterator[StreamEvent]:
        if text:
            yield from self._extend(Thinking(""), ThinkingDelta(text))

    def call(self, call_id: str, name: str, arguments: str) -> Iterator[StreamEvent]:
        self._has_calls = True
        yield from self._extend(ToolUse(call_id, name), InputDelta(arguments))
        yield from self.close_block()

    def close_block(self) -> Iterator[StreamEvent]:
        if self._open:
            yield BlockStop(self._blocks)
            self._open = None
            self._blocks += 1

    def end(self, stop_reason: str, usage: Usage) -> Iterator[StreamEvent]:
        yield from self.close_block()
        if stop_reason == "end_turn" and self._has_calls:
            stop_reason = "tool_use"
        yield MessageDelta({"stop_reason": stop_reason, "stop_sequence": None}, msgspec.structs.asdict(usage))
        yield MessageStop()

    def _extend(
        self, block: Text | Thinking | ToolUse, delta: TextDelta | ThinkingDelta | InputDelta
    ) -> Iterator[StreamEvent]:
        if block != self._open:
            yield from self.close_block()
            self._open = block
            yield BlockStart(self._blocks, block)
        yield BlockDelta(self._blocks, delta)

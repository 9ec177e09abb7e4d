"""Translates chat-completion chunks into stream events. Servers differ in what they leave out."""

from collections.abc import Iterator

import msgspec
from msgspec import Struct

from agent_server.providers.api import Json
from protocol.messages import Text, Thinking, ToolUse, Usage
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

_STOP_REASONS = {
    "": "end_turn",
    "stop": "end_turn",
    "eos": "end_turn",
    "tool_calls": "tool_use",
    "function_call": "tool_use",
    "length": "max_tokens",
    "model_length": "model_context_window_exceeded",
    "content_filter": "refusal",
}


class _Function(Struct):
    name: str | None = None
    arguments: str | Json | None = None


class _Fragment(Struct):
    index: int | None = None
    id: str | None = None
    function: _Function | None = None


class _Delta(Struct):
    content: str | None = None
    refusal: str | None = None
    reasoning_content: str | None = None
    reasoning: str | None = None
    tool_calls: list[_Fragment] | None = None


class _Choice(Struct):
    delta: _Delta | None = None
    finish_reason: str | None = None


class _Cache(Struct):
    cached_tokens: int | None = None
    cache_write_tokens: int | None = None


class _Counts(Struct):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    prompt_tokens_details: _Cache | None = None

    def usage(self) -> Usage:
        cache = self.prompt_tokens_details or _Cache()
        read, written = cache.cached_tokens or 0, cache.cache_write_tokens or 0
        fresh = max(0, (self.prompt_tokens or 0) - read - written)
        return Usage(fresh, self.completion_tokens or 0, read, written)


class _Chunk(Struct):
    id: str | None = None
    model: str | None = None
    choices: list[_Choice] | None = None
    usage: _Counts | None = None


class _Call(Struct):
    id: str
    name: str = ""
    arguments: list[str] = []

    def precedes(self, call_id: str, name: str | None, arguments: str) -> bool:
        """Some servers give every call the same index, or none, and the same id, or none."""
        if not (name and self.name):
            return False
        closed = bool(self.arguments) and self.arguments[-1].endswith("}")
        return call_id not in ("", self.id) or (closed and arguments.startswith('{"'))


class ChunkTranslator:
    """Text streams as it comes. Calls wait for the end, because their fragments may interleave."""

    def __init__(self) -> None:
        self._started = False
        self._blocks = 0
        self._open: Text | Thinking | ToolUse | None = None
        self._calls: list[_Call] = []
        self._latest: dict[int | None, _Call] = {}
        self._finish_reason = ""
        self._usage = Usage()

    def feed(self, event: Json) -> Iterator[StreamEvent]:
        chunk = msgspec.convert(event, _Chunk)
        if chunk.usage:
            self._usage = chunk.usage.usage()
        if not chunk.choices:
            return
        if not self._started:
            self._started = True
            yield MessageStart(_empty_message(chunk))
        delta = chunk.choices[0].delta or _Delta()
        finish_reason = "content_filter" if delta.refusal else chunk.choices[0].finish_reason
        self._finish_reason = self._finish_reason or finish_reason or ""
        if reasoning := delta.reasoning_content or delta.reasoning:
            yield from self._extend(Thinking(""), ThinkingDelta(reasoning))
        if text := delta.content or delta.refusal:
            yield from self._extend(Text(""), TextDelta(text))
        for fragment in delta.tool_calls or ():
            self._collect(fragment)

    def finish(self, said_done: bool) -> Iterator[StreamEvent]:
        if not self._started or not (said_done or self._finish_reason) or self._finish_reason == "error":
            return
        for call in self._calls:
            yield from self._extend(ToolUse(call.id, call.name), InputDelta("".join(call.arguments)))
            yield from self._close()
        yield from self._close()
        stop_reason = _STOP_REASONS.get(self._finish_reason, self._finish_reason)
        if stop_reason == "end_turn" and self._calls:
            stop_reason = "tool_use"
        ending = {"stop_reason": stop_reason, "stop_sequence": None}
        yield MessageDelta(ending, msgspec.structs.asdict(self._usage))
        yield MessageStop()

    def _extend(
        self, block: Text | Thinking | ToolUse, delta: TextDelta | ThinkingDelta | InputDelta
    ) -> Iterator[StreamEvent]:
        if block != self._open:
            yield from self._close()
            self._open = block
            yield BlockStart(self._blocks, block)
        yield BlockDelta(self._blocks, delta)

    def _close(self) -> Iterator[StreamEvent]:
        if self._open:
            yield BlockStop(self._blocks)
            self._open = None
            self._blocks += 1

    def _collect(self, fragment: _Fragment) -> None:
        function = fragment.function or _Function()
        arguments = function.arguments or ""
        if not isinstance(arguments, str):
            arguments = msgspec.json.encode(arguments).decode()
        call = self._latest.get(fragment.index)
        if not call or call.precedes(fragment.id or "", function.name, arguments):
            call = self._latest[fragment.index] = _Call(fragment.id or "")
            self._calls.append(call)
        call.name = call.name or function.name or ""
        if arguments:
            call.arguments.append(arguments)


def _empty_message(chunk: _Chunk) -> Json:
    return {
        "id": chunk.id,
        "type": "message",
        "role": "assistant",
        "model": chunk.model,
        "content": [],
        "stop_reason": None,
        "stop_sequence": None,
        "usage": msgspec.structs.asdict(Usage()),
    }

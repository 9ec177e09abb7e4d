"""Translates chat-completion chunks into stream events. Servers differ in what they leave out."""

import re
from collections.abc import Iterator
from itertools import groupby

import msgspec
from msgspec import Struct

from agent_server.providers.apis.base import Json, Translator
from agent_server.providers.apis.openai import EventWriter, TokenCounts
from agent_server.providers.failures import is_passing_fault
from protocol.messages import Usage
from protocol.stream import StreamEvent

# A gateway may pass on its upstream's word, such as Gemini's STOP or Cohere's COMPLETE.
_STOP_REASONS = {
    "": "end_turn",
    "stop": "end_turn",
    "end": "end_turn",
    "eos": "end_turn",
    "eos_token": "end_turn",
    "complete": "end_turn",
    "tool_calls": "tool_use",
    "function_call": "tool_use",
    "tool_call": "tool_use",
    "length": "max_tokens",
    "max_tokens": "max_tokens",
    "model_length": "model_context_window_exceeded",
}
# Gemini's come as "content_filter: SAFETY", or through OpenRouter as they are. "sensitive" is z.ai's.
_FILTERED = re.compile(
    r"content_filter|safety|prohibited_content|blocklist|recitation|spii|sensitive|refusal", re.I
)


class ChatData(Struct, omit_defaults=True):
    """A reply's provider data."""

    reasoning_field: str = ""
    """The field in which its thinking came."""
    reasoning_details: list[Json] = []
    """OpenRouter's form of reasoning."""
    reasoning_opaque: str | None = None
    """GitHub Copilot's form of reasoning."""
    extra_content: dict[int, Json] = {}
    """Gemini's thought signatures, by the position of the call."""


class _Function(Struct):
    name: str | None = None
    arguments: str | Json | None = None


class _Fragment(Struct):
    index: int | None = None
    id: str | None = None
    function: _Function | None = None
    extra_content: Json | None = None


class _Part(Struct):
    """Mistral sends content as a list of these."""

    text: str | None = None
    thinking: "list[_Part] | str | None" = None


class _Delta(Struct):
    content: str | list[_Part] | None = None
    refusal: str | None = None
    reasoning_content: str | None = None
    reasoning: str | None = None
    reasoning_details: list[Json] | None = None
    reasoning_opaque: str | None = None
    tool_calls: list[_Fragment] | None = None


class _Choice(Struct):
    delta: _Delta | None = None
    finish_reason: str | None = None
    native_finish_reason: str | None = None
    """The reason that the model's own API gave, which OpenRouter passes on."""
    usage: TokenCounts | None = None
    """Where Moonshot puts the counts."""

    def reason(self) -> str:
        """Return why the reply ends here, or "" if it goes on. OpenRouter calls some bad endings `stop`."""
        native = self.native_finish_reason or ""
        if is_passing_fault(native) or _stop_reason(native) in ("refusal", "max_tokens"):
            return native
        if self.delta and self.delta.refusal:
            return "content_filter"
        return self.finish_reason or ""


class _GroqExtras(Struct):
    usage: TokenCounts | None = None


class _Chunk(Struct):
    id: str | None = None
    model: str | None = None
    choices: list[_Choice] | None = None
    usage: TokenCounts | None = None
    x_groq: _GroqExtras | None = None

    def counts(self) -> TokenCounts | None:
        if self.usage:
            return self.usage
        if self.x_groq:
            return self.x_groq.usage
        return self.choices[0].usage if self.choices else None


class _Call(Struct):
    id: str
    name: str = ""
    arguments: list[str] = []
    extra_content: Json | None = None

    def precedes(self, call_id: str, name: str | None, arguments: str) -> bool:
        """Return whether a fragment with these fields starts another call, and does not continue this one.

        Some servers give every call the same index, or none, and the same id, or none.
        """
        if not (name and self.name):
            return False
        closed = bool(self.arguments) and self.arguments[-1].endswith("}")
        return call_id not in ("", self.id) or (closed and arguments.startswith('{"'))


class ChunkTranslator(Translator):
    """Text streams as it comes. Calls wait for the end, because their fragments may interleave."""

    def __init__(self) -> None:
        self._writer = EventWriter()
        self._data = ChatData()
        self._details: list[Json] = []
        self._calls: list[_Call] = []
        self._latest: dict[int | None, _Call] = {}
        self._finish_reason = ""
        self._usage = Usage()

    def feed(self, event: Json) -> Iterator[StreamEvent]:
        chunk = msgspec.convert(event, _Chunk)
        if counts := chunk.counts():
            self._usage = counts.usage()
        if not chunk.choices:
            return
        yield from self._writer.start(chunk.id, chunk.model)
        delta = chunk.choices[0].delta or _Delta()
        finish_reason = chunk.choices[0].reason()
        # Once a reply is known to have ended badly, no later chunk makes it whole.
        if finish_reason and _stop_reason(self._finish_reason) in ("end_turn", "tool_use"):
            self._finish_reason = finish_reason
        yield from self._reasoning(delta)
        yield from self._content(delta.content or delta.refusal or "")
        for fragment in delta.tool_calls or ():
            self._collect(fragment)

    def finish(self, said_done: bool) -> Iterator[StreamEvent]:
        has_ended = said_done or self._finish_reason
        if not (self._writer.started and has_ended):
            return
        for call in self._calls:
            yield from self._writer.call(call.id, call.name, "".join(call.arguments))
        yield from self._writer.end(_stop_reason(self._finish_reason), self._usage)

    def provider_data(self) -> Json:
        self._data.reasoning_details = _join_details(self._details)
        self._data.extra_content = {
            position: call.extra_content for position, call in enumerate(self._calls) if call.extra_content
        }
        data: Json = msgspec.to_builtins(self._data, str_keys=True)
        return data

    def _reasoning(self, delta: _Delta) -> Iterator[StreamEvent]:
        if delta.reasoning and not delta.reasoning_content:
            self._data.reasoning_field = "reasoning"
        elif delta.reasoning_content is not None and not self._data.reasoning_field:
            self._data.reasoning_field = "reasoning_content"
        self._data.reasoning_opaque = delta.reasoning_opaque or self._data.reasoning_opaque
        self._details += delta.reasoning_details or ()
        yield from self._writer.think(delta.reasoning_content or delta.reasoning or "")

    def _content(self, content: str | list[_Part]) -> Iterator[StreamEvent]:
        for part in _as_parts(content):
            if part.thinking:
                self._data.reasoning_field = "content"
                for thought in _as_parts(part.thinking):
                    yield from self._writer.think(thought.text or "")
            yield from self._writer.say(part.text or "")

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
        call.extra_content = call.extra_content or fragment.extra_content
        if arguments:
            call.arguments.append(arguments)


def _as_parts(content: str | list[_Part]) -> list[_Part]:
    return [_Part(content)] if isinstance(content, str) else content


def _stop_reason(finish_reason: str) -> str:
    """Return the Messages API's name for a finish reason. One that it has no name for stays as it is."""
    if _FILTERED.match(finish_reason):
        return "refusal"
    return _STOP_REASONS.get(finish_reason.lower(), finish_reason)


def _join_details(pieces: list[Json]) -> list[Json]:
    """Join OpenRouter's streamed `reasoning_details` into the whole ones that it wants back.

    Text and summaries come in pieces, of which the last has the signature: {"text": "Let "} and
    {"text": "me", "signature": "x"} become {"text": "Let me", "signature": "x"}.
    """
    details: list[Json] = []
    for (kind, _), group in groupby(pieces, lambda piece: (piece.get("type"), piece.get("index"))):
        if kind not in ("reasoning.text", "reasoning.summary"):
            details += group
            continue
        field = kind.removeprefix("reasoning.")
        detail: Json = {}
        texts: list[str] = []
        for piece in group:
            if detail.get("signature") and piece.get(field):  # A new block under the same index.
                details.append(detail | {field: "".join(texts)})
                detail, texts = {}, []
            detail |= {name: value for name, value in piece.items() if value or name not in detail}
            texts.append(str(piece.get(field) or ""))
        details.append(detail | {field: "".join(texts)})
    return details

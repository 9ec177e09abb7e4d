"""Translates the Responses API's events into stream events."""

from collections.abc import Iterator

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from agent_server.providers.apis.base import Json, Translator
from agent_server.providers.apis.openai import EventWriter, TokenCounts
from protocol.stream import StreamEvent

_STOP_REASONS = {"max_output_tokens": "max_tokens", "content_filter": "refusal"}
_ITEM_KINDS = ("reasoning", "message", "function_call")


class _Part(Struct, omit_defaults=True):
    type: str
    text: str | None = None
    refusal: str | None = None


class _Item(Struct):
    type: str
    id: str | None = None
    phase: str | None = None
    content: list[_Part] | None = None
    summary: list[_Part] | None = None
    encrypted_content: str | None = None
    call_id: str | None = None
    name: str | None = None
    arguments: str | None = None

    @property
    def text(self) -> str:
        return "".join(part.text or part.refusal or "" for part in self.content or ())

    def outline(self) -> Json:
        """Return the fields that the reply's message does not hold."""
        fields: Json = {"type": self.type, "id": self.id, "phase": self.phase}
        if self.type == "reasoning":
            fields["summary"] = self.summary or []
            fields["content"] = self.content or None
            fields["encrypted_content"] = self.encrypted_content
        return {name: value for name, value in fields.items() if value is not None}


def _known_items(items: object) -> list[_Item]:
    """Return the items of the kinds that we use. Other kinds give the same fields other shapes."""
    known = [item for item in msgspec.convert(items, list[Json]) if item.get("type") in _ITEM_KINDS]
    return msgspec.convert(known, list[_Item])


class _Incomplete(Struct):
    reason: str | None = None


class _Response(Struct):
    id: str | None = None
    model: str | None = None
    status: str | None = None
    output: list[Json] | None = None
    usage: TokenCounts | None = None
    incomplete_details: _Incomplete | None = None


class ResponseTranslator(Translator):
    """Text and reasoning stream as they come. Everything else is taken from finished items."""

    def __init__(self) -> None:
        self._writer = EventWriter()
        self._items: list[_Item] = []
        self._streamed: list[str] = []
        """The pieces so far of the message that is not finished yet."""
        self._refused = False

    def feed(self, event: Json) -> Iterator[StreamEvent]:
        response = msgspec.convert(event.get("response") or {}, _Response)
        yield from self._writer.start(response.id, response.model)
        match event:
            case {"type": "response.output_text.delta" | "response.refusal.delta" as kind}:
                self._refused |= kind == "response.refusal.delta"
                self._streamed.append(msgspec.convert(event.get("delta"), str))
                yield from self._writer.say(self._streamed[-1])
            case {"type": "response.reasoning_summary_text.delta" | "response.reasoning_text.delta"}:
                yield from self._writer.think(msgspec.convert(event.get("delta"), str))
            case {"type": "response.reasoning_summary_part.added", "summary_index": int(index)} if index:
                yield from self._writer.think("\n\n")
            case {"type": "response.output_item.done"}:
                for item in _known_items([event.get("item")]):
                    yield from self._finish_item(item)
            case {"type": "response.completed" | "response.incomplete" as kind}:
                yield from self._end(response, response.status or kind.removeprefix("response."))

    def provider_data(self) -> Json:
        """Return the reply's outline: its items in order, less the text and calls that the message holds."""
        items = [item for item in self._items if item.type != "message" or item.text.strip()]
        while items and items[-1].type == "reasoning":  # It is refused without the item that followed.
            items.pop()
        reasoning = [item for item in items if item.type == "reasoning"]
        if not all(item.encrypted_content or item.content for item in reasoning):
            # The server stored nothing, so an id is no use to it without the reasoning that it belongs with.
            items = [replace(item, id=None) for item in items if item.type != "reasoning"]
        return {"outline": msgspec.to_builtins([item.outline() for item in items])}

    def _finish_item(self, item: _Item) -> Iterator[StreamEvent]:
        self._items.append(item)
        self._refused |= any(part.refusal for part in item.content or ())
        if item.type == "function_call":
            yield from self._writer.call(item.call_id or "", item.name or "", item.arguments or "")
        elif item.type == "message":
            streamed = "".join(self._streamed)
            self._streamed.clear()
            if item.text.startswith(streamed):
                yield from self._writer.say(item.text.removeprefix(streamed))
            yield from self._writer.close_block()

    def _end(self, response: _Response, status: str) -> Iterator[StreamEvent]:
        output = _known_items(response.output or [])
        if not self._items:  # A gateway may send the whole reply in its last event.
            for item in output:
                yield from self._finish_item(item)
        self._take_late_reasoning(output)
        reason = (response.incomplete_details or _Incomplete()).reason or status
        stop_reason = "end_turn" if reason == "completed" else _STOP_REASONS.get(reason, reason)
        usage = (response.usage or TokenCounts()).usage()
        yield from self._writer.end("refusal" if self._refused else stop_reason, usage)

    def _take_late_reasoning(self, output: list[_Item]) -> None:
        """Fill in encrypted reasoning from the last event, the only place where Azure may give it."""
        encrypted = {item.id: item.encrypted_content for item in output}
        for item in self._items:
            item.encrypted_content = item.encrypted_content or encrypted.get(item.id)

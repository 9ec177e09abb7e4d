"""What the transport needs to know about one wire format."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any

from msgspec import Raw

from agent_server.providers.base import ModelRequest
from agent_server.providers.endpoint import Endpoint
from agent_server.providers.quirks import Quirks
from protocol.messages import Message, Text
from protocol.stream import StreamEvent

Json = dict[str, Any]

CACHE_BREAKPOINT = {"cache_control": {"type": "ephemeral"}}
IMAGE_BELOW = Text("[image below]")
"""Stands in a tool result for an image that has to be sent after it."""


class Translator(ABC):
    """Turns one response into stream events."""

    @abstractmethod
    def feed(self, event: Json) -> Iterator[StreamEvent]:
        """Yield the stream events for one of the server's. Raises msgspec.ValidationError on a bad shape."""

    def finish(self, said_done: bool) -> Iterator[StreamEvent]:
        """Yield any last events when the response ends. `said_done` is whether it closed with `[DONE]`."""
        return iter(())

    def provider_data(self) -> Json:
        """Return what `Api.encode_turn` will need, besides the content, to send this reply back."""
        return {}


class Api(ABC):
    name: str
    """Stored in transcripts, as part of a reply's origin."""
    path: str
    translator: type[Translator]

    def headers(self, endpoint: Endpoint) -> dict[str, str]:
        bearer = endpoint.api_key or endpoint.token
        return {"authorization": f"Bearer {bearer}"} if bearer else {}

    @abstractmethod
    def encode_turn(self, turn: Message, quirks: Quirks, is_breakpoint: bool) -> list[Json]:
        """Return the API's items for one turn. A breakpoint asks for all up to its end to be cached."""

    @abstractmethod
    def body(self, request: ModelRequest, quirks: Quirks, history: list[Raw]) -> Json: ...

"""What the transport needs to know about one wire format."""

from collections.abc import Iterator
from typing import Any, Protocol

from agent_server.providers.base import ModelRequest
from protocol.stream import StreamEvent

Json = dict[str, Any]


class Translator(Protocol):
    """Turns one response into stream events. Raises msgspec.ValidationError on a wrong shape."""

    def feed(self, event: Json) -> Iterator[StreamEvent]: ...

    def finish(self, said_done: bool) -> Iterator[StreamEvent]:
        """The stream is over, with or without a closing `[DONE]`."""


class Api(Protocol):
    def path(self, base_path: str) -> str: ...

    def headers(self, api_key: str) -> dict[str, str]: ...

    def body(self, request: ModelRequest) -> Json: ...

    def translator(self) -> Translator: ...

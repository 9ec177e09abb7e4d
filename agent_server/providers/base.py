"""What the turn loop needs from a model API."""

from collections.abc import Awaitable, Callable, Sequence
from enum import StrEnum
from typing import Any, Protocol

from msgspec import Struct, field

from agent_server.providers.history import HistoryCache
from protocol.messages import Message, Reply
from protocol.stream import Retrying, StreamEvent


class ToolSpec(Struct, frozen=True):
    name: str
    description: str
    input_schema: dict[str, Any]


class ModelRequest(Struct, frozen=True):
    model: str
    system: str
    messages: Sequence[Message]
    """Neighbours may share a role, and a message or a tool result may be empty."""
    tools: Sequence[ToolSpec] = ()
    thinking: str | int | None = None
    """"adaptive", "disabled", a budget in tokens, or None for the model's default."""
    effort: str | None = None
    call_ids: set[str] = set()
    """Taken by other conversations that the same frontend shows. The reply adds its own."""
    breakpoints: tuple[int, ...] = ()
    """Up to two counts of leading messages at which to mark the prompt cache, besides the history's end."""
    history_cache: HistoryCache = field(default_factory=HistoryCache)
    renewed: "Callable[[], Awaitable[ModelRequest]] | None" = None
    """Gives the request as it stands after a wait to retry, during which the user may have said more."""


class Fault(StrEnum):
    AUTHENTICATION = "authentication_failed"
    UNKNOWN_MODEL = "unknown_model"
    OVERFLOW = "context_overflow"
    INVALID_REQUEST = "invalid_request"
    DECLINED = "declined"
    """A content filter refused something in the history."""
    RATE_LIMIT = "rate_limit"
    SERVER = "server_error"


class ProviderError(Exception):
    """The request failed for good. The message names the cause and the fix."""

    def __init__(self, fault: Fault, message: str) -> None:
        super().__init__(message)
        self.fault = fault


OnStream = Callable[[StreamEvent | Retrying], Awaitable[None]]


class Provider(Protocol):
    async def complete(self, request: ModelRequest, on_stream: OnStream) -> Reply: ...

    async def aclose(self) -> None: ...

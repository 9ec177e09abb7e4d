"""Matches one server's answers to our requests. A transport empties `outbox` and calls `receive`."""

import itertools
from contextlib import suppress
from typing import Any, assert_never

import anyio
from msgspec import Struct

from eco.text import readable
from protocol import jsonrpc
from protocol.jsonrpc import Id, Invalid, Json, Message, Notification, Request, Response

CANCELLED = "notifications/cancelled"
# These are judgements. The log is the end of what a server printed, which an error quotes.
_OUTBOX_MESSAGES = 1000
_LOG_BYTES = 2000
_LOG_LINES = 10


class ServerFault(Exception):
    """A server failed. The message is written to follow its name, as in "exited with code 1"."""


class Refusal(ServerFault):
    """The server works, and answered with an error."""


class _Waiter(Struct):
    done: anyio.Event
    outcome: Response | str = ""
    """The answer, or why none will come."""


class Connection:
    def __init__(self) -> None:
        self._sender, self.outbox = anyio.create_memory_object_stream[Json](_OUTBOX_MESSAGES)
        self._ids = itertools.count(1)
        self._waiters: dict[Id | None, _Waiter] = {}
        self._log = b""
        self._closed_because = ""
        self.tools_changed = False

    async def request(self, method: str, params: Json, timeout: float) -> Any:
        id = self.post_request(method, params)
        waiter = self._waiters[id] = _Waiter(anyio.Event())
        try:
            with anyio.move_on_after(timeout):
                await waiter.done.wait()
        finally:
            if self._waiters.pop(id, None) and method != "initialize":  # MCP forbids cancelling that.
                self.post(jsonrpc.notification(CANCELLED, {"requestId": id}))
        if isinstance(waiter.outcome, str):
            raise ServerFault(waiter.outcome or f"did not answer {method} within {timeout:g} s")
        if error := waiter.outcome.error:
            raise Refusal(_clean(f"answered {method} with error {error.code}: {error.text}"))
        return _clean(waiter.outcome.result)

    def post_request(self, method: str, params: Json) -> int:
        id = next(self._ids)
        try:
            self._sender.send_nowait(jsonrpc.request(id, method, params))
        except anyio.WouldBlock:
            raise ServerFault("is not reading its input") from None
        except anyio.ClosedResourceError:
            raise ServerFault(self._closed_because) from None
        return id

    def post(self, message: Json) -> None:
        """Queue a reply or notification without waiting. It is lost if the server has stopped reading."""
        with suppress(anyio.WouldBlock, anyio.ClosedResourceError):
            self._sender.send_nowait(message)

    def receive(self, message: Message) -> None:
        match message:
            case Response():
                self.settle(message.id, message)
            case Request(method="ping"):
                self.post(jsonrpc.result(message.id, {}))
            case Request():
                self.post(jsonrpc.method_not_found(message))
            case Notification():
                self.tools_changed |= message.method == "notifications/tools/list_changed"
            case Invalid():
                self.log(f"[an invalid message: {message.reason}]\n".encode())
            case _:
                assert_never(message)

    def settle(self, id: Id | None, outcome: Response | str) -> None:
        """End the wait for a request, with its answer or with why none will come."""
        if waiter := self._waiters.pop(id, None):
            waiter.outcome = outcome
            waiter.done.set()

    def fail_requests(self, cause: str) -> None:
        for id in list(self._waiters):
            self.settle(id, cause)

    def close(self, cause: str) -> None:
        self._closed_because = self._closed_because or cause
        self.fail_requests(self._closed_because)
        self._sender.close()
        self.outbox.close()

    def log(self, data: bytes) -> None:
        self._log = (self._log + data)[-_LOG_BYTES:]

    @property
    def last_output(self) -> str:
        return "\n".join(readable(self._log).strip().splitlines()[-_LOG_LINES:])


def _clean(value: Any) -> Any:
    """Return a JSON value with each of its strings made safe to encode and show."""
    if isinstance(value, str):
        return readable(value.encode(errors="surrogatepass"))
    if isinstance(value, dict):
        return {_clean(key): _clean(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_clean(item) for item in value]
    return value

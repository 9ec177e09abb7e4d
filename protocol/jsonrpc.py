"""JSON-RPC 2.0 messages: lines to values and back."""

import re
from enum import IntEnum
from typing import Any

import msgspec
from msgspec import Struct

from protocol.framing import MAX_LINE_BYTES, FrameError, Oversized, PastLimit, decode_json

Id = int | str
Json = dict[str, Any]

# Only before the first nested value is an `id` sure to be the message's own.
_OPENING = re.compile(
    rb"""
    \{ [^{\[]{0,200}?                                            # {"jsonrpc": "2.0",
    "id": \s* ( -?[1-9]\d{0,17} | 0 | "[\w.:-]{0,200}" ) \s* ,   # "id": 7,
    [^{\[]{0,200}                                                # "result":
    """,
    re.VERBOSE,
)


class Code(IntEnum):
    PARSE_ERROR = -32700
    INVALID_REQUEST = -32600
    METHOD_NOT_FOUND = -32601
    INVALID_PARAMS = -32602
    INTERNAL_ERROR = -32603


class Request(Struct, frozen=True):
    id: Id
    method: str
    params: Json


class Notification(Struct, frozen=True):
    method: str
    params: Json


class Error(Struct, frozen=True):
    code: int
    message: str
    data: Any = None

    @property
    def text(self) -> str:
        """SDKs often give the cause only in `data`, under the message "Internal error"."""
        return self.message if self.data in (None, "") else f"{self.message} ({self.data})"


class Response(Struct, frozen=True):
    id: Id | None
    result: Any = None
    error: Error | None = None


class Invalid(Struct, frozen=True):
    """Not a message. `reply` is ready to send; it is None where the peer expects no reply."""

    reason: str
    reply: Json | None


Message = Request | Notification | Response | Invalid


def parse(line: bytes | Oversized) -> Message:
    if isinstance(line, Oversized):
        return _past_limit(line.opening, f"the line is over {MAX_LINE_BYTES >> 20} MiB")
    try:
        return from_value(decode_json(line))
    except PastLimit as cause:
        return _past_limit(line, str(cause))
    except FrameError as cause:
        return _refused(None, Code.PARSE_ERROR, str(cause))


def from_batch(value: object) -> list[Message]:
    """One message or a list of them, which MCP's revision 2025-03-26 allows."""
    return list(map(from_value, value if isinstance(value, list) and value else [value]))


def from_value(value: object) -> Message:
    if not isinstance(value, dict):
        return _refused(None, Code.INVALID_REQUEST, "a message must be one JSON object")
    id = value["id"] if type(value.get("id")) in (int, str) else None
    if "method" not in value and ("result" in value or "error" in value):
        return _response(id, value)
    if value.get("jsonrpc") != "2.0":
        return _refused(id, Code.INVALID_REQUEST, '`jsonrpc` must be "2.0"')
    if not isinstance(method := value.get("method"), str):
        return _refused(id, Code.INVALID_REQUEST, "`method` must be a string")
    if id is None and "id" in value:
        return _refused(None, Code.INVALID_REQUEST, "`id` must be a string or an integer")
    params = {} if value.get("params") is None else value["params"]
    if not isinstance(params, dict):
        reason = "`params` must be an object"
        return Invalid(reason, None) if id is None else _refused(id, Code.INVALID_PARAMS, reason)
    return Notification(method, params) if id is None else Request(id, method, params)


def _response(id: Id | None, value: Json) -> Response:
    """Never refused: someone is waiting for it, and two peers must not trade errors for ever."""
    try:
        return Response(id, value.get("result"), msgspec.convert(value.get("error"), Error | None))
    except msgspec.ValidationError:
        return Response(id, error=Error(Code.INTERNAL_ERROR, msgspec.json.encode(value["error"]).decode()))


def _past_limit(opening: bytes, reason: str) -> Response | Invalid:
    """Whoever waits on this line is told, if its opening says who that is."""
    if not (found := _OPENING.match(opening)):
        return _refused(None, Code.INVALID_REQUEST, reason)
    id = decode_json(found[1])
    if re.search(rb'"(result|error)":', found[0]):
        return Response(id, error=Error(Code.INVALID_REQUEST, reason))
    return _refused(id, Code.INVALID_REQUEST, reason)


def _refused(id: Id | None, code: Code, reason: str) -> Invalid:
    return Invalid(reason, error(id, code, reason))


def request(id: Id, method: str, params: Json) -> Json:
    return {"jsonrpc": "2.0", "id": id, "method": method, "params": params}


def notification(method: str, params: Json) -> Json:
    return {"jsonrpc": "2.0", "method": method, "params": params}


def result(id: Id, value: object) -> Json:
    return {"jsonrpc": "2.0", "id": id, "result": value}


def error(id: Id | None, code: int, message: str, data: object = None) -> Json:
    details = {} if data is None else {"data": data}
    return {"jsonrpc": "2.0", "id": id, "error": {"code": int(code), "message": message, **details}}


def method_not_found(request: Request) -> Json:
    return error(request.id, Code.METHOD_NOT_FOUND, f"Method not found: {request.method}")

"""What a script is made of: answers and faults."""

import json
from dataclasses import dataclass, field, replace


@dataclass(frozen=True)
class Answer:
    blocks: tuple = ()
    stop_reason: str | None = None
    usage: dict = field(default_factory=dict)
    breaks: str | None = None
    """How the stream goes wrong before its last events: "cut", "stall" or "error"."""
    error: dict | None = None


@dataclass(frozen=True)
class Raw:
    status: int
    body: bytes
    headers: dict


def say(text):
    return Answer(({"type": "text", "text": text},))


def think(text, signature="c2lnbmVk"):
    return Answer(({"type": "thinking", "thinking": text, "signature": signature},))


def call(name, /, **arguments):
    return raw_call(name, json.dumps(arguments))


def raw_call(name, arguments, id=None):
    """A call whose arguments are any text, JSON or not."""
    return Answer(({"type": "tool_use", "name": name, "arguments": arguments, "id": id},))


def reply(*parts, stop_reason=None, **usage):
    """Several parts as one answer. Stop reasons and usage go by the Messages API's names.

    Unless given, `input_tokens` and `output_tokens` are a quarter of the characters.
    """
    return Answer(tuple(block for part in parts for block in part.blocks), stop_reason, usage)


def cut(*parts):
    """Streams the parts, then drops the connection."""
    return replace(reply(*parts), breaks="cut")


def stall(*parts):
    """Streams the parts, then says nothing until the client hangs up."""
    return replace(reply(*parts), breaks="stall")


def stream_error(*parts, type="overloaded_error", message="Overloaded"):
    """Streams the parts, then an error event."""
    return replace(reply(*parts), breaks="error", error={"type": type, "message": message})


def http_error(status, message="Scripted failure", *, headers=None, body=None, **fields):
    """`fields`, such as `type` and `code`, join the message in the error object. `body` replaces it all."""
    body = {"type": "error", "error": {"message": message, **fields}} if body is None else body
    encoded = body if isinstance(body, bytes) else json.dumps(body).encode()
    return Raw(status, encoded, {"content-type": "application/json", **(headers or {})})


def overflow():
    return http_error(400, "prompt is too long: 210000 tokens > 200000 maximum", type="invalid_request_error")


def nonsense(body=b"data: {not JSON\n\n", content_type="text/event-stream"):
    """Status 200 with any bytes."""
    return Raw(200, body, {"content-type": content_type})


def sse(*events):
    """Status 200 with exactly these events."""
    return nonsense(b"".join(map(encode_event, events)))


def encode_event(event):
    if isinstance(event, str):
        return f"data: {event}\n\n".encode()
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n".encode()

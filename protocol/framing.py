"""Line-delimited JSON: bytes to lines, lines to values, and values to frames."""

import json
import re
from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import Struct

MAX_LINE_BYTES = 32 << 20
MAX_NESTING = 100
# Tiny values take thirty times their size in memory.
MAX_VALUES = 500_000
# The Claude Agent SDK ends the session on a line of over 1,048,576 characters.
MAX_FRAME_BYTES = 1_000_000

_TOO_DEEP = f"JSON is nested over {MAX_NESTING} levels deep"
_BOM = b"\xef\xbb\xbf"
_OPENING_BYTES = 1024
# Other escapes are matched too, so that the tail of `\\ud800` is not taken for one.
_ESCAPES = re.compile(rb"(?i)(\\ud[89ab]..\\ud[c-f]..|\\\\)|\\ud[89a-f]..")


class Oversized(Struct, frozen=True):
    """A line past the limit. Its opening may still say whom to tell."""

    opening: bytes


class FrameError(Exception):
    """The peer sent a line that is not a message."""


class PastLimit(FrameError):
    """It may be good JSON."""


class LineSplitter:
    """Splits at LF alone. Blank lines are skipped, and an oversized one is never held whole."""

    def __init__(self, limit: int = MAX_LINE_BYTES) -> None:
        self._limit = limit
        self._pending = bytearray()
        self._skipping = False

    def feed(self, data: bytes) -> Iterator[bytes | Oversized]:
        """Empty `data` means the end of input."""
        pieces = (data or b"\n").split(b"\n")
        for index, piece in enumerate(pieces):
            if not self._skipping:
                self._pending += piece
            if len(self._pending) > self._limit:
                yield Oversized(bytes(self._pending[:_OPENING_BYTES]))
                self._pending, self._skipping = bytearray(), True
            if index < len(pieces) - 1:
                line = bytes(self._pending).removeprefix(_BOM).strip()
                self._pending, self._skipping = bytearray(), False
                if line:
                    yield line


def decode_json(data: bytes) -> Any:
    """A lone surrogate, which JavaScript writes when it cuts a string, becomes U+FFFD."""
    if len(data) > MAX_VALUES and _marks_in(data) > MAX_VALUES and _marks_in(_unquoted(data)) > MAX_VALUES:
        raise PastLimit(f"JSON has over {MAX_VALUES:,} values")
    if b"\\ud" in data or b"\\uD" in data:
        data = _ESCAPES.sub(lambda escape: escape[1] or rb"\ufffd", data)
    try:
        value = msgspec.json.decode(data)
    except RecursionError:
        raise PastLimit(_TOO_DEEP) from None
    except UnicodeDecodeError:
        raise FrameError("the line is not UTF-8") from None
    except msgspec.DecodeError as error:
        raise FrameError(str(error)) from None
    level = [value]
    for _ in range(MAX_NESTING + 1):
        level = [inner for outer in level for inner in _children(outer) if isinstance(inner, dict | list)]
        if not level:
            return value
    raise PastLimit(_TOO_DEEP)


def _marks_in(data: bytes) -> int:
    """One of them comes before each value."""
    return sum(map(data.count, b",[{"))


def _unquoted(data: bytes) -> bytes:
    """A key and its value have four quotes at most, so it need split no further."""
    pieces = data.replace(b"\\\\", b"").replace(b'\\"', b"").split(b'"', 4 * MAX_VALUES)
    return b"".join(pieces[::2])


def _children(value: Any) -> Any:
    return value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()


def fits(value: object) -> bool:
    return len(_encode(value)) <= MAX_FRAME_BYTES - _OPENING_BYTES


def encode_frame(frame: object, limit: float = MAX_FRAME_BYTES) -> bytes:
    """One line. To fit the limit, the longest strings and lists are cut, and say so."""
    line, longest = _encode(frame), MAX_FRAME_BYTES
    while len(line) > limit and longest > 64:
        longest //= 2
        line = _encode(_shortened(msgspec.to_builtins(frame), longest))
    return line + b"\n"


def encodable(text: str) -> str:
    """A byte of a file name that is not UTF-8, which Python holds as a lone surrogate, becomes `?`."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def encode_json(value: object) -> bytes:
    try:
        return msgspec.json.encode(value)
    except UnicodeEncodeError:
        return encodable(json.dumps(msgspec.to_builtins(value), ensure_ascii=False)).encode()


def _encode(value: object) -> bytes:
    # Some line readers split at these.
    line = encode_json(value)
    for separator in () if line.isascii() else "\u2028\u2029\x85":
        line = line.replace(separator.encode(), b"\\u%04x" % ord(separator))
    return line


def _shortened(value: Any, longest: int) -> Any:
    if isinstance(value, str) and len(value) > longest:
        return f"{value[:longest]}[... cut to fit the frame]"
    if isinstance(value, list | tuple):
        return [_shortened(item, longest) for item in value[:longest]]
    if not isinstance(value, dict):
        return value
    if value.get("type") == "image" and len(_encode(value)) > longest:
        return {"type": "text", "text": "[an image too large for the frame]"}
    return {key: _shortened(item, longest) for key, item in list(value.items())[:longest]}

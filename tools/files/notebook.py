"""Jupyter notebooks: Read shows their cells, and Edit changes a cell's source and no other byte."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Raw, Struct

from eco.text import both_ends
from tools.user_files.line_ends import lines_of

SUFFIX = ".ipynb"
OUTPUT_CHARACTERS = 2000
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_INLINE_DATA = re.compile(r"(?<=;base64,)[\w+/=]{200,}")
_SOURCE_KEY = re.compile(rb'"source"\s*:\s*')

_Multiline = str | list[str]


class _Output(Struct):
    text: _Multiline = ""
    data: dict[str, Any] = {}
    traceback: list[str] = []


class _Cell(Struct):
    cell_type: str
    source: Raw
    outputs: list[_Output] = []


class _Notebook(Struct):
    cells: list[_Cell]


def _cells(path: Path, text: bytes) -> list[_Cell] | None:
    if path.suffix.lower() == SUFFIX:
        with suppress(msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            cells = msgspec.json.decode(text, type=_Notebook).cells
            for cell in cells:
                _source(cell)  # Raises unless it is text.
            return cells
    return None


def _source(cell: _Cell) -> bytes:
    return "".join(msgspec.json.decode(cell.source, type=_Multiline)).encode()


def is_notebook(path: Path, text: bytes) -> bool:
    return _cells(path, text) is not None


def sources(path: Path, text: bytes) -> list[bytes]:
    """Each cell's text. Empty for a file that is no notebook."""
    return [_source(cell) for cell in _cells(path, text) or ()]


def rendered(path: Path, text: bytes) -> bytes:
    """The cells with their outputs. Any other file stays as it is."""
    parts = []
    for number, cell in enumerate(_cells(path, text) or (), 1):
        source = _INLINE_DATA.sub("[...]", _source(cell).decode())
        parts += [f"[cell {number}: {cell.cell_type}]", source]
        for output in cell.outputs:
            shown = both_ends(
                "\n".join(_output_parts(output)), "[... Grep shows the rest ...]", OUTPUT_CHARACTERS
            )
            parts += ["[output]", shown]
    return "".join(part.removesuffix("\n") + "\n" for part in parts).encode() or text


def _output_parts(output: _Output) -> Iterator[str]:
    plain = output.data.get("text/plain", output.text)
    if plain and isinstance(plain, str | list):
        yield _COLOUR.sub("", "".join(map(str, plain)))
    yield from (_COLOUR.sub("", line) for line in output.traceback)
    yield from (f"[{media_type}, not shown]" for media_type in output.data if media_type != "text/plain")


def with_sources(path: Path, text: bytes, revised: Mapping[int, bytes]) -> bytes:
    """The notebook's JSON with new sources for the cells of those numbers, in the layout that it had."""
    pieces, done = [], 0
    for number, cell in enumerate(_cells(path, text) or (), 1):
        raw = bytes(cell.source)
        places = (key.end() for key in _SOURCE_KEY.finditer(text, done))
        start = next(place for place in places if text.startswith(raw, place))
        pieces += [text[done:start], _encoded_like(raw, revised[number]) if number in revised else raw]
        done = start + len(raw)
    return b"".join([*pieces, text[done:]])


def _encoded_like(raw: bytes, source: bytes) -> bytes:
    def encoded(text: bytes) -> bytes:
        return json.dumps(text.decode(), ensure_ascii=False).encode()

    if not raw.startswith(b"["):
        return encoded(source)
    inner = raw[1:-1]
    indent, closing = inner.removesuffix(inner.lstrip()), inner.removeprefix(inner.rstrip())
    return b"[" + b",".join(indent + encoded(line) for line in lines_of(source)) + closing + b"]"

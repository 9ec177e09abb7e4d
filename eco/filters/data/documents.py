"""JSON documents, without their layout. Values keep their spelling, and keys their order and repeats."""

import json
from collections.abc import Iterator, Sequence
from itertools import chain, pairwise
from typing import TypeAlias

from msgspec import Struct

from eco.budget import Budget
from eco.command.parse import Command
from eco.marks import Note, Text, concatenated
from eco.recogniser import Claim, Output, Rendering
from eco.shapes.blobs import LONG_LINE, fold_line
from eco.shapes.table import Table
from eco.text.pattern import Pattern

MAX_CHARACTERS = 1 << 20

_LEAST_COST = 100
_MAX_DEPTH = 100
_FEWEST_ROWS = 3
_FEWEST_SCRIPTED_LINES = 30
_SCRIPTS = ("python", "node", "ruby", "perl", "php", "deno", "bun", "tsx", "ts-node", "cargo", "go", "java")
_FORMATTERS = ("prettier", "biome", "dprint", "clang-format", "js-beautify")
_ABOUT_LAYOUT = Pattern(r"(?i)test|repro|format|fmt|prett|seriali")
_TOKEN = Pattern(r'"(?:[^"\\]++|\\.)*+"|[\[\]{}]|[^\s,:\[\]{}"]++')
_SAFE_UNQUOTED = Pattern(
    r'"(?!(?:true|false|null|NaN|Infinity)")(?:[A-Za-z_/]|\d++[-:a-df-z])[^"\\]*+(?<! )"'
)
_ENCODED = Pattern(r'"(?:data:[\w/+.;=-]{1,80},)?(?:[\w+/=-]++|\\[/nr])++"')


class _Object(Struct, frozen=True):
    keys: list[str]
    values: list["_Value"]


_Value: TypeAlias = "str | list[_Value] | _Object"
"""A string is a scalar as it was spelled, quotes included."""


def recognise(output: Output) -> Iterator[Claim]:
    if output.command.runs_any(*_FORMATTERS):
        return
    for indices, values in _neighbouring_documents(output.lines):
        if not _layout_may_matter(output.command, len(indices)):
            yield Claim(indices, _Documents(values))


def _layout_may_matter(command: Command, lines: int) -> bool:
    scripted = command.runs_any(*_SCRIPTS) or any(part.program.endswith(".py") for part in command.parts)
    return scripted and (lines < _FEWEST_SCRIPTED_LINES or bool(_ABOUT_LAYOUT.search(command.text)))


def _neighbouring_documents(lines: Sequence[str]) -> Iterator[tuple[range, list[_Value]]]:
    values: list[_Value] = []
    first = end = 0
    room = MAX_CHARACTERS
    for span in _candidates(lines):
        text = "\n".join(lines[span.start : span.stop])
        if (room := room - max(len(text), _LEAST_COST)) < 0:
            break
        if (value := _parse(text)) is None:
            continue
        if span.start != end and values:
            yield range(first, end), values
            values = []
        first, end = first if values else span.start, span.stop
        values.append(value)
    if values:
        yield range(first, end), values


def _candidates(lines: Sequence[str]) -> Iterator[range]:
    """From a bracket that opens in the first column to one that closes there or on the same line."""
    start = None
    for at, line in enumerate(lines):
        if line.startswith(("{", "[")):
            start = at
        if start is not None and line.endswith(("}", "]")) and line[0] in "{}[]":
            if start < at or '":' in line:
                yield range(start, at + 1)
            start = None


def _parse(text: str) -> "_Value | None":
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return None
    stack: list[list[_Value]] = [[]]
    for token in _TOKEN.findall(text):
        if token in "{[":
            stack.append([])
            if len(stack) > _MAX_DEPTH:
                return None
        elif token in "]}":
            items = stack.pop()
            stack[-1].append(items if token == "]" else _Object(list(map(str, items[::2])), items[1::2]))
        else:
            stack[-1].append(token)
    return stack[0][0]


class _Documents(Struct, frozen=True):
    values: list[_Value]

    def render(self, budget: Budget) -> Rendering:
        writer = _Writer(budget)
        text = writer.table(self.values) or concatenated(map(writer.write, self.values), "\n")
        return Rendering([text], list(dict.fromkeys(writer.omitted)))


class _Writer:
    def __init__(self, budget: Budget) -> None:
        self.budget = budget
        self.omitted: list[str] = []

    def write(self, value: _Value, *, tables: bool = True) -> Text:
        if isinstance(value, str):
            if len(value) <= LONG_LINE + 2 or not _ENCODED.fullmatch(value):
                return value
            self.omitted.append("part of an encoded value")
            return fold_line(value)
        if isinstance(value, _Object):
            pairs = zip(value.keys, value.values, strict=True)
            members = [concatenated([key, self.write(item, tables=tables)], ":") for key, item in pairs]
            return concatenated(["{", concatenated(members, ","), "}"])
        if tables and (table := self.table(value)):
            return "[", table, "\n]"
        items = [self.write(item, tables=tables) for item in value]
        return concatenated(["[", concatenated(items, ","), "]"])

    def table(self, values: list[_Value]) -> Text:
        """Empty unless all are objects with much the same keys. A key that one lacks is an empty cell."""
        rows = [value for value in values if isinstance(value, _Object) and value.keys]
        if len(rows) < max(len(values), _FEWEST_ROWS) or not (keys := _columns(rows)):
            return ""
        rendering = Table(list(map(_unquoted, keys)), [self._cells(row, keys) for row in rows]).render(
            self.budget
        )
        self.omitted += rendering.omitted
        return Note(f"{len(rows)} objects"), " ", concatenated(rendering.lines, "\n")

    def _cells(self, row: _Object, keys: list[str]) -> list[Text]:
        values = dict(zip(row.keys, row.values, strict=True))
        cells = [self.write(values[key], tables=False) if key in values else "" for key in keys]
        return [_unquoted(cell) if cell and isinstance(cell, str) else cell for cell in cells]


def _columns(rows: list[_Object]) -> list[str]:
    """Every key, if one order suits all the rows and at least half the cells would be filled."""
    kinds = sorted(dict.fromkeys(tuple(row.keys) for row in rows), key=len, reverse=True)
    rank = {key: at for at, key in enumerate(dict.fromkeys(chain.from_iterable(kinds)))}
    in_order = all(rank[first] < rank[second] for keys in kinds for first, second in pairwise(keys))
    filled = sum(len(row.keys) for row in rows)
    return list(rank) if in_order and 2 * filled >= len(rank) * len(rows) else []


def _unquoted(text: str) -> str:
    """Quotes stay on a string that could be taken for anything else."""
    return text[1:-1] if text[0] == '"' and _SAFE_UNQUOTED.fullmatch(text) else text

"""Shows JSON without its layout. Values keep their spelling, and keys their order and repeats.

Objects with much the same keys become a table:

    [                                       [[3 objects] id state
      {"id": 1, "state": "open"},           1 open
      {"id": 2, "state": "paid"},           2 paid
      {"id": 3, "state": "open"}            3 open
    ]                                       ]
"""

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

# All of these are judgements. The first three bound the time and the depth of recursion.
MAX_CHARACTERS = 1 << 20
_LEAST_CHARACTERS_CHARGED = 100  # Even a tiny document takes time to parse.
_MAX_DEPTH = 100
_FEWEST_ROWS = 3
_FEWEST_LINES_FROM_A_SCRIPT = 30

_RUNTIMES = ("python", "node", "ruby", "perl", "php", "deno", "bun", "tsx", "ts-node", "cargo", "go", "java")
_FORMATTERS = ("prettier", "biome", "dprint", "clang-format", "js-beautify")
_ABOUT_LAYOUT = Pattern(r"(?i)test|repro|format|fmt|prett|seriali")
_TOKEN = Pattern(
    r'"(?:[^"\\]++|\\.)*+"'  # A string
    r"|[\[\]{}]"  # A bracket
    r'|[^\s,:\[\]{}"]++'  # A number, true, false or null
)
_SAFE_WITHOUT_QUOTES = Pattern(
    r'"(?!(?:true|false|null|NaN|Infinity)")'  # It is no keyword,
    r"(?:[A-Za-z_/]|\d++[-:a-df-z])"  # and does not start as a number or a bracket does,
    r'[^"\\]*+(?<! )"'  # and has no escape or trailing space.
)
_ENCODED = Pattern(r'"(?:data:[\w/+.;=-]{1,80},)?(?:[\w+/=-]++|\\[/nr])++"')  # Base64, perhaps as a data URL


class _Object(Struct, frozen=True):
    """A JSON object. Unlike a dict, it can hold a key twice."""

    keys: list[str]
    values: list["_Value"]


_Value: TypeAlias = "str | list[_Value] | _Object"
"""A `str` is any scalar as it was spelled, with its quotes if it had some."""


class _Documents(Struct):
    """Documents that follow each other directly, as JSON Lines do."""

    span: range
    values: list[_Value]

    def render(self, budget: Budget) -> Rendering:
        writer = _Writer(budget)
        text = writer.write_table(self.values) or concatenated(map(writer.write, self.values), "\n")
        return Rendering([text], list(dict.fromkeys(writer.omitted)))


def recognise(output: Output) -> Iterator[Claim]:
    for documents in _find_documents(output.lines):
        if not _layout_may_matter(output.command, len(documents.span)):
            yield Claim(documents.span, documents)


def _layout_may_matter(command: Command, line_count: int) -> bool:
    """Tell whether the JSON may have been printed to show how it is laid out, by a formatter or a script."""
    if command.runs_any(*_FORMATTERS):
        return True
    runs_script = command.runs_any(*_RUNTIMES) or any(part.program.endswith(".py") for part in command.parts)
    if not runs_script:
        return False
    return line_count < _FEWEST_LINES_FROM_A_SCRIPT or bool(_ABOUT_LAYOUT.search(command.text))


def _find_documents(lines: Sequence[str]) -> list[_Documents]:
    found: list[_Documents] = []
    characters_left = MAX_CHARACTERS
    for span in _find_candidates(lines):
        text = "\n".join(lines[span.start : span.stop])
        characters_left -= max(len(text), _LEAST_CHARACTERS_CHARGED)
        if characters_left < 0:
            break
        value = _parse(text)
        if value is None:
            continue
        if found and found[-1].span.stop == span.start:
            found[-1].span = range(found[-1].span.start, span.stop)
            found[-1].values.append(value)
        else:
            found.append(_Documents(span, [value]))
    return found


def _find_candidates(lines: Sequence[str]) -> Iterator[range]:
    """Yield the lines from a bracket in the first column to one that closes there, or on the same line."""
    start = None
    for at, line in enumerate(lines):
        if line.startswith(("{", "[")):
            start = at
        if start is None or not line.endswith(("}", "]")) or line[0] not in "{}[]":
            continue
        if start < at or '":' in line:  # One line with no key, such as `[1, 2]`, has nothing to save.
            yield range(start, at + 1)
        start = None


def _parse(text: str) -> "_Value | None":
    """Return the document with every scalar as it was spelled, or None if it is no JSON or too deep."""
    try:
        json.loads(text)  # Only a check: its result would lose spellings such as 1.50, and repeated keys.
    except (ValueError, RecursionError):
        return None
    # The items so far of each bracket that is still open. Those of an object are key, value, key, value.
    unclosed: list[list[_Value]] = [[]]
    for token in _TOKEN.findall(text):
        if token in ("{", "["):
            unclosed.append([])
        elif token == "]":
            items = unclosed.pop()
            unclosed[-1].append(items)
        elif token == "}":
            items = unclosed.pop()
            unclosed[-1].append(_Object(keys=list(map(str, items[::2])), values=items[1::2]))
        else:
            unclosed[-1].append(token)
        if len(unclosed) > _MAX_DEPTH:
            return None
    return unclosed[0][0]


class _Writer:
    """Writes values compactly, and notes in `omitted` what it leaves out."""

    def __init__(self, budget: Budget) -> None:
        self._budget = budget
        self.omitted: list[str] = []

    def write(self, value: _Value, *, is_in_cell: bool = False) -> Text:
        """Return the value with no spaces. A list of objects is a table, unless it is in another's cell."""
        if isinstance(value, str):
            return self._write_scalar(value)
        if isinstance(value, _Object):
            members = [
                concatenated([key, self.write(item, is_in_cell=is_in_cell)], ":")
                for key, item in zip(value.keys, value.values, strict=True)
            ]
            return concatenated(["{", concatenated(members, ","), "}"])
        if not is_in_cell and (table := self.write_table(value)):
            return "[", table, "\n]"
        items = [self.write(item, is_in_cell=is_in_cell) for item in value]
        return concatenated(["[", concatenated(items, ","), "]"])

    def write_table(self, values: list[_Value]) -> Text:
        """Return the values as a table, or "" unless they are all objects with much the same keys."""
        objects = [value for value in values if isinstance(value, _Object) and value.keys]
        if len(objects) < len(values) or len(objects) < _FEWEST_ROWS:
            return ""
        keys = _find_columns(objects)
        if not keys:
            return ""
        header = [_unquote(key) for key in keys]
        table = Table(header, [self._write_cells(each, keys) for each in objects]).render(self._budget)
        self.omitted += table.omitted
        return Note(f"{len(objects)} objects"), " ", concatenated(table.lines, "\n")

    def _write_scalar(self, spelling: str) -> Text:
        if len(spelling) > LONG_LINE + len('""') and _ENCODED.fullmatch(spelling):
            self.omitted.append("part of an encoded value")
            return fold_line(spelling)
        return spelling

    def _write_cells(self, row: _Object, keys: list[str]) -> list[Text]:
        """Return the object's value for each key, or an empty cell where it has none."""
        cells: dict[str, Text] = {}
        for key, value in zip(row.keys, row.values, strict=True):
            text = self.write(value, is_in_cell=True)
            cells[key] = _unquote(text) if isinstance(text, str) else text
        return [cells.get(key, "") for key in keys]


def _find_columns(objects: list[_Object]) -> list[str]:
    """Return every key, if one order suits all the objects and at least half the cells would be filled."""
    # The object with the most keys sets the order.
    orders = sorted(dict.fromkeys(tuple(each.keys) for each in objects), key=len, reverse=True)
    columns = list(dict.fromkeys(chain.from_iterable(orders)))
    position = {key: at for at, key in enumerate(columns)}
    if any(position[left] >= position[right] for keys in orders for left, right in pairwise(keys)):
        return []
    filled_cells = sum(len(each.keys) for each in objects)
    if 2 * filled_cells < len(columns) * len(objects):
        return []
    return columns


def _unquote(spelling: str) -> str:
    """Take the quotes off a string that could not be taken for anything else."""
    if spelling.startswith('"') and _SAFE_WITHOUT_QUOTES.fullmatch(spelling):
        return spelling[1:-1]
    return spelling

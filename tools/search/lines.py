"""Matching lines with their context, as Grep shows them."""

import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from eco.text import readable
from tools.search.paging import PAGE_CHARACTERS
from tools.search.ripgrep import Ripgrep
from tools.user_files.encoding import character_start

MAX_COLUMNS = 500
COLUMNS_BEFORE_MATCH = 150
# ripgrep cuts a longer line itself, which bounds memory.
MAX_FETCHED_COLUMNS = 16 << 20
# With MAX_COLUMNS, keeps one match and its context from filling memory.
MAX_CONTEXT_LINES = 1000
# ./a.py NUL 12:5:a matching line, or ./a.py NUL 13-a line of context
LINE = re.compile(rb"(?P<name>[^\0]+)\0(?P<number>\d+)(?:-|:(?P<column>\d+):)(?P<text>.*)\n")
FORMAT = (
    "--threads=1",
    "--text",
    "--with-filename",
    "--no-heading",
    "--line-number",
    "--column",
    "--no-context-separator",
    f"--max-columns={MAX_FETCHED_COLUMNS}",
    "--max-columns-preview",
)


class FoundLine(NamedTuple):
    name: bytes
    number: int
    matches: bool
    text: bytes


def lines_in(names: Iterable[bytes], options: Sequence[str], ripgrep: Ripgrep) -> Iterator[FoundLine]:
    """In the order of `names`."""
    pieces: list[bytes] = []
    for chunk in ripgrep.chunks([*FORMAT, *options], names):
        pieces.append(chunk)
        if b"\n" in chunk:
            output, at = b"".join(pieces), 0
            while record := LINE.match(output, at):
                text = _near(record["text"].removesuffix(b"\r"), int(record["column"] or 1) - 1)
                yield FoundLine(record["name"], int(record["number"]), bool(record["column"]), text)
                at = record.end()
            pieces = [output[at:]]


def _near(text: bytes, match_at: int) -> bytes:
    """Of a long line, the part around the first match. The marks give columns that Read can go on from."""
    if len(text) <= MAX_COLUMNS:
        return text
    if match_at >= len(text) >= MAX_FETCHED_COLUMNS:
        return b"[the match is at column %d]" % (match_at + 1)
    start = match_at - COLUMNS_BEFORE_MATCH if COLUMNS_BEFORE_MATCH < match_at < len(text) else 0
    start, end = character_start(text, start), character_start(text, start + MAX_COLUMNS)
    opening = b"[from column %d] " % (start + 1) if start else b""
    closing = b" [cut at column %d]" % (end + 1) if end < len(text) else b""
    return opening + text[start:end] + closing


def with_context(lines: Iterable[FoundLine], before: int, after: int) -> Iterator[list[FoundLine]]:
    """Each match between the context lines that lead up to it and those that follow it."""
    recent: deque[FoundLine] = deque(maxlen=before)
    group: list[FoundLine] = []
    match = None
    for line in lines:
        if line.matches:
            if group:
                yield group
            group, match = [*(early for early in recent if _within(before, early, line)), line], line
            recent.clear()
            continue
        recent.append(line)
        if match and _within(after, match, line):
            group.append(line)
    if group:
        yield group


def rendered(
    groups: Iterable[list[FoundLine]], heading: Callable[[bytes], str], *, numbered: bool, gaps: bool
) -> Iterator[str]:
    """One entry for each match. A path comes once, and so does a line that two matches share as context."""
    name, number = b"", 0
    for group in groups:
        rows, near = [], _fitting(group)
        for line in near:
            if line.name != name:
                rows.append(("\n" if name else "") + heading(line.name))
            elif line.number <= number:
                continue
            elif gaps and line.number > number + 1:
                rows.append("--")
            name, number = line.name, line.number
            prefix = f"{number}{':' if line.matches else '-'}" if numbered else ""
            rows.append(prefix + readable(line.text))
        yield "\n".join(rows) + ("" if len(near) == len(group) else "\n[context cut: Read shows the rest]")


def _within(distance: int, earlier: FoundLine, later: FoundLine) -> bool:
    return earlier.name == later.name and later.number - earlier.number <= distance


def _fitting(group: list[FoundLine]) -> list[FoundLine]:
    """The match, and as much of its nearest context as a page holds."""
    centre = next(line.number for line in group if line.matches)
    nearest = sorted(group, key=lambda line: abs(line.number - centre))
    sizes = accumulate(len(line.text) + len(str(line.number)) + 2 for line in nearest)
    room = PAGE_CHARACTERS - 1000
    return sorted(line for line, size in zip(nearest, sizes, strict=True) if size <= room)

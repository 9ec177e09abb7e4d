"""Matching lines with their context, as Grep shows them:

    src/a.py
    11-def total(order):
    12:    return order.price
    --
    40:    price = 0

A match has `:` after its number and a line of context has `-`. `--` marks a gap.
"""

import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from eco.text import readable
from tools.search.paging import PAGE_CHARACTERS
from tools.search.ripgrep import Ripgrep
from tools.user_files.encoding import character_start

# Judgements: a line of code fits whole, and a match in minified text is shown with what leads up to it.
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
    """Yield the matching lines of these files and their context, in the order of `names`."""
    unparsed: list[bytes] = []  # A long line comes in many chunks, which are joined only once.
    for chunk in ripgrep.chunks([*FORMAT, *options], names):
        unparsed.append(chunk)
        if b"\n" not in chunk:
            continue
        output, position = b"".join(unparsed), 0
        while record := LINE.match(output, position):
            is_match = record["column"] is not None
            match_at = int(record["column"]) - 1 if is_match else 0
            text = _shorten(record["text"].removesuffix(b"\r"), match_at)
            yield FoundLine(record["name"], int(record["number"]), is_match, text)
            position = record.end()
        unparsed = [output[position:]]


def _shorten(text: bytes, match_at: int) -> bytes:
    """Cut a long line to the part around its first match. The marks give columns that Read can go on from."""
    if len(text) <= MAX_COLUMNS:
        return text
    is_cut_by_ripgrep = len(text) >= MAX_FETCHED_COLUMNS
    if is_cut_by_ripgrep and match_at >= len(text):
        return b"[the match is at column %d]" % (match_at + 1)

    wanted_start = 0
    if COLUMNS_BEFORE_MATCH < match_at < len(text):
        wanted_start = match_at - COLUMNS_BEFORE_MATCH
    start = character_start(text, wanted_start)
    end = character_start(text, wanted_start + MAX_COLUMNS)
    opening = b"[from column %d] " % (start + 1) if start else b""
    closing = b" [cut at column %d]" % (end + 1) if end < len(text) else b""
    return opening + text[start:end] + closing


def group_with_context(lines: Iterable[FoundLine], before: int, after: int) -> Iterator[list[FoundLine]]:
    """Yield each match with its own lines of context, so that a page can start at any match.

    A line between two matches may be in both groups.
    """
    since_last_match: deque[FoundLine] = deque(maxlen=before)
    group: list[FoundLine] = []
    match = None
    for line in lines:
        if line.matches:
            if group:
                yield group
            match = line
            group = [earlier for earlier in since_last_match if _are_within(before, earlier, match)]
            group.append(match)
            since_last_match.clear()
        else:
            since_last_match.append(line)
            if match and _are_within(after, match, line):
                group.append(line)
    if group:
        yield group


def render(
    groups: Iterable[list[FoundLine]], heading: Callable[[bytes], str], *, numbered: bool, marks_gaps: bool
) -> Iterator[str]:
    """Yield the text of each group. A path is shown once, and so is a line that two groups share."""
    last_name, last_number = b"", 0
    for group in groups:
        kept = _fit_to_page(group)
        rows = []
        for line in kept:
            if line.name != last_name:
                blank_line = "\n" if last_name else ""
                rows.append(blank_line + heading(line.name))
            elif line.number <= last_number:
                continue
            elif marks_gaps and line.number > last_number + 1:
                rows.append("--")
            last_name, last_number = line.name, line.number

            separator = ":" if line.matches else "-"
            prefix = f"{line.number}{separator}" if numbered else ""
            rows.append(prefix + readable(line.text))
        if len(kept) < len(group):
            rows.append("[context cut: Read shows the rest]")
        yield "\n".join(rows)


def _are_within(distance: int, earlier: FoundLine, later: FoundLine) -> bool:
    """Say whether two lines are of one file, and at most this many lines apart."""
    return earlier.name == later.name and later.number - earlier.number <= distance


def _fit_to_page(group: list[FoundLine]) -> list[FoundLine]:
    """Keep a group's match, and as much of its nearest context as one page holds."""
    match_number = next(line.number for line in group if line.matches)
    room = PAGE_CHARACTERS - 1000  # The rest is for the path and the marks.
    kept = []
    for line in sorted(group, key=lambda line: abs(line.number - match_number)):
        room -= len(f"{line.number}:\n") + len(line.text)
        if room < 0:
            break
        kept.append(line)
    return sorted(kept)

"""One page of a search's results, in path order and in bounded memory."""

from collections.abc import Iterable, Iterator, Sequence
from heapq import nsmallest
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from eco.text import MAX_SHOWN_CHARACTERS, readable
from tools.base import ToolResult

# Judgements: enough results to choose from, and enough names to see what kind of file a note is about.
DEFAULT_LIMIT = 100
NOTED_NAMES = 5
# Leaves room for the closing notes.
PAGE_CHARACTERS = MAX_SHOWN_CHARACTERS - 3000
_NOT_SEARCHED = "Ignored files are searched only if path names them or a subfolder."


class SearchResult(NamedTuple):
    name: bytes
    lines: int
    """How many of the file's lines match."""


class Page:
    """Takes the results of a search of `searched`, and writes those from `offset` on, up to `limit`."""

    def __init__(self, offset: int | None, limit: int | None, searched: Path) -> None:
        self._searched = searched
        self.offset = offset or 0
        self.limit = DEFAULT_LIMIT if limit is None else limit
        if not 0 < self.limit < PAGE_CHARACTERS:  # 0 asks for as much as fits, and no more entries can.
            self.limit = PAGE_CHARACTERS
        self.total_files = 0
        self.total_lines = 0
        self._notes: list[str] = []

    def note(self, title: str, names: Sequence[str]) -> None:
        """Add a closing note that names some files which the results do not speak for."""
        if not names:
            return
        listed = ", ".join(sorted(names)[:NOTED_NAMES])[:500]
        more = f" and {len(names) - NOTED_NAMES} more" if len(names) > NOTED_NAMES else ""
        self._notes.append(f"[{title}: {listed}{more}]")

    def first_files(self, hits: Iterable[SearchResult]) -> list[SearchResult]:
        """Add all hits to the totals, and return the first in path order.

        Each file has at least one entry, so `offset + limit` files are enough for this page.
        """
        return nsmallest(self.offset + self.limit, self._add_to_totals(hits))

    def _add_to_totals(self, hits: Iterable[SearchResult]) -> Iterator[SearchResult]:
        for hit in hits:
            self.total_files += 1
            self.total_lines += hit.lines
            yield hit

    def result(self, entries: Iterable[str], total: int, noun: str, complaint: str) -> ToolResult:
        """Write the page. `entries` start at the offset, and `complaint` is ripgrep's, if any."""
        rows = self._take_fitting(entries)
        end = self.offset + len(rows)
        if not total:
            rows.append(self._say_nothing_found(noun))
        elif not rows:
            rows.append(f"Offset {self.offset} is past the last of {total} {noun}.")
        elif end < total:
            rows.append(
                f"[{total - end} more of {total} {noun}: narrow the search, or go on with offset={end}]"
            )
        if complaint:
            rows.append(f"[Not everything could be searched: {complaint}]")
        return ToolResult("\n".join([*rows, *self._notes]), is_partial=end < total)

    def _take_fitting(self, entries: Iterable[str]) -> list[str]:
        """Take entries up to the limit, or until the page is full. The first is taken whatever its size."""
        taken: list[str] = []
        room = PAGE_CHARACTERS
        for entry in islice(entries, self.limit):
            room -= len(entry) + 1
            if room < 0 and taken:
                break
            taken.append(entry)
        return taken

    def _say_nothing_found(self, noun: str) -> str:
        # The whole path is given, since the model may have forgotten that a `cd` moved it.
        place = readable(bytes(self._searched)).replace("\n", "\\n")
        advice = f" {_NOT_SEARCHED}" if self._searched.is_dir() else ""
        return f"No {noun} found in {place}.{advice}"

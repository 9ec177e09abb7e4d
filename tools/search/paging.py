"""One page of a search's results, in path order and in bounded memory."""

from collections.abc import Iterable, Iterator, Sequence
from heapq import nsmallest
from pathlib import Path
from typing import NamedTuple

from eco.text import MAX_SHOWN_CHARACTERS, readable
from tools.base import ToolResult

DEFAULT_LIMIT = 100
NOTED_NAMES = 5
# Leaves room for the closing notes.
PAGE_CHARACTERS = MAX_SHOWN_CHARACTERS - 3000
_NOT_SEARCHED = "Ignored files are searched only if path names them or a subfolder."


class SearchResult(NamedTuple):
    name: bytes
    lines: int


class Page:
    def __init__(self, offset: int | None, limit: int | None, searched: Path) -> None:
        self._searched = searched
        self.offset = offset or 0
        # A limit of 0 asks for as much as fits.
        self.limit = DEFAULT_LIMIT if limit is None else min(limit or PAGE_CHARACTERS, PAGE_CHARACTERS)
        self.total_files = 0
        self.total_lines = 0
        self._notes: list[str] = []

    def note(self, title: str, names: Sequence[str]) -> None:
        """Names files that the results do not speak for."""
        if names:
            more = f" and {len(names) - NOTED_NAMES} more" if names[NOTED_NAMES:] else ""
            self._notes.append(f"[{title}: {', '.join(sorted(names)[:NOTED_NAMES])[:500]}{more}]")

    def first_files(self, hits: Iterable[SearchResult]) -> list[SearchResult]:
        """Counts them all, and keeps those that this page or an earlier one may need."""
        return nsmallest(self.offset + self.limit, self._counting(hits))

    def _counting(self, hits: Iterable[SearchResult]) -> Iterator[SearchResult]:
        for hit in hits:
            self.total_files += 1
            self.total_lines += hit.lines
            yield hit

    def result(self, entries: Iterable[str], total: int, noun: str, complaint: str) -> ToolResult:
        """`entries` start at the offset."""
        kept: list[str] = []
        room = PAGE_CHARACTERS
        for entry in entries:
            room -= len(entry) + 1
            if room < 0 and kept:
                break
            kept.append(entry)
            if len(kept) == self.limit:
                break
        end = self.offset + len(kept)
        if not total:
            # The whole path, since the model may have forgotten that a `cd` moved it.
            place = readable(bytes(self._searched)).replace("\n", "\\n")
            advice = f" {_NOT_SEARCHED}" if self._searched.is_dir() else ""
            kept.append(f"No {noun} found in {place}.{advice}")
        elif not kept:
            kept.append(f"Offset {self.offset} is past the last of {total} {noun}.")
        elif end < total:
            kept.append(
                f"[{total - end} more of {total} {noun}: narrow the search, or go on with offset={end}]"
            )
        if complaint:
            kept.append(f"[Not everything could be searched: {complaint}]")
        return ToolResult("\n".join([*kept, *self._notes]), is_partial=end < total)

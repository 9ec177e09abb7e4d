"""Patterns that span lines, matched against a whole output at once."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Protocol, TypeVar

from eco.text.pattern import Match, Pattern

MAX_SCANNED_CHARACTERS = 1_000_000
"""Past this a scan could time out, and so cost the output every other filter."""


class Cued(Protocol):
    """A pattern, and literal strings of which the text must hold one before the pattern is tried."""

    @property
    def cues(self) -> tuple[str, ...]: ...

    @property
    def pattern(self) -> Pattern: ...


Entry = TypeVar("Entry", bound=Cued)


def scan(lines: Sequence[str], table: Iterable[Entry]) -> Iterator[tuple[range, Entry, Match]]:
    """Yield each match in order, with the indices of its lines. Of two that overlap, the earlier wins."""
    text = "\n".join(lines)
    if len(text) > MAX_SCANNED_CHARACTERS:
        return
    cued = [entry for entry in table if any(cue in text for cue in entry.cues)]
    matches = [(match, entry) for entry in cued for match in entry.pattern.finditer(text)]
    offset = line = 0
    for match, entry in sorted(matches, key=lambda each: each[0].start()):
        if match.start() >= offset:
            start = line + text.count("\n", offset, match.start())
            offset, line = match.end(), start + match[0].count("\n")
            yield range(start, line + 1), entry, match

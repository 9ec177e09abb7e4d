"""Finds runs of lines in the texts that a model still has: its results, and what it wrote itself."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from msgspec import Struct

from eco.context.lines import SplitLine, split_lines
from eco.context.receipt import Shown
from eco.text.pattern import Pattern

MAX_INDEXED_CHARACTERS = 2_000_000
LEAST_RUN = 3
_MOST_PLACES = 16
_NUMBERED_EVERY = 20
_RUN_MARK = Pattern(r"\[eco: (\d{1,9}) lines as in ")

_Lines = Sequence[SplitLine | None]


class Run(Struct, frozen=True):
    """Lines that go on as `source` does, and as every text does that has their first line and its call."""

    start: int
    end: int
    source: Shown
    has_clear_end: bool = True


class LineIndex:
    """Past MAX_INDEXED_CHARACTERS the oldest texts drop out, which only costs savings."""

    def __init__(self) -> None:
        self.sources: dict[str, Shown] = {}
        """By label, oldest first."""
        self._unindexed: dict[str, None] = {}
        self._lines: dict[str, _Lines] = {}
        self._places: dict[str, dict[tuple[str, int], None]] = {}
        """For the body of each telling line, the labels and positions at which it stands."""
        self._characters = 0

    def add(self, shown: Shown) -> None:
        self.sources[shown.label] = shown
        self._unindexed[shown.label] = None
        self._characters += len(shown.text)
        while self._characters > MAX_INDEXED_CHARACTERS:
            self.remove(next(iter(self.sources)))

    def remove(self, label: str) -> None:
        if not (shown := self.sources.pop(label, None)):
            return
        self._characters -= len(shown.text)
        self._unindexed.pop(label, None)
        for at, line in _starts(self._lines.pop(label, ())):
            del self._places[line.body][label, at]
            if not self._places[line.body]:
                del self._places[line.body]

    def runs(self, lines: _Lines) -> Iterator[Run]:
        """Left to right. Each starts on a telling line, by which a reader finds its place."""
        self._catch_up()
        done = 0
        for start, line in enumerate(lines):
            if not line or start < done or not 0 < len(self._places.get(line.body, ())) <= _MOST_PLACES:
                continue
            # The short trial keeps the work linear where every line starts a long run with two readings.
            trial = self._run_from(line, lines, start, min(start + LEAST_RUN, len(lines)))
            if trial and (run := self._run_from(line, lines, start, len(lines))):
                # Where nothing else shows how far it goes, its last telling line is left out of it.
                done = run.end if run.has_clear_end else _last_telling(lines, start, run.end)
                if done - start >= LEAST_RUN:
                    yield Run(start, done, run.source)

    def _run_from(self, first: SplitLine, lines: _Lines, start: int, limit: int) -> Run | None:
        runs: list[Run] = []
        limits: dict[tuple[str, str], int] = {}
        for label, at in reversed(self._places[first.body]):
            source, other = self.sources[label], self._lines[label]
            old, call = other[at] or first, source.call
            end, differs = _agreement(lines, start, limits.get(call, limit), other, at)
            if differs:
                limits[call] = end
            if (shown_end := start + _count_shown(other, at, end - start)) < end:
                end, differs = shown_end, False
            if first.number is not None and old.number is None:  # New line numbers were asked for.
                end = min(end, start + _NUMBERED_EVERY)
            # A diff's changed lines are news, unless they were shown as such or the model wrote them.
            if not first.is_change or old == first or source.is_input:
                has_numbers = first.number is not None and old.number is not None
                runs.append(Run(start, end, source, has_clear_end=has_numbers or not differs))
        for at, run in enumerate(runs):
            if (end := limits.get(run.source.call, limit)) < run.end:
                runs[at] = Run(start, end, run.source, has_clear_end=False)
        return max(
            (run for run in runs if run.end - start >= LEAST_RUN), key=lambda run: run.end, default=None
        )

    def _catch_up(self) -> None:
        for label in self._unindexed:
            lines = self._lines[label] = self._expanded(self.sources[label])
            for at, line in _starts(lines):
                self._places.setdefault(line.body, {})[label, at] = None
        self._unindexed.clear()

    def _expanded(self, shown: Shown) -> _Lines:
        """Its lines as a reader takes them, so that one version of a file is not mistaken for another."""
        lines: list[SplitLine | None] = []
        for text, line in zip(shown.text.split("\n"), split_lines(shown.text), strict=True):
            mark = None if line or not lines else _RUN_MARK.match(text)
            implied = self._following(lines[-1], int(mark[1]), shown.receipt.refers_to) if mark else []
            lines += implied or [line]
        return lines

    def _following(self, above: SplitLine | None, count: int, labels: Sequence[str]) -> _Lines:
        for label, at in self._places.get(above.body, ()) if above else ():
            if label in labels and _count_shown(self._lines[label], at + 1, count) == count:
                passage = self._lines[label][at + 1 : at + 1 + count]
                return [line and line._replace(is_implied=True) for line in passage]
        return []


def _count_shown(lines: _Lines, at: int, most: int) -> int:
    """How many lines from there on stand in the text itself."""
    passage = lines[at : at + most]
    return next((count for count, line in enumerate(passage) if not line or line.is_implied), len(passage))


def _last_telling(lines: _Lines, start: int, end: int) -> int:
    return next(at for at in reversed(range(start, end)) if (line := lines[at]) and line.is_telling)


def _starts(lines: _Lines) -> Iterator[tuple[int, SplitLine]]:
    """The lines from which a run may start."""
    return (
        (at, line)
        for at, (line, after) in enumerate(pairwise(lines))
        if line and after and not line.is_implied and line.is_telling
    )


def _agreement(lines: _Lines, start: int, limit: int, other: _Lines, at: int) -> tuple[int, bool]:
    """Where `lines` stop going on as `other` does, and whether that is because the two differ.

    Either the lines are the same, prefixes too, or only their bodies are. Then each has the first's prefix
    and the next number, so that the first line says how to read them all.
    """
    first = lines[start]
    assert first
    verbatim = first == other[at]
    for offset in range(min(limit - start, len(other) - at)):
        new, old = lines[start + offset], other[at + offset]
        if not new or not old:
            return start + offset, False
        if new.body != old.body or (verbatim and not old.is_implied and new != old):
            return start + offset, True
        number = None if first.number is None else first.number + offset
        if not verbatim and (new.prefix, new.number) != (first.prefix, number):
            return start + offset, False
    return min(limit, start + len(other) - at), False

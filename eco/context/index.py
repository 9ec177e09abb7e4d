"""Finds runs of lines in the results that a model still has."""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from eco.context.receipt import Shown

MAX_INDEXED_CHARACTERS = 2_000_000
_KEY_LINES = 3
_PLACES_PER_KEY = 4

# A line, as the number that `nl` or `cat -n` put before it, if any, and its text.
_Line = tuple[int | None, str]


class Run(Struct, frozen=True):
    start: int
    end: int
    source: Shown
    shift: int | None
    """How much higher its line numbers are than the source's. None if only the source has any."""


class LineIndex:
    """Past MAX_INDEXED_CHARACTERS the oldest results drop out, which only costs savings."""

    def __init__(self) -> None:
        self._sources: dict[str, Shown] = {}
        self._places: dict[int, tuple[tuple[str, int], ...]] = {}
        self._unindexed: dict[str, None] = {}
        self._characters = 0

    def add(self, shown: Shown) -> None:
        self._sources[shown.label] = shown
        self._unindexed[shown.label] = None
        self._characters += len(shown.text)
        while self._characters > MAX_INDEXED_CHARACTERS:
            self.remove(next(iter(self._sources)))

    def remove(self, label: str) -> None:
        if not (shown := self._sources.pop(label, None)):
            return
        self._characters -= len(shown.text)
        if label in self._unindexed:
            del self._unindexed[label]
            return
        for key in set(_keys(_lines_of(shown.text))):
            if rest := tuple(place for place in self._places.pop(key, ()) if place[0] != label):
                self._places[key] = rest

    def runs(self, text: str) -> Iterator[Run]:
        """The longest run at each point, left to right. Hashes only suggest; the lines are compared."""
        self._catch_up()
        if not self._places:
            return
        lines, done = _lines_of(text), 0
        split: dict[str, list[_Line]] = {}
        for start, key in enumerate(_keys(lines)):
            if start < done or key not in self._places:
                continue
            found = []
            for label, at in self._places[key]:
                source = self._sources[label]
                other = split[label] = split.get(label) or _lines_of(source.text)
                length, shift = _common_run(lines, start, other, at)
                found.append(Run(start, start + length, source, shift))
            best = max(reversed(found), key=lambda run: run.end)
            if best.end - start >= _KEY_LINES:
                done = best.end
                yield best

    def _catch_up(self) -> None:
        for label in self._unindexed:
            first_places = {
                key: at for at, key in reversed(list(enumerate(_keys(_lines_of(self._sources[label].text)))))
            }
            for key, at in first_places.items():
                self._places[key] = (*self._places.get(key, ())[1 - _PLACES_PER_KEY :], (label, at))
        self._unindexed.clear()


def _lines_of(text: str) -> list[_Line]:
    return [_numbered(line) if "\t" in line else (None, line) for line in text.split("\n")]


def _numbered(line: str) -> _Line:
    gutter, _, text = line.partition("\t")
    is_gutter = len(gutter) == 6 and gutter.isascii() and gutter.lstrip(" ").isdigit() and gutter[0] == " "
    return (int(gutter), text) if is_gutter else (None, line)


def _keys(lines: Sequence[_Line]) -> Iterator[int]:
    texts = [text for _, text in lines]
    return map(hash, zip(*(texts[offset:] for offset in range(_KEY_LINES)), strict=False))


def _common_run(
    lines: Sequence[_Line], start: int, other: Sequence[_Line], at: int
) -> tuple[int, int | None]:
    """Numbers that the source lacks are what was asked for, so they end a run."""

    def shift_of(new: int | None, old: int | None) -> int | None:
        return None if new is None and old is not None else (new or 0) - (old or 0)

    shift = shift_of(lines[start][0], other[at][0])
    most = min(len(lines) - start, len(other) - at)
    for count in range(most):
        (new, text), (old, old_text) = lines[start + count], other[at + count]
        if text != old_text or (new is not None and old is None) or shift_of(new, old) != shift:
            return count, shift
    return most, shift

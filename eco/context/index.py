"""Finds runs of lines in the results that a model still has."""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from eco.context.receipt import Shown

MAX_INDEXED_CHARACTERS = 2_000_000
_KEY_LINES = 3
_PLACES_PER_KEY = 4


class Run(Struct, frozen=True):
    start: int
    end: int
    source: Shown


class LineIndex:
    """Past MAX_INDEXED_CHARACTERS the oldest results drop out, which only costs savings."""

    def __init__(self) -> None:
        self._sources: dict[str, Shown] = {}
        self._places: dict[int, tuple[tuple[str, int], ...]] = {}
        self._unindexed: list[str] = []
        self._characters = 0

    def add(self, shown: Shown) -> None:
        self._sources[shown.label] = shown
        self._unindexed.append(shown.label)
        self._characters += len(shown.text)
        while self._characters > MAX_INDEXED_CHARACTERS:
            self.remove(next(iter(self._sources)))

    def remove(self, label: str) -> None:
        if not (shown := self._sources.pop(label, None)):
            return
        self._characters -= len(shown.text)
        if label in self._unindexed:
            self._unindexed.remove(label)
            return
        for key in set(_keys(shown.text.split("\n"))):
            if rest := tuple(place for place in self._places.pop(key, ()) if place[0] != label):
                self._places[key] = rest

    def runs(self, lines: Sequence[str]) -> Iterator[Run]:
        """The longest run at each point, left to right. Hashes only suggest; the lines are compared."""
        self._catch_up()
        split: dict[str, list[str]] = {}
        done = 0
        for start, key in enumerate(_keys(lines)):
            if start < done:
                continue
            best = (0, "")
            for label, at in self._places.get(key, ()):
                if label not in split:
                    split[label] = self._sources[label].text.split("\n")
                best = max(best, (_common_length(lines, start, split[label], at), label))
            if best[0] >= _KEY_LINES:
                done = start + best[0]
                yield Run(start, done, self._sources[best[1]])

    def _catch_up(self) -> None:
        for label in self._unindexed:
            keys = list(_keys(self._sources[label].text.split("\n")))
            for key, at in dict(zip(reversed(keys), reversed(range(len(keys))), strict=True)).items():
                self._places[key] = (*self._places.get(key, ())[1 - _PLACES_PER_KEY :], (label, at))
        self._unindexed.clear()


def _keys(lines: Sequence[str]) -> Iterator[int]:
    return map(hash, zip(*(lines[offset:] for offset in range(_KEY_LINES)), strict=False))


def _common_length(lines: Sequence[str], start: int, other: Sequence[str], at: int) -> int:
    most = min(len(lines) - start, len(other) - at)
    return next((count for count in range(most) if lines[start + count] != other[at + count]), most)

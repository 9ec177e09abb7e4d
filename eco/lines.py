"""The lines that eco's stages pass on. Each knows which lines of the output it stands for.

    the output                  the lines                              written
    0  compiling a.c            Omitted(sources 0-1)                   [+2 lines]
    1  compiling b.c
    2  c.c:3: error: no type    Rewritten(..., sources 2-3)            c.c:3,8: error: no type
    3  c.c:8: error: no type
    4  make: *** Error 1        Kept(..., source 4)                    make: *** Error 1

A source is the number of a line, once colour and overwritten progress frames are gone. The count in
`[+2 lines]` is the number of sources, so it cannot be wrong.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from operator import attrgetter
from typing import TypeAlias, overload

from msgspec import Struct

from eco.marks import Gap, Text, written
from eco.text import trimmed


class Sources(Struct, frozen=True):
    """A set of line numbers. It is held as ranges, since one gap may stand for a million lines."""

    spans: tuple[range, ...] = ()
    """Ascending, and no two touch."""

    @staticmethod
    def of(spans: Iterable[range]) -> "Sources":
        """Return the numbers in these ranges, which may overlap and come in any order."""
        merged = []
        start = stop = 0
        for span in sorted(spans, key=attrgetter("start")):
            if span.start > stop:
                merged.append(range(start, stop))
                start = stop = span.start
            if span.stop > stop:
                stop = span.stop
        merged.append(range(start, stop))
        return Sources(tuple(filter(None, merged)))

    def __len__(self) -> int:
        return sum(map(len, self.spans))

    def __iter__(self) -> Iterator[int]:
        return chain.from_iterable(self.spans)

    def __or__(self, other: "Sources") -> "Sources":
        return Sources.of(self.spans + other.spans)

    def __sub__(self, other: "Sources") -> "Sources":
        holes = list(reversed(other.spans))
        rest = []
        for span in self.spans:
            start = span.start
            while holes and holes[-1].start < span.stop:
                rest.append(range(start, holes[-1].start))
                start = max(start, holes[-1].stop)
                if holes[-1].stop > span.stop:
                    break  # This hole goes on into the next span.
                holes.pop()
            rest.append(range(start, span.stop))
        return Sources(tuple(filter(None, rest)))


class Kept(Struct, frozen=True, gc=False):
    """A line that is shown as it was printed."""

    text: str
    source: int
    by: str = ""
    """The filter or stage that decided on this line. Empty if none has."""

    @property
    def sources(self) -> Sources:
        return Sources((range(self.source, self.source + 1),))


class Rewritten(Struct, frozen=True):
    """Says what its sources say, in a shorter form. A label such as `[stderr]` has no sources."""

    text: Text
    sources: Sources = Sources()
    by: str = ""


class Omitted(Struct, frozen=True):
    """A mark in place of lines that are not shown."""

    text: Text
    sources: Sources
    by: str = ""

    @staticmethod
    def counting(
        sources: Sources, *, errors: int = 0, may_hold_more_errors: bool = False, by: str = ""
    ) -> "Omitted":
        """Return the mark that gives the number of its sources: `[+120 lines]`."""
        gap = Gap(len(sources), "line", errors=errors, may_hold_more_errors=may_hold_more_errors)
        return Omitted(gap, sources, by)


Line: TypeAlias = Kept | Rewritten | Omitted


class KeptLines(Sequence[Kept]):
    """An output's lines before any stage has changed one.

    A `Kept` is made only when it is asked for, so a stage that reads few lines of a great many is quick.
    """

    def __init__(self, texts: Sequence[str], first_source: int = 0, positions: range | None = None) -> None:
        self._texts = texts
        self._first_source = first_source
        self._positions = range(len(texts)) if positions is None else positions

    @property
    def texts(self) -> Sequence[str]:
        if len(self._positions) == len(self._texts):
            return self._texts
        return self._texts[self._positions.start : self._positions.stop]

    @property
    def span(self) -> range:
        """The sources of these lines."""
        return range(self._first_source + self._positions.start, self._first_source + self._positions.stop)

    def text_of(self, source: int) -> str:
        return self._texts[source - self._first_source]

    def __len__(self) -> int:
        return len(self._positions)

    def __iter__(self) -> Iterator[Kept]:
        return map(Kept, self.texts, self.span)

    @overload
    def __getitem__(self, at: int) -> Kept: ...
    @overload
    def __getitem__(self, at: slice) -> "KeptLines": ...
    def __getitem__(self, at: int | slice) -> "Kept | KeptLines":
        if isinstance(at, slice):
            return KeptLines(self._texts, self._first_source, self._positions[at])
        position = self._positions[at]
        return Kept(self._texts[position], self._first_source + position)


def sources_of(lines: Sequence[Line]) -> Sources:
    """Return every source that one of the lines stands for."""
    if isinstance(lines, KeptLines):
        return Sources.of([lines.span])
    spans: list[range] = []
    for line in lines:
        if isinstance(line, Kept):
            spans.append(range(line.source, line.source + 1))
        else:
            spans += line.sources.spans
    return Sources.of(spans)


def texts_of(lines: Sequence[Line]) -> Sequence[str]:
    """Return each line as it would be shown."""
    if isinstance(lines, KeptLines):
        return lines.texts
    return [text if isinstance(text := line.text, str) else written(text) for line in lines]


def write(lines: Sequence[Line]) -> str:
    """Return the text that a model is shown."""
    return trimmed("\n".join(texts_of(lines)))

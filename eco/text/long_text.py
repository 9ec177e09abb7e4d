"""Megabytes of output, worked on as bytes. Only the lines that are asked for become text."""

from collections.abc import Iterable, Iterator, Sequence
from typing import overload

import stringzilla

from eco.text import readable
from eco.text.normalise import normalise

_BATCH_BYTES = 20_000


def batches(data: bytes) -> Iterator[bytes]:
    """Whole lines, without the last one's line end. So few stay in the processor's cache."""
    start = 0
    while (end := data.find(b"\n", start + _BATCH_BYTES)) >= 0:
        yield data[start:end]
        start = end + 1
    if start < len(data):
        yield data[start:].removesuffix(b"\n")


class LongText(Sequence[str]):
    """The lines of `data`, each normalised when it is first read."""

    def __init__(self, data: bytes) -> None:
        self.data = data
        self._raw = stringzilla.Str(data).split("\n")
        self._length = len(self._raw) if self._raw[-1] else len(self._raw) - 1
        self._read: dict[int, str] = {}

    def __len__(self) -> int:
        return self._length

    @overload
    def __getitem__(self, at: int) -> str: ...
    @overload
    def __getitem__(self, at: slice) -> list[str]: ...
    def __getitem__(self, at: int | slice) -> str | list[str]:
        if isinstance(at, slice):
            return [self[each] for each in range(self._length)[at]]
        if at not in self._read:
            line = readable(self.part([range(self._length)[at]]))
            self._read[at] = " ".join(normalise(line)[0])
        return self._read[at]

    def part(self, positions: Iterable[int]) -> bytes:
        """These lines as they were printed."""
        return b"".join([bytes(self._raw[at]) + b"\n" for at in positions])

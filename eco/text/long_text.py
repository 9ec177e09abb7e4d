"""Megabytes of output, worked on as bytes. Only the lines that are asked for become text."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import overload

from eco.text import readable
from eco.text.normalise import normalise

_BATCH_BYTES = 4_000  # Small enough to stay in the processor's cache, and to split for the sake of one line.


def batches(data: bytes) -> Iterator[bytes]:
    """Yield the data a few whole lines at a time, each time without the last line's end."""
    start = 0
    while (end := data.find(b"\n", start + _BATCH_BYTES)) >= 0:
        yield data[start:end]
        start = end + 1
    if start < len(data):
        yield data[start:].removesuffix(b"\n")


def _count_lines(batch: bytes) -> int:
    # `replace` finds a byte with memchr, which was measured to take half the time of `count`.
    return len(batch) - len(batch.replace(b"\n", b"")) + 1


class LongText(Sequence[str]):
    """The lines of `data`, each normalised when it is first read."""

    def __init__(self, data: bytes) -> None:
        self.data = data
        self.batches = list(batches(data))
        self.starts = list(accumulate(map(_count_lines, self.batches), initial=0))
        """The position of each batch's first line, and then the number of lines."""
        self._split_batches: dict[int, list[bytes]] = {}
        self._read: dict[int, str] = {}

    def __len__(self) -> int:
        return self.starts[-1]

    @overload
    def __getitem__(self, at: int) -> str: ...
    @overload
    def __getitem__(self, at: slice) -> list[str]: ...
    def __getitem__(self, at: int | slice) -> str | list[str]:
        if isinstance(at, slice):
            return [self[each] for each in range(len(self))[at]]
        if at not in self._read:
            line = readable(self._raw_line(range(len(self))[at]))
            self._read[at] = " ".join(normalise(f"{line}\n")[0])
        return self._read[at]

    def _raw_line(self, at: int) -> bytes:
        batch = bisect_right(self.starts, at) - 1
        if batch not in self._split_batches:
            self._split_batches[batch] = self.batches[batch].split(b"\n")
        return self._split_batches[batch][at - self.starts[batch]]

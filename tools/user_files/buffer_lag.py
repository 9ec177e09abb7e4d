"""Tells an editor's unsaved text from a buffer that has not caught up with the disk.

Both just differ from the file. What tells them apart is what the file held earlier:

    earlier   disk   buffer
    a         b      b, x      ahead: it has the disk's change, and the rest is the user's typing
    a         b      a         behind: the disk counts
    a         b      a, x      diverged: each has something that the other lacks
"""

from codecs import BOM_UTF8
from collections.abc import Callable, Sequence
from enum import Enum, auto
from itertools import pairwise
from pathlib import Path

# A judgement: more files than an agent works on at one time. Each takes at most a buffer's 4 MiB.
_REMEMBERED_FILES = 64


class Lag(Enum):
    NONE = auto()
    """The buffer is the same as the disk, or ahead of it."""
    BEHIND = auto()
    DIVERGED = auto()


class BufferLag:
    def __init__(self) -> None:
        self.replaced_by_commands: Callable[[Path], Sequence[bytes]] = lambda path: ()
        """Gives a file's contents from before commands changed it, the latest first."""
        self._bases: dict[Path, bytes] = {}
        """For each file, the last content that its buffer is known to have been built on."""

    def judge(self, path: Path, buffer: bytes, stored: bytes | None) -> Lag:
        lag = self._compare(path, buffer, stored)
        if lag is Lag.NONE and stored is not None:
            self.note_base(path, stored)
        return lag

    def note_base(self, path: Path, content: bytes) -> None:
        self._bases.pop(path, None)
        self._bases[path] = content
        for oldest in list(self._bases)[:-_REMEMBERED_FILES]:
            self._bases.pop(oldest, None)

    def _compare(self, path: Path, buffer: bytes, stored: bytes | None) -> Lag:
        base = self._bases.get(path)
        if buffer == stored or (base is not None and base == stored):
            return Lag.NONE
        earlier = [_lines(content) for content in self.replaced_by_commands(path)]
        if base is not None:
            earlier.insert(0, _lines(base))
        if _lines(buffer) in earlier:
            return Lag.BEHIND
        if all(_has_change(_lines(buffer), old, _lines(stored or b"")) for old in earlier[:2]):
            return Lag.NONE
        return Lag.DIVERGED


def _lines(content: bytes) -> list[bytes]:
    return content.removeprefix(BOM_UTF8).splitlines()


def _has_change(buffer: list[bytes], old: list[bytes], new: list[bytes]) -> bool:
    """Returns whether the buffer has every line that the change added, and none that it removed."""
    if set(old) == set(new):  # It only moved or repeated lines, as sorting imports does.
        buffer, old, new = _neighbours(buffer), _neighbours(old), _neighbours(new)
    added, removed = set(new) - set(old), set(old) - set(new)
    return added.issubset(buffer) and removed.isdisjoint(buffer)


def _neighbours(lines: list[bytes]) -> list[bytes]:
    """Returns each line joined to the next."""
    return [b"\n".join(pair) for pair in pairwise(lines)]

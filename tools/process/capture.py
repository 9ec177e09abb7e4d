"""Output streams in bounded memory.

A capture keeps a head, which fills once, and a tail, which slides. With a limit of 6 bytes, `abcdefghij` is
kept as `abc` and `hij`, and is taken with a mark for the 4 bytes between them.
"""

from collections import deque
from io import BytesIO
from itertools import chain
from weakref import WeakSet

READ_BYTES = 1 << 16  # The size of a pipe on Linux.
DRAIN_SECONDS = 0.2
"""How long output is still read after a program has ended, since a background child may hold its pipes."""
# These sizes are judgements.
MAX_STREAM_BYTES = 32 << 20
MAX_POOL_BYTES = 80 << 20
# A stream this short is never cut to make room for others.
SMALL_BYTES = 256 << 10
_TINY_CHUNK_BYTES = 4096  # Each chunk has an overhead, so smaller ones are merged.


class Pool:
    """When its captures hold too much between them, the largest gives up half."""

    def __init__(self, limit: int = MAX_POOL_BYTES, small: int = SMALL_BYTES) -> None:
        self._limit = limit
        self._small = small
        self._large: WeakSet[Capture] = WeakSet()

    def make_room(self, grown: "Capture") -> None:
        if grown.size <= self._small:
            return
        self._large.add(grown)
        while sum(capture.size for capture in self._large) > self._limit:
            largest = max(self._large, key=lambda capture: capture.size)
            if largest.size <= self._small:
                return
            largest.shrink(max(largest.size // 2, self._small))


class Capture:
    """Keeps everything up to `limit` bytes, and past that both ends."""

    def __init__(self, limit: int = MAX_STREAM_BYTES, pool: Pool | None = None) -> None:
        self._limit = limit
        self._pool = pool
        self.received = 0
        """How many bytes it has been given in all."""
        self._empty()

    def _empty(self) -> None:
        self._half = self._limit // 2
        self._head = BytesIO()  # Unlike a bytearray, it becomes bytes without a copy.
        self._tail: deque[bytes] = deque()
        self._tail_size = 0
        self._dropped = 0

    @property
    def size(self) -> int:
        return self._head.tell() + self._tail_size

    def add(self, data: bytes) -> None:
        self.received += len(data)
        room = self._half - self._head.tell()
        self._head.write(data[:room])
        if rest := data[room:]:
            self._tail_size += len(rest)
            if self._tail and len(self._tail[-1]) < _TINY_CHUNK_BYTES:
                rest = self._tail.pop() + rest
            self._tail.append(rest)
            self._trim_tail()
        if self._pool:
            self._pool.make_room(self)

    def shrink(self, limit: int) -> None:
        """Lowers the limit until the next `take`."""
        self._half = limit // 2
        whole, self._head = memoryview(self._head.getvalue()), BytesIO()
        self._head.write(whole[: self._half])
        past_head = whole[self._half :]
        # What no longer fits in the head joins the tail, unless there is a gap between them already.
        room_in_tail = max(self._half - self._tail_size, 0)
        kept = 0 if self._dropped else min(len(past_head), room_in_tail)
        if kept:
            self._tail.appendleft(bytes(past_head[-kept:]))
        self._tail_size += kept
        self._dropped += len(past_head) - kept
        self._trim_tail()

    def peek(self, size: int) -> bytes:
        """The last `size` bytes of what `take` would give, as far back as there is no gap."""
        chunks: list[bytes] = []
        head = [] if self._dropped else [self._head.getvalue()]
        for chunk in chain(reversed(self._tail), head):
            if size <= 0:
                break
            chunks.append(chunk[-size:])
            size -= len(chunk)
        return b"".join(reversed(chunks))

    def take(self) -> tuple[bytes, int]:
        """What came since the last call, and how many bytes its middle lacks."""
        mark = f"\n[... {self._dropped} bytes dropped ...]\n".encode() if self._dropped else b""
        data = b"".join(filter(None, (self._head.getvalue(), mark, *self._tail)))
        dropped = self._dropped
        self._empty()
        return data, dropped

    def _trim_tail(self) -> None:
        while (excess := self._tail_size - self._half) > 0:
            oldest = self._tail.popleft()
            if len(oldest) > excess:
                self._tail.appendleft(oldest[excess:])
            self._tail_size -= min(excess, len(oldest))
            self._dropped += min(excess, len(oldest))

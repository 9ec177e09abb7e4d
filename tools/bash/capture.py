"""One output stream in bounded memory."""

from collections import deque

MAX_STREAM_BYTES = 32 << 20


class Capture:
    """Keeps everything up to `limit` bytes, and past that both ends."""

    def __init__(self, limit: int = MAX_STREAM_BYTES) -> None:
        self._half = limit // 2
        self._head = bytearray()
        self._tail: deque[bytes] = deque()
        self._tail_size = 0
        self._dropped = 0

    def add(self, data: bytes) -> None:
        room = self._half - len(self._head)
        self._head += data[:room]
        if not (rest := data[room:]):
            return
        self._tail_size += len(rest)
        if self._tail and len(self._tail[-1]) < 4096:  # Each chunk has an overhead, so tiny ones merge.
            rest = self._tail.pop() + rest
        self._tail.append(rest)
        while (excess := self._tail_size - self._half) > 0:
            oldest = self._tail.popleft()
            if len(oldest) > excess:
                self._tail.appendleft(oldest[excess:])
            self._tail_size -= min(excess, len(oldest))
            self._dropped += min(excess, len(oldest))

    def peek(self, size: int) -> bytes:
        """About the last `size` bytes."""
        return bytes(self._tail[-1] if self._tail else self._head[-size:])[-size:]

    def take(self) -> tuple[bytes, int]:
        """What came since the last call, and how many bytes its middle lacks."""
        mark = f"\n[... {self._dropped} bytes dropped ...]\n".encode() if self._dropped else b""
        taken = b"".join((self._head, mark, *self._tail)), self._dropped
        self._head, self._tail, self._tail_size, self._dropped = bytearray(), deque(), 0, 0
        return taken

"""The process's stdin and stdout as a stream of lines in and frames out. One writer owns stdout."""

import os
import select
import signal
import sys
from collections.abc import AsyncIterator, Awaitable, Callable

import anyio
import anyio.to_thread

from protocol.framing import LineSplitter, Oversized, encode_frame

MAX_BUFFERED_BYTES = 4 << 20
_READ_BYTES = 1 << 20


class Wire:
    """Blocking calls run in threads, because stdio may be a file or a terminal shared with others."""

    def __init__(self) -> None:
        # On private descriptors, no child and no stray print can read or write the protocol.
        self._in, self._out = os.dup(0), os.dup(1)
        with open(os.devnull) as nothing:
            os.dup2(nothing.fileno(), 0)
        os.dup2(2, 1)
        sys.stdout = sys.stderr
        self._threads = anyio.CapacityLimiter(2)
        self._buffer = bytearray()
        self._filled = anyio.Event()
        self._emptied = anyio.Event()
        self._writing = False

    async def lines(self) -> AsyncIterator[bytes | Oversized]:
        splitter = LineSplitter()
        while True:
            data = await anyio.to_thread.run_sync(self._read, abandon_on_cancel=True, limiter=self._threads)
            for line in splitter.feed(data):
                yield line
            if not data:
                return

    def send(self, frame: object) -> None:
        self._buffer += encode_frame(frame)
        self._filled.set()

    async def drain(self) -> None:
        while len(self._buffer) > MAX_BUFFERED_BYTES:
            await self._emptied.wait()

    async def flush(self) -> None:
        while self._buffer or self._writing:
            await self._emptied.wait()

    async def write_until_closed(self) -> None:
        """Returns when the frontend has closed its end."""
        while True:
            await self._filled.wait()
            data, self._buffer, self._filled, self._writing = self._buffer, bytearray(), anyio.Event(), True
            try:
                await anyio.to_thread.run_sync(
                    self._write, data, abandon_on_cancel=True, limiter=self._threads
                )
            except OSError:
                return
            self._writing = False
            self._emptied.set()
            self._emptied = anyio.Event()

    def _read(self) -> bytes:
        select.select([self._in], [], [])  # The frontend may have made it non-blocking.
        try:
            return os.read(self._in, _READ_BYTES)
        except ConnectionError:
            return b""

    def _write(self, data: bytearray) -> None:
        while data:
            select.select([], [self._out], [])
            del data[: os.write(self._out, data)]


async def serve_stdio(serve: Callable[[Wire], Awaitable[int]]) -> int:
    """Runs `serve` until it returns its exit code, a signal comes, or the frontend stops listening."""
    wire, code = Wire(), 0

    async def write() -> None:
        await wire.write_until_closed()
        tasks.cancel_scope.cancel()

    async def watch_signals() -> None:
        nonlocal code
        async for number in signals:
            code = 128 + number
            work.cancel()
            tasks.cancel_scope.deadline = anyio.current_time() + 3

    work = anyio.CancelScope()
    with anyio.open_signal_receiver(signal.SIGTERM, signal.SIGINT, signal.SIGHUP) as signals:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(write)
            tasks.start_soon(watch_signals)
            with work:
                code = await serve(wire)
            await wire.flush()
            tasks.cancel_scope.cancel()
    return code

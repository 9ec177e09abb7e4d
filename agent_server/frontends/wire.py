"""The process's stdin and stdout as a stream of lines in and frames out. One writer owns stdout."""

import math
import os
import select
import signal
import sys
from collections.abc import AsyncIterator, Awaitable, Callable

import anyio
import anyio.lowlevel

from protocol.framing import MAX_FRAME_BYTES, LineSplitter, Oversized, encode_frame

# These are judgements.
MAX_BUFFERED_BYTES = 4 << 20
_SHUTDOWN_SECONDS = 3  # After a signal, for the last frames to be written.
_READ_BYTES = 1 << 16


class Wire:
    """Reads lines from stdin and writes frames to stdout, without blocking the event loop.

    Stdio may be a file, or a terminal shared with others, so it is polled and not made non-blocking.
    """

    def __init__(self) -> None:
        # On private descriptors, no child and no stray print can read or write the protocol.
        self._in, self._out = os.dup(0), os.dup(1)
        with open(os.devnull) as nothing:
            os.dup2(nothing.fileno(), 0)
        os.dup2(2, 1)
        sys.stdout = sys.stderr
        self._buffer = bytearray()
        self._backed_up = anyio.Event()  # Wakes the writer when `send` could not write everything.
        self._moved = anyio.Event()  # Wakes `drain` after each of the writer's attempts.
        self._closed = False

    async def lines(self) -> AsyncIterator[bytes | Oversized]:
        splitter = LineSplitter()
        while True:
            is_ready = select.select([self._in], [], [], 0)[0]  # A file always is, and cannot be waited on.
            if is_ready:
                await anyio.lowlevel.checkpoint()
            else:
                await anyio.wait_readable(self._in)
            try:
                data = os.read(self._in, _READ_BYTES)
            except OSError:  # Such as a socket that was reset, or a terminal that hung up.
                data = b""
            for line in splitter.feed(data):
                yield line
            if not data:
                return

    def send(self, frame: object, *, whole: bool = False) -> None:
        """Queue a frame, without waiting. One that is too large is cut, unless it must arrive `whole`."""
        self._buffer += encode_frame(frame, math.inf if whole else MAX_FRAME_BYTES)
        self._write_what_fits()
        if self._buffer:
            self._backed_up.set()

    async def drain(self, down_to: int = MAX_BUFFERED_BYTES) -> None:
        """Wait until at most this many bytes are still to be written."""
        while len(self._buffer) > down_to:
            await self._moved.wait()

    async def write_until_closed(self) -> None:
        """Write the queued frames as stdout takes them, until the frontend closes its end."""
        while not self._closed:
            if self._buffer:
                await anyio.wait_writable(self._out)
                self._write_what_fits()
            else:
                self._backed_up = anyio.Event()
                await self._backed_up.wait()
            self._moved.set()
            self._moved = anyio.Event()

    def _write_what_fits(self) -> None:
        try:
            # A writable pipe has room for PIPE_BUF bytes; more might block.
            while self._buffer and select.select([], [self._out], [], 0)[1]:
                written = os.write(self._out, self._buffer[: select.PIPE_BUF])
                del self._buffer[:written]
        except BlockingIOError:
            pass
        except OSError:
            self._closed = True


async def serve_stdio(serve: Callable[[Wire], Awaitable[int]]) -> int:
    """Runs `serve` until it returns its exit code, a signal comes, or the frontend stops listening."""
    wire = Wire()
    code = 0

    async def write() -> None:
        await wire.write_until_closed()
        tasks.cancel_scope.cancel()

    async def watch_signals() -> None:
        nonlocal code
        async for number in signals:
            code = 128 + number
            work.cancel()
            tasks.cancel_scope.deadline = anyio.current_time() + _SHUTDOWN_SECONDS

    work = anyio.CancelScope()
    with anyio.open_signal_receiver(signal.SIGTERM, signal.SIGINT, signal.SIGHUP) as signals:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(write)
            tasks.start_soon(watch_signals)
            with work:
                code = await serve(wire)
            await wire.drain(0)
            tasks.cancel_scope.cancel()
    return code

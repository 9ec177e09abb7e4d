"""Sees to it that no child outlives the server, even one killed with SIGKILL."""

import subprocess
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

import anyio
import anyio.to_thread
from anyio.abc import Process

from tools.process import terminate

# Keeps the latest list of sessions. Its input ends when the server does, however that comes about.
_WATCHDOG = 'while read -r line; do left=$line; done; [ -z "$left" ] || exec "$0" -I "$1" $left'


class Reaper:
    def __init__(self) -> None:
        self._sessions: set[int] = set()
        self._watchdog: subprocess.Popen[bytes] | None = None

    @asynccontextmanager
    async def owning(self, process: Process) -> AsyncIterator[None]:
        """For a child started with `start_new_session`. On leaving, it and its descendants are ended."""
        self._sessions.add(pid := process.pid)
        try:
            self._tell_watchdog()
            yield
        finally:
            await self.end(pid)
            with anyio.move_on_after(1, shield=True):  # Or closing it races asyncio for its exit code.
                await process.wait()
            self._sessions.discard(pid)
            self._tell_watchdog()

    async def outlast(self, pid: int) -> None:
        """Waits until the child and all of its descendants are gone."""
        while await anyio.to_thread.run_sync(terminate.members, {pid}):  # On macOS it runs `ps`.
            await anyio.sleep(1)
        self._sessions.discard(pid)

    async def end(self, pid: int) -> None:
        """Cannot be cancelled. Once a session is gone its number may be reused, so it is left alone."""
        if pid in self._sessions:
            with anyio.CancelScope(shield=True):
                await anyio.to_thread.run_sync(terminate.terminate, {pid}, limiter=anyio.CapacityLimiter(1))

    def _tell_watchdog(self) -> None:
        self._watchdog = self._watchdog or subprocess.Popen(
            ["/bin/sh", "-c", _WATCHDOG, sys.executable, terminate.__file__],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            bufsize=0,
            cwd="/",
            env={},
            start_new_session=True,
        )
        assert self._watchdog.stdin
        try:
            self._watchdog.stdin.write(f"{' '.join(map(str, self._sessions))}\n".encode())
        except BrokenPipeError:  # A command killed it; the next change starts another.
            self.close()

    def close(self) -> None:
        if watchdog := self._watchdog:
            self._watchdog = None
            with suppress(BrokenPipeError):
                watchdog.communicate()

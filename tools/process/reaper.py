"""Starts programs from async code, and sees to it that nothing they start outlives the server."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from typing import Any

import anyio
import anyio.to_thread
from anyio.abc import Process

from tools.process import terminate
from tools.process.watchdog import Watchdog


class Reaper:
    def __init__(self) -> None:
        self._families: dict[Process, set[int]] = {}
        self._watchdog = Watchdog()

    @asynccontextmanager
    async def running(self, argv: Sequence[str], **options: Any) -> AsyncIterator[Process]:
        """Takes the options of `anyio.open_process`. On leaving, the child and its descendants are ended."""
        with anyio.CancelScope(shield=True):  # A child must not be left without an owner.
            process = await anyio.open_process(argv, start_new_session=True, **options)
        async with process:
            self._families[process] = {process.pid, terminate.mark(process.pid)}
            try:
                self._tell_watchdog()
                yield process
            finally:
                await self.end(process)
                with anyio.move_on_after(1, shield=True):  # Or closing it races asyncio for its exit code.
                    await process.wait()
                del self._families[process]
                self._tell_watchdog()

    async def outlast(self, process: Process) -> None:
        """Waits until the child and all of its descendants are gone."""
        families = self._families[process]
        while living := await anyio.to_thread.run_sync(terminate.members, set(families)):  # It may run `ps`.
            # Once a session is empty its number may be reused, so it is forgotten.
            if process.pid in families and process.pid not in living.values():
                families.remove(process.pid)
                self._tell_watchdog()
            await anyio.sleep(1)
        families.clear()

    async def end(self, process: Process) -> None:
        """Ends the child and its descendants. This cannot be cancelled."""
        if families := set(self._families.get(process, ())):
            with anyio.CancelScope(shield=True):
                await anyio.to_thread.run_sync(
                    terminate.terminate, families, limiter=anyio.CapacityLimiter(1)
                )

    def close(self) -> None:
        self._watchdog.close()

    def _tell_watchdog(self) -> None:
        self._watchdog.watch([family for families in self._families.values() for family in families])

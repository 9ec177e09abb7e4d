"""How much of a frontend's work has been accepted and is not finished."""

from collections.abc import Callable

import anyio

# Judgements: far more than a person queues, and little enough to hold in memory.
MAX_REQUESTS = 1_000
MAX_BYTES = 64 << 20
TOO_MUCH = f"{MAX_REQUESTS:,} requests, or {MAX_BYTES >> 20} MiB of them, are waiting already"

_POLL_SECONDS = 0.02


class Backpressure:
    def __init__(self) -> None:
        self._requests = 0
        self._bytes = 0

    @property
    def full(self) -> bool:
        return self._requests >= MAX_REQUESTS or self._bytes >= MAX_BYTES

    def add(self, size: int) -> None:
        self._requests += 1
        self._bytes += size

    def remove(self, size: int) -> None:
        self._requests -= 1
        self._bytes -= size

    async def wait_for_room(self, give_up: Callable[[], bool] = lambda: False) -> None:
        while self.full and not give_up():
            await anyio.sleep(_POLL_SECONDS)

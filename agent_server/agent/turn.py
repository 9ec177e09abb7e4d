"""The tally of one prompt's work, which its subagents add to."""

import time
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import anyio

from protocol.events import Outcome, TurnEnded
from protocol.messages import Message, ToolUse, Usage
from tools.base import Access, WritesPath


class TurnStopped(Exception):
    """The prompt ends without a whole answer. The message says why."""

    def __init__(self, outcome: Outcome, message: str) -> None:
        super().__init__(message)
        self.outcome = outcome


async def _admit_nothing() -> None:
    pass


def _watch_nothing(use: ToolUse, access: Access | None, cwd: Path) -> AbstractAsyncContextManager[None]:
    return nullcontext()


@dataclass
class Turn:
    scope: anyio.CancelScope
    """Cancelling it interrupts the turn."""
    started: float = field(default_factory=time.monotonic)
    usage: Usage = field(default_factory=Usage)
    requests: int = 0
    api_seconds: float = 0
    stop_reason: str | None = None
    denials: list[ToolUse] = field(default_factory=list)
    call_ids: set[str] = field(default_factory=set)
    stopped_because: str = ""
    """Set when a hook ends the turn."""
    admit_steering: Callable[[], Awaitable[None]] = _admit_nothing
    """Adds the messages that wait to join this turn to the main agent's conversation, and to `steering`."""
    steering: list[Message] = field(default_factory=list)
    """What the user has said since the prompt, which a compaction keeps word for word as well."""
    watching: Callable[[ToolUse, Access | None, Path], AbstractAsyncContextManager[None]] = _watch_nothing
    """Wraps a call that runs in the given folder, so that what it does to files can be undone."""
    _has_acted: bool = False
    _unmet: list[Access | None] = field(default_factory=list)

    def note_call(self, access: Access | None, *, denied: bool, only_reads: bool) -> None:
        """Keeps track of whether denials have stopped the agent from doing anything."""
        if denied:
            self._unmet.append(access)
        elif only_reads:  # A read can stand in for a denied command, but not for a denied change.
            self._unmet = [unmet for unmet in self._unmet if isinstance(unmet, WritesPath)]
        elif access:
            self._has_acted = True

    def ended(
        self, prompt_id: Any, outcome: Outcome, text: str, total_cost_usd: float | None, *, local: bool
    ) -> TurnEnded:
        return TurnEnded(
            prompt_id,
            outcome,
            text,
            usage=self.usage,
            requests=self.requests,
            seconds=time.monotonic() - self.started,
            api_seconds=self.api_seconds,
            stop_reason=self.stop_reason,
            denials=tuple(self.denials),
            local=local,
            total_cost_usd=total_cost_usd,
            allowed_nothing=bool(self._unmet) and not self._has_acted,
        )

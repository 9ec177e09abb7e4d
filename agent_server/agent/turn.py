"""The tally of one prompt's work, which its subagents add to."""

import time
from dataclasses import dataclass, field
from typing import Any

import anyio

from protocol.events import Outcome, TurnEnded
from protocol.messages import ToolUse, Usage


class TurnLimit(Exception):
    pass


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

    def ended(self, prompt_id: Any, outcome: Outcome, text: str, *, local: bool) -> TurnEnded:
        seconds = time.monotonic() - self.started
        return TurnEnded(
            prompt_id, outcome, text, self.usage, self.requests, seconds, self.api_seconds,
            self.stop_reason, tuple(self.denials), local,
        )  # fmt: skip

"""A prompt or a request, from when a session accepts it until its reply."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Generic, TypeVar

import anyio

from agent_server.session.slash import slash_command
from protocol.commands import CallTool, Compress, Eco, GetContextUsage, Prompt, Request
from protocol.events import Failed, Outcome, TurnEnded

C = TypeVar("C", bound=Prompt | Request)


@dataclass(eq=False)
class PendingRequest(Generic[C]):
    command: C
    size: int
    kept: list[Path]
    """Where a prompt is stored until the transcript has it."""
    scope: anyio.CancelScope = field(default_factory=anyio.CancelScope)
    started: bool = False
    done: anyio.Event = field(default_factory=anyio.Event)
    joined: list["PendingRequest[Prompt]"] = field(default_factory=list)
    """The prompts that have joined this one's turn."""

    @property
    def is_instant_prompt(self) -> bool:
        slash = slash_command(self.command) if isinstance(self.command, Prompt) else None
        return slash is not None and slash[0].instant

    @property
    def follows_instant_prompts(self) -> bool:
        """What was sent after `/eco off` must find eco off."""
        return isinstance(self.command, Eco | CallTool | Compress | GetContextUsage)

    @property
    def is_interruptible(self) -> bool:
        return isinstance(self.command, Prompt | CallTool) and not self.is_instant_prompt


def unserved(command: Prompt | Request, outcome: Outcome, why: str) -> TurnEnded | Failed:
    """Returns the reply to a command that will not be carried out."""
    return TurnEnded(command.id, outcome, why) if isinstance(command, Prompt) else Failed(command.id, why)

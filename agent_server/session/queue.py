"""The order in which a session's prompts reach the model.

Prompts take turns in the order sent, and `priority` makes two exceptions. While A runs and B waits:

    C is sent with "later"    A, B, C
    C is sent with "next"     C joins A before A's next request; if A ends first, C keeps its place
    C is sent with "now"      A is interrupted, then C, B
"""

import anyio
import anyio.lowlevel

from agent_server.session.pending import PendingRequest
from agent_server.session.slash import slash_command
from protocol.commands import Priority, Prompt

PendingPrompt = PendingRequest[Prompt]


class PromptQueue:
    def __init__(self) -> None:
        self._prompts: list[PendingPrompt] = []
        """The first has the turn."""
        self._changed = anyio.Event()
        self._is_closed = False

    def add(self, pending: PendingPrompt) -> None:
        place = len(self._prompts)
        if pending.command.priority is Priority.NOW and self._prompts:
            running, *waiting = self._prompts
            if running.is_interruptible:
                running.scope.cancel()
            place = 1 + sum(other.command.priority is Priority.NOW for other in waiting)
        self._prompts.insert(place, pending)
        self._changed.set()

    def close(self) -> None:
        """Says that no more prompts will be added."""
        self._is_closed = True
        self._changed.set()

    async def start_turn(self) -> PendingPrompt | None:
        """Waits for a prompt, which has the turn until it is removed. None once the queue has run out."""
        while not self._prompts and not self._is_closed:
            self._changed = anyio.Event()
            await self._changed.wait()
        await anyio.lowlevel.checkpoint()
        return self._prompts[0] if self._prompts else None

    async def wait_until_empty(self) -> None:
        for pending in list(self._prompts):
            await pending.done.wait()

    def next_to_join(self) -> PendingPrompt | None:
        """Returns the oldest prompt that may join the running turn. It stays queued until `remove`."""
        for pending in self._prompts[1:]:
            prompt = pending.command
            if slash := slash_command(prompt):
                if slash[0].starts_over:  # What was typed after /undo is about the files as it leaves them.
                    return None
            elif prompt.priority is Priority.NEXT and not prompt.problem and not pending.scope.cancel_called:
                return pending
        return None

    def remove(self, pending: PendingPrompt) -> None:
        self._prompts.remove(pending)

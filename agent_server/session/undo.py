"""A session's side of undo: when to watch the working folders, and telling the model what was taken back."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path

import anyio
from anyio import to_thread

from agent_server.agent.loop import Agent
from agent_server.agent.services import SessionServices
from agent_server.errors import UsageError
from agent_server.paths import state_folder
from protocol.describe import one_line, printable
from protocol.messages import ToolUse
from tools.base import Access, WritesPath
from tools.user_files.checkpoints import HEARTBEAT_SECONDS, CannotUndo
from tools.user_files.undo.report import UndoReport, listed

_TITLE_CHARACTERS = 60
# A judgement. Walking this many files twice adds about 0.1 s to each command, which goes unnoticed beside a
# model's reply. With more, the watch stays on to the end of the prompt, so that it is paid for once.
_MOST_FILES_FOR_EACH_CALL = 15_000


class Undo:
    def __init__(self, services: SessionServices, agent: Agent) -> None:
        self._services = services
        self._checkpoints = services.checkpoints
        self._agent = agent
        self._calls_running = 0
        self._watch_stays_on = False
        """To the end of the prompt, for a background command or a large project."""
        self._switching = anyio.Lock()
        self._told_uncovered: set[str] = set()

    async def recover(self) -> None:
        await to_thread.run_sync(self._checkpoints.recover, state_folder())

    async def beat(self) -> None:
        """Runs for as long as the session does."""
        while True:
            await anyio.sleep(HEARTBEAT_SECONDS)
            if self._calls_running or self._watch_stays_on:
                self._checkpoints.note_heartbeat()

    async def begin_prompt(self, prompt_id: str, text: str, *, joined: bool) -> None:
        title = printable(one_line(text, _TITLE_CHARACTERS)) or "[image]"
        if self._watch_stays_on:
            await to_thread.run_sync(self._checkpoints.finish_watch)
        await to_thread.run_sync(partial(self._checkpoints.begin, prompt_id, title, joined=joined))
        if self._watch_stays_on:
            await self._start_watch()

    async def end_prompt(self) -> None:
        self._watch_stays_on = False
        with anyio.CancelScope(shield=True):
            await to_thread.run_sync(self._checkpoints.end_prompt)

    @asynccontextmanager
    async def watching(self, use: ToolUse, access: Access | None, cwd: Path) -> AsyncIterator[None]:
        """Watches the working folders during a call that may change them in ways that it does not record."""
        if not access or isinstance(access, WritesPath) or self._services.policy.only_reads(access, cwd):
            yield
            return
        self._calls_running += 1
        try:
            await self._start_watch()
            self._watch_stays_on |= bool(use.input.get("run_in_background"))
            self._watch_stays_on |= self._checkpoints.watched_files > _MOST_FILES_FOR_EACH_CALL
            yield
        finally:
            self._calls_running -= 1
            with anyio.CancelScope(shield=True):
                await self._finish_watch_if_idle()

    async def undo(self, back_to: str | None = None, *, in_part: bool = False) -> UndoReport:
        note = "The user has undone changes of yours. Do not make them again unasked."
        return await self._take_back(partial(self._checkpoints.undo, back_to, in_part=in_part), note)

    async def redo(self, *, in_part: bool = False) -> UndoReport:
        note = "The user has brought back changes of yours that they had undone."
        return await self._take_back(partial(self._checkpoints.redo, in_part=in_part), note)

    async def _take_back(self, work: Callable[[], UndoReport], note: str) -> UndoReport:
        try:
            report = await to_thread.run_sync(work)
        except CannotUndo as error:
            raise UsageError(str(error)) from None
        if report.restored or report.removed:
            self._agent.tell(f"[{note}\n{report.summary}]")
        return report

    async def _start_watch(self) -> None:
        folders = list(self._services.policy.files.folders)
        async with self._switching:
            uncovered = await to_thread.run_sync(self._checkpoints.start_watch, folders, state_folder())
        if untold := [name for name in uncovered if name not in self._told_uncovered]:
            self._told_uncovered.update(untold)
            self._services.frontend.notice(
                f"/undo covers Write and Edit, but not what commands do, in {listed(untold)}."
            )

    async def _finish_watch_if_idle(self) -> None:
        async with self._switching:
            if not self._calls_running and not self._watch_stays_on:
                await to_thread.run_sync(self._checkpoints.finish_watch)

"""A session's side of undo: when to watch the working folders, and telling the model what was taken back."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path
from typing import TypeVar

import anyio
from anyio import to_thread

from agent_server.agent.loop import Agent
from agent_server.agent.services import SessionServices
from agent_server.errors import UsageError
from agent_server.logs import log_fault
from agent_server.paths import state_folder
from agent_server.storage.folders import SessionFolder
from protocol.describe import one_line, printable
from protocol.messages import ToolUse
from tools.base import Access, WritesPath
from tools.bash.job_record import JobRecord
from tools.user_files.checkpoints import HEARTBEAT_SECONDS, CannotUndo
from tools.user_files.undo.report import UndoReport, listed

T = TypeVar("T")

_TITLE_CHARACTERS = 60
# A judgement. Walking this many files twice adds about 0.1 s to each command, which goes unnoticed beside a
# model's reply. With more, the watch is only paused between commands, so that a prompt pays for it once.
_MOST_FILES_FOR_EACH_CALL = 15_000


class Undo:
    def __init__(self, services: SessionServices, agent: Agent) -> None:
        self._services = services
        self._checkpoints = services.checkpoints
        self._agent = agent
        self._calls_running = 0
        self._jobs = JobRecord(SessionFolder(services.session_id).path)
        self._watched_jobs: set[str] = set()
        """The background commands that this prompt started. They are watched until they or the prompt end."""
        self._is_in_prompt = False
        self._switching = anyio.Lock()
        self._told_uncovered: set[str] = set()

    async def recover(self) -> None:
        await _record(partial(self._checkpoints.recover, state_folder()))

    async def beat(self) -> None:
        """Runs for as long as the session does."""
        while True:
            await anyio.sleep(HEARTBEAT_SECONDS)
            if self._is_in_prompt:
                self._checkpoints.note_heartbeat()
            if self._watched_jobs:
                self._watched_jobs &= self._jobs.running()
                await self._stop_watch_if_idle()

    async def begin_prompt(self, prompt_id: str, text: str, *, joined: bool) -> None:
        title = printable(one_line(text, _TITLE_CHARACTERS)) or "[image]"
        await _record(self._checkpoints.finish_watch)
        await _record(partial(self._checkpoints.begin, prompt_id, title, joined=joined))
        self._is_in_prompt = True
        if self._watched_jobs:
            await self._start_watch()

    async def end_prompt(self) -> None:
        self._is_in_prompt = False
        self._watched_jobs.clear()
        with anyio.CancelScope(shield=True):
            await _record(self._checkpoints.end_prompt)

    @asynccontextmanager
    async def watching(self, use: ToolUse, access: Access | None, cwd: Path) -> AsyncIterator[None]:
        """Watches the working folders during a call, if undo needs that."""
        if not access or not self._needs_snapshot(access, cwd):
            yield
            return
        # A version that the sandbox is about to take back must not get into a snapshot, and so be restored.
        await self._services.sandbox.settle()
        earlier_jobs = self._jobs.running()
        self._calls_running += 1
        try:
            await self._start_watch()
            yield
        finally:
            self._calls_running -= 1
            if use.input.get("run_in_background"):
                self._watched_jobs |= self._jobs.running() - earlier_jobs
            with anyio.CancelScope(shield=True):
                await self._stop_watch_if_idle()

    async def undo(self, back_to: str | None = None, *, in_part: bool = False) -> UndoReport:
        note = "The user has undone changes of yours. Do not make them again unasked."
        return await self._take_back(partial(self._checkpoints.undo, back_to, in_part=in_part), note)

    async def redo(self, *, in_part: bool = False) -> UndoReport:
        note = "The user has brought back changes of yours that they had undone."
        return await self._take_back(partial(self._checkpoints.redo, in_part=in_part), note)

    def _needs_snapshot(self, access: Access, cwd: Path) -> bool:
        if isinstance(access, WritesPath):
            # The call records its own change, but new ignore rules would hide files from the next snapshot.
            return access.path.name == ".gitignore"
        return not self._services.policy.only_reads(access, cwd)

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
            uncovered = await _record(partial(self._checkpoints.start_watch, folders, state_folder()))
        if untold := [name for name in uncovered or () if name not in self._told_uncovered]:
            self._told_uncovered.update(untold)
            self._services.frontend.notice(
                f"/undo covers Write and Edit, but not what commands do, in {listed(untold)}."
            )

    async def _stop_watch_if_idle(self) -> None:
        async with self._switching:
            if self._calls_running or self._watched_jobs:
                return
            if self._checkpoints.watched_files > _MOST_FILES_FOR_EACH_CALL:
                self._checkpoints.pause_watch()
            else:
                await _record(self._checkpoints.finish_watch)


async def _record(work: Callable[[], T]) -> T | None:
    """Runs it in a thread. A fault in keeping track for undo must not stop the work that it tracks."""
    try:
        return await to_thread.run_sync(work)
    except Exception as error:
        log_fault("undo could not record a change", error)
        return None

"""One session's commands: their environment, and the tasks that own them."""

import os
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path

import anyio
from anyio.abc import TaskGroup

from tools.base import ToolError
from tools.bash.job import Job
from tools.bash.script import bash_environment
from tools.context import ToolContext
from tools.process.limits import ProcessLimits
from tools.process.mounts import is_shown
from tools.process.reaper import Reaper
from tools.process.sandbox import Enclosure, Sandbox


class Shell:
    """Cancelling `tasks` ends every process that a command started."""

    def __init__(
        self,
        tasks: TaskGroup,
        reaper: Reaper,
        environment: Mapping[str, str],
        limits: ProcessLimits | None = None,
        sandbox: Sandbox | None = None,
    ) -> None:
        self.sandbox = sandbox
        self.limits = limits or ProcessLimits()
        self._tasks = tasks
        self._reaper = reaper
        self._environment = bash_environment(environment)
        self._commands = 0
        self._spare: Job | None = None
        self._preparing = False

    @property
    def confines(self) -> bool:
        """Whether commands now run in the sandbox."""
        return bool(self.sandbox and self.sandbox.is_on())

    async def start(
        self,
        command: str,
        context: ToolContext,
        patience_seconds: float,
        *,
        outside_sandbox: bool = False,
        takes_input: bool = False,
    ) -> Job:
        """It can be cancelled only before the command starts. Once it returns, only `stop` ends the job."""
        # Settled before any await: the mode may change, and the command was allowed in this one.
        confined = self.confines and not outside_sandbox
        if "\0" in command:
            raise ToolError("The command holds a NUL character, which bash cannot take. It was not run.")
        if not _can_enter(gone := context.cwd):
            context.cwd = next(folder for folder in gone.parents if _can_enter(folder))
            raise ToolError(
                f"The working directory {gone} no longer exists, so the command was not run. "
                f"Commands now start in {context.cwd}."
            )
        try:
            enclosure = await _enclosure_for(self.sandbox, context) if self.sandbox and confined else None
            job = None if takes_input else self._take_spare(enclosure)
            job = job or await self._new_job(patience_seconds, enclosure, takes_input)
        except OSError as error:
            raise ToolError(f"Could not start {'the sandbox' if confined else 'bash'}: {error}") from error
        # Over a background command's long life, a new file may just as well be the user's.
        if self.sandbox and enclosure and not takes_input:
            job.review = partial(self.sandbox.review, enclosure.plan)
        job.begin(command, context.cwd)
        # Starting bash is most of what a quick command costs, so from the second on the next one is ready.
        self._commands += 1
        if self._commands > 1 or confined:
            self._tasks.start_soon(self._prepare_spare, job)
        return job

    def folder_after(self, job: Job) -> Path:
        """Where the next command starts, as the server and the other tools call it."""
        return self.sandbox.host_path(job.cwd) if self.sandbox and job.enclosure else job.cwd

    def _take_spare(self, enclosure: Enclosure | None) -> Job | None:
        """One that was started in another sandbox, or in none, is ended instead."""
        spare, self._spare = self._spare, None
        if spare and spare.enclosure != enclosure:
            self._tasks.start_soon(spare.stop)
            return None
        return spare if spare and spare.is_waiting() else None

    async def _new_job(self, patience_seconds: float, enclosure: Enclosure | None, takes_input: bool) -> Job:
        with anyio.move_on_after(patience_seconds) as waiting:
            await self.limits.shells.acquire()
        if waiting.cancelled_caught:
            raise OSError("too many commands are running for the limit on open files (ulimit -n)")
        job = Job(self._reaper, self.limits, enclosure)
        with anyio.CancelScope(shield=True):
            await self._tasks.start(job.run, self._environment, takes_input)
        return job

    async def _prepare_spare(self, after: Job) -> None:
        await after.finished.wait()
        if self._preparing or self._spare or self.limits.free_share < 0.5:
            return
        self._preparing = True
        with suppress(OSError):  # The command that needs it will try again, and report it.
            self._spare = await self._new_job(1, after.enclosure, takes_input=False)
        self._preparing = False


async def _enclosure_for(sandbox: Sandbox, context: ToolContext) -> Enclosure:
    enclosure = await sandbox.enclosure()
    if not is_shown(enclosure.plan, unseen := context.cwd):
        context.cwd = enclosure.plan.writable[0] if enclosure.plan.writable else Path("/")
        raise ToolError(
            f"The sandbox hides the working directory {unseen}, so the command was not run. "
            f"Commands now start in {context.cwd}."
        )
    return enclosure


def _can_enter(folder: Path) -> bool:
    return os.path.isdir(folder) and os.access(folder, os.X_OK)

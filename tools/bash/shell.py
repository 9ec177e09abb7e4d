"""One session's commands: their environment, and the tasks that own them.

Starting bash is most of what a quick command costs, so a *spare* shell is started while the model thinks.
"""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import anyio
from anyio.abc import TaskGroup

from tools.base import RunsCommand, ToolError
from tools.bash import old_bash
from tools.bash.job import Job
from tools.bash.script import bash_environment
from tools.context import ToolContext
from tools.paths import resolved
from tools.process.hints import Lookout
from tools.process.limits import ProcessLimits
from tools.process.reaper import Reaper
from tools.process.sandbox import Enclosure, Sandbox, SandboxedCommand

_LEAST_FREE_FOR_A_SPARE = 0.5  # Of the process's shells. A judgement.
_RESULT_HEAD_START_SECONDS = 0.002  # A shell that started at once was measured to delay the last result.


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
        access: RunsCommand,
        context: ToolContext,
        patience_seconds: float,
        *,
        in_background: bool = False,
    ) -> Job:
        """Starts a command. This can be cancelled only before that; afterwards only `stop` ends the job."""
        # Settled before any await: the mode may change, and the command was allowed in this one.
        sandbox = self.sandbox if self.confines and not access.outside_sandbox else None
        _check_runnable(access.command, context)
        try:
            if sandbox:
                command = SandboxedCommand(
                    access.command,
                    context.cwd,
                    access.network,
                    in_background,
                    context.opened,
                    context.may_ask,
                )
                job = await self._sandboxed_job(sandbox, command, context, patience_seconds)
            else:
                # What sandboxed commands have left in doubt must not run in this one.
                notes = await self.sandbox.review() if self.sandbox else []
                job = await self._job_for(None, patience_seconds, in_background)
                job.notes += notes
        except OSError as error:
            raise ToolError(f"Could not start {'the sandbox' if sandbox else 'bash'}: {error}") from error
        job.begin(access.command, context.cwd)
        self._commands += 1
        if self._commands > 1 and not sandbox:  # Many sessions run a single command, and need no spare.
            self._tasks.start_soon(self._prepare_spare, job)
        return job

    async def review(self, job: Job) -> None:
        """To be called before a job's output is taken. It may ask the user about what the job has changed."""
        if self.sandbox and job.sandboxed:
            job.notes += await self.sandbox.review()
            job.notes += self.sandbox.note_on_tmp(job.command)
            if job.finished.is_set():  # Any sooner, starting the spare would hold up the review.
                self._tasks.start_soon(self._prepare_spare, job)

    def folder_after(self, job: Job) -> Path:
        """Where the next command starts, as the server and the other tools call it."""
        return self.sandbox.host_path(job.cwd) if self.sandbox and job.enclosure else job.cwd

    async def _sandboxed_job(
        self, sandbox: Sandbox, command: SandboxedCommand, context: ToolContext, patience_seconds: float
    ) -> Job:
        try:
            enclosure = await sandbox.enclose(command)
            plan = enclosure.plan
            if not plan.layout.can_enter(resolved(command.cwd)):
                context.cwd = plan.writable[0]
                raise ToolError(
                    f"The sandbox hides the working directory {command.cwd}, so the command was not run. "
                    f"Commands now start in {context.cwd}."
                )
            job = await self._job_for(enclosure, patience_seconds, command.in_background)
        except BaseException:
            command.is_over = True
            raise
        job.sandboxed = command
        command.launcher = job.pid
        job.lookout = Lookout(command.text, command.cwd, plan, enclosure.holder.pid, can_ask=sandbox.can_ask)
        return job

    async def _job_for(self, enclosure: Enclosure | None, patience_seconds: float, takes_input: bool) -> Job:
        spare = None if takes_input else self._take_spare(enclosure)
        return spare or await self._new_job(patience_seconds, enclosure, takes_input)

    def _take_spare(self, enclosure: Enclosure | None) -> Job | None:
        """Returns the spare shell if it fits. One that was started in another enclosure is ended."""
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
        await anyio.sleep(_RESULT_HEAD_START_SECONDS)
        if self._preparing or self._spare or self.limits.free_share < _LEAST_FREE_FOR_A_SPARE:
            return
        self._preparing = True
        with suppress(OSError):  # The command that needs it will try again, and report it.
            self._spare = await self._new_job(1, after.enclosure, takes_input=False)
        self._preparing = False


def _check_runnable(command: str, context: ToolContext) -> None:
    if "\0" in command:
        raise ToolError("The command holds a NUL character, which bash cannot take. It was not run.")
    if reason := old_bash.refusal(command):
        raise ToolError(reason)
    if not _can_enter(gone := context.cwd):
        context.cwd = next(folder for folder in gone.parents if _can_enter(folder))
        raise ToolError(
            f"The working directory {gone} no longer exists, so the command was not run. "
            f"Commands now start in {context.cwd}."
        )


def _can_enter(folder: Path) -> bool:
    return os.path.isdir(folder) and os.access(folder, os.X_OK)

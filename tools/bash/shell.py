"""One session's commands: their environment, and the tasks that own them."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import anyio
from anyio.abc import TaskGroup

from tools.base import ToolError
from tools.bash.job import Job
from tools.context import ToolContext
from tools.process.limits import ProcessLimits
from tools.process.reaper import Reaper

# Nobody is there to answer, so pagers and editors are bypassed and credential prompts fail.
_UNATTENDED = {
    **dict.fromkeys(("PAGER", "GIT_PAGER", "MANPAGER", "GH_PAGER", "AWS_PAGER"), "cat"),
    **dict.fromkeys(("GIT_EDITOR", "GIT_SEQUENCE_EDITOR"), "true"),
    **dict.fromkeys(("EDITOR", "VISUAL"), "false"),
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ASKPASS": "",
    "GCM_INTERACTIVE": "never",
    "SSH_ASKPASS_REQUIRE": "never",
    "DEBIAN_FRONTEND": "noninteractive",
    "PIP_NO_INPUT": "1",
}


class Shell:
    """Cancelling `tasks` ends every process that a command started."""

    def __init__(
        self,
        tasks: TaskGroup,
        reaper: Reaper,
        environment: Mapping[str, str],
        limits: ProcessLimits | None = None,
    ) -> None:
        self.limits = limits or ProcessLimits()
        self._tasks = tasks
        self._reaper = reaper
        self._environment = {**environment, **_UNATTENDED}
        self._commands = 0
        self._spare: Job | None = None
        self._preparing = False

    async def start(self, command: str, context: ToolContext, patience_seconds: float = 1) -> Job:
        """It can be cancelled only while it waits for room. Once it returns, only `stop` ends the job."""
        if "\0" in command:
            raise ToolError("The command holds a NUL character, which bash cannot take. It was not run.")
        if not _can_enter(gone := context.cwd):
            context.cwd = next(folder for folder in gone.parents if _can_enter(folder))
            raise ToolError(
                f"The working directory {gone} no longer exists, so the command was not run. "
                f"Commands now start in {context.cwd}."
            )
        job, self._spare = self._spare, None
        try:
            if not job or job.exit_code is not None:
                job = await self._new_job(patience_seconds)
        except OSError as error:
            raise ToolError(f"Could not start bash: {error}") from error
        job.begin(command, context.cwd)
        # Starting bash is most of what a quick command costs, so from the second on the next one is ready.
        self._commands += 1
        if self._commands > 1:
            self._tasks.start_soon(self._prepare_spare, job)
        return job

    async def _new_job(self, patience_seconds: float) -> Job:
        with anyio.move_on_after(patience_seconds) as waiting:
            await self.limits.shells.acquire()
        if waiting.cancelled_caught:
            raise OSError("too many commands are running for the limit on open files (ulimit -n)")
        job = Job(self._reaper, self.limits)
        with anyio.CancelScope(shield=True):
            await self._tasks.start(job.run, self._environment)
        return job

    async def _prepare_spare(self, after: Job) -> None:
        await after.finished.wait()
        if self._preparing or self._spare or self.limits.free_share < 0.5:
            return
        self._preparing = True
        with suppress(OSError):  # The command that needs it will try again, and report it.
            self._spare = await self._new_job(1)
        self._preparing = False


def _can_enter(folder: Path) -> bool:
    return os.path.isdir(folder) and os.access(folder, os.X_OK)

"""One session's commands: their environment, and the tasks that own them."""

import os
from collections.abc import Mapping
from pathlib import Path

from anyio.abc import TaskGroup

from tools.base import ToolError
from tools.bash.job import Job
from tools.context import ToolContext
from tools.reaper import Reaper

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

    def __init__(self, tasks: TaskGroup, reaper: Reaper, environment: Mapping[str, str]) -> None:
        self._tasks = tasks
        self._reaper = reaper
        self._environment = {**environment, **_UNATTENDED}

    async def start(self, command: str, context: ToolContext) -> Job:
        if "\0" in command:
            raise ToolError("The command holds a NUL character, which bash cannot take. It was not run.")
        if not os.path.isdir(gone := context.cwd):
            context.cwd = next(folder for folder in gone.parents if os.path.isdir(folder))
            raise ToolError(
                f"The working directory {gone} no longer exists, so the command was not run. "
                f"Commands now start in {context.cwd}."
            )
        job = Job(command, Path(context.cwd))
        try:
            await self._tasks.start(job.run, self._environment, self._reaper)
        except OSError as error:
            raise ToolError(f"Could not start bash: {error}") from error
        return job

"""Commands that go on while the agent works, and the tools that wait for and stop them."""

from typing import Annotated, Any

import anyio
from anyio.abc import TaskGroup
from msgspec import Meta, Struct
from msgspec.structs import replace

from tools.base import Harmless, Tool, ToolError, ToolResult
from tools.bash.job import Job
from tools.bash.result import _bash_map_result_to_api, unfinished
from tools.bash.shell import Shell
from tools.context import ToolContext

MAX_RUNNING = 64
MAX_KEPT = 256
DEFAULT_WAIT_MS = 30_000

Milliseconds = Annotated[float, Meta(ge=0, le=86_400_000)]


class WaitInput(Struct, frozen=True):
    id: str
    timeout: Annotated[Milliseconds, Meta(description="ms, default 30000")] = DEFAULT_WAIT_MS


class KillInput(Struct, frozen=True):
    id: str


class Background:
    def __init__(self, shell: Shell, tasks: TaskGroup) -> None:
        self._shell = shell
        self._tasks = tasks
        self._jobs: dict[str, Job] = {}
        self._started = 0

    @property
    def tools(self) -> list[Tool[Any]]:
        waits = "Wait until a background command ends or timeout passes; returns its new output."
        return [
            Tool("BashOutput", waits, WaitInput, self._wait, lambda *_: Harmless(), parallel=True),
            Tool("KillShell", "Stop a background command.", KillInput, self._kill, lambda *_: Harmless()),
        ]

    async def start(self, command: str, timeout_ms: float | None, context: ToolContext) -> ToolResult:
        finished = [name for name, job in self._jobs.items() if job.finished.is_set()]
        running = len(self._jobs) - len(finished)
        if running >= MAX_RUNNING or (running and self._shell.limits.free_share < 0.25):
            raise ToolError(f"{running} background commands are running already. Stop one with KillShell.")
        for name in finished[:-MAX_KEPT]:
            del self._jobs[name]
        job = await self._shell.start(command, context, DEFAULT_WAIT_MS / 1000)
        self._started += 1
        name = f"bg{self._started}"
        self._jobs[name] = job
        if timeout_ms:
            self._tasks.start_soon(_stop_after, job, timeout_ms / 1000)
        output = {
            "stdout": "",
            "stderr": "",
            "exitCode": None,
            "interrupted": False,
            "backgroundTaskId": name,
        }
        return ToolResult(
            f"Running in the background with id {name}. BashOutput waits for it.", output=output
        )

    async def _wait(self, call: WaitInput, context: ToolContext) -> ToolResult:
        job = self._job(call.id)
        with anyio.move_on_after(call.timeout / 1000):
            await job.finished.wait()
        return _news(job, context)

    async def _kill(self, call: KillInput, context: ToolContext) -> ToolResult:
        job = self._job(call.id)
        await job.stop()
        return replace(_news(job, context), is_error=False)

    def _job(self, name: str) -> Job:
        if name not in self._jobs:
            raise ToolError(
                f"No background command has id {name!r}. Known: {', '.join(self._jobs) or 'none'}."
            )
        return self._jobs[name]


async def _stop_after(job: Job, seconds: float) -> None:
    with anyio.move_on_after(seconds):
        await job.finished.wait()
    if job.exit_code is None:
        await job.stop()


def _news(job: Job, context: ToolContext) -> ToolResult:
    ended = job.finished.is_set()
    result = unfinished(job.take_output(), job.exit_code if ended else None, context.engine)
    state = "Still running" if not ended else "Stopped" if job.stopped else "Finished"
    return _bash_map_result_to_api(replace(result, interrupted=job.stopped, note=state))

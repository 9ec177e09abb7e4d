"""Commands that go on while the agent works, and the tools that wait for and stop them."""

import dataclasses
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import anyio
from anyio.abc import TaskGroup
from msgspec import Meta, Struct
from msgspec.structs import replace

from eco import Extent
from eco.text import readable
from eco.text.normalise import normalise
from eco.text.pattern import Pattern
from tools.base import Access, Harmless, RunsCommand, Tool, ToolDeclaration, ToolError, ToolKind, ToolResult
from tools.bash.job import Job
from tools.bash.job_record import JobRecord
from tools.bash.result import Ending, present
from tools.bash.shell import Shell
from tools.context import ToolContext

# These limits and times are judgements.
MAX_RUNNING = 64
MAX_KEPT = 256
DEFAULT_WAIT_MS = 30_000
_POLL_SECONDS = 0.05
_OVERLAP_BYTES = 4_096  # A match may start in output that was searched already.
_SEARCHED_BYTES = 4 << 20  # Of each stream, at each look.
_QUIET_MS = 1_000  # A command that outlasts such a wait may be waiting for input.
_RESERVED_SHELLS = 0.25  # The share that is kept for commands in the foreground.
_END_OF_INPUT = "\x04"
_MAY_WANT_INPUT = r"Its stdin is open: if it waits for that, send `input` (\u0004 ends it)."

Milliseconds = Annotated[float, Meta(ge=0, le=86_400_000)]


class WaitInput(Struct, frozen=True):
    id: str
    timeout: Annotated[Milliseconds, Meta(description="ms, default 30000")] = DEFAULT_WAIT_MS
    until: Annotated[str, Meta(description="regex to wait for")] | None = None
    input: Annotated[str, Meta(description="line for its stdin")] | None = None


class KillInput(Struct, frozen=True):
    id: str


BASH_OUTPUT = ToolDeclaration(
    "BashOutput",
    "Wait until a background command ends or timeout passes; returns its new output.",
    WaitInput,
    kind=ToolKind.JOB_CONTROL,
    parallel=True,
)
KILL_SHELL = ToolDeclaration("KillShell", "Stop a background command.", KillInput, kind=ToolKind.JOB_CONTROL)


class Background:
    def __init__(self, shell: Shell, tasks: TaskGroup, session_folder: Path | None = None) -> None:
        self._shell = shell
        self._tasks = tasks
        self._jobs: dict[str, Job] = {}
        self._record = JobRecord(session_folder)
        self._told_of_input: set[str] = set()

    @property
    def tools(self) -> list[Tool[Any]]:
        return [
            BASH_OUTPUT.implemented(self._wait, self._access_of_wait),
            KILL_SHELL.implemented(self._kill, lambda *_: Harmless()),
        ]

    async def start(self, access: RunsCommand, timeout_ms: float | None, context: ToolContext) -> ToolResult:
        finished = [name for name, job in self._jobs.items() if job.finished.is_set()]
        running = len(self._jobs) - len(finished)
        if running >= MAX_RUNNING or (running and self._shell.limits.free_share < _RESERVED_SHELLS):
            raise ToolError(f"{running} background commands are running already. Stop one with KillShell.")
        for name in finished[:-MAX_KEPT]:
            del self._jobs[name]
        job = await self._shell.start(access, context, DEFAULT_WAIT_MS / 1000, in_background=True)
        name = self._record.add(access.command)
        self._jobs[name] = job
        self._tasks.start_soon(self._record_end, name, job)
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

    async def _record_end(self, name: str, job: Job) -> None:
        """A job that ends only with the session stays on record, since this task is cancelled first."""
        await job.finished.wait()
        self._record.remove(name)

    def _access_of_wait(self, call: WaitInput, context: ToolContext) -> Access:
        """The job may be a shell, to which a command can be sent a line at a time."""
        if call.input is None or call.input == _END_OF_INPUT:
            return Harmless()
        job = self._job(call.id)
        sent = job.sent_input + _line_of(call.input)
        network = bool(job.enclosure and job.enclosure.plan.network)
        return RunsCommand(sent, outside_sandbox=not job.enclosure, is_input=True, network=network)

    async def _wait(self, call: WaitInput, context: ToolContext) -> ToolResult:
        job = self._job(call.id)
        if call.input is not None:
            _send(job, call.input)
        with anyio.move_on_after(call.timeout / 1000) as waiting:
            if call.until:
                await _wait_for_match(job, _matcher(call.until))
            else:
                await job.finished.wait()
        remark = ""
        if waiting.cancelled_caught:
            remark = "; `until` has not matched" if call.until else ""
            may_want_input = call.timeout >= _QUIET_MS or not job.output_size
            if may_want_input and call.id not in self._told_of_input:
                self._told_of_input.add(call.id)
                remark += f". {_MAY_WANT_INPUT}"
        await self._shell.review(job)
        return await _report(job, BASH_OUTPUT.name, context, remark)

    async def _kill(self, call: KillInput, context: ToolContext) -> ToolResult:
        job = self._job(call.id)
        await job.stop()
        await self._shell.review(job)
        return replace(await _report(job, KILL_SHELL.name, context), is_error=False)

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


def _line_of(text: str) -> str:
    """What the job is given to read. Text that ends the input gets no newline."""
    return text.removesuffix(_END_OF_INPUT) if text.endswith(("\n", _END_OF_INPUT)) else f"{text}\n"


def _send(job: Job, text: str) -> None:
    try:
        job.send_input(_line_of(text))
    except BlockingIOError as error:
        raise ToolError(f"The command is not reading its stdin: {error}.") from None
    except BrokenPipeError:
        raise ToolError("The command has ended or its stdin is closed, so nothing was sent.") from None
    if text.endswith(_END_OF_INPUT):
        job.end_input()


def _matcher(until: str) -> Callable[[str], bool]:
    """Returns a test for `until` as a pattern, or as text: a model may give `Go on? [y/N]` as printed."""
    import regex  # Slow to import, so not at start-up.

    pattern = Pattern(f"(?m){until}")

    def matches(text: str) -> bool:
        with suppress(regex.error, TimeoutError):
            return until in text or bool(pattern.search(text))
        return False

    return matches


async def _wait_for_match(job: Job, matches: Callable[[str], bool]) -> None:
    """Waits until output that has not been taken yet matches, or the job ends."""
    searched = dict.fromkeys(job.streams, 0)
    while not job.finished.is_set():
        for stream in job.streams:
            new_bytes = stream.received - searched[stream]
            searched[stream] = stream.received
            data = stream.peek(min(new_bytes + _OVERLAP_BYTES, _SEARCHED_BYTES)) if new_bytes else b""
            if data and matches(_as_displayed(data)):
                return
        with anyio.move_on_after(_POLL_SECONDS):
            await job.finished.wait()


def _as_displayed(data: bytes) -> str:
    """Returns output as a terminal would leave it, with no colours or overwritten progress lines."""
    lines, _ = normalise(readable(data))
    return "\n".join([*lines, ""] if data.endswith(b"\n") else lines)


async def _report(job: Job, tool: str, context: ToolContext, remark: str = "") -> ToolResult:
    """Returns the job's new output, and whether it is still running."""
    ended = job.finished.is_set()
    if not ended:
        state = f"Still running{remark}"
    elif job.stopped:
        state = "Stopped"
    else:
        state = "Finished"
    ending = Ending(Extent.PIECE, state, job.stopped, tool)
    context = dataclasses.replace(context, cwd=job.started_in)
    with anyio.CancelScope(shield=True):  # Output that has been taken cannot be asked for again.
        _, result = await present(
            job.command, job.exit_code if ended else None, job.take_output(), context, ending
        )
    return result

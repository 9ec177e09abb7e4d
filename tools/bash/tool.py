"""The Bash tool: runs a command to its end, or hands it to the background."""

import binascii
from contextlib import nullcontext
from dataclasses import dataclass, fields
from typing import Annotated, Any

import anyio
import anyio.to_thread
from msgspec import Meta, Struct
from msgspec.structs import replace

from eco import MARKS_EXPLAINED
from eco.text import MAX_SHOWN_CHARACTERS, readable
from tools.base import RunsCommand, Tool, ToolDeclaration, ToolKind, ToolResult
from tools.bash import old_bash
from tools.bash.background import Background, Milliseconds
from tools.bash.job import Job
from tools.bash.result import TOOL_NAME, present, stopped
from tools.bash.shell import Shell
from tools.context import ToolContext
from tools.images import Image, as_image

DEFAULT_TIMEOUT_MS = 120_000
# These three are judgements.
_FLOOD_BYTES = 1 << 20  # Only a few larger outputs are made into results at once.
_PROGRESS_SECONDS = 0.5  # How often a frontend is shown the latest output,
_PROGRESS_BYTES = 4_000  # and how much of each stream.

_IN_THE_SANDBOX: dict[str, Any] = {
    "network": {"type": "boolean"},
    "outside_sandbox": {"type": "boolean", "description": "Asks the user"},
}


class BashInput(Struct, frozen=True):
    command: str
    timeout: Annotated[Milliseconds, Meta(description="ms, default 120000")] | None = None
    run_in_background: bool = False
    network: bool = False
    outside_sandbox: bool = False


BASH = ToolDeclaration(
    TOOL_NAME,
    f"Run a bash command. The directory persists; variables do not. No stdin.\n{MARKS_EXPLAINED}",
    BashInput,
    kind=ToolKind.COMMAND,
    unlisted=tuple(_IN_THE_SANDBOX),
)


@dataclass(frozen=True)
class _BashTool(Tool[BashInput]):
    shell: Shell

    @property
    def schema(self) -> dict[str, Any]:
        """Offers the ways past the sandbox only while there is one."""
        offered = dict(_IN_THE_SANDBOX) if self.shell.confines else {}
        if note := old_bash.note_for_model():
            offered["command"] = BASH.schema["properties"]["command"] | {"description": note}
        return BASH.schema | {"properties": BASH.schema["properties"] | offered}


def bash_tool(shell: Shell, background: Background) -> Tool[BashInput]:
    async def run(call: BashInput, context: ToolContext) -> ToolResult:
        if call.run_in_background:
            return await background.start(_access(call), call.timeout, context)
        return await _run_to_end(shell, call, context)

    tool = BASH.implemented(run, lambda call, _: _access(call))
    return _BashTool(**{field.name: getattr(tool, field.name) for field in fields(tool)}, shell=shell)


def _access(call: BashInput) -> RunsCommand:
    return RunsCommand(call.command, call.outside_sandbox, network=call.network)


async def _run_to_end(shell: Shell, call: BashInput, context: ToolContext) -> ToolResult:
    timeout_ms = call.timeout or DEFAULT_TIMEOUT_MS
    job = await shell.start(_access(call), context, timeout_ms / 1000)
    try:
        with anyio.move_on_after(timeout_ms / 1000):
            await _wait(job, context)
        if job.exit_code is None:
            await job.stop()
            await shell.review(job)
            return await _stop(job, f"Timed out after {timeout_ms:.0f} ms", context)
        await shell.review(job)
        try:
            async with shell.limits.floods if job.output_size > _FLOOD_BYTES else nullcontext():
                with anyio.CancelScope(shield=True):  # It has run, and an interrupt must not lose its output.
                    result = await _result_of(job, context)
        finally:
            context.cwd = shell.folder_after(job)
        return result
    except anyio.get_cancelled_exc_class():
        context.partial_result = await _stop(job, "Interrupted", context)
        raise


async def _wait(job: Job, context: ToolContext) -> None:
    """Waits for the job to finish, and reports its latest output meanwhile."""
    reported = b""
    while not job.finished.is_set():
        with anyio.move_on_after(_PROGRESS_SECONDS):
            await job.finished.wait()
            return
        latest = b"".join(stream.peek(_PROGRESS_BYTES) for stream in job.streams)
        if context.on_output and latest != reported:
            reported = latest
            await context.on_output(readable(latest))


async def _stop(job: Job, reason: str, context: ToolContext) -> ToolResult:
    with anyio.CancelScope(shield=True):
        await job.stop()
        _, result = await present(
            job.command, job.exit_code, job.take_output(last=True), context, stopped(reason)
        )
    return result


async def _result_of(job: Job, context: ToolContext) -> ToolResult:
    """Returns the result of a command that has exited. Output that is a data URI becomes an image."""
    printed = job.take_output(last=True)
    is_data_uri = job.exit_code == 0 and printed.stdout[:64].lstrip().startswith(b"data:image/")
    image = await anyio.to_thread.run_sync(_image_in, printed.stdout) if is_data_uri else None
    _, result = await present(
        job.command, job.exit_code, replace(printed, stdout=b"") if image else printed, context
    )
    if not image:
        return result
    shown = {"stdout": readable(printed.stdout[:MAX_SHOWN_CHARACTERS]), "isImage": True}
    return replace(result, images=(image,), output=result.output | shown, receipt=None)


def _image_in(stdout: bytes) -> Image | None:
    try:
        encoded = b"".join(stdout.partition(b";base64,")[2].split())
        return as_image(binascii.a2b_base64(encoded, strict_mode=True))
    except binascii.Error:
        return None

"""The Bash tool: runs a command to its end, or hands it to the background."""

import binascii
from contextlib import nullcontext
from typing import Annotated

import anyio
import anyio.to_thread
from msgspec import Meta, Struct
from msgspec.structs import replace

from eco.text import MAX_SHOWN_CHARACTERS, readable
from tools.base import RunsCommand, Tool, ToolResult
from tools.bash.background import Background, Milliseconds
from tools.bash.job import Job
from tools.bash.result import BashResult, Printed, _bash_map_result_to_api, finished, unfinished
from tools.bash.shell import Shell
from tools.context import ToolContext
from tools.images import Image, as_image

DEFAULT_TIMEOUT_MS = 120_000
_INLINE_BYTES = 32_000
_FLOOD_BYTES = 1 << 20
_PROGRESS_SECONDS = 0.5
_PROGRESS_BYTES = 4_000

_DESCRIPTION = """Run a bash command. The directory persists; variables do not. No stdin.
Output is compressed, so skip `| tail` and quiet flags. Marks: `[×N]` repeats; `*`, `{a|b}`, `{1..9}` vary \
in a log line; `[+N ...]` left out; `under DIR` prefixes the indented paths; a bare file name is the path \
given earlier; `[eco: ...]` stands for text you already got from the call named (bash#3: third Bash call); \
`[adaptive: ...]` cut harder as context fills. Need more? Do not rerun: grep or read the raw text at \
`[full output: PATH]`, or run `[see remaining: ...]`."""


class BashInput(Struct, frozen=True):
    command: str
    timeout: Annotated[Milliseconds, Meta(description="ms, default 120000")] | None = None
    run_in_background: bool = False


def bash_tool(shell: Shell, background: Background) -> Tool[BashInput]:
    async def run(call: BashInput, context: ToolContext) -> ToolResult:
        if call.run_in_background:
            return await background.start(call.command, call.timeout, context)
        return await run_command(shell, call.command, call.timeout or DEFAULT_TIMEOUT_MS, context)

    return Tool("Bash", _DESCRIPTION, BashInput, run, lambda call, _: RunsCommand(call.command))


async def run_command(shell: Shell, command: str, timeout_ms: float, context: ToolContext) -> ToolResult:
    job = await shell.start(command, context, timeout_ms / 1000)
    try:
        with anyio.move_on_after(timeout_ms / 1000):
            await _wait(job, context)
        if job.exit_code is None:
            return await _stop(job, f"Timed out after {timeout_ms:.0f} ms", context)
        context.cwd = job.cwd
        async with shell.limits.floods if job.output_size > _FLOOD_BYTES else nullcontext():
            with anyio.CancelScope(shield=True):  # It has run, and an interrupt must not lose its output.
                result = await _result_of(job, command, job.exit_code, context)
        return result
    except anyio.get_cancelled_exc_class():
        context.partial_result = await _stop(job, "Interrupted", context)
        raise


async def _result_of(job: Job, command: str, exit_code: int, context: ToolContext) -> ToolResult:
    printed = job.take_output(last=True)
    is_data_uri = exit_code == 0 and printed.stdout[:64].lstrip().startswith(b"data:image/")
    if is_data_uri and (image := await anyio.to_thread.run_sync(_image_in, printed.stdout)):
        result = unfinished(replace(printed, stdout=b""), 0, context.engine)
        mapped = _bash_map_result_to_api(result)
        shown = {"stdout": readable(printed.stdout[:MAX_SHOWN_CHARACTERS]), "isImage": True}
        return replace(mapped, images=(image,), output=mapped.output | shown)
    _, mapped = await present(command, exit_code, printed, context)
    return mapped


async def present(
    command: str, exit_code: int, printed: Printed, context: ToolContext
) -> tuple[BashResult, ToolResult]:
    """The result of a command that ran to its end. A large one must not hold up the event loop."""

    def result() -> tuple[BashResult, ToolResult]:
        raw = finished(command, exit_code, printed, context)
        return raw, _bash_map_result_to_api(raw)

    if printed.size <= _INLINE_BYTES:
        return result()
    return await anyio.to_thread.run_sync(result)


async def _wait(job: Job, context: ToolContext) -> None:
    reported = b""
    while not job.finished.is_set():
        with anyio.move_on_after(_PROGRESS_SECONDS):
            await job.finished.wait()
            return
        if context.on_output and (latest := job.latest_output(_PROGRESS_BYTES)) != reported:
            await context.on_output(readable(reported := latest))


async def _stop(job: Job, note: str, context: ToolContext) -> ToolResult:
    await job.stop()
    result = unfinished(job.take_output(last=True), job.exit_code, context.engine)
    return _bash_map_result_to_api(replace(result, interrupted=True, note=note))


def _image_in(stdout: bytes) -> Image | None:
    try:
        encoded = b"".join(stdout.partition(b";base64,")[2].split())
        return as_image(binascii.a2b_base64(encoded, strict_mode=True))
    except binascii.Error:
        return None

"""From a command's raw output to the text that a model is given."""

from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from eco import Action, Compressed, Extent, RawOutput, Receipt, digest_of, final_receipt, full_output_hint
from eco.text import MAX_FILTERED_BYTES, MAX_SHOWN_CHARACTERS, both_ends, readable, readable_ends, trimmed
from tools.context import ToolContext
from tools.result import ToolResult, eco_fields

TOOL_NAME = "Bash"
_INLINE_BYTES = 32_000


class Printed(Struct, frozen=True):
    """What a command printed. `dropped` bytes are missing from the middle, where a mark says so."""

    stdout: bytes = b""
    stderr: bytes = b""
    dropped: int = 0
    note: str = ""
    """What the server noticed meanwhile, such as a failure inside a pipeline."""

    @property
    def size(self) -> int:
        return len(self.stdout) + len(self.stderr) + self.dropped

    @property
    def chunks(self) -> tuple[bytes, bytes]:
        """As they are saved, with stderr on a line of its own."""
        unfinished_line = self.stdout and self.stderr and not self.stdout.endswith(b"\n")
        return self.stdout + b"\n" if unfinished_line else self.stdout, self.stderr


class Ending(Struct, frozen=True):
    """Where the output stops. The default is a command that ran to its end, whatever its exit code."""

    extent: Extent = Extent.WHOLE
    note: str = ""
    interrupted: bool = False
    tool: str = TOOL_NAME
    """The tool whose result it becomes."""


_COMPLETED = Ending()


def stopped(reason: str) -> Ending:
    return Ending(Extent.CUT_OFF, reason, interrupted=True)


class BashResult(Struct, frozen=True):
    stdout: str
    stderr: str
    exit_code: int | None
    """None while the command is still running."""
    interrupted: bool = False
    note: str = ""
    """Last lines from the server, such as why the command was stopped."""
    size: int = 0
    dropped: int = 0
    saved_path: str | None = None
    """Where the whole is saved, if the body is too long to show."""
    eco: Compressed | None = None
    receipt: Receipt | None = None

    @property
    def body(self) -> str:
        return _assemble_bash_body(self.stdout, self.stderr, self.saved_path, self.size, self.dropped)

    def with_ending(self, text: str) -> str:
        return _lines(text, self.note, f"Exit code {self.exit_code}" if self.exit_code else "")


async def present(
    command: str, exit_code: int | None, printed: Printed, context: ToolContext, ending: Ending = _COMPLETED
) -> tuple[BashResult, ToolResult]:
    """The raw result and the tool's result. Large output is handled in a thread, to free the event loop."""
    import anyio.to_thread  # Here, because the hook, `run` and `compress` have no event loop.

    def both() -> tuple[BashResult, ToolResult]:
        result = finished(command, exit_code, printed, context, ending)
        return result, _bash_map_result_to_api(result)

    return both() if printed.size <= _INLINE_BYTES else await anyio.to_thread.run_sync(both)


def finished(
    command: str, exit_code: int | None, printed: Printed, context: ToolContext, ending: Ending = _COMPLETED
) -> BashResult:
    """The result of output that is all captured. `context.cwd` is where the command started."""
    stdout, stderr = _text_of(printed.stdout), _text_of(printed.stderr)
    slot = context.engine.store.reserve(chunks := printed.chunks)
    is_cut = printed.size > MAX_SHOWN_CHARACTERS and _is_cut(_joined(stdout, stderr), printed.size)
    if is_cut:
        slot.start_saving()
    result = BashResult(
        stdout,
        stderr,
        exit_code,
        ending.interrupted,
        _lines(printed.note, ending.note),
        printed.size,
        printed.dropped,
        slot.path if is_cut else None,
    )
    receipt = Receipt(ending.tool, command, exit_code or 0, digest_of(chunks), action=Action.RUN)
    call = RawOutput(
        receipt, context.cwd, chunks, result.body, slot, result.size, result.dropped, ending.extent
    )
    result = _maybe_apply_eco(result, call, context)
    if not result.eco and not slot.saved:
        return replace(result, saved_path=None)  # The body then says that it could not be saved.
    return result


def _lines(*lines: str) -> str:
    return "\n".join(filter(None, lines))


def _text_of(stream: bytes) -> str:
    """Its two ends are all that a body shows, unless trimming takes much of them."""
    ends = readable_ends(stream)
    is_padded = len(ends) - len(ends.strip()) > MAX_SHOWN_CHARACTERS // 2
    return readable(stream) if is_padded and len(stream) <= MAX_FILTERED_BYTES else ends


def _joined(stdout: str, stderr: str) -> str:
    return _lines(trimmed(stdout), stderr.strip())


def _is_cut(body: str, size: int) -> bool:
    return len(body) > MAX_SHOWN_CHARACTERS or size > MAX_FILTERED_BYTES


def _assemble_bash_body(
    stdout: str, stderr: str, saved_path: str | None = None, size: int = 0, dropped: int = 0
) -> str:
    """The mapper's body and the guard's baseline."""
    body = _joined(stdout, stderr)
    if not _is_cut(body, size):
        return body
    lines = [both_ends(body, f"[... middle omitted; {size} bytes in all ...]")]
    if dropped and saved_path:
        lines.append(f"[too long to save whole: the middle {dropped} bytes were dropped]")
    return "\n".join(
        [*lines, full_output_hint(saved_path) if saved_path else "[the full output could not be saved]"]
    )


def _maybe_apply_eco(result: BashResult, call: RawOutput, context: ToolContext) -> BashResult:
    eco = context.engine.compress(call, context.memory)
    return replace(result, eco=eco, receipt=final_receipt(call, eco))


def _bash_map_result_to_api(result: BashResult) -> ToolResult:
    output: dict[str, Any] = {
        "stdout": both_ends(result.stdout, "[...]"),
        "stderr": both_ends(result.stderr, "[...]"),
        "exitCode": result.exit_code,
        "interrupted": result.interrupted,
    } | eco_fields(result.eco)
    text = result.with_ending(result.eco.content if result.eco else result.body)
    return ToolResult(text, result.interrupted or bool(result.exit_code), output, receipt=result.receipt)

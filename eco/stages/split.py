"""The first stage: which part of a compound command printed which bytes, and which part failed."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from eco.command.intent import Intent
from eco.command.parse import Command
from eco.compound.source_code import looks_like_source
from eco.compound.split import PartOutput, error_output, split_by_part
from eco.raw_output import Extent, RawOutput
from eco.text import readable_ends


class Share(Struct, frozen=True):
    """One part's share of the output."""

    stdout: bytes
    stderr: bytes
    command: Command
    intent: Intent
    exit_code: int


def split(call: RawOutput, command: Command) -> list[Share]:
    """Return the shares in the order in which they are shown. Only the last can have any stderr."""
    # A command that was stopped has failed, whatever it had printed by then.
    exit_code = call.receipt.exit_code or int(call.extent is Extent.CUT_OFF)
    stdout, stderr = call.streams
    if not call.has_both_streams:
        stdout, stderr = stdout + stderr, b""
    parts = split_by_part(stdout, command, call.cwd)
    if not exit_code:
        parts = [_as_read_if_source(part) for part in parts]
    shares = _with_exit_code(parts, exit_code)
    if not stderr:
        return shares
    if shares[-1].intent is not Intent.READ:  # The filters see both streams, since one explains the other.
        return [*shares[:-1], replace(shares[-1], stderr=stderr)]
    errors = error_output(stderr, command)
    return [*shares, Share(b"", stderr, errors.command, errors.intent, exit_code)]


def _as_read_if_source(part: PartOutput) -> PartOutput:
    if part.intent is Intent.OTHER and looks_like_source(readable_ends(part.data)):
        return replace(part, intent=Intent.READ)
    return part


def _with_exit_code(parts: Sequence[PartOutput], exit_code: int) -> list[Share]:
    """The exit code is that of the last tool that ran."""
    shares = [Share(part.data, b"", part.command, part.intent, 0) for part in parts]
    tools = [at for at, share in enumerate(shares) if share.intent is not Intent.READ]
    if tools:
        shares[tools[-1]] = replace(shares[tools[-1]], exit_code=exit_code)
    return shares

"""A compound command as the pipelines that print one after another."""

from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from eco.command.intent import Intent, adds_nothing, intent_of
from eco.command.known_output import known_output
from eco.command.parse import Command, Part

_MOST_PIPELINES = 40  # A longer script is judged as a whole, which bounds the work. A judgement.


class Pipeline(Struct, frozen=True):
    """Parts whose output comes out together, such as `cat a.py | head`. A whole loop counts as one."""

    command: Command
    is_read: bool
    known_output: bytes = b""
    """What it printed, where its words and the files on disk tell that."""

    @property
    def is_tool(self) -> bool:
        """True if it prints something that may be compressed: it is no read, `echo` or silent step."""
        if self.is_read:
            return False
        return any(part.prints and not adds_nothing(part) for part in self.command.parts)


def pipelines_of(command: Command, intent: Intent, cwd: Path | None) -> list[Pipeline]:
    """Return the pipelines of a command with this intent, or none if it cannot be taken apart.

    Their output is worked out only if `cwd`, the folder in which the command started, is given.
    """
    groups = _grouped(command.parts)
    if not command.understood or not 1 < len(groups) <= _MOST_PIPELINES:
        return []
    pipelines = []
    for parts in groups:
        own_command = replace(command, parts=tuple(parts))
        is_read = intent is Intent.READ and intent_of(own_command) is Intent.READ
        pipeline = Pipeline(own_command, is_read)
        if cwd and parts[0].runs("cd"):
            cwd = cwd.joinpath(*parts[0].operands)
        if cwd and _is_predictable(pipeline):
            pipeline = replace(pipeline, known_output=known_output(parts, cwd))
        pipelines.append(pipeline)
    if intent is Intent.READ and not any(pipeline.is_read for pipeline in pipelines):
        return []  # The read spans several of them, as in `text=$(cat a.py); echo "$text"`.
    return pipelines


def command_of(pipelines: Sequence[Pipeline]) -> Command:
    """Return the command that consists of only these pipelines."""
    parts: list[Part] = []
    for pipeline in pipelines:
        parts += pipeline.command.parts
    return replace(pipelines[0].command, parts=tuple(parts))


def _grouped(parts: Sequence[Part]) -> list[list[Part]]:
    groups: list[list[Part]] = []
    for part in parts:
        if groups and _belongs_to(groups[-1], part):
            groups[-1].append(part)
        else:
            groups.append([part])
    return groups


def _belongs_to(group: Sequence[Part], part: Part) -> bool:
    """Tell whether a part goes on with the pipeline or loop that comes just before it."""
    if part.substituted:
        return True
    if part.fed and (group[-1].piped or group[-1].substituted):
        return True
    return part.looped and group[0].looped


def _is_predictable(pipeline: Pipeline) -> bool:
    first = pipeline.command.parts[0]
    if first.looped:
        return False
    return pipeline.is_read or (first.runs("echo") and first.prints)

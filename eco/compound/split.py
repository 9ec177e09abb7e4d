"""Splits a compound command's output by the part that printed it, so that each is judged on its own.

    cat config.h && make && echo built

    #define SIZE 8          a read, which stays exact: this is the text of config.h on disk
    cc -c a.c               make's, which may be compressed: it lies between two known texts
    cc -c b.c
    built                   echo's, known from its words

The method is to find landmarks: texts that a part is known to have printed. What lies between two landmarks
belongs to the parts between them. If those are both reads and tools, `boundaries` tries to tell them apart.
A line that a read may have printed is taken to be the read's.
"""

import io
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from eco.command.intent import Intent, intent_of, intent_without_windows
from eco.command.parse import Command
from eco.command.windows import MOST_WINDOW_LINES, picks_window
from eco.compound.boundaries import lines_of_tool
from eco.compound.pipelines import Pipeline, command_of, pipelines_of

_SHORT_ANSWER_LINES = 40  # About a screen, such as `git status` prints beside a build. A judgement.


class PartOutput(Struct, frozen=True):
    data: bytes
    command: Command
    """Only the parts that may have printed it."""
    intent: Intent


def split_by_part(data: bytes, command: Command, cwd: Path) -> list[PartOutput]:
    """Return stdout in pieces, each with the parts that printed it. It is one piece if nothing is gained."""
    whole = PartOutput(data, command, intent_of(command))
    pipelines = pipelines_of(command, whole.intent, cwd)
    pieces = [whole]
    if any(pipeline.is_tool for pipeline in pipelines):
        split = [piece for piece in _split_at_landmarks(whole, pipelines) if piece.data]
        if _is_worth_splitting(whole, split):
            pieces = split
    return [_unless_long_window(piece, command) for piece in pieces]


def error_output(data: bytes, command: Command) -> PartOutput:
    """Return stderr with the parts that printed it. Beside a read, it is the other parts'."""
    whole = PartOutput(data, command, intent_of(command))
    tools = [pipeline for pipeline in pipelines_of(command, whole.intent, None) if pipeline.is_tool]
    may_read_to_stderr = ">&2" in command.text or "/dev/stderr" in command.text
    if tools and whole.intent is Intent.READ and not may_read_to_stderr:
        return _output_of_tools(data, tools, whole)
    return _unless_long_window(whole, command)


def _is_worth_splitting(whole: PartOutput, pieces: Sequence[PartOutput]) -> bool:
    """Tell whether there is a read or a short answer to protect. Otherwise the parts share one budget."""
    if not pieces:
        return False
    if whole.intent is Intent.READ:
        return True
    sizes = [piece.data.count(b"\n") for piece in pieces if piece.intent is not Intent.READ]
    return len(sizes) > 1 and min(sizes) <= _SHORT_ANSWER_LINES


def _split_at_landmarks(whole: PartOutput, pipelines: Sequence[Pipeline]) -> list[PartOutput]:
    pieces: list[PartOutput] = []
    rest = whole.data
    unplaced: list[Pipeline] = []  # The pipelines since the last landmark.
    still_to_come = Counter(pipeline.known_output for pipeline in pipelines)
    for pipeline in pipelines:
        landmark = pipeline.known_output
        start = _find_landmark(landmark, rest, unplaced, still_to_come[landmark])
        if start is None:
            unplaced.append(pipeline)
            continue
        pieces += _split_between_landmarks(rest[:start], unplaced, whole)
        pieces.append(PartOutput(landmark, pipeline.command, Intent.READ))
        rest = rest[start + len(landmark) :]
        unplaced = []
        still_to_come[landmark] -= 1
    return pieces + _split_between_landmarks(rest, unplaced, whole)


def _find_landmark(landmark: bytes, data: bytes, before: Sequence[Pipeline], expected: int) -> int | None:
    """Return where a pipeline's known text starts in `data`, or None if that is not certain.

    `before` are the pipelines that print to `data` first. `expected` pipelines print this very text.
    """
    if not landmark:
        return None
    comes_first = not any(pipeline.is_tool or pipeline.is_read for pipeline in before)
    if comes_first and data.startswith(landmark):
        return 0
    if not landmark.strip():  # Any program may print a blank line.
        return None
    # With a line end in front of both, it is found only at the start of a line.
    data, landmark = b"\n" + data, b"\n" + landmark
    if data.count(landmark) != expected:
        return None
    return data.find(landmark)


def _split_between_landmarks(
    data: bytes, pipelines: Sequence[Pipeline], whole: PartOutput
) -> list[PartOutput]:
    """Divide what these pipelines printed into that of the reads before the tools, theirs, and the rest."""
    all_exact = [PartOutput(data, whole.command, Intent.READ)]
    tools = [at for at, pipeline in enumerate(pipelines) if pipeline.is_tool]
    if not tools:
        return all_exact
    if not any(pipeline.is_read for pipeline in pipelines):
        return [_output_of_tools(data, pipelines, whole)]
    start, end = tools[0], tools[-1] + 1
    before, middle, after = pipelines[:start], pipelines[start:end], pipelines[end:]
    if any(pipeline.is_read for pipeline in middle):
        return all_exact
    theirs = lines_of_tool(data, command_of(middle), before, after)
    if not theirs:
        return all_exact
    lines = io.BytesIO(data).readlines()
    return [
        PartOutput(b"".join(lines[: theirs.start]), whole.command, Intent.READ),
        _output_of_tools(b"".join(lines[theirs.start : theirs.stop]), middle, whole),
        PartOutput(b"".join(lines[theirs.stop :]), whole.command, Intent.READ),
    ]


def _output_of_tools(data: bytes, pipelines: Sequence[Pipeline], whole: PartOutput) -> PartOutput:
    command = command_of(pipelines)
    intent = intent_of(command)
    # Only the whole command knows that `tail out.txt` shows what an earlier part printed.
    if intent is Intent.READ:
        intent = whole.intent
    return PartOutput(data, command, intent)


def _unless_long_window(piece: PartOutput, whole: Command) -> PartOutput:
    """Return the piece, no longer as a read if it is a window of a log that has proved too long for one."""
    if piece.intent is not Intent.READ or not picks_window(piece.command):
        return piece
    if piece.data.count(b"\n") <= MOST_WINDOW_LINES:
        return piece
    intent = intent_without_windows(piece.command)
    if intent is Intent.READ:
        intent = intent_without_windows(whole)
    return replace(piece, intent=intent)

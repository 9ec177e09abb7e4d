"""Splits a compound command's output by the part that printed it, so that each is judged on its own."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from eco.command.intent import Intent, adds_nothing, intent_of, intent_without_windows
from eco.command.known_output import known_output, most_lines
from eco.command.parse import Command, Part
from eco.command.reads import files_read, may_quote_tools
from eco.command.windows import MOST_WINDOW_LINES, picks_window
from eco.filters import builds, diagnostics, rules, testing
from eco.recogniser import MAX_PARSED_LINES, Output
from eco.text import readable
from eco.text.normalise import normalise

_MOST_PIPELINES = 40
_MOST_UNCLAIMED_LINES = 8
_SHORT_ANSWER_LINES = 40
_TOOL_RECOGNISERS = (*testing.RECOGNISERS, *builds.RECOGNISERS, *diagnostics.RECOGNISERS, *rules.RECOGNISERS)


class PartOutput(Struct, frozen=True):
    data: bytes
    command: Command
    """Only the parts that may have printed it."""
    intent: Intent


class _Pipeline(Struct, frozen=True):
    command: Command
    is_read: bool
    known_output: bytes

    @property
    def is_tool(self) -> bool:
        """Whether it prints something that may be compressed."""
        parts = self.command.parts
        return not self.is_read and any(part.prints and not adds_nothing(part) for part in parts)


def split_by_part(data: bytes, command: Command, cwd: Path) -> list[PartOutput]:
    return [_unless_long_window(output, command) for output in _split(data, command, cwd)]


def _unless_long_window(output: PartOutput, whole: Command) -> PartOutput:
    """A window of a log was taken for a read before its size was known. Undo that if it proves long."""
    if output.intent is not Intent.READ or output.data.count(b"\n") <= MOST_WINDOW_LINES:
        return output
    if not picks_window(output.command):
        return output
    intent = intent_without_windows(output.command)
    return replace(output, intent=intent_without_windows(whole) if intent is Intent.READ else intent)


def _split(data: bytes, command: Command, cwd: Path) -> list[PartOutput]:
    """A line that a read may have printed is taken to be the read's."""
    whole = PartOutput(data, command, intent_of(command))
    pipelines = _pipelines(whole, cwd)
    if not any(pipeline.is_tool for pipeline in pipelines):
        return [whole]
    expected = Counter(pipeline.known_output for pipeline in pipelines)
    outputs: list[PartOutput] = []
    waiting: list[_Pipeline] = []
    for pipeline in pipelines:
        known = pipeline.known_output
        if known and not any(other.is_tool or other.is_read for other in waiting) and data.startswith(known):
            start = 0
        elif known.strip() and (b"\n" + data).count(b"\n" + known) == expected[known]:
            start = (b"\n" + data).find(b"\n" + known)
        else:
            waiting.append(pipeline)
            continue
        outputs += [
            *_shared_out(data[:start], waiting, whole),
            PartOutput(known, pipeline.command, Intent.READ),
        ]
        data, waiting = data[start + len(known) :], []
        expected[known] -= 1
    outputs = [output for output in (*outputs, *_shared_out(data, waiting, whole)) if output.data]
    # With no read and no short answer to protect, the parts do better sharing one budget.
    sizes = [output.data.count(b"\n") for output in outputs if output.intent is not Intent.READ]
    has_short_answer = len(sizes) > 1 and min(sizes) <= _SHORT_ANSWER_LINES
    return outputs if outputs and (whole.intent is Intent.READ or has_short_answer) else [whole]


def error_output(data: bytes, command: Command) -> PartOutput:
    """A read beside other parts prints to stdout, so stderr is theirs."""
    whole = PartOutput(data, command, intent_of(command))
    is_theirs = whole.intent is Intent.READ and not any(to in command.text for to in (">&2", "/dev/stderr"))
    tools = [pipeline for pipeline in _pipelines(whole, None) if pipeline.is_tool]
    return _output_of(data, tools, whole) if tools and is_theirs else _unless_long_window(whole, command)


def _pipelines(whole: PartOutput, cwd: Path | None) -> list[_Pipeline]:
    """Empty if the order of the parts does not give the order of their output. A loop counts as one."""
    groups: list[list[Part]] = []
    for before, part in pairwise((Part(), *whole.command.parts)):
        is_piped_to = part.fed and (before.piped or before.substituted)
        if groups and (part.substituted or is_piped_to or (part.looped and groups[-1][0].looped)):
            groups[-1].append(part)
        else:
            groups.append([part])
    if not whole.command.understood or not 1 < len(groups) <= _MOST_PIPELINES:
        return []
    pipelines = []
    for parts in groups:
        command = replace(whole.command, parts=tuple(parts))
        is_read = whole.intent is Intent.READ and intent_of(command) is Intent.READ
        if cwd and parts[0].runs("cd"):
            cwd = cwd.joinpath(*parts[0].operands)
        is_known = not parts[0].looped and (is_read or (parts[0].runs("echo") and parts[0].prints))
        pipelines.append(_Pipeline(command, is_read, known_output(parts, cwd) if cwd and is_known else b""))
    lost_the_read = whole.intent is Intent.READ and not any(pipeline.is_read for pipeline in pipelines)
    return [] if lost_the_read else pipelines


def _shared_out(data: bytes, pipelines: Sequence[_Pipeline], whole: PartOutput) -> Iterator[PartOutput]:
    """`data` is what these pipelines printed, with nothing known between them."""
    tools = [at for at, pipeline in enumerate(pipelines) if pipeline.is_tool]
    reads = [at for at, pipeline in enumerate(pipelines) if pipeline.is_read]
    if tools and not reads:
        yield _output_of(data, pipelines, whole)
        return
    start = end = 0
    lines = data.split(b"\n")
    if tools and not any(tools[0] < at < tools[-1] for at in reads):
        output = _output_of(data, pipelines[tools[0] : tools[-1] + 1], whole)
        start, end = _tool_span(output, pipelines[: tools[0]], pipelines[tools[-1] + 1 :])
    if start >= end:
        yield replace(whole, data=data, intent=Intent.READ)
        return
    yield replace(whole, data=b"".join(line + b"\n" for line in lines[:start]), intent=Intent.READ)
    yield replace(output, data=b"\n".join([*lines[start:end], b""] if end < len(lines) else lines[start:]))
    yield replace(whole, data=b"\n".join(lines[end:]), intent=Intent.READ)


def _output_of(data: bytes, pipelines: Sequence[_Pipeline], whole: PartOutput) -> PartOutput:
    command = replace(whole.command, parts=tuple(part for one in pipelines for part in one.command.parts))
    intent = intent_of(command)
    # The whole command knows that `tail out.txt` only shows what an earlier part printed.
    return PartOutput(data, command, whole.intent if intent is Intent.READ else intent)


def _tool_span(tools: PartOutput, before: Sequence[_Pipeline], after: Sequence[_Pipeline]) -> tuple[int, int]:
    """The lines that the reads before and after the tools cannot have printed, or else an empty span."""
    count = tools.data.removesuffix(b"\n").count(b"\n") + 1
    head, tail = _most_lines(before), _most_lines(after)
    if head is not None and tail is not None:
        return head, count - tail
    files = [file for read in (*before, *after) for file in files_read(read.command)]
    if count > MAX_PARSED_LINES or not files or any(map(may_quote_tools, files)):
        return 0, 0
    for start, end in _recognised_spans(tools):
        fits_start = start > 0 if head is None else start <= head + _MOST_UNCLAIMED_LINES
        fits_end = end < count if tail is None else end >= count - tail - _MOST_UNCLAIMED_LINES
        if fits_start and fits_end and (head is not None or tail is not None):
            return start if head is None else head, end if tail is None else count - tail
    return 0, 0


def _most_lines(pipelines: Sequence[_Pipeline]) -> int | None:
    """For reads, and the echoes and silent steps among them."""
    printing = [one for one in pipelines if one.is_read or one.command.runs_any("echo", "printf")]
    limits = [most_lines(one.command.parts) for one in printing]
    return None if None in limits else sum(filter(None, limits))


def _recognised_spans(tools: PartOutput) -> list[tuple[int, int]]:
    """The stretches in which the filters of test and build tools know nearly every line."""
    lines, numbers = normalise(text := readable(tools.data))
    output = Output(lines, tools.command, 0)
    claimed = {
        numbers[at] - 1
        for recogniser in _TOOL_RECOGNISERS
        if not recogniser.cues or any(cue in text for cue in recogniser.cues)
        for claim in recogniser.recognise(output)
        for at in claim.indices
        if lines[at].strip()
    }
    spans: list[tuple[int, int]] = []
    for at in sorted(claimed):
        goes_on = spans and at - spans[-1][1] <= _MOST_UNCLAIMED_LINES
        spans.append((spans.pop()[0] if goes_on else at, at + 1))
    return spans

"""Finds a tool's output between those of reads whose text is not known.

    head -3 a.c; make; tail -2 b.c      make's output is all but the first 3 lines and the last 2
    cat a.c; make                       make's starts where the build filters begin to recognise lines

When in doubt it finds none, and all the lines stay exact.
"""

from collections.abc import Sequence

from eco.command.known_output import most_lines
from eco.command.parse import Command
from eco.command.reads import files_read, may_quote_tools
from eco.compound.pipelines import Pipeline
from eco.filters import builds, diagnostics, rules, testing
from eco.recogniser import MAX_PARSED_LINES, Output
from eco.text import readable
from eco.text.normalise import normalise

_MOST_UNKNOWN_LINES = 8  # A tool's output may have so many lines in a row that no filter knows. A judgement.
_TOOL_RECOGNISERS = (*testing.RECOGNISERS, *builds.RECOGNISERS, *diagnostics.RECOGNISERS, *rules.RECOGNISERS)
_NO_LINES = range(0)


def lines_of_tool(data: bytes, tool: Command, before: Sequence[Pipeline], after: Sequence[Pipeline]) -> range:
    """Return the lines of `data` that `tool` printed, and the pipelines before and after it did not."""
    count = data.removesuffix(b"\n").count(b"\n") + 1
    head, tail = _most_lines_of(before), _most_lines_of(after)
    if head is not None and tail is not None:
        return range(head, count - tail)
    if count > MAX_PARSED_LINES or _may_look_like_tool([*before, *after]):
        return _NO_LINES
    # One end is known by a count. The tool's output is the recognised stretch that reaches that end.
    if head is not None:
        for stretch in _recognised_stretches(data, tool):
            if stretch.start <= head + _MOST_UNKNOWN_LINES and stretch.stop < count:
                return range(head, stretch.stop)
    elif tail is not None:
        for stretch in _recognised_stretches(data, tool):
            if stretch.start > 0 and stretch.stop >= count - tail - _MOST_UNKNOWN_LINES:
                return range(stretch.start, count - tail)
    return _NO_LINES


def _most_lines_of(pipelines: Sequence[Pipeline]) -> int | None:
    """Return how many lines these reads, echoes and silent steps print at most, if all have a limit."""
    total = 0
    for pipeline in pipelines:
        if not pipeline.is_read and not pipeline.command.runs_any("echo", "printf"):
            continue
        limit = most_lines(pipeline.command.parts)
        if limit is None:
            return None
        total += limit
    return total


def _may_look_like_tool(pipelines: Sequence[Pipeline]) -> bool:
    """Tell whether the reads may print a tool's lines too, so that looks do not show where they end."""
    files: list[str] = []
    for pipeline in pipelines:
        files += files_read(pipeline.command)
    return not files or any(map(may_quote_tools, files))


def _recognised_stretches(data: bytes, tool: Command) -> list[range]:
    """Return the stretches of lines in which the filters of test and build tools know nearly every line."""
    stretches: list[range] = []
    for at in sorted(_recognised_lines(data, tool)):
        if stretches and at - stretches[-1].stop <= _MOST_UNKNOWN_LINES:
            stretches[-1] = range(stretches[-1].start, at + 1)
        else:
            stretches.append(range(at, at + 1))
    return stretches


def _recognised_lines(data: bytes, tool: Command) -> set[int]:
    text = readable(data)
    lines, line_numbers = normalise(text)
    output = Output(lines, tool, exit_code=0)
    recognised: set[int] = set()
    for recogniser in _TOOL_RECOGNISERS:
        if recogniser.cues and not any(cue in text for cue in recogniser.cues):
            continue
        for claim in recogniser.recognise(output):
            recognised.update(line_numbers[at] - 1 for at in claim.indices if lines[at].strip())
    return recognised

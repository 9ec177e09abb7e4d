"""Finds the stacks in some lines: the runs of frames that follow each other in one runtime's layout."""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from eco.filters.traces.layouts import IN_A_TEST, LAYOUTS, TraceLayout
from eco.shapes.stack_trace import Frame, Origin, Stack
from eco.text.pattern import Match
from eco.text.scanning import scan


class FoundStack(Struct, frozen=True):
    """A stack that was printed on `lines[start:end]`."""

    start: int
    end: int
    stack: Stack
    after: str
    """What followed the last frame on its line, such as the `{` that opens a Node error's properties."""
    had_arguments: bool
    """Go printed the raw words of some call's arguments, which the frames leave out."""


class _Run(Struct):
    """The matches of neighbouring frames, as they were printed on `lines[start:end]`."""

    layout: TraceLayout
    start: int
    end: int
    matches: list[Match]

    def goes_on_with(self, layout: TraceLayout, line: int) -> bool:
        """Tell whether a frame in this layout, which starts on this line, is part of the same stack."""
        return layout is self.layout and line == self.end and not _group(self.matches[-1], "after")


def find_stacks(lines: Sequence[str]) -> Iterator[FoundStack]:
    """Yield each stack in the lines, from the top down."""
    parsed: dict[str, Frame] = {}  # Recursion prints one frame thousands of times. It is parsed once.
    for run in _find_runs(lines):
        for match in run.matches:
            if match[0] not in parsed:
                parsed[match[0]] = _parse_frame(match, run.layout)
        frames = [parsed[match[0]] for match in run.matches]
        if run.layout.innermost_last:
            frames.reverse()
        yield FoundStack(
            run.start,
            run.end,
            Stack(tuple(frames), run.layout.innermost_last),
            after=_group(run.matches[-1], "after"),
            had_arguments=any(_group(match, "arguments") for match in run.matches),
        )


def _find_runs(lines: Sequence[str]) -> list[_Run]:
    runs: list[_Run] = []
    for span, layout, match in scan(lines, LAYOUTS):
        if runs and runs[-1].goes_on_with(layout, span.start):
            runs[-1].matches.append(match)
            runs[-1].end = span.stop
        else:
            runs.append(_Run(layout, span.start, span.stop, [match]))
    return runs


def _group(match: Match, name: str) -> str:
    """Return the text of a group, or "" if the pattern has none of that name or it did not match."""
    if name not in match.re.groupindex:
        return ""
    return match[name] or ""


def _parse_frame(match: Match, layout: TraceLayout) -> Frame:
    source = _group(match, "source")
    return Frame(
        text=" " + layout.template.format_map(match.groupdict("")),
        path=_group(match, "path"),
        origin=_origin_of(match[0].removesuffix(source), layout),
        source=_as_one_line(source, margin=_group(match, "margin")),
    )


def _origin_of(frame: str, layout: TraceLayout) -> Origin:
    if layout.plumbing.search(frame):
        return Origin.PLUMBING
    if layout.library.search(frame) and not IN_A_TEST.search(frame):
        return Origin.LIBRARY
    return Origin.OWN


def _as_one_line(source: str, margin: str) -> str:
    """Join the lines of a quoted statement, without their margin or the `~~^^^` that underlines them."""
    lines = [line[len(margin) :].strip() for line in source.split("\n")]
    return " ".join(line for line in lines if line.strip("~^"))

"""Finds the runs of frames in some lines."""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from eco.filters.traces.layouts import LAYOUTS, Layout
from eco.pattern import Match
from eco.shapes.stack_trace import Frame, Origin, Stack


class Found(Struct, frozen=True):
    start: int
    end: int
    stack: Stack
    after: str
    """What followed the last frame on its line."""
    had_arguments: bool


def find_stacks(lines: Sequence[str]) -> list[Found]:
    """In order, and never overlapping."""
    text = "\n".join(lines)
    cued = [layout for layout in LAYOUTS if any(cue in text for cue in layout.cues)]
    found: list[Found] = []
    for each in sorted((each for layout in cued for each in _stacks(text, layout)), key=lambda f: f.start):
        if not found or each.start >= found[-1].end:
            found.append(each)
    return found


def _stacks(text: str, layout: Layout) -> Iterator[Found]:
    known: dict[str, Frame] = {}
    offset = line = 0
    for run in _runs(list(layout.frame.finditer(text))):
        start = line + text.count("\n", offset, run[0].start())
        offset = run[-1].end()
        line = start + text.count("\n", run[0].start(), offset)
        distinct = {match[0]: match for match in run}
        known |= {raw: _frame(match, layout) for raw, match in distinct.items() if raw not in known}
        frames = tuple(known[match[0]] for match in (run[::-1] if layout.innermost_last else run))
        had_arguments = any(_group(match, "arguments") for match in distinct.values())
        stack = Stack(frames, layout.innermost_last)
        yield Found(start, line + 1, stack, _group(run[-1], "after"), had_arguments)


def _runs(matches: list[Match]) -> list[list[Match]]:
    runs: list[list[Match]] = []
    for match in matches:
        if runs and runs[-1][-1].end() + 1 == match.start() and not _group(runs[-1][-1], "after"):
            runs[-1].append(match)
        else:
            runs.append([match])
    return runs


def _group(match: Match, name: str) -> str:
    return (match[name] or "") if name in match.re.groupindex else ""


def _frame(match: Match, layout: Layout) -> Frame:
    groups = match.groupdict("")
    source = groups.get("source", "")
    place = match[0].removesuffix(source)
    origin = Origin.OWN
    if layout.plumbing.search(place):
        origin = Origin.PLUMBING
    elif layout.library.search(place):
        origin = Origin.LIBRARY
    code = (line[len(groups["margin"]) :].strip() for line in source.split("\n")[1:])
    statement = " ".join(line for line in code if line.strip("~^"))
    return Frame(" " + layout.template.format_map(groups), groups.get("path", ""), origin, statement)

"""Finds the runs of frames in some lines."""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from eco.filters.traces.layouts import LAYOUTS, TraceLayout
from eco.shapes.stack_trace import Frame, Origin, Stack
from eco.text.pattern import Match
from eco.text.scanning import scan


class FoundStack(Struct, frozen=True):
    start: int
    end: int
    stack: Stack
    after: str
    """What followed the last frame on its line."""
    had_arguments: bool


def find_stacks(lines: Sequence[str]) -> Iterator[FoundStack]:
    known: dict[str, Frame] = {}
    for run in _runs(lines):
        (first, layout, _), (last, _, closing) = run[0], run[-1]
        distinct = {match[0]: match for _, _, match in run}
        known |= {raw: _frame(match, layout) for raw, match in distinct.items() if raw not in known}
        frames = tuple(known[match[0]] for _, _, match in (run[::-1] if layout.innermost_last else run))
        had_arguments = any(_group(match, "arguments") for match in distinct.values())
        stack = Stack(frames, layout.innermost_last)
        yield FoundStack(first.start, last.stop, stack, _group(closing, "after"), had_arguments)


def _runs(lines: Sequence[str]) -> list[list[tuple[range, TraceLayout, Match]]]:
    runs: list[list[tuple[range, TraceLayout, Match]]] = []
    continuation = None
    for span, layout, match in scan(lines, LAYOUTS):
        if continuation != (span.start, layout):
            runs.append([])
        runs[-1].append((span, layout, match))
        continuation = None if _group(match, "after") else (span.stop, layout)
    return runs


def _group(match: Match, name: str) -> str:
    return (match[name] or "") if name in match.re.groupindex else ""


def _frame(match: Match, layout: TraceLayout) -> Frame:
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

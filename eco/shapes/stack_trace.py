"""Stack traces: the project's own frames and the one that raised, without library frames and repeats."""

from collections.abc import Sequence
from enum import Enum, auto
from itertools import groupby

from msgspec import Struct
from msgspec.structs import replace

from eco.budget import Budget
from eco.marks import Gap, Text
from eco.recogniser import Rendering
from eco.shapes.paths import Paths

_LONGEST_CYCLE = 12
_OUTER_FRAMES = 3
_WORTH_FOLDING_CHARACTERS = 60


class Origin(Enum):
    OWN = auto()
    LIBRARY = auto()
    PLUMBING = auto()
    """What starts a program or raises for it, such as `assertEquals`. It never explains a failure."""


class Frame(Struct, frozen=True):
    text: str
    path: str = ""
    """As it stands in `text`."""
    origin: Origin = Origin.OWN
    source: str = ""


class Stack(Struct, frozen=True):
    frames: tuple[Frame, ...]
    """Innermost first, however they were printed."""
    innermost_last: bool = False


Row = str | tuple[Text, ...] | Frame | Gap


class StackTrace(Struct, frozen=True):
    """Stacks that belong together, and the text around them."""

    parts: Sequence[str | tuple[Text, ...] | Stack]
    omitted: Sequence[str] = ()
    spare: int = 0
    """The first stack keeps all its frames if they take no more than this many characters."""
    repeated: frozenset[Stack] = frozenset()
    """Those of its stacks that an earlier trace in the output has shown."""

    def render(self, budget: Budget) -> Rendering:
        omitted = list(self.omitted)
        rows = self._rows(budget, omitted)
        frames = [row for row in rows if isinstance(row, Frame)]
        paths = Paths((f.path for f in frames), (f.path for f in frames if f.origin is Origin.OWN))
        lines = [_line(row, paths) for row in rows]
        first = next((at for at, row in enumerate(rows) if isinstance(row, Frame | Gap)), 0)
        lines[first:first] = paths.heading
        omitted += [row.summary for row in rows if isinstance(row, Gap)]
        return Rendering(lines, list(dict.fromkeys(omitted)))

    def _rows(self, budget: Budget, omitted: list[str]) -> list[Row]:
        stacks = dict.fromkeys(part for part in self.parts if isinstance(part, Stack))
        # With no frame of the project's, source lines or full method names are all there is to go on.
        frames = {frame for stack in stacks for frame in stack.frames}
        has_own = any(frame.origin is Origin.OWN for frame in frames)
        raisers = 3 if not has_own and any(frame.source or not frame.path for frame in frames) else 1
        first = next(iter(stacks))
        size = sum(len(frame.text + frame.source) for frame in first.frames)
        is_ours = any(frame.origin is Origin.OWN for frame in first.frames)
        whole = first if is_ours and size <= budget.limit(self.spare, floor=0) else None
        folded = {
            stack: _folded(stack, None if stack == whole else raisers, budget, omitted) for stack in stacks
        }
        rows: list[Row] = []
        seen = set(self.repeated)
        for part in self.parts:
            if not isinstance(part, Stack):
                rows.append(part)
            elif part in seen and len(folded[part]) > 2:
                rows += _as_above(part, folded[part])
            else:
                seen.add(part)
                rows += folded[part]
        return _without_cycles(rows, "repeated line")


def _as_above(stack: Stack, rows: list[Row]) -> list[Row]:
    """One frame says which of the earlier stacks is meant."""
    frames = [row for row in (rows[::-1] if stack.innermost_last else rows) if isinstance(row, Frame)]
    telling = next((frame for frame in frames if frame.origin is Origin.OWN), stack.frames[0])
    return [replace(telling, source=""), Gap(len(stack.frames) - 1, "repeated frame")]


def _folded(stack: Stack, raisers: int | None, budget: Budget, omitted: list[str]) -> list[Row]:
    """One stack's rows as they were ordered, with `raisers` innermost library frames, or with all."""
    step = -1 if stack.innermost_last else 1
    rows = _without_cycles(stack.frames[::step], "repeated frame")[::step]
    if raisers is None:
        return rows[::step]
    rows = _without_libraries(rows, raisers, omitted)
    inner = budget.limit(24, floor=8)
    if len(rows) > inner + _OUTER_FRAMES + 1:
        middle = rows[inner:-_OUTER_FRAMES]
        rows[inner:-_OUTER_FRAMES] = [Gap(sum(map(_size, middle)), "more frame")]
    for at in range(budget.limit(6, floor=2), len(rows) - _OUTER_FRAMES):
        if isinstance(frame := rows[at], Frame) and frame.source:
            rows[at] = replace(frame, source="")
            omitted.append("source lines of middle frames")
    return rows[::step]


def _without_libraries(rows: list[Row], raisers: int, omitted: list[str]) -> list[Row]:
    kept = _telling(rows, raisers)
    result: list[Row] = []
    for keeps, group in groupby(range(len(rows)), kept.__contains__):
        places = list(group)
        run = [rows[at] for at in places]
        frames = [row for row in run if isinstance(row, Frame)]
        plumbing = all(frame.origin is Origin.PLUMBING for frame in frames)
        is_short = sum(len(frame.text + frame.source) for frame in frames) <= _WORTH_FOLDING_CHARACTERS
        gap = Gap(sum(map(_size, run)), "library frame")
        if keeps or not frames or (is_short and not plumbing):
            result += run
        elif places[-1] == len(rows) - 1 or (plumbing and places[0] == 0):
            omitted.append(gap.summary)  # Nobody is misled by not seeing what called `main`.
        else:
            result.append(gap)
    return result


def _telling(rows: list[Row], raisers: int) -> set[int]:
    """The project's frames, the marks of their repeats, and the innermost library frames."""
    origins = {at: row.origin for at, row in enumerate(rows) if isinstance(row, Frame)}
    own = [at for at, origin in origins.items() if origin is Origin.OWN]
    inside = [at for at in range(own[0] if own else len(rows)) if origins.get(at) is Origin.LIBRARY]
    kept = {*own, *inside[:raisers]} or {min(origins)}
    # With no source line to show it, only the next frame says what the project called.
    if own and isinstance(caller := rows[own[0]], Frame) and not caller.source:
        kept.update(inside[-1:])
    return kept | {at for at in range(len(rows)) if at not in origins and {at - 1, at + 1} & kept}


def _without_cycles(rows: Sequence[Row], noun: str) -> list[Row]:
    """A block that comes three times or more in a row is shown once."""
    numbers: dict[Row, int] = {}
    keys = [numbers.setdefault(row, len(numbers)) for row in rows]
    result: list[Row] = []
    at = 0
    while at < len(rows):
        period, end = _cycle(keys, at)
        result += rows[at : at + period]
        if end > at + period:
            result.append(Gap(end - at - period, noun))
        at = end
    return result


def _cycle(keys: list[int], at: int) -> tuple[int, int]:
    """The period and end of the cycle that starts here. A lone row is a cycle of one."""
    ahead = keys[at + 1 : at + 1 + _LONGEST_CYCLE]
    if keys[at] in ahead:
        for period in (distance for distance, key in enumerate(ahead, 1) if key == keys[at]):
            end = at + period
            while end < len(keys) and keys[end] == keys[end - period]:
                end += 1
            if end - at >= max(3 * period, 4):
                return period, end
    return 1, at + 1


def _size(row: Row) -> int:
    return row.count if isinstance(row, Gap) else 1


def _line(row: Row, paths: Paths) -> Text:
    if isinstance(row, Gap):
        return " ", row
    if not isinstance(row, Frame):
        return row
    text = row.text.replace(row.path, paths.shorten(row.path), 1)
    return f"{text}: {row.source}" if row.source else text

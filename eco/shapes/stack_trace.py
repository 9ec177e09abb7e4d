"""Shows a stack trace as the project's own frames and the frame that raised.

    Traceback (most recent call last):                  Traceback (most recent call last):
      File "app.py", line 9, in main                     app.py:9 in main: db.save(order)
        db.save(order)                                   [+4 library frames]
      ... four frames in site-packages/orm ...           site-packages/orm/db.py:80 in run: raise Locked
      File "site-packages/orm/db.py", line 80, in run   orm.Locked
        raise Locked
    orm.Locked

A stack is folded in three steps: recursion is counted, then library frames, and then the middle of
whatever is still very deep. Every frame that is left out is counted where it stood. "Inner" frames are those
nearest to where the error was raised.
"""

from collections.abc import Sequence
from enum import Enum, auto
from itertools import groupby
from typing import TypeAlias

from msgspec import Struct
from msgspec.structs import replace

from eco.budget import Budget
from eco.marks import Gap, Text
from eco.recogniser import Rendering
from eco.shapes.paths import Paths

# All of these are judgements, checked against the recorded traces.
_LONGEST_CYCLE = 12  # Frames. Recursion through more functions than this is not looked for.
_INNER_FRAMES = 24  # A very deep stack keeps so many at its inner end,
_OUTER_FRAMES = 3  # and so many at its outer end.
_INNER_FRAMES_WITH_SOURCE = 6
_LIBRARY_FRAMES_IF_NONE_IS_OWN = 3
_WORTH_FOLDING_CHARACTERS = 60  # Shorter frames cost little more than their mark would.


class Origin(Enum):
    """Whose code a frame is in."""

    OWN = auto()
    """The project's, or a test's wherever it is installed."""
    LIBRARY = auto()
    PLUMBING = auto()
    """What starts a program, or raises on its caller's behalf as `assertEquals` does. It explains nothing."""


class Frame(Struct, frozen=True):
    text: str
    """The function and its place, as they are to be shown."""
    path: str = ""
    """The file, as it stands in `text`."""
    origin: Origin = Origin.OWN
    source: str = ""
    """The statement that was running, if the runtime quotes it."""


class Stack(Struct, frozen=True):
    frames: tuple[Frame, ...]
    """Innermost first, however they were printed."""
    innermost_last: bool = False
    """They were printed the other way round, as Python does."""


Part: TypeAlias = str | tuple[Text, ...] | Gap | Stack
"""A stack, or one line of the text around it."""
_Row: TypeAlias = str | tuple[Text, ...] | Frame | Gap
"""What becomes one line of the rendering."""


class StackTrace(Struct, frozen=True):
    """Stacks that belong together, such as an error's and its cause's, and the text around them."""

    parts: Sequence[Part]
    omitted: Sequence[str] = ()
    """What the parser has already left out."""
    spare_characters: int = 0
    """The first stack keeps its library frames if it takes no more than this."""
    shown_earlier: frozenset[Stack] = frozenset()
    """Those of its stacks that an earlier trace in the output has shown."""

    def render(self, budget: Budget) -> Rendering:
        omitted = list(self.omitted)
        rows = self._fold_stacks(budget, omitted)
        omitted += [row.summary for row in rows if isinstance(row, Gap)]
        return Rendering(_write(rows), list(dict.fromkeys(omitted)))

    def _fold_stacks(self, budget: Budget, omitted: list[str]) -> list[_Row]:
        """Return the parts with each stack folded. What goes without a mark is noted in `omitted`."""
        stacks = [part for part in self.parts if isinstance(part, Stack)]
        inner_library_frames = _count_library_frames_to_keep(stacks)
        seen = set(self.shown_earlier)
        previous = None
        rows: list[_Row] = []
        for part in self.parts:
            if not isinstance(part, Stack):
                rows.append(part)
                continue
            folded = _fold_recursion(part)
            if part != stacks[0] or not self._can_afford_whole(part, budget):
                folded = _fold_libraries(folded, inner_library_frames)
                folded = _fold_middle(folded, budget, omitted)
            if part == previous and len(folded) > 1:  # It needs no frame to be known by.
                rows.append(Gap(len(part.frames), "repeated frame"))
            elif part in seen and sum(isinstance(row, Frame) for row in folded) > 2:
                rows += _refer_to_earlier(part, folded)
            elif part.innermost_last:
                rows += reversed(folded)
            else:
                rows += folded
            seen.add(part)
            previous = part
        return _fold_cycles(rows, "repeated line")

    def _can_afford_whole(self, stack: Stack, budget: Budget) -> bool:
        """Tell whether a stack that passes through the project fits in the spare characters."""
        if not any(frame.origin is Origin.OWN for frame in stack.frames):
            return False
        return _count_characters(stack.frames) <= budget.limit(self.spare_characters, floor=0)


def _count_library_frames_to_keep(stacks: Sequence[Stack]) -> int:
    """Return how many of the innermost library frames each stack shows: usually only the one that raised.

    With no frame of the project's there is little else to go on, so a few more stay, provided that they
    say something: a line of source, or a method's full name as the JVM prints in place of a path.
    """
    frames = [frame for stack in stacks for frame in stack.frames]
    if any(frame.origin is Origin.OWN for frame in frames):
        return 1
    if any(frame.source or not frame.path for frame in frames):
        return _LIBRARY_FRAMES_IF_NONE_IS_OWN
    return 1


def _refer_to_earlier(stack: Stack, folded: list[_Row]) -> list[_Row]:
    """For a stack that was shown above, return one frame to know it by, and a count of the others."""
    own = [row for row in folded if isinstance(row, Frame) and row.origin is Origin.OWN]
    landmark = own[0] if own else stack.frames[0]
    return [replace(landmark, source=""), Gap(len(stack.frames) - 1, "repeated frame")]


def _fold_recursion(stack: Stack) -> list[_Row]:
    """Return the frames, innermost first. The count of a cycle will be printed below its one round."""
    if stack.innermost_last:
        return _fold_cycles(stack.frames[::-1], "repeated frame")[::-1]
    return _fold_cycles(stack.frames, "repeated frame")


def _fold_libraries(rows: list[_Row], inner_library_frames: int) -> list[_Row]:
    """Replace each run of frames that are not worth showing by a count. `rows` are innermost first."""
    kept = _choose_rows(rows, inner_library_frames)
    result: list[_Row] = []
    for is_kept, group in groupby(range(len(rows)), lambda at: at in kept):
        run = [rows[at] for at in group]
        frames = [row for row in run if isinstance(row, Frame)]
        is_plumbing = all(frame.origin is Origin.PLUMBING for frame in frames)
        is_short = _count_characters(frames) <= _WORTH_FOLDING_CHARACTERS
        if is_kept or not frames or (is_short and not is_plumbing):
            result += run
        else:
            result.append(Gap(_count_frames(run), "library frame"))
    return result


def _choose_rows(rows: list[_Row], inner_library_frames: int) -> set[int]:
    """Return the positions of the rows worth showing, among rows that are innermost first."""
    frames = {at: row for at, row in enumerate(rows) if isinstance(row, Frame)}
    own = [at for at, frame in frames.items() if frame.origin is Origin.OWN]
    innermost_own = own[0] if own else len(rows)
    called = [at for at, frame in frames.items() if at < innermost_own and frame.origin is Origin.LIBRARY]

    kept = {*own, *called[:inner_library_frames]}
    if not kept:
        kept.add(min(frames))
    if own and called and not frames[innermost_own].source:
        kept.add(called[-1])  # With no line of source, only the next frame says what the project called.

    # A count of repeats stays with the frame beside it.
    counts = {at for at in range(len(rows)) if at not in frames}
    return kept | {at for at in counts if at - 1 in kept or at + 1 in kept}


def _fold_middle(rows: list[_Row], budget: Budget, omitted: list[str]) -> list[_Row]:
    """Keep both ends of a deep stack, and lines of source only near the ends. `rows` are innermost first."""
    rows = list(rows)
    inner = budget.limit(_INNER_FRAMES, floor=8)
    middle = rows[inner:-_OUTER_FRAMES]
    if len(middle) > 1:
        rows[inner:-_OUTER_FRAMES] = [Gap(_count_frames(middle), "more frame")]
    for at in range(budget.limit(_INNER_FRAMES_WITH_SOURCE, floor=2), len(rows) - _OUTER_FRAMES):
        row = rows[at]
        if isinstance(row, Frame) and row.source:
            rows[at] = replace(row, source="")
            omitted.append("source lines of middle frames")
    return rows


def _fold_cycles(rows: Sequence[_Row], noun: str) -> list[_Row]:
    """Show a block that comes three times or more in a row once: `a b a b a b` becomes `a b [+4 ...]`."""
    # Equal rows get equal numbers, which are much quicker to compare.
    number_of: dict[_Row, int] = {}
    numbers = [number_of.setdefault(row, len(number_of)) for row in rows]
    result: list[_Row] = []
    start = 0
    while start < len(rows):
        period, end = _find_cycle(numbers, start)
        result += rows[start : start + period]
        repeated = end - start - period
        if repeated:
            result.append(Gap(repeated, noun))
        start = end
    return result


def _find_cycle(numbers: list[int], start: int) -> tuple[int, int]:
    """Return the period and the end of the shortest cycle at `start`. A lone item is a cycle of one."""
    ahead = numbers[start + 1 : start + 1 + _LONGEST_CYCLE]
    for period, number in enumerate(ahead, 1):
        if number != numbers[start]:
            continue
        end = start + period
        while end < len(numbers) and numbers[end] == numbers[end - period]:
            end += 1
        # Three equal rows are not folded, since the mark would save only one line.
        if end - start >= max(3 * period, 4):
            return period, end
    return 1, start + 1


def _count_frames(rows: Sequence[_Row]) -> int:
    """Return how many frames the rows stand for, with those that a gap has already counted."""
    return sum(row.count if isinstance(row, Gap) else 1 for row in rows)


def _count_characters(frames: Sequence[Frame]) -> int:
    return sum(len(frame.text) + len(frame.source) for frame in frames)


def _write(rows: list[_Row]) -> list[Text]:
    """Return a line for each row, with shortened paths. Their common folder is named above the first."""
    frames = [row for row in rows if isinstance(row, Frame)]
    own_paths = [frame.path for frame in frames if frame.origin is Origin.OWN]
    paths = Paths([frame.path for frame in frames], own_paths)
    lines = [_write_row(row, paths) for row in rows]
    first_frame = next((at for at, row in enumerate(rows) if isinstance(row, Frame | Gap)), 0)
    return [*lines[:first_frame], *paths.heading, *lines[first_frame:]]


def _write_row(row: _Row, paths: Paths) -> Text:
    if isinstance(row, Gap):
        return " ", row
    if not isinstance(row, Frame):
        return row
    text = row.text.replace(row.path, paths.shorten(row.path), 1)
    return f"{text}: {row.source}" if row.source else text

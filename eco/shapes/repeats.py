"""Lines and blocks of lines that come several times in a row, which are shown once and counted.

waiting [×40]            ping
                         pong
                         [+19 repeats of the 2 lines above]
"""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from eco.budget import Budget
from eco.marks import Gap, Text, times, written
from eco.recogniser import Rendering

_LONGEST_BLOCK = 12  # Lines. It bounds the search, and longer blocks were not seen to repeat.
_LEAST_TIMES = 3  # Twice may be chance, and the mark would save little.


class Repeat(Struct, frozen=True):
    """A block of lines, several times in a row."""

    indices: range
    block: Sequence[Text]

    def render(self, budget: Budget) -> Rendering:
        count = len(self.indices) // len(self.block)
        if len(self.block) == 1:
            return Rendering([(self.block[0], " ", times(count))])
        return Rendering([*self.block, Gap(count - 1, "repeat", f" of the {len(self.block)} lines above")])


def find_repeats(lines: Sequence[Text], longest_block: int = _LONGEST_BLOCK) -> Iterator[Repeat]:
    """Yield the repeats from first to last, each with its shortest block."""
    start = 0
    while start < len(lines):
        if repeat := _repeat_at(lines, start, longest_block):
            yield repeat
            start = repeat.indices.stop
        else:
            start += 1


def _repeat_at(lines: Sequence[Text], start: int, longest_block: int) -> Repeat | None:
    following = lines[start + 1 : start + 1 + longest_block]
    if lines[start] not in following or not written(lines[start]).strip():
        return None
    for size, line in enumerate(following, 1):
        if line != lines[start]:
            continue
        block, stop = lines[start : start + size], start + size
        while lines[stop : stop + size] == block:
            stop += size
        if stop - start >= size * _LEAST_TIMES:
            return Repeat(range(start, stop), block)
    return None


def fold_repeats(lines: Sequence[Text], budget: Budget) -> Rendering:
    """Return the lines, with each run of equal lines or blocks given once and counted."""
    folded: list[Text] = []
    done = 0
    for repeat in find_repeats(lines):
        folded += lines[done : repeat.indices.start]
        folded += repeat.render(budget).lines
        done = repeat.indices.stop
    return Rendering([*folded, *lines[done:]])

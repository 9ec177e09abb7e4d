"""Finds the few hundred lines of a very long text that could be shown, with no work in Python on the rest."""

from collections.abc import Iterator
from typing import TypeVar

from eco.similarity.alike import (
    FEW,
    Ignore,
    rough_groups,
    sampled,
)
from eco.similarity.odd import (
    odd_rows,
)
from eco.similarity.thinning import thin
from eco.text import readable
from eco.text.long_text import LongText, batches
from eco.text.severity import GRAVE_STEMS

_Item = TypeVar("_Item")

_FIRST, _LAST = 60, 200
_MOST_RARE = 120
_MOST_OF_A_STEM = 24
_BEFORE, _AFTER = 2, 4
_STEMS = tuple(stem.encode() for stem in GRAVE_STEMS)


def worth_reading(lines: LongText) -> list[int]:
    """The positions of both ends, of rare lines, and of likely errors with what is around them."""
    spread = sampled(range(len(lines)))
    sample = lines.part(spread)
    is_varied = len(rough_groups(batches(sample))) * 3 > len(spread) * 2
    outlines = [] if is_varied else rough_groups(lines.batches)
    # Where even the punctuation of a sample is varied, thousands of lines would count as rare.
    groups = outlines or (
        rough_groups(lines.batches, Ignore.WORDS)
        if len(rough_groups(batches(sample), Ignore.WORDS)) * 4 < len(spread)
        else []
    )
    if outlines:  # One line of each outline stands for the rest.
        searched = sorted({at for group in groups for at in (group[0], group[-1])})
        errors = [searched[at] for at in _likely_errors(lines.part(searched))]
    else:
        errors = list(_likely_errors(lines.data))
    few = max(FEW, _MOST_RARE // max(len(groups), 1))
    rare = _at_both_ends(sorted(at for group in groups if len(group) <= few for at in group), _MOST_RARE)
    commonest = max(outlines, key=len, default=[])
    if len(commonest) * 2 > len(lines):
        rows = list(map(readable(lines.data).split("\n").__getitem__, commonest))
        rare += _at_both_ends([commonest[at] for at in odd_rows(rows)], _MOST_RARE)
    around = (near for at in errors for near in range(at - _BEFORE, at + _AFTER + 1))
    wanted = {*range(_FIRST), *rare, *around, *range(len(lines) - _LAST, len(lines))}
    return sorted(at for at in wanted if 0 <= at < len(lines))


def _at_both_ends(items: list[_Item], most: int) -> list[_Item]:
    return [items[at] for at in thin(len(items), head=most // 2, tail=most // 2)]


def _likely_errors(data: bytes) -> Iterator[int]:
    """The first and last few lines with each stem. Lines are read one by one only in a batch that has one."""
    holding: dict[bytes, list[tuple[int, bytes]]] = {stem: [] for stem in _STEMS}
    start = 0
    for batch in map(bytes.lower, batches(data)):
        for stem in _STEMS:
            if stem in batch:
                holding[stem].append((start, batch))
        start += batch.count(b"\n") + 1
    for stem, chosen in holding.items():
        found = [
            at
            for start, batch in _at_both_ends(chosen, _MOST_OF_A_STEM)
            for at, line in enumerate(batch.split(b"\n"), start)
            if stem in line
        ]
        yield from _at_both_ends(found, _MOST_OF_A_STEM)

"""Lines that repeat."""

from collections.abc import Sequence
from itertools import groupby

from eco.budget import Budget
from eco.recogniser import Rendering


def fold_repeats(lines: Sequence[str], budget: Budget) -> Rendering:
    """The lines, with each run of equal ones as `line [×N]`."""
    folded = []
    for line, run in groupby(lines):
        count = len(list(run))
        folded += [f"{line} [×{count}]"] if count > 2 and line.strip() else [line] * count
    return Rendering(folded)

"""What can be told of each line of a long text: its shape, how rare that is, and any trouble."""

from collections.abc import Sequence

from msgspec import Struct

from eco.similarity.alike import (
    in_batches,
    merge_groups,
    patterns_of,
    rough_groups,
)
from eco.similarity.odd import (
    extreme_rows,
    odd_rows,
)
from eco.text.severity import Severity, severities_of

_LEAST_ALIKE = 20


class Surveyed(Struct, frozen=True):
    shape: str
    alike: int
    """How many lines have that shape. One with an odd value counts as alone."""
    severity: Severity


class Survey(Struct, frozen=True):
    lines: dict[int, Surveyed]
    """By position, in order. Of a very long text, only those that could be shown."""
    errors: Sequence[int]
    """The positions of the errors that were seen."""
    is_uniform: bool


class TooVaried(Exception):
    """The lines have too many different shapes to sort in good time."""


def survey(lines: Sequence[str], positions: Sequence[int]) -> Survey:
    """Survey the lines at `positions`. Raises TooVaried."""
    texts = [lines[at] for at in positions]
    if not (outlines := rough_groups(in_batches(texts))):
        raise TooVaried
    firsts = [texts[group[0]] for group in outlines]
    kinds = list(zip(patterns_of(firsts), severities_of(firsts), strict=True))
    groups = merge_groups(outlines, kinds)
    found: dict[int, Surveyed] = {}
    for (shape, severity), group in zip(dict.fromkeys(kinds), groups, strict=True):
        found |= dict.fromkeys(group, Surveyed(shape, len(group), severity))
        rows = [texts[at] for at in group]
        odd = set(odd_rows(rows) if len(rows) >= _LEAST_ALIKE else ())
        if len(rows) >= max(_LEAST_ALIKE, len(lines) / 3):
            odd |= extreme_rows(rows)
        if len(odd) * 10 <= len(group):
            found |= {group[at]: Surveyed(f"{shape} {at}", 1, severity) for at in odd}
    placed = {position: found[at] for at, position in enumerate(positions)}
    errors = [at for at, line in placed.items() if line.severity is Severity.ERROR]
    return Survey(placed, errors, sum(sorted(map(len, groups))[-3:]) >= 0.8 * len(texts))

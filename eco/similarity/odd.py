"""An item is odd if it has a rare value where the others agree, or a number far from all the rest.

    tenant 1 has 410 rows match
    tenant 2 has 388 rows DRIFT       odd: nearly every row says "match"
    tenant 3 has 90210 rows match     odd: nearly every row has a few hundred
    tenant 4 has 402 rows match

The tenant's number makes no row odd, because the rows do not agree on it in the first place.
"""

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from itertools import compress
from operator import ne
from typing import TypeVar

from eco.similarity.alike import FEW, columns_of, occurrences, sampled

_Value = TypeVar("_Value", bound=Hashable)

UNITS = ":})%mµunskKMGiB"
"""What may stand around a number."""

# All of these are judgements, checked against the recorded outputs.
_AGREEING_SHARE = 0.8
RARE_TIMES = 10  # A rare value is at least so many times less common than the commonest.
_USUAL_SHARE = 0.9  # The usual range of a measurement holds this share of its values.
_FAR_OUT_RANGES = 4  # A number is far out if it is so many such ranges beyond the usual one.
_EQUAL_SHARE = 0.95  # Two columns that are equal this often are meant to be equal.

# As `words_of` splits a line.
_SEPARATOR = r'[ \t\r",=]'
_ANY_WORD = r'[^ \t\r\n",=]+'


def mostly_agrees(column: Sequence[Hashable]) -> bool:
    """Tell whether a column mostly holds one value or a few, as a state or a result does."""
    counts = Counter(column)
    if len(counts) <= min(FEW, len(column) / FEW):
        return True
    return len(column) >= FEW and max(counts.values()) >= _AGREEING_SHARE * len(column)


def rare_values(column: Sequence[_Value]) -> dict[_Value, int]:
    """Return the rare values of a column that mostly agrees, each with its count."""
    counts = Counter(column)
    commonest = max(counts.values())
    return {value: uses for value, uses in counts.items() if uses * RARE_TIMES <= commonest}


def odd_ones(columns: Iterable[Sequence[Hashable]], most: int | None = None) -> list[int]:
    """Return the positions of the items that have a rare value in a column that mostly agrees.

    Each column says one thing about all the items, such as their state or their pattern. If there are more
    than `most`, one item with each value goes before a second with any, and the rarer value first.
    """
    ranks: dict[int, tuple[int, int]] = {}
    for column in columns:
        if not mostly_agrees(sampled(column)) or not (rare := rare_values(column)):
            continue
        positions = list(compress(range(len(column)), map(rare.__contains__, column)))
        values = [column[at] for at in positions]
        for at, value, earlier in zip(positions, values, occurrences(values), strict=True):
            rank = earlier, rare[value]
            ranks[at] = min(rank, ranks.get(at, rank))
    return sorted(sorted(ranks, key=lambda at: (ranks[at], at))[:most])


def odd_rows(rows: Sequence[str]) -> list[int]:
    """Do the same for lines that are alike, with each word as a column."""
    places = [place for place, column in columns_of(sampled(rows)).items() if mostly_agrees(column)]
    return odd_ones(columns_of(rows, places).values())


def odd_line_pattern(sample: Sequence[str]) -> re.Pattern[str]:
    """Return a pattern for a line end that is followed by anything but one of the sample's usual rows.

    It finds the rows of `odd_rows` in megabytes, with no work in Python on the others. For the rows above,
    a usual one is `tenant WORD has WORD rows match`.
    """
    words = []
    for column in columns_of(sampled(sample)).values():
        if mostly_agrees(column):
            usual = set(column).difference(rare_values(column))
            words.append(f"(?:{'|'.join(map(re.escape, sorted(usual)))})")
        else:
            words.append(_ANY_WORD)
    row = f"{_SEPARATOR}+".join(words)
    return re.compile(rf"\n(?!{_SEPARATOR}*{row}{_SEPARATOR}*$)", re.MULTILINE)


def usual_bounds(numbers: Sequence[float]) -> tuple[float, float]:
    """Return the bounds beyond which a number is far out. These are Tukey's fences, set wide."""
    ranked = sorted(numbers)
    ignored = round(len(ranked) * (1 - _USUAL_SHARE)) // 2
    low, high = ranked[ignored], ranked[-1 - ignored]
    reach = (high - low) * _FAR_OUT_RANGES
    return low - reach, high + reach


def extreme_rows(rows: Sequence[str]) -> set[int]:
    """Among lines that are alike, return those whose numbers stand out.

    That is a number far out, a measurement's least and most, and two numbers that differ where they are
    equal in nearly every row.
    """
    extreme: set[int] = set()
    previous: list[float] = []
    for column in columns_of(rows).values():
        try:
            numbers = [float(value.rstrip(UNITS)) for value in column]
        except ValueError:
            continue
        low, high = usual_bounds(numbers)
        extreme.update(at for at, number in enumerate(numbers) if not low <= number <= high)
        is_measurement = "." in column[0] and low < high
        if is_measurement:
            extreme.update((numbers.index(min(numbers)), numbers.index(max(numbers))))
        unequal = list(compress(range(len(rows)), map(ne, previous, numbers)))
        if len(unequal) <= len(rows) * (1 - _EQUAL_SHARE):
            extreme.update(unequal)
        previous = numbers
    return extreme

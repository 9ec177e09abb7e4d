"""Keeps the first, the odd and the last of too many items, and marks the gaps between them.

kept = thin(100, head=2, tail=1, odd=[40])      [0, 1, 40, 99]
with_gaps(rows, kept, "more row")               row 0, row 1, [+38 more rows], row 40, [+58 ...], row 99
"""

from collections.abc import Iterable, Sequence

from eco.marks import Gap, Text


def thin(count: int, *, head: int, tail: int = 0, odd: Iterable[int] = ()) -> list[int]:
    """Return the positions to keep, in order. One item alone is never left out: its mark costs as much."""
    kept = {*range(min(head, count)), *odd, *range(max(count - tail, 0), count)}
    bounds = {-1, *kept, count}
    lone = {at + 1 for at in bounds if at + 2 in bounds}
    return sorted(kept | {at for at in lone if at < count})


def with_gaps(rows: Sequence[Text], kept: Sequence[int], noun: str) -> list[Text]:
    """Return the rows at the `kept` positions, with a mark for each stretch of the others."""
    shown: list[Text] = []
    done = 0
    for at in [*kept, len(rows)]:
        if at > done:
            shown.append(Gap(at - done, noun))
        shown += rows[at : at + 1]
        done = at + 1
    return shown


def both_ends_of(rows: Sequence[Text], most: int, noun: str) -> list[Text]:
    """Return about `most` rows, half from each end, with a mark for the middle."""
    return with_gaps(rows, thin(len(rows), head=most // 2, tail=most - most // 2), noun)

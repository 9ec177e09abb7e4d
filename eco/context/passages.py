"""Finds the long passages that a new text shares with an earlier one, and says which of their lines to hide.

The method is the first step of a patience diff. A line that the earlier text has exactly once is an anchor.
From each anchor, the two texts are followed for as long as they agree. A shared run is then trimmed so
that what is left reads like a diff with its context:

    the new text                    what is shown
    import os                       import os
    import sys                      import sys                   the anchor: the mark goes on from here
    (40 lines as before)            [eco: 40 lines as in ...]
    def total(rows):                def total(rows):             the block that holds the change
        cents = sum(rows)               cents = sum(rows)
        return round(cents)             return round(cents)      the changed line
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby

from eco.guard import estimate_tokens

# A passage shorter than this is quicker to read than to look up. Both are judgements, made by reading the
# results of recorded agent runs.
_LEAST_HIDDEN_LINES = 12
_LEAST_HIDDEN_TOKENS = 80

_CONTEXT_LINES = 2  # Shown on each side of a mark.
_MOST_BLOCK_LINES = 8  # The lines after a mark start at the top of their block, if that is no further up.
_LEAST_ANCHOR_CHARACTERS = 8  # A reader cannot find a place by `else:` or `}`.
_LEAVES_STATEMENT_OPEN = ("(", "[", ",", "\\")
_CLOSES_STATEMENT = (")", "]")


def shared_passages(new: Sequence[str], old: Sequence[str], may_hide: Sequence[bool]) -> list[range]:
    """Return the stretches of `new` for which a mark can stand. The line above each is an anchor in `old`.

    `may_hide` says for each new line whether a mark may cover it.
    """
    anchors = _anchors(old)
    passages = []
    for run in _shared_runs(new, old, anchors):
        inner = run[_CONTEXT_LINES:-_CONTEXT_LINES]
        for is_hideable, positions in groupby(inner, may_hide.__getitem__):
            stretch = list(positions)
            if not is_hideable or len(stretch) < _LEAST_HIDDEN_LINES:
                continue
            passage = _trimmed(range(stretch[0], stretch[-1] + 1), new, anchors)
            if _is_long(new[passage.start : passage.stop]):
                passages.append(passage)
    return passages


def _anchors(lines: Sequence[str]) -> dict[str, int]:
    """Return the position of each line by which a reader could find one place in the text."""
    uses = Counter(line.strip() for line in lines)  # Indentation is too slight a difference to go by.
    anchors = {}
    for at, line in enumerate(lines):
        words = line.strip()
        if uses[words] == 1 and len(words) >= _LEAST_ANCHOR_CHARACTERS:
            anchors[line] = at
    return anchors


def _shared_runs(new: Sequence[str], old: Sequence[str], anchors: dict[str, int]) -> Iterator[range]:
    """Yield each stretch of `new` that starts at an anchor and goes on as `old` does."""
    start = 0
    while start < len(new):
        end = start + 1
        if new[start] in anchors:
            shift = anchors[new[start]] - start
            while end < len(new) and end + shift < len(old) and new[end] == old[end + shift]:
                end += 1
            yield range(start, end)
        start = end


def _trimmed(stretch: range, lines: Sequence[str], anchors: dict[str, int]) -> range:
    """Shrink the stretch until it follows an anchor, splits no statement, and ends before a block."""
    start, end = stretch.start, stretch.stop
    while start < end and (lines[start - 1] not in anchors or _splits_statement(lines, start)):
        start += 1
    if end + _CONTEXT_LINES < len(lines):  # Something new follows, so show the block that it is in.
        end = _top_of_block(lines, end)
    while start < end and _splits_statement(lines, end):
        end -= 1
    return range(start, end)


def _splits_statement(lines: Sequence[str], at: int) -> bool:
    """Tell whether a mark just above line `at` would stand inside a signature, a call or a list."""
    above, below = lines[at - 1].rstrip(), lines[at].lstrip()
    return above.endswith(_LEAVES_STATEMENT_OPEN) or below.startswith(_CLOSES_STATEMENT)


def _top_of_block(lines: Sequence[str], at: int) -> int:
    """Return the nearest line at or above `at` that follows a blank one, or `at` if there is none near."""
    for top in range(at, max(at - _MOST_BLOCK_LINES, 0), -1):
        if not lines[top - 1].strip():
            return top
    return at


def _is_long(lines: Sequence[str]) -> bool:
    return len(lines) >= _LEAST_HIDDEN_LINES and estimate_tokens("\n".join(lines)) >= _LEAST_HIDDEN_TOKENS

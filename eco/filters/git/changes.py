"""The lists of files and refs that commit, merge, pull and fetch print without being asked."""

from collections.abc import Iterator
from itertools import takewhile

from eco.filters.listings.search import is_searched
from eco.recogniser import Claim, Output
from eco.selection.excerpt import selected

_LISTED = (" create mode ", " delete mode ", "Auto-merging ", " * [new ")
_MERGED = ("Fast-forward", "Merge made by ")
CUES = (*_LISTED, *_MERGED)


def recognise_changes(output: Output) -> Iterator[Claim]:
    """A long list keeps its ends and its odd lines."""
    lines = output.lines
    lists = [[at for at, line in enumerate(lines) if line.startswith(start)] for start in _LISTED]
    for start, line in enumerate(lines, 1):
        if line.startswith(_MERGED):  # A table of files follows.
            lists.append(list(takewhile(lambda at: _is_table_row(lines[at]), range(start, len(lines)))))
    for indices in [] if is_searched(output) else lists:
        shown = selected([lines[at] for at in indices], output.budget.limit(300, floor=100))
        if shown.omitted:
            yield Claim(indices, shown)


def _is_table_row(line: str) -> bool:
    return line.startswith(" ") and " | " in line and not line.startswith(_LISTED)

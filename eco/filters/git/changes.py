"""The lists of files and refs that commit, merge, pull and fetch print without being asked."""

from collections.abc import Iterator, Sequence

from eco.filters.listings.search import is_searched
from eco.recogniser import Claim, Output
from eco.selection.excerpt import selected

_LISTED = (" create mode ", " delete mode ", "Auto-merging ", " * [new ")
_MERGED = ("Fast-forward", "Merge made by ")
CUES = (*_LISTED, *_MERGED)
_MOST_TOKENS = 300  # For each list. A judgement.


def recognise_changes(output: Output) -> Iterator[Claim]:
    """Claim each list that is too long, keeping its ends and its odd lines."""
    if is_searched(output):
        return
    room = output.budget.limit(_MOST_TOKENS, floor=100)
    for indices in _lists(output.lines):
        shown = selected([output.lines[at] for at in indices], room)
        if shown.omitted:
            yield Claim(indices, shown)


def _lists(lines: Sequence[str]) -> Iterator[list[int]]:
    """Yield the positions of the lines of each kind, and those of each merge's table of files."""
    for opening in _LISTED:
        yield [at for at, line in enumerate(lines) if line.startswith(opening)]
    for at, line in enumerate(lines):
        if line.startswith(_MERGED):
            end = at + 1
            while end < len(lines) and _is_table_row(lines[end]):
                end += 1
            yield list(range(at + 1, end))


def _is_table_row(line: str) -> bool:
    """Tell whether the line is like ` src/a.py | 12 ++--`."""
    return line.startswith(" ") and " | " in line and not line.startswith(_LISTED)

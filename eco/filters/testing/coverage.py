"""The coverage tables that coverage.py and Istanbul print after a run.

Padding, rulers and empty files go. If many files are covered in full, they are counted.
"""

from collections.abc import Iterator, Sequence

from eco.budget import Budget
from eco.marks import Gap
from eco.recogniser import Claim, Rendering
from eco.text.pattern import Pattern

_MOST_COVERED_FILES = 8  # A judgement.

_HEADER = Pattern(r"Name +Stmts +Miss |File +\| % Stmts ")
_RULER = Pattern(r"-[-|]{9,}")
_ROW = Pattern(
    r"\S++(?: ++\d++){2,4} ++[\d.]++%.*"  # cart.py   40   2   95%   12-13
    r"|[^|]*+(?:\|[^|]*+){5}"  # cart.js | 95 | 80 | 100 | 95 | 12-13
)
_PADDING = Pattern(r" *+\| *+|(?<=\S) ++")
# These two match rows that have lost their padding.
_COVERED_FILE = Pattern(
    r"(?!TOTAL)\S+ [\d ]+ 100(?:\.0+)?%"  # cart.py 40 0 100%
    r"| \S+\.\w+(?:\|100){4}\|"  # cart.js|100|100|100|100|
)
_EMPTY_FILE = Pattern(r"\S+ 0 0 (?:0 0 )?100")


def coverage_tables(lines: Sequence[str], budget: Budget) -> Iterator[Claim]:
    end = 0
    for at, line in enumerate(lines):
        if at < end or "Stmts" not in line or not _HEADER.match(line):
            continue
        start = at - 1 if at and _RULER.fullmatch(lines[at - 1]) else at
        end = at + 1
        while end < len(lines) and (_RULER.fullmatch(lines[end]) or _ROW.fullmatch(lines[end])):
            end += 1
        yield Claim(range(start, end), _render(lines[start:end], budget))


def _render(table: Sequence[str], budget: Budget) -> Rendering:
    rows = [_remove_padding(line) for line in table if not _RULER.fullmatch(line)]
    rows = [row for row in rows if not _EMPTY_FILE.match(row)]
    others = [row for row in rows if not _COVERED_FILE.fullmatch(row)]
    covered_count = len(rows) - len(others)
    if covered_count <= budget.limit(_MOST_COVERED_FILES, floor=2):
        return Rendering(rows)
    mark = Gap(covered_count, "file", " at 100%")
    return Rendering([*others, mark], [mark.summary])


def _remove_padding(row: str) -> str:
    return _PADDING.sub(lambda padding: "|" if "|" in padding[0] else " ", row.rstrip())

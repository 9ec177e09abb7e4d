"""The coverage tables that coverage.py and Istanbul print after a run."""

from collections.abc import Iterator, Sequence

from eco.budget import Budget
from eco.marks import Gap
from eco.recogniser import Claim, Rendering
from eco.text.pattern import Pattern

_HEADER = Pattern(r"Name +Stmts +Miss |File +\| % Stmts ")
_RULER = Pattern(r"-[-|]{9,}")
_ROW = Pattern(
    r"\S++(?: ++\d++){2,4} ++[\d.]++%.*"  # cart.py   40   2   95%   12-13
    r"|[^|]*+(?:\|[^|]*+){5}"  # cart.js | 95 | 80 | 100 | 95 | 12-13
)
# Either row at 100%, without its padding
_COVERED = Pattern(r"(?!TOTAL)\S+ [\d ]+ 100(?:\.0+)?%| \S+\.\w+(?:\|100){4}\|")
_EMPTY_FILE = Pattern(r"\S+ 0 0 (?:0 0 )?100")
_PADDING = Pattern(r" *+\| *+|(?<=\S) ++")


def coverage_tables(lines: Sequence[str], budget: Budget) -> Iterator[Claim]:
    end = 0
    for header in [at for at, line in enumerate(lines) if "Stmts" in line and _HEADER.match(line)]:
        if header >= end:
            table = _table(lines, header, budget)
            end = table.indices[-1] + 1
            yield table


def _table(lines: Sequence[str], header: int, budget: Budget) -> Claim:
    end = header + 1
    while end < len(lines) and (_RULER.fullmatch(lines[end]) or _ROW.fullmatch(lines[end])):
        end += 1
    rows = [_squeezed(line) for line in lines[header:end] if not _RULER.fullmatch(line)]
    rows = [row for row in rows if not _EMPTY_FILE.match(row)]
    gaps = [row for row in rows if not _COVERED.fullmatch(row)]
    table = Rendering(rows)
    if len(rows) - len(gaps) > budget.limit(8, floor=2):
        mark = Gap(len(rows) - len(gaps), "file", " at 100%")
        table = Rendering([*gaps, mark], [mark.summary])
    start = header - 1 if header and _RULER.fullmatch(lines[header - 1]) else header
    return Claim(range(start, end), table)


def _squeezed(row: str) -> str:
    return _PADDING.sub(lambda gap: gap[0].strip() or " ", row.rstrip())

"""Rows of values under a header, with no padding or rulers."""

from collections import Counter
from collections.abc import Sequence

from msgspec import Struct

from eco.budget import Budget
from eco.recogniser import Rendering
from eco.text.severity import is_error

_LAST = 3
_FEWEST_SHARING = 8
_FEW_VALUES = 8
_RARE = 10


class Table(Struct, frozen=True):
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    """As many cells each as the header has."""

    def render(self, budget: Budget) -> Rendering:
        same = self._constant_columns()
        varied = [at for at in range(len(self.header)) if at not in same]
        cells = [[row[at] for at in varied] for row in (self.header, *self.rows)]
        header, *rows = map(_separator(cells).join, cells)
        if same:
            header += f" [in every row: {', '.join(f'{self.header[at]}={self.rows[0][at]}' for at in same)}]"
        if len(rows) <= budget.most_lines:
            return Rendering([header, *rows])
        return Rendering([header, *_capped(rows, self._odd_rows(), budget)], ["rows of a long table"])

    def _odd_rows(self) -> set[int]:
        """Those with a rare value in a column of few values, such as a state."""
        odd = set()
        for column in zip(*self.rows, strict=True):
            if len(counts := Counter(column)) <= _FEW_VALUES:
                odd |= {at for at, value in enumerate(column) if counts[value] <= _RARE}
        return odd

    def _constant_columns(self) -> list[int]:
        if len(self.rows) < _FEWEST_SHARING:
            return []
        same = [at for at, value in enumerate(self.rows[0]) if all(row[at] == value for row in self.rows)]
        return same if len(same) < len(self.header) else []


def _separator(rows: Sequence[Sequence[str]]) -> str:
    """The cheapest that leaves no doubt where a cell ends."""
    cells = [cell for row in rows for cell in row]
    text = "".join(cells)
    if all(cells) and " " not in text:
        return " "
    return "\t" if "|" in text else "|"


def _capped(rows: list[str], odd: set[int], budget: Budget) -> list[str]:
    """The first rows, the first that report an error or are odd, and the last."""
    head = budget.limit(40, floor=10)
    errors = [at for at in range(head, len(rows)) if is_error(rows[at])][:head]
    lines, done = [], 0
    for at in sorted({*range(head), *errors, *sorted(odd)[:head], *range(len(rows) - _LAST, len(rows))}):
        lines += [f"[+{at - done} more rows]"] * (at > done) + [rows[at]]
        done = at + 1
    return lines

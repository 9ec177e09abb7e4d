"""Rows of values under a header, with no padding or rulers."""

from collections import Counter
from collections.abc import Sequence

from msgspec import Struct

from eco.budget import Budget
from eco.marks import Gap, Note, Text, concatenated, written
from eco.recogniser import Rendering
from eco.text.severity import is_error

_LAST = 3
_FEWEST_SHARING = 8
_FEW_VALUES = 8
_RARE = 10


class Table(Struct, frozen=True):
    header: Sequence[str]
    rows: Sequence[Sequence[Text]]
    """As many cells each as the header has."""

    def render(self, budget: Budget) -> Rendering:
        same = self._constant_columns()
        varied = [at for at in range(len(self.header)) if at not in same]
        cells = [[row[at] for at in varied] for row in (self.header, *self.rows)]
        separator = _separator([list(map(written, row)) for row in cells])
        header, *rows = (concatenated(row, separator) for row in cells)
        if same:
            values = ", ".join(f"{self.header[at]}={written(self.rows[0][at])}" for at in same)
            header = (header, " ", Note(f"in every row: {values}"))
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


def _capped(rows: list[Text], odd: set[int], budget: Budget) -> list[Text]:
    """The first rows, the first that report an error or are odd, and the last."""
    head = budget.limit(40, floor=10)
    errors = [at for at in range(head, len(rows)) if is_error(written(rows[at]))][:head]
    lines: list[Text] = []
    done = 0
    for at in sorted({*range(head), *errors, *sorted(odd)[:head], *range(len(rows) - _LAST, len(rows))}):
        if at > done:
            lines.append(Gap(at - done, "more row"))
        lines.append(rows[at])
        done = at + 1
    return lines

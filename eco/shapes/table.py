"""Rows of values under a header, with no padding or rulers."""

from collections.abc import Sequence

from msgspec import Struct

from eco.budget import Budget
from eco.marks import Note, Text, concatenated, written
from eco.recogniser import Rendering
from eco.similarity.odd import odd_ones
from eco.similarity.thinning import thin, with_gaps
from eco.text.severity import is_error

_LAST = 3
_FEWEST_SHARING = 8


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
        return Rendering([header, *self._thinned(rows, budget)], ["rows of a long table"])

    def _thinned(self, rows: list[Text], budget: Budget) -> list[Text]:
        """Return the first rows, the first that report an error or are odd, and the last."""
        head = budget.limit(40, floor=10)
        errors = [at for at in range(head, len(rows)) if is_error(written(rows[at]))][:head]
        odd = odd_ones(zip(*self.rows, strict=True), most=head)
        return with_gaps(rows, thin(len(rows), head=head, tail=_LAST, odd=[*errors, *odd]), "more row")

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

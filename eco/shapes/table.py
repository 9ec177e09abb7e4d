"""Shows rows of values under a header, with no padding or rulers.

 id | name | shop           id name [in every row: shop=north]
----+------+-------         1 Ann
  1 | Ann  | north          2 Bo
  2 | Bo   | north
"""

from collections.abc import Sequence

from msgspec import Struct

from eco.budget import Budget
from eco.marks import Note, Text, concatenated, written
from eco.recogniser import Rendering
from eco.similarity.odd import odd_ones
from eco.similarity.thinning import thin, with_gaps
from eco.text.severity import is_error

# All of these are judgements.
_FIRST_ROWS = 40
_LAST_ROWS = 3
_FEWEST_ROWS_FOR_A_CONSTANT = 8  # With fewer, saying a column's one value in the header saves nothing.


class Table(Struct, frozen=True):
    header: Sequence[str]
    rows: Sequence[Sequence[Text]]
    """Each has as many cells as the header."""

    def render(self, budget: Budget) -> Rendering:
        constant = self._find_constant_columns()
        varying = [column for column in range(len(self.header)) if column not in constant]
        cells = [[row[column] for column in varying] for row in (self.header, *self.rows)]
        separator = _choose_separator([written(cell) for row in cells for cell in row])
        header, *rows = (concatenated(row, separator) for row in cells)
        if constant:
            values = ", ".join(f"{self.header[at]}={written(self.rows[0][at])}" for at in constant)
            header = (header, " ", Note(f"in every row: {values}"))
        if len(rows) <= budget.most_lines:
            return Rendering([header, *rows])
        return Rendering([header, *self._thin(rows, budget)], ["rows of a long table"])

    def _thin(self, rows: list[Text], budget: Budget) -> list[Text]:
        """Return the first rows, the first that report an error or are odd, and the last."""
        head = budget.limit(_FIRST_ROWS, floor=10)
        errors = [at for at in range(head, len(rows)) if is_error(written(rows[at]))][:head]
        odd = odd_ones(zip(*self.rows, strict=True), most=head)
        return with_gaps(rows, thin(len(rows), head=head, tail=_LAST_ROWS, odd=[*errors, *odd]), "more row")

    def _find_constant_columns(self) -> list[int]:
        """Return the columns that have one value in every row, unless that would leave no others."""
        if len(self.rows) < _FEWEST_ROWS_FOR_A_CONSTANT:
            return []
        constant = [at for at, value in enumerate(self.rows[0]) if all(row[at] == value for row in self.rows)]
        return constant if len(constant) < len(self.header) else []


def _choose_separator(cells: Sequence[str]) -> str:
    """Return the cheapest character that leaves no doubt where a cell ends."""
    text = "".join(cells)
    if all(cells) and " " not in text:
        return " "
    if "|" not in text:
        return "|"
    return "\t"

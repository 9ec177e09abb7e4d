"""Tables under a file's name, as eslint, stylelint and yamllint print them."""

from collections.abc import Sequence

from eco.filters.diagnostics.form import PATH, DiagnosticFormat
from eco.shapes.diagnostics import Problem
from eco.text.pattern import Match, Pattern

_PADDING = Pattern(r"  ++")


def _read(header: Match, lines: Sequence[str]) -> tuple[list[Problem], int]:
    rows = zip(*map(header.captures, ("line", "column", "message")), strict=True)
    return [Problem(header["path"], line, column, _PADDING.sub(" ", text)) for line, column, text in rows], 0


# src/a.js
#   3:5  error  text  no-undef
STYLISH = DiagnosticFormat(
    ("  error  ", "  warning  ", "  ✖  ", "  ⚠  "),
    Pattern(
        rf"(?m)^(?P<path>{PATH})"
        r"(?:\n ++(?P<line>\d++):(?P<column>\d++) ++(?P<message>(?:error|warning|[✖⚠])  .++))++"
    ),
    _read,
)

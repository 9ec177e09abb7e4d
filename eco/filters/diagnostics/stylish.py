"""Tables under a file's name, as eslint, stylelint and yamllint print them."""

from collections.abc import Sequence

from eco.filters.diagnostics.form import PATH, DiagnosticFormat, ReadProblems
from eco.shapes.diagnostics import Problem
from eco.text.pattern import Match, Pattern

_PADDING = Pattern(r"  ++")


def _read(header: Match, lines: Sequence[str]) -> ReadProblems:
    """The header holds the whole table of one file."""
    rows = zip(header.captures("line"), header.captures("column"), header.captures("message"), strict=True)
    problems = [Problem(header["path"], line, column, _PADDING.sub(" ", text)) for line, column, text in rows]
    return ReadProblems(problems)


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

"""Diagnostics that open with their place, as in `file:line:col: message`."""

from collections.abc import Sequence

from eco.filters.diagnostics.body import DiagnosticBody
from eco.filters.diagnostics.form import PATH, DiagnosticFormat
from eco.shapes.diagnostics import Problem
from eco.text.pattern import Match, Pattern

_MOST_WRAPPED_LINES = 6
_SEVERITY = r"(?:(?:fatal |runtime )?error|warning|note|remark|info(?:rmation)?)\b[:\[ ]"
_CODE = r"[A-Z]{1,5}\d{3,4}\b"
_CARET = Pattern(r" ++\^~*+")


def _read(header: Match, lines: Sequence[str]) -> tuple[list[Problem], int]:
    wrapped = _wrapped_lines(header, lines)
    message = " ".join(part.strip() for part in (header["message"], *lines[:wrapped])).replace("  [", " [")
    body = DiagnosticBody(lines[wrapped:], header["line"], spaced=" - error TS" in header[0])
    return [body.problem(header, message)], wrapped + body.length


def _wrapped_lines(header: Match, lines: Sequence[str]) -> int:
    """`mypy --pretty` wraps a message, and always follows it with code and a caret."""
    if header["path"].endswith((".py", ".pyi")):
        for at, line in enumerate(lines[: min(_MOST_WRAPPED_LINES, len(lines) - 1)]):
            if line.startswith("    "):
                return at if _CARET.fullmatch(lines[at + 1]) else 0
    return 0


def _read_maven(header: Match, lines: Sequence[str]) -> tuple[list[Problem], int]:
    body = DiagnosticBody([line.removeprefix("[ERROR] ") for line in lines], header["line"])
    return [body.problem(header, f"{header['severity'].lower()}: {header['message']}")], body.length


def _read_warning(header: Match, lines: Sequence[str]) -> tuple[list[Problem], int]:
    """Python follows a warning with one line of code, which often only says `warnings.warn(`."""
    code = lines[0].strip() if lines and lines[0].startswith("  ") and lines[0][2:3].strip() else ""
    rest = tuple(filter(None, (header["rest"] or "").split("\n")))
    problem = Problem(
        header["path"], header["line"], "", header["message"], rest, "" if "warn(" in code else code
    )
    return [problem], 1 if code else 0


# a.py:3: DeprecationWarning: old, and any more lines of the message above `warnings.warn(`
PYTHON_WARNING = DiagnosticFormat(
    ("Warning: ",),
    Pattern(
        rf"(?m)^(?P<path>{PATH}|<\w++>):(?P<line>\d++): (?P<message>\w*Warning: .*+)"
        r"(?P<rest>(?:\n(?!.*Warning: |  \S*warn\().*+){1,8}+(?=\n  \S*warn\())?"
    ),
    _read_warning,
)
# [ERROR] /src/A.java:[12,5] cannot find symbol
MAVEN = DiagnosticFormat(
    (":[",),
    Pattern(
        rf"(?m)^\[(?P<severity>ERROR|WARNING)\] (?P<path>{PATH}):\[(?P<line>\d++)(?:,(?P<column>\d++))?\] "
        r"(?:error: )?(?P<message>.++)"
    ),
    _read_maven,
)
_HEADING = (
    r"\*{13} Module \S++\n"  # pylint
    r"|(?:# \[?[\w./-]++(?: \[\S++\]|\])?\n){1,2}(?=\S+?\.go:)"  # Go's `# example.org/cart`
    r"|/.*+\n  (?=/)"  # pyright's file, above its indented lines
)
_POSITION = (
    r":(?P<line>\d++):(?P<column>\d++): (?=\S)"  # a.c:3:5: text
    # With no column, only a severity or a code tells a diagnostic from a search hit or a log line.
    rf"|:(?P<line>\d++): (?={_SEVERITY}|{_CODE})"  # a.py:3: error: text
    rf"|:(?P<line>\d++):(?P<column>\d++) - (?={_SEVERITY})"  # a.ts:3:5 - error TS2322: text
    rf"|\((?P<line>\d++)(?:,(?P<column>\d++))?\): (?={_SEVERITY})"  # a.ts(3,5): error TS2322: text
)
LOCATED = DiagnosticFormat(
    (*(f"{digit}:" for digit in range(10)), "): "),
    Pattern(rf"(?m)^(?:{_HEADING})?(?:  (?=/.*? - ))?(?P<path>{PATH})(?:{_POSITION})(?P<message>.++)"),
    _read,
)

"""Diagnostics that open with their place, as in `file:line:col: message`."""

from collections.abc import Sequence

from msgspec.structs import replace

from eco.filters.diagnostics.body import Body
from eco.filters.diagnostics.form import PATH, Form
from eco.shapes.diagnostics import Problem
from eco.text.pattern import Match, Pattern

_MOST_WRAPPED_LINES = 6
_SEVERITY = r"(?:(?:fatal |runtime )?error|warning|note|remark|info(?:rmation)?)\b[:\[ ]"
_CODE = r"[A-Z]{1,5}\d{3,4}\b"
_CARET = Pattern(r" ++\^~*+")


def _read(header: Match, lines: Sequence[str]) -> tuple[list[Problem], int]:
    wrapped = _wrapped_lines(header, lines)
    message = " ".join(part.strip() for part in (header["message"], *lines[:wrapped])).replace("  [", " [")
    body = Body(lines[wrapped:], header["line"], spaced=" - error TS" in header[0])
    return [body.problem(header, message)], wrapped + body.length


def _wrapped_lines(header: Match, lines: Sequence[str]) -> int:
    """`mypy --pretty` wraps a message, and always follows it with code and a caret."""
    if header["path"].endswith((".py", ".pyi")):
        for at, line in enumerate(lines[: min(_MOST_WRAPPED_LINES, len(lines) - 1)]):
            if line.startswith("    "):
                return at if _CARET.fullmatch(lines[at + 1]) else 0
    return 0


def _read_maven(header: Match, lines: Sequence[str]) -> tuple[list[Problem], int]:
    body = Body([line.removeprefix("[ERROR] ") for line in lines], header["line"])
    return [body.problem(header, f"{header['severity'].lower()}: {header['message']}")], body.length


def _read_warning(header: Match, lines: Sequence[str]) -> tuple[list[Problem], int]:
    """Python follows a warning with one line of code, which often only says `warnings.warn(`."""
    code = lines[0].strip() if lines and lines[0].startswith("  ") and lines[0][2:3].strip() else ""
    problem = Problem(header["path"], header["line"], "", header["message"])
    rest = tuple(filter(None, (header["rest"] or "").split("\n")))
    if rest and "-packages/" in problem.path and "Deprecat" in problem.message:
        problem = replace(problem, omitted=("the rest of a library's deprecation notice",))
    else:
        problem = replace(problem, details=rest)
    return [problem if "warn(" in code else replace(problem, excerpt=code)], int(bool(code))


PYTHON_WARNING = Form(
    ("Warning: ",),
    Pattern(
        rf"(?m)^(?P<path>{PATH}|<\w++>):(?P<line>\d++): (?P<message>\w*Warning: .*+)"
        r"(?P<rest>(?:\n(?!.*Warning: |  \S*warn\().*+){1,8}+(?=\n  \S*warn\())?"
    ),
    _read_warning,
)
MAVEN = Form(
    (":[",),
    Pattern(
        rf"(?m)^\[(?P<severity>ERROR|WARNING)\] (?P<path>{PATH}):\[(?P<line>\d++)(?:,(?P<column>\d++))?\] "
        r"(?:error: )?(?P<message>.++)"
    ),
    _read_maven,
)
# With no column, only a severity or a code tells a diagnostic from a search hit or a log line.
LOCATED = Form(
    (*(f"{digit}:" for digit in range(10)), "): "),
    Pattern(
        r"(?m)^(?:\*{13} Module \S++\n"
        r"|(?:# \[?[\w./-]++(?: \[\S++\]|\])?\n){1,2}(?=\S+?\.go:)|/.*+\n  (?=/))?"
        rf"(?:  (?=/.*? - ))?(?P<path>{PATH})"
        rf"(?::(?P<line>\d++)(?::(?P<column>\d++): (?=\S)|: (?={_SEVERITY}|{_CODE}))"
        rf"|:(?P<line>\d++):(?P<column>\d++) - (?={_SEVERITY})"
        rf"|\((?P<line>\d++)(?:,(?P<column>\d++))?\): (?={_SEVERITY}))"
        r"(?P<message>.++)"
    ),
    _read,
)

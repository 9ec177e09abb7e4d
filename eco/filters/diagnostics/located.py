"""Diagnostics that open with their place, as in `file:line:col: message`."""

from collections.abc import Sequence
from itertools import pairwise

from msgspec.structs import replace

from eco.filters.diagnostics.body import DiagnosticBody
from eco.filters.diagnostics.form import PATH, DiagnosticFormat, ReadProblems
from eco.shapes.diagnostics import Problem
from eco.text.pattern import Match, Pattern

_MOST_WRAPPED_LINES = 6  # A judgement.

_SEVERITY = r"(?:(?:fatal |runtime )?error|warning|note|remark|info(?:rmation)?)\b[:\[ ]"
_RULE_CODE = r"[A-Z]{1,5}\d{3,4}\b"
_CARET = Pattern(r" ++\^~*+(?:\.\.\.)?")  # mypy clips it, like the code above it.
_CODE_OF_WARNING = Pattern(r"  \S")


def _read_located(header: Match, lines: Sequence[str]) -> ReadProblems:
    wrapped = _count_wrapped_lines(header["path"], lines)
    message = " ".join(part.strip() for part in (header["message"], *lines[:wrapped]))
    message = message.replace("  [", " [")  # mypy puts two spaces before its code.
    is_from_tsc_pretty = " - error TS" in header[0]
    body = DiagnosticBody(lines[wrapped:], header["line"], has_blank_lines=is_from_tsc_pretty)
    return ReadProblems([body.problem(header, message)], wrapped + body.length)


def _count_wrapped_lines(path: str, lines: Sequence[str]) -> int:
    """Return how many of the lines are the rest of a message that `mypy --pretty` has wrapped.

    They are known by what always follows them: a line of code, and a caret below it.
    """
    if not path.endswith((".py", ".pyi")):
        return 0
    for at, (line, following) in enumerate(pairwise(lines[: _MOST_WRAPPED_LINES + 1])):
        if line.startswith("    "):
            return at if _CARET.fullmatch(following) else 0
    return 0


def _read_maven(header: Match, lines: Sequence[str]) -> ReadProblems:
    body = DiagnosticBody([line.removeprefix("[ERROR] ") for line in lines], header["line"])
    return ReadProblems(
        [body.problem(header, f"{header['severity'].lower()}: {header['message']}")], body.length
    )


def _read_warning(header: Match, lines: Sequence[str]) -> ReadProblems:
    """Read one of Python's warnings, and the line of code that may follow it."""
    rest_of_message = tuple(line for line in (header["rest"] or "").split("\n") if line)
    problem = Problem(header["path"], header["line"], "", header["message"], rest_of_message)
    if not lines or not _CODE_OF_WARNING.match(lines[0]):
        return ReadProblems([problem])
    if "warn(" not in lines[0]:  # Often it is only the call that warned, which tells nothing.
        problem = replace(problem, excerpt=lines[0].strip())
    return ReadProblems([problem], lines_taken=1)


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

# A line above a diagnostic that only says again where it is
_HEADING = (
    r"\*{13} Module \S++\n"  # pylint
    r"|(?:# \[?[\w./-]++(?: \[\S++\]|\])?\n){1,2}(?=\S+?\.go:)"  # Go's `# example.org/cart`
    r"|/.*+\n  (?=/)"  # pyright's file, above its indented lines
)
_POSITION = (
    r":(?P<line>\d++):(?P<column>\d++): (?=\S)"  # a.c:3:5: text
    # With no column, only a severity or a code tells a diagnostic from a search hit or a log line.
    rf"|:(?P<line>\d++): (?={_SEVERITY}|{_RULE_CODE})"  # a.py:3: error: text
    rf"|:(?P<line>\d++):(?P<column>\d++) - (?={_SEVERITY})"  # a.ts:3:5 - error TS2322: text
    rf"|\((?P<line>\d++)(?:,(?P<column>\d++))?\): (?={_SEVERITY})"  # a.ts(3,5): error TS2322: text
)
_PYRIGHT_INDENT = r"  (?=/.*? - )"
LOCATED = DiagnosticFormat(
    ("0:", "1:", "2:", "3:", "4:", "5:", "6:", "7:", "8:", "9:", "): "),
    Pattern(rf"(?m)^(?:{_HEADING})?(?:{_PYRIGHT_INDENT})?(?P<path>{PATH})(?:{_POSITION})(?P<message>.++)"),
    _read_located,
)

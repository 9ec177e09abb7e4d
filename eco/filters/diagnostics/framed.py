"""Diagnostics that open with their message, then give a place and a code frame."""

from collections.abc import Sequence

from msgspec.structs import replace

from eco.filters.diagnostics.body import DiagnosticBody
from eco.filters.diagnostics.form import DiagnosticFormat
from eco.shapes.diagnostics import Problem
from eco.text.pattern import Match, Pattern

_PLACE = r"(?P<path>[^\n:]++(?::cell \d++)?):(?P<line>\d++):(?P<column>\d++)"
# The notes in which rustc and clippy name the lint
_LINT = Pattern(
    r"help: for further information visit \S+#(?P<name>\w++)"
    r"|note: `(?:#\[(?:warn|deny)\(|-[DW] )(?:clippy::)?(?P<name>[\w-]++).* (?:on by default|implied by .*+)"
)
_ADVICE = ("help: to override `-", "note: This is an unsafe fix", "note: this error originates in the macro")


def _read_arrow(header: Match, lines: Sequence[str]) -> tuple[list[Problem], int]:
    """rustc's edits say how to fix an error. ruff's, and its help with `[*]`, are what `--fix` does."""
    message = header["message"]
    body = DiagnosticBody(lines, header["line"], edits=message.startswith(("error", "warning")))
    lints = {detail: match["name"] for detail in body.details if (match := _LINT.fullmatch(detail))}
    body.details = [
        detail for detail in body.details if detail not in lints and not detail.startswith(_ADVICE)
    ]
    if " [*] " in message:
        body.details = [detail for detail in body.details if not detail.startswith("help: ")]
    if lints:
        message += f" [{next(iter(lints.values()))}]"
    return [body.problem(header, message, is_lint=bool(lints))], body.length


def _read_spaced(header: Match, lines: Sequence[str]) -> tuple[list[Problem], int]:
    body = DiagnosticBody(lines, header["line"], spaced=True)
    message = " ".join(header.captures("message"))
    return [body.problem(header, message)], body.length


def _read_webpack(header: Match, lines: Sequence[str]) -> tuple[list[Problem], int]:
    body = DiagnosticBody([f" {line}" for line in lines], header["line"] or "")
    problem = body.problem(header, f"{header['severity']} {header['message']}")
    if header["search"]:
        problem = replace(problem, omitted=("where webpack looked",))
    return [problem], body.length


# error[E0425]: cannot find value `total`
#  --> src/main.rs:4:5
ARROW = DiagnosticFormat(
    ("--> ",),
    Pattern(
        r"(?m)^(?!note|help|info:)(?P<message>(?:[a-z-]++(?:\[[\w-]++\])?:|[A-Z]++\d++) .++)"
        rf"\n *+--> {_PLACE}$"
    ),
    _read_arrow,
)
# ✘ [ERROR] Could not resolve "left-pad"
#
#     src/a.js:1:7:
ESBUILD = DiagnosticFormat(
    ("✘ [ERROR]", "▲ [WARNING]"),
    Pattern(rf"(?m)^[✘▲] \[(?P<message>ERROR|WARNING)\] (?P<message>.++)\n\n    {_PLACE}:$"),
    _read_spaced,
)
#   x eslint(no-debugger): not allowed
#    ,-[src/a.js:3:1]
OXLINT = DiagnosticFormat(
    (",-[", "╭─["),
    Pattern(rf"(?m)^  (?P<message>[!x×⚠] .++)\n *+(?:,-|╭─)\[{_PLACE}\]$"),
    _read_spaced,
)
# src/a.js:3:1 lint/suspicious/noDebugger  FIXABLE  ━━━━
BIOME = DiagnosticFormat(
    (" ━━━",),
    Pattern(rf"(?m)^{_PLACE} (?P<message>\S++) ++(?:(?P<message>FIXABLE) ++)?━++\n\n  (?P<message>.++)"),
    _read_spaced,
)
# ERROR in ./src/a.js 1:0-27
WEBPACK = DiagnosticFormat(
    ("ERROR in ", "WARNING in ", "] in ./"),
    Pattern(
        r"(?m)^(?P<severity>ERROR|WARNING)(?:\[\w++\])? in (?P<path>\./[^\s:]++)"
        r"(?:[ :](?P<line>\d++):(?P<column>[\d:-]++))?\n(?P<message>\S.*+)"
        r"(?P<search>\nresolve '.*+(?:\n  .*+)++)?"
    ),
    _read_webpack,
)

"""Diagnostics that open with their message, then give a place and a code frame."""

from collections.abc import Sequence

from msgspec.structs import replace

from eco.filters.diagnostics.body import DiagnosticBody
from eco.filters.diagnostics.form import DiagnosticFormat, ReadProblems
from eco.text.pattern import Match, Pattern

_PLACE = r"(?P<path>[^\n:]++(?::cell \d++)?):(?P<line>\d++):(?P<column>\d++)"
# The notes in which rustc and clippy name the lint
_NAMES_THE_LINT = Pattern(
    r"help: for further information visit \S+#(?P<name>\w++)"
    r"|note: `(?:#\[(?:warn|deny)\(|-[DW] )(?:clippy::)?(?P<name>[\w-]++).* (?:on by default|implied by .*+)"
)
_STOCK_ADVICE = (
    "help: to override `-",
    "note: This is an unsafe fix",
    "note: this error originates in the macro",
)


def _read_arrow(header: Match, lines: Sequence[str]) -> ReadProblems:
    """Read a diagnostic of rustc's or ruff's. A note that names the lint becomes `[name]` in the message."""
    message = header["message"]
    # rustc's edits say how to fix an error. ruff's are only what it would do itself if asked.
    is_from_rustc = message.startswith(("error", "warning"))
    body = DiagnosticBody(lines, header["line"], show_edits=is_from_rustc)
    lints = {detail: match["name"] for detail in body.details if (match := _NAMES_THE_LINT.fullmatch(detail))}
    needless: tuple[str, ...] = _STOCK_ADVICE
    if " [*] " in message:  # ruff can fix this one, so its help is not needed.
        needless += ("help: ",)
    body.details = [line for line in body.details if line not in lints and not line.startswith(needless)]
    if lints:
        message += f" [{next(iter(lints.values()))}]"
    return ReadProblems([body.problem(header, message, is_lint=bool(lints))], body.length)


def _read_spaced(header: Match, lines: Sequence[str]) -> ReadProblems:
    """Read a diagnostic that has blank lines in it, and whose message may be in several pieces."""
    body = DiagnosticBody(lines, header["line"], has_blank_lines=True)
    message = " ".join(header.captures("message"))
    return ReadProblems([body.problem(header, message)], body.length)


def _read_webpack(header: Match, lines: Sequence[str]) -> ReadProblems:
    # webpack does not indent details, so each line is indented here to be taken for one.
    body = DiagnosticBody([f" {line}" for line in lines], header["line"] or "")
    problem = body.problem(header, f"{header['severity']} {header['message']}")
    if header["search"]:
        problem = replace(problem, omitted=("where webpack looked",))
    return ReadProblems([problem], body.length)


# error[E0425]: cannot find value `total`
#  --> src/main.rs:4:5
ARROW = DiagnosticFormat(
    ("--> ",),
    Pattern(
        r"(?m)^(?!note|help|info:)"  # These have a place too, but belong to the diagnostic above them.
        r"(?P<message>(?:[a-z-]++(?:\[[\w-]++\])?:|[A-Z]++\d++) .++)"  # error[E0425]: text, or F401 text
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
        r"(?P<search>\nresolve '.*+(?:\n  .*+)++)?"  # Each place where it looked for a module
    ),
    _read_webpack,
)

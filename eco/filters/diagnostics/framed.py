"""Diagnostics that open with their message, then give a place and a code frame."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from eco.filters.diagnostics.body import Body
from eco.filters.diagnostics.form import Form
from eco.recogniser import Claim, Output, Rendering
from eco.shapes.diagnostics import Problem
from eco.text.pattern import Match, Pattern

_PLACE = r"(?P<path>[^\n:]++(?::cell \d++)?):(?P<line>\d++):(?P<column>\d++)"
_LINT = Pattern(
    r"help: for further information visit \S+#(?P<name>\w++)"
    r"|note: `(?:#\[(?:warn|deny)\(|-[DW] )(?:clippy::)?(?P<name>[\w-]++).* (?:on by default|implied by .*+)"
)
_WEBPACK_FAILED = Pattern(r"webpack \S++ compiled with \d++ error")
_WEBPACK_INVENTORY = Pattern(
    r" *+(?:assets? |\w++ modules |modules by |\.\.?/)(?:\S++ )*?[\d.]++ (?:bytes|[KM]iB)\b.*+"
    r"| ++\+ \d++ (?:module|asset)s?"
    r"|\d++ \w++ ha(?:s|ve) detailed information that is not shown\.|Use 'stats\.errorDetails: true' .*+"
)
_ADVICE = ("help: to override `-", "note: This is an unsafe fix", "note: this error originates in the macro")


def _read_arrow(header: Match, lines: Sequence[str]) -> tuple[list[Problem], int]:
    """rustc's edits say how to fix an error. ruff's, and its help with `[*]`, are what `--fix` does."""
    message = header["message"]
    body = Body(lines, header["line"], edits=message.startswith(("error", "warning")))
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
    body = Body(lines, header["line"], spaced=True)
    message = " ".join(header.captures("message"))
    return [body.problem(header, message)], body.length


def _read_webpack(header: Match, lines: Sequence[str]) -> tuple[list[Problem], int]:
    body = Body([f" {line}" for line in lines], header["line"] or "")
    problem = body.problem(header, f"{header['severity']} {header['message']}")
    if header["search"]:
        problem = replace(problem, omitted=("where webpack looked",))
    return [problem], body.length


def webpack_inventory(output: Output) -> Iterator[Claim]:
    """After a failed build, what was bundled is beside the point."""
    if any(_WEBPACK_FAILED.match(line) for line in output.lines if " compiled with " in line):
        listed = [at for at, line in enumerate(output.lines) if _WEBPACK_INVENTORY.fullmatch(line)]
        yield Claim(listed, Rendering(omitted=["assets and modules"]))


ARROW = Form(
    ("--> ",),
    Pattern(
        r"(?m)^(?!note|help|info:)(?P<message>(?:[a-z-]++(?:\[[\w-]++\])?:|[A-Z]++\d++) .++)"
        rf"\n *+--> {_PLACE}$"
    ),
    _read_arrow,
)
ESBUILD = Form(
    ("✘ [ERROR]", "▲ [WARNING]"),
    Pattern(rf"(?m)^[✘▲] \[(?P<message>ERROR|WARNING)\] (?P<message>.++)\n\n    {_PLACE}:$"),
    _read_spaced,
)
OXLINT = Form(
    (",-[", "╭─["),
    Pattern(rf"(?m)^  (?P<message>[!x×⚠] .++)\n *+(?:,-|╭─)\[{_PLACE}\]$"),
    _read_spaced,
)
BIOME = Form(
    (" ━━━",),
    Pattern(rf"(?m)^{_PLACE} (?P<message>\S++) ++(?:(?P<message>FIXABLE) ++)?━++\n\n  (?P<message>.++)"),
    _read_spaced,
)
WEBPACK = Form(
    ("ERROR in ", "WARNING in ", "] in ./"),
    Pattern(
        r"(?m)^(?P<severity>ERROR|WARNING)(?:\[\w++\])? in (?P<path>\./[^\s:]++)"
        r"(?:[ :](?P<line>\d++):(?P<column>[\d:-]++))?\n(?P<message>\S.*+)"
        r"(?P<search>\nresolve '.*+(?:\n  .*+)++)?"
    ),
    _read_webpack,
)

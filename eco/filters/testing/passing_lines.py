"""For runners with no layout of their own: counts the lines that only say that one test passed."""

from collections.abc import Iterator, Sequence

from eco.filters.listings.search import is_searched
from eco.marks import Gap
from eco.recogniser import Claim, Output, Rendering
from eco.text.pattern import Pattern

CUES = ("PASS", "✓", "✔", "(pass) ", ". ok", " OK ")
PASSING_LINE = (
    r"\S+:\d+:\w+:PASS"  # Unity
    r"| *+(?:PASS:? |\(pass\) |[✓✔] ).*+"  # Automake, Bun, and the ticks of many
    r"|.*\.\. ok(?: \(?[\d.]+ ?\w+\)?)?"  # Deno
    r"| *+\d+/\d+ .* OK +[\d.]+s"  # Meson
)

# These are judgements.
_FEWEST_PASSING = 16
_LINES_NEAR_TOTAL = 50
_READ_CHARACTERS = 200

_PASSING = Pattern(PASSING_LINE)
_TOTAL = Pattern(
    r"(?i)\b\d++ (?:tests?|specs?|pass(?:ed|ing)?)\b"  # 24 passed, or 12 Tests 1 Failures
    r"|\b(?:pass(?:ed)?|ok|tests)[:=] *+\d"  # Ok: 24, or Tests=24
)
_FAILURE = Pattern(
    r"(?i:\b[1-9]\d* (?:tests? )?fail)"  # 2 tests failed
    r"|(?i:\bfail\w*[:=] *[1-9])"  # Failures: 2
    r"|FAIL|[✗✘✖]"
)


def recognise(output: Output) -> Iterator[Claim]:
    passing = [at for at, line in enumerate(output.lines) if _PASSING.fullmatch(line)]
    if len(passing) < _FEWEST_PASSING or is_searched(output):
        return
    if output.exit_code and not any(map(_FAILURE.search, output.lines)):
        return  # A green run does not explain the exit code.
    if _holds_a_total(output.lines[passing[-1] + 1 :]):  # A checklist has ticks too, but no count of tests.
        yield Claim(passing, Rendering.of_gap(Gap(len(passing), "passing result")))


def _holds_a_total(lines: Sequence[str]) -> bool:
    """Look for a count of tests near either end of the lines. Failures may stand in between."""
    ends = [*lines[:_LINES_NEAR_TOTAL], *lines[-_LINES_NEAR_TOTAL:]]
    return any(_TOTAL.search(line[:_READ_CHARACTERS]) for line in ends)

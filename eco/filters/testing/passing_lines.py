"""For runners with no layout of their own: counts the lines that only say that one test passed."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from eco.filters.listings.search import is_searched
from eco.marks import Gap
from eco.recogniser import Claim, Output, Rendering
from eco.text.pattern import Pattern
from eco.text.severity import is_verdict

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
        indices = sorted([*passing, *_titles_of_passed(output.lines, set(passing))])
        yield Claim(indices, Rendering.of_gap(Gap(len(passing), "passing result")))


def _titles_of_passed(lines: Sequence[str], passing: set[int]) -> list[int]:
    """Return the lines under which nothing but passes is indented, and the blank line that ends each block.

    Such a title says nothing once its results are gone, and may well have "error" in it.
    """
    titles = []
    for is_passing, run in groupby(range(len(lines)), lambda at: at in passing):
        results = list(run)
        title, after = results[0] - 1, results[-1] + 1
        if not is_passing or title < 0 or after == len(lines) or not lines[title].strip():
            continue
        depth = _indentation(lines[title])
        is_heading = all(depth < _indentation(lines[at]) for at in results) and not is_verdict(lines[title])
        if is_heading and _indentation(lines[after]) <= depth:
            titles.append(title)
            if not lines[after]:
                titles.append(after)
    return titles


def _indentation(line: str) -> int:
    return len(line) - len(line.lstrip())


def _holds_a_total(lines: Sequence[str]) -> bool:
    """Look for a count of tests near either end of the lines. Failures may stand in between."""
    ends = [*lines[:_LINES_NEAR_TOTAL], *lines[-_LINES_NEAR_TOTAL:]]
    return any(_TOTAL.search(line[:_READ_CHARACTERS]) for line in ends)

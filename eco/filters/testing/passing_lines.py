"""Runners with no layout of their own: the lines that only say that one test passed are counted."""

from collections.abc import Iterator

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

_FEWEST = 16
_PASSING = Pattern(PASSING_LINE)
# `24 passed`, `12 Tests 1 Failures`, `Ok: 24` or `Tests=24`: a checklist has ticks, but no such count.
_TOTAL = Pattern(r"(?im)\b\d++ (?:tests?|specs?|pass(?:ed|ing)?)\b|\b(?:pass(?:ed)?|ok|tests)[:=] *+\d")
_FAILURE = Pattern(r"(?i:\b[1-9]\d* (?:tests? )?fail|\bfail\w*[:=] *[1-9])|FAIL|[✗✘✖]")


def recognise(output: Output) -> Iterator[Claim]:
    passing = {at for at, line in enumerate(output.lines) if _PASSING.fullmatch(line)}
    if len(passing) < _FEWEST or is_searched(output):
        return
    if output.exit_code and not any(map(_FAILURE.search, output.lines)):
        return  # A green run does not explain the exit code.
    after = output.lines[max(passing) + 1 :]
    if any(_TOTAL.search(line[:200]) for line in (*after[:50], *after[-50:])):
        yield Claim(sorted(passing), Rendering.of_gap(Gap(len(passing), "passing result")))

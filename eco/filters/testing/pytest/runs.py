"""Splits an output into runs of pytest, and each run into its sections.

Any part may be missing: -q prints no header, `tail` cuts off the start, and a crash leaves no totals.
"""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from eco.recogniser import Output
from eco.text.pattern import Pattern

SESSION_START = "test session starts"
SHORT_SUMMARY = "short test summary info"
WARNINGS = "warnings summary"
WARNINGS_END = "-- Docs: "

_LONGEST_TITLE = 300  # Characters. A judgement.
_FIRST_CHARACTERS = "=!-n123456789"  # Of a title, the totals or WARNINGS_END. This rules out most lines.

_RULED_LINE = Pattern(r"=++ .+? =++|!{3,}+ .+? !++|-++ coverage: .+? -++")
_KNOWN_TITLE = Pattern(
    rf"{SESSION_START}|{SHORT_SUMMARY}|{WARNINGS}.*|X?FAILURES|ERRORS|X?PASSES"
    r"|tests coverage|coverage: .*|slowest .*durations|.*snapshot report.*"
    r"|Interrupted: .*|stopping after .*|KeyboardInterrupt"
)
_COUNT = r"\d+ (?:subtests )?[a-z]+"
_DURATION = r"[\d.]+(?:s| seconds)(?: \([\d:]+\))?"
# === 1 failed, 24 passed in 61.37s (0:01:01) ===
_TOTALS = Pattern(rf"(?:=++ )?(?P<text>(?:{_COUNT}(?:, {_COUNT})*+|no tests ran) in {_DURATION})(?: =++)?")
_COUNTS_TESTS = Pattern(r"\d (?:x?passed|x?failed|errors?|skipped|deselected|warnings?)\b|no tests ran")
_COUNTS_FAILURES = Pattern(r"\d (?:subtests )?(?:failed|error)")
_COUNTS_RESULTS = Pattern(r"\d x?(?:passed|failed|skipped)")
# A blank or indented line, a test's id, `a.py:3` or `a.py: 12 warnings`
_IN_WARNINGS = Pattern(r"$|  |\S+?(?:\.py::|:\d+$|: \d+ warnings?$)")


class ReportSection(Struct, frozen=True):
    title: str
    span: range
    """The lines below the title."""


class Summary(Struct, frozen=True):
    index: int
    text: str
    """Such as "1 failed, 24 passed in 0.39s"."""

    @property
    def failed(self) -> bool:
        """A run in which no test had a result counts as failed, as it does for pytest's exit code."""
        return bool(_COUNTS_FAILURES.search(self.text)) or not _COUNTS_RESULTS.search(self.text)


class Run(Struct, frozen=True):
    sections: list[ReportSection]
    """The first has the title "", and holds whatever stands above the first real one."""
    summary: Summary | None


def find_runs(output: Output) -> Iterator[Run]:
    lines = output.lines
    titles = {-1: ""}  # Those of the current run, by the index of their line
    is_in_nested_run = False
    for index, line in enumerate(lines):
        if not line or line[0] not in _FIRST_CHARACTERS or len(line) > _LONGEST_TITLE:
            continue
        totals = _TOTALS.fullmatch(line)
        if is_in_nested_run or _starts_nested_run(lines, index):
            is_in_nested_run = not totals
        elif totals and _COUNTS_TESTS.search(line):
            yield Run(_split(titles, index), Summary(index, totals["text"]))
            titles = {index: ""}
        elif title := _title_in(line):
            titles[index] = title
        elif line.startswith(WARNINGS_END):
            _add_cut_off_warnings(titles, lines, index)

    is_first_run = -1 in titles
    if len(titles) > 1 or (is_first_run and output.command.runs_any("pytest", "py.test")):
        yield Run(_split(titles, len(lines)), summary=None)


def _starts_nested_run(lines: Sequence[str], index: int) -> bool:
    """Tell whether a test ran pytest itself, and this line opens what was captured of that."""
    return SESSION_START in lines[index] and index > 0 and "- Captured stdout" in lines[index - 1]


def _title_in(line: str) -> str:
    """Return the title if the line opens one of pytest's sections, and "" otherwise."""
    title = line.strip("=!- ")
    return title if _RULED_LINE.fullmatch(line) and _KNOWN_TITLE.fullmatch(title) else ""


def _add_cut_off_warnings(titles: dict[int, str], lines: Sequence[str], end: int) -> None:
    """If the warnings that end here have no title, let the blank line above the first whole one be it."""
    last_title = next(reversed(titles))
    if titles[last_title].startswith(WARNINGS):
        return
    start = end
    while start - 1 > last_title and _IN_WARNINGS.match(lines[start - 1]):
        start -= 1
    first_blank = next((at for at in range(start, end) if not lines[at]), None)
    if first_blank is not None:
        titles[first_blank] = WARNINGS


def _split(titles: dict[int, str], end: int) -> list[ReportSection]:
    starts = list(titles)
    stops = [*starts[1:], end]
    return [
        ReportSection(titles[start], range(start + 1, stop))
        for start, stop in zip(starts, stops, strict=True)
    ]

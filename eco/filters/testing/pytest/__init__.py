"""pytest's report: a header and progress, then sections under `=== title ===`."""

from collections.abc import Iterator, Sequence
from itertools import pairwise, takewhile

from eco.filters.testing.pytest import sections
from eco.filters.testing.report import ReportBuilder
from eco.recogniser import Claim, Output, Rendering
from eco.text.pattern import Pattern

_ENDINGS = (" passed in ", " passed, ", " failed in ", " failed, ", "INTERNALERROR>")
CUES = ("test session starts", "= FAILURES =", "= ERRORS =", "short test summary", "%]", *_ENDINGS)

_START = "test session starts"
_SHORT_SUMMARY = "short test summary info"
_WARNINGS = "warnings summary"
_TITLE = Pattern(r"=++ (.+?) =++|!{3,}+ (.+?) !++|-++ (coverage: .+?) -++")
_KNOWN_TITLE = Pattern(
    rf"{_START}|{_SHORT_SUMMARY}|X?FAILURES|ERRORS|X?PASSES|{_WARNINGS}.*|tests coverage|coverage: .*"
    r"|slowest .*durations|Interrupted: .*|stopping after .*|KeyboardInterrupt|.*snapshot report.*"
)
_COUNT = r"\d+ (?:subtests )?[a-z]+"
_DURATION = r"[\d.]+(?:s| seconds)(?: \([\d:]+\))?"
# === 1 failed, 24 passed in 61.37s (0:01:01) ===
_SUMMARY = Pattern(rf"(?:=++ )?((?:{_COUNT}(?:, {_COUNT})*+|no tests ran) in {_DURATION})(?: =++)?")
_OUTCOME = Pattern(r"\d (?:x?passed|x?failed|errors?|skipped|deselected|warnings?)\b|no tests ran")
# A failure, an error, or no test that ran
_NOT_GREEN = Pattern(r"\d (?:subtests )?(?:failed|error)|^(?!.*\d x?(?:passed|failed|skipped))")
# A blank or indented line, a test's id, `a.py:3` or `a.py: 12 warnings`
_WARNING_ENTRY = Pattern(r"$|  |\S+?(?:\.py::|:\d+$|: \d+ warnings?$)")
_BLOCK = Pattern(r"_++ (?!_ )(.+) _++")


def recognise(output: Output) -> list[Claim]:
    report = ReportBuilder(output)
    for run in _runs(report):
        _take_run(report, run)
        report.end_run(summarised=run[-1][1].stop < len(report.lines))
    return report.claims()


def _runs(report: ReportBuilder) -> Iterator[list[tuple[str, range]]]:
    """Each run's sections, as title and lines. What precedes the first title has the title ""."""
    marks, nested = [(-1, "")], False
    for index, line in enumerate(report.lines):
        if line[:1] not in "=!-n123456789" or not line or len(line) > 300:
            continue
        summary = _SUMMARY.fullmatch(line)
        if nested or (_START in line and index and "- Captured stdout" in report.lines[index - 1]):
            nested = not summary  # A test ran pytest itself.
        elif summary and _OUTCOME.search(line):
            report.summary([index], summary[1], failed=bool(_NOT_GREEN.search(summary[1])))
            yield _sections(marks, index)
            marks = [(index, "")]
        elif _TITLE.fullmatch(line) and _KNOWN_TITLE.fullmatch(title := line.strip("=!- ")):
            marks.append((index, title))
        elif line.startswith(sections.WARNINGS_END) and not marks[-1][1].startswith(_WARNINGS):
            marks += [(at, _WARNINGS) for at in _warnings_start(report.lines, marks[-1][0], index)]
    if len(marks) > 1 or (marks[0][0] < 0 and report.output.command.runs_any("pytest", "py.test")):
        yield _sections(marks, len(report.lines))


def _warnings_start(lines: Sequence[str], floor: int, end: int) -> list[int]:
    """The blank line above the first whole entry, if the section's title was cut off."""
    above = takewhile(lambda at: _WARNING_ENTRY.match(lines[at]), range(end - 1, floor, -1))
    return [at for at in above if not lines[at]][-1:]


def _sections(marks: list[tuple[int, str]], end: int) -> list[tuple[str, range]]:
    return [(title, range(start + 1, stop)) for (start, title), (stop, _) in pairwise([*marks, (end, "")])]


def _take_run(report: ReportBuilder, run: list[tuple[str, range]]) -> None:
    titles = [title for title, _ in run]
    blocks: list[range] = []
    verdicts: list[int] = []
    for title, span in run:
        if title.startswith(("slowest", "Interrupted", "stopping", "Keyboard")) or "snapshot" in title:
            report.show([span.start - 1], Rendering([title]))
        elif title:
            report.drop([span.start - 1])
        if not title and _START in titles:
            continue
        if title in ("", "FAILURES", "ERRORS"):
            starts = [at for at in span if report.lines[at][:1] == "_" and _BLOCK.fullmatch(report.lines[at])]
            if title or len(titles) > 1:
                blocks += [range(start, stop) for start, stop in pairwise([*starts, span.stop])]
                span = range(span.start, starts[0] if starts else span.stop)
        if title == _START:
            sections.take_plugin_headers(report, span)
        sections.take_internal_error(report, span)
        if title in ("", _START):
            sections.take_progress(report, span, finished=span.stop < len(report.lines))
        if title in ("", _SHORT_SUMMARY):
            verdicts += sections.take_short_summary(report, span)
        elif title == "FAILURES" and span:
            sections.take_one_liners(report, span)
        elif title in ("PASSES", "XPASSES", "XFAILURES") and span.stop < len(report.lines):
            sections.take_passes(report, span)
        elif title.startswith(_WARNINGS):
            sections.take_warnings(report, span, failing=bool(blocks))
        elif title == "tests coverage":
            report.drop(at for at in span[:1] if "_ coverage: platform" in report.lines[at])
    sections.take_failures(report, blocks, verdicts)

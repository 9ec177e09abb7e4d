"""pytest's report: a header and progress, then sections under `=== title ===`, then the totals.

runs        splits the output into runs, and each run into sections
progress    the header and the results
warnings    the warnings summary
sections    the other sections, among them the failures and their short summary
failure     the block of one failure
"""

from eco.filters.testing.pytest import progress, runs, sections, warnings
from eco.filters.testing.pytest.runs import ReportSection
from eco.filters.testing.report import ReportBuilder
from eco.recogniser import Claim, Output, Rendering

CUES = (
    runs.SESSION_START,
    "= FAILURES =",
    "= ERRORS =",
    "short test summary",
    "%]",
    " passed in ",
    " passed, ",
    " failed in ",
    " failed, ",
    "INTERNALERROR>",
)

# These titles are news in themselves, or the lines below them would make no sense alone.
_KEPT_TITLE_STARTS = ("slowest", "Interrupted", "stopping", "Keyboard")


def recognise(output: Output) -> list[Claim]:
    report = ReportBuilder(output)
    for run in runs.find_runs(output):
        if summary := run.summary:
            report.summary([summary.index], summary.text, failed=summary.failed)
        _take_run(report, run.sections)
        report.end_run(summarised=run.summary is not None)
    return report.claims()


def _take_run(report: ReportBuilder, run: list[ReportSection]) -> None:
    untitled, *titled = run
    blocks: list[range] = []
    verdicts: list[int] = []
    # Above a session's title stands another program's output. With -q or after `tail` there is no such
    # title, and the untitled lines may be any part of a report.
    if not any(section.title == runs.SESSION_START for section in titled):
        span = untitled.span
        if titled:
            span, blocks = sections.split_off_blocks(report.lines, span)
        sections.take_internal_error(report, span)
        progress.take_results(report, span)
        verdicts += sections.take_short_summary(report, span)

    for section in titled:
        title, span = section.title, section.span
        _take_title(report, section)
        if title in ("FAILURES", "ERRORS"):
            span, own_blocks = sections.split_off_blocks(report.lines, span)
            blocks += own_blocks
        if title == runs.SESSION_START:
            progress.take_plugin_headers(report, span)
        sections.take_internal_error(report, span)

        if title == runs.SESSION_START:
            progress.take_results(report, span)
        elif title == runs.SHORT_SUMMARY:
            verdicts += sections.take_short_summary(report, span)
        elif title == "FAILURES":
            sections.take_one_line_failures(report, span)
        elif title in ("PASSES", "XPASSES", "XFAILURES"):
            sections.take_passes(report, span)
        elif title.startswith(runs.WARNINGS):
            warnings.take_warnings(report, span, beside_failures=bool(blocks))
        elif title == "tests coverage":
            report.drop(at for at in span[:1] if "_ coverage: platform" in report.lines[at])
    sections.take_failures(report, blocks, verdicts)


def _take_title(report: ReportBuilder, section: ReportSection) -> None:
    line = section.span.start - 1
    if section.title.startswith(_KEPT_TITLE_STARTS) or "snapshot" in section.title:
        report.show([line], Rendering([section.title]))
    else:
        report.drop([line])

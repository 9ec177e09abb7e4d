"""The sections of pytest's report that tell of failures, and those that -rA adds for other results.

A failure is told of twice. Its block has the details, and its verdict has the id by which it can be run
again. The two are paired, and the verdict becomes the block's heading:

    ____ TestCart.test_tax ____                              the block, in FAILURES
    ...
    FAILED tests/a.py::TestCart::test_tax - assert 9 == 2    the verdict, in the short summary
"""

from collections import Counter, defaultdict, deque
from collections.abc import Sequence
from itertools import pairwise

from eco.filters.testing.pytest.failure import pytest_failure
from eco.filters.testing.pytest.progress import TEST_ID
from eco.filters.testing.report import ReportBuilder, non_blank
from eco.filters.traces import fold_traces
from eco.marks import Text, times
from eco.recogniser import Rendering
from eco.shapes.test_report import FailedTest, Notes
from eco.text.pattern import Match, Pattern

_INTERNAL = "INTERNALERROR> "
_BLOCK_TITLE = Pattern(r"_++ (?!_ ).+ _++")  # But not the ruler `_ _ _ _` between two frames
# What stands before the test's name in a block's title: `ERROR at setup of test_tax`
_PHASE = Pattern(r"(?P<phase>ERROR (?:at \w+ of|collecting) |\[doctest\] |)(?P<name>.*)")
_VERDICT = Pattern(rf"(?P<outcome>FAILED|ERROR) (?P<id>{TEST_ID})(?: - (?P<message>.*))?")
_PLACE_AND_MESSAGE = Pattern(r"(?:<[^>]++>|[^\s:]++):\d++: (?P<message>.*)")


def split_off_blocks(lines: Sequence[str], span: range) -> tuple[range, list[range]]:
    """Return the lines above the first block of a failure, and the lines of each block."""
    starts = [at for at in span if lines[at].startswith("_") and _BLOCK_TITLE.fullmatch(lines[at])]
    above, *blocks = (range(start, stop) for start, stop in pairwise([span.start, *starts, span.stop]))
    return above, blocks


def take_internal_error(report: ReportBuilder, span: range) -> None:
    """Fold the trace of a crash in pytest or a plugin, and say its prefix once."""
    indices = [at for at in span if report.lines[at].startswith(_INTERNAL)]
    if not indices:
        return
    trace = [report.lines[at].removeprefix(_INTERNAL) for at in indices]
    folded = fold_traces(trace, report.output.budget)
    report.show(indices, Rendering([_INTERNAL.strip(), *folded.lines], folded.omitted))
    report.saw_failure = True


def take_short_summary(report: ReportBuilder, span: range) -> list[int]:
    """Hand over the lines about tests that did not fail. Return the verdicts, for `take_failures`."""
    lines = report.lines
    report.drop([at for at in span if lines[at].startswith("PASSED ")], "names of passing tests")
    if skips := [at for at in span if lines[at].startswith(("SKIPPED [", "XFAIL ", "XPASS "))]:
        report.show(skips, Notes([lines[at] for at in skips]))
    return [at for at in span if _is_verdict(lines[at])]


def _is_verdict(line: str) -> bool:
    if not line.startswith(("FAILED ", "ERROR ")):
        return False
    match = _VERDICT.fullmatch(line)
    return match is not None and "." in match["id"]  # An id has a file's name in it. A log line has none.


def take_one_line_failures(report: ReportBuilder, span: range) -> None:
    """With --tb=line there are no blocks. Show each different failure once, with its count.

    Each ends in a line such as `a.py:9: assert 7`, which repeats the first line of its message.
    """
    failures: list[tuple[str, ...]] = []
    pending: list[str] = []
    for line in non_blank(report.lines[span.start : span.stop]):
        if match := _PLACE_AND_MESSAGE.match(line):
            repeated = f"E   {match['message']}"
            failures.append((line, *(earlier for earlier in pending if earlier != repeated)))
            pending = []
        else:
            pending.append(line)

    counts = Counter(failures)
    shown: list[Text] = []
    for (first, *rest), count in counts.items():
        shown.append((first, " ", times(count)) if count > 1 else first)
        shown += rest
    omitted = ["the order of repeats"] if len(counts) < len(failures) else []
    report.show(span, Rendering([*shown, *pending], omitted))


def take_passes(report: ReportBuilder, span: range) -> None:
    """Keep the blocks of tests that did not fail only if some test printed something."""
    if span.stop == len(report.lines):
        return  # Nothing closed the section, so it may hold another command's output.
    lines = non_blank(report.lines[span.start : span.stop])
    if not any("Captured" in line for line in lines):
        report.drop(span, "reports of tests that did not fail")
        return
    without_rulers = [f"{line.strip('_- ')}:" if line.startswith(("___", "---")) else line for line in lines]
    report.show(span, Notes(["PASSES", *without_rulers]))


def take_failures(report: ReportBuilder, blocks: list[range], verdict_lines: list[int]) -> None:
    """Hand over each block under its verdict's id, and then each verdict that has no block."""
    verdicts = {at: match for at in verdict_lines if (match := _VERDICT.fullmatch(report.lines[at]))}
    unpaired: dict[tuple[str, str], deque[int]] = defaultdict(deque)
    for index, verdict in verdicts.items():
        unpaired[verdict["outcome"], _name_in_title(verdict["id"])].append(index)

    for block in blocks:
        if report.is_full:
            return
        title = report.lines[block.start].strip("_")[1:-1]
        phase, name = _PHASE.findall(title)[0]
        outcome = "ERROR" if phase.startswith("ERROR") else "FAILED"
        heading = title if outcome == "ERROR" else f"___ {title} ___"
        lines = report.lines[block.start + 1 : block.stop]
        if waiting := unpaired[outcome, name]:
            index = waiting.popleft()
            name = verdicts[index]["id"]
            heading = f"{phase}{name}" if outcome == "ERROR" else f"FAILED {name}"
            report.drop(_lines_of_verdict(report, index, lines))
        report.fail(block, pytest_failure(name, heading, lines, report))

    for index, verdict in verdicts.items():
        if not report.taken[index] and not report.is_full:
            report.fail([index], _failure_without_block(verdict))


def _name_in_title(test_id: str) -> str:
    """Return `TestCart.test_tax[a::b]` for `tests/a.py::TestCart::test_tax[a::b]`."""
    path, bracket, parameters = test_id.partition("[")
    return path.split("::", 1)[-1].replace("::", ".") + bracket + parameters


def _lines_of_verdict(report: ReportBuilder, index: int, block: Sequence[str]) -> range:
    """Return the verdict's line and those below it that repeat the block's message, as they do with -vv."""
    message = {line[1:].strip() for line in block if line.startswith("E")}
    end = index + 1
    while end < len(report.lines) and report.lines[end].strip() in message:
        end += 1
    return range(index, end)


def _failure_without_block(verdict: Match) -> FailedTest:
    message = verdict["message"]
    # A message that pytest cut short cannot show that two failures are the same.
    is_whole = message and not message.endswith("...")
    return FailedTest(verdict["id"], heading=verdict[0], message=(message,) if is_whole else ())

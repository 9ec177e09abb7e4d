"""pytest's report: a header and progress, then sections under `=== title ===`."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Sequence
from itertools import pairwise

from eco.filters.testing.coverage import take_coverage
from eco.filters.testing.failure import LIBRARY
from eco.filters.testing.pytest_failure import pytest_failure
from eco.filters.testing.scan import Scan, filled
from eco.pattern import Pattern
from eco.recogniser import Claim, Output, Rendering
from eco.shapes.test_report import Failure, Notes
from eco.text import counted

_COUNTS = (" passed in ", " passed, ", " failed in ", " failed, ")
CUES = ("test session starts", "= FAILURES =", "= ERRORS =", "short test summary", "%]", *_COUNTS)

_START = "test session starts"
_SHORT_SUMMARY = "short test summary info"
_TITLE = Pattern(r"=++ (.+?) =++|!{3,}+ (.+?) !++|-++ (coverage: .+?) -++")
_KNOWN_TITLE = Pattern(
    rf"{_START}|{_SHORT_SUMMARY}|X?FAILURES|ERRORS|X?PASSES|warnings summary.*|tests coverage|coverage: .*"
    r"|slowest .*durations|Interrupted: .*|stopping after .*|KeyboardInterrupt|.*snapshot report.*"
)
_SUMMARY = Pattern(
    r"(?:=++ )?((?:\d+ (?:subtests )?[a-z]+(?:, \d+ (?:subtests )?[a-z]+)*+|no tests ran)"
    r" in [\d.]+(?:s| seconds)(?: \([\d:]+\))?)(?: =++)?"
)
_OUTCOME = Pattern(r"\d (?:x?passed|x?failed|errors?|skipped|deselected|warnings?)\b|no tests ran")
_NOT_GREEN = Pattern(r"\d (?:subtests )?(?:failed|error)|^(?!.*\d x?(?:passed|failed|skipped))")
_PERCENT = r"\[ *+\d++(?:%|/\d++)\]"
_TEST_ID = r"[^\s\[]++(?:\[.*?\])?"
_PROGRESS = Pattern(
    rf"(?P<dots>(?:\S+\.\w++ )?[.FEsxXRu,]*+ *+{_PERCENT}|(?:\S+\.py )?[.FEsxX]++ *+)"
    r"|(?P<header>platform \w+ -- Python .*|(?:cachedir|rootdir|configfile|testpaths|plugins|asyncio|django"
    r"|benchmark|metadata|timeout (?:method|func_only)|base tempdir|libraries): .*"
    r"|hypothesis profile .*|timeout: [\d.]+s"
    r"|(?:collecting \.\.\. ?)?(?:collected \d+ items?(?: / \d+ \w+)*)?|created: \d+/\d+ workers?"
    r"|\d+ workers? \[\d+ items?\]|scheduling tests via \w+|bringing up nodes\.\.\.|gw\d+ [I\[].*"
    rf"|\[gw\d+\] .*Python \d.*|PASSED *+(?:{_PERCENT})?)"
    rf"|(?P<id>{_TEST_ID})(?<=\.\w+::.*)(?: <- \S+)?"
    rf"(?: (?P<outcome>PASSED|FAILED|ERROR|SKIPPED|XFAIL)(?: \(.*\))?)? *+(?:{_PERCENT})?"
    rf"|\[gw\d+\] (?:{_PERCENT} )?(?P<outcome>PASSED|FAILED|ERROR|SKIPPED|XFAIL) (?P<id>.*\S) *"
)
_BLOCK = Pattern(r"_++ (?!_ )(.+) _++")
_PHASE = Pattern(r"(ERROR (?:at \w+ of|collecting) |\[doctest\] )?(.*)")
_VERDICT = Pattern(rf"(FAILED|ERROR) ({_TEST_ID})(?: - (.*))?")
_WARNING = Pattern(r"  (\S.*?:\d+): (\w+: .*)")


def recognise(output: Output) -> list[Claim]:
    scan = Scan(output)
    for run in _runs(scan):
        _take_run(scan, run)
        scan.end_run()
    if 1 not in scan.taken:
        return []
    take_coverage(scan)
    return scan.claims()


def _runs(scan: Scan) -> Iterator[list[tuple[str, range]]]:
    """Each run's sections, as title and lines. What precedes the first title has the title ""."""
    marks = [(-1, "")]
    for index, line in enumerate(scan.lines):
        if line[:1] not in "=!-n123456789" or not line or len(line) > 300:
            continue
        if (summary := _SUMMARY.fullmatch(line)) and _OUTCOME.search(line):
            scan.summary(index, summary[1], failed=bool(_NOT_GREEN.search(summary[1])))
            yield _sections(marks, index)
            marks = [(index, "")]
        elif _TITLE.fullmatch(line) and _KNOWN_TITLE.fullmatch(title := line.strip("=!- ")):
            marks.append((index, title))
    if len(marks) > 1 or (marks[0][0] < 0 and scan.output.command.runs_any("pytest", "py.test")):
        yield _sections(marks, len(scan.lines))


def _sections(marks: list[tuple[int, str]], end: int) -> list[tuple[str, range]]:
    return [(title, range(start + 1, stop)) for (start, title), (stop, _) in pairwise([*marks, (end, "")])]


def _take_run(scan: Scan, run: list[tuple[str, range]]) -> None:
    titles = [title for title, _ in run]
    blocks: list[range] = []
    verdicts: list[int] = []
    for title, span in run:
        if title.startswith(("slowest", "Interrupted", "stopping", "Keyboard")) or "snapshot" in title:
            scan.show([span.start - 1], Rendering([title]))
        elif title:
            scan.drop([span.start - 1])
        if not title and _START in titles:
            continue
        if title in ("", "FAILURES", "ERRORS"):
            starts = [at for at in span if scan.lines[at][:1] == "_" and _BLOCK.fullmatch(scan.lines[at])]
            if title or len(titles) > 1:
                blocks += [range(start, stop) for start, stop in pairwise([*starts, span.stop])]
                span = range(span.start, starts[0] if starts else span.stop)
        if title in ("", _START):
            _take_progress(scan, span, finished=span.stop < len(scan.lines))
        if title in ("", _SHORT_SUMMARY):
            verdicts += _take_short_summary(scan, span)
        elif title == "FAILURES" and span:
            _take_one_liners(scan, span)
        elif title in ("PASSES", "XPASSES", "XFAILURES"):
            _take_passes(scan, span)
        elif title.startswith("warnings summary"):
            _take_warnings(scan, span, failing=bool(blocks))
        elif title == "tests coverage":
            scan.drop(at for at in span[:1] if "_ coverage: platform" in scan.lines[at])
    _take_failures(scan, blocks, verdicts)


def _take_progress(scan: Scan, span: range, *, finished: bool) -> None:
    found = [(at, match) for at in span if scan.lines[at] and (match := _PROGRESS.fullmatch(scan.lines[at]))]
    # xdist announces each test. Otherwise a bare id is a listing, or says whose output follows.
    announced = any(match[0].startswith("[gw") for _, match in found)
    if not finished:
        # The run hung, crashed or was cut off: its last lines say where, and dots are all there is.
        found = [(at, match) for at, match in found[:-2] if not match["dots"]]
    passed = []
    for index, match in found:
        if match["outcome"] in ("FAILED", "ERROR"):
            scan.mention(index, match["id"])
        elif not match["id"]:
            scan.drop([index])
        elif match["outcome"] or announced:
            passed.append(index)
    if not finished and passed:
        note = counted(len(passed), "line") + " of tests that did not fail"
        scan.show(passed, Rendering([f"[+{note}]"], [note]))
    scan.drop(passed, "names of tests that did not fail")


def _take_short_summary(scan: Scan, span: range) -> list[int]:
    """Returns the lines that name a failure."""
    scan.drop((at for at in span if scan.lines[at].startswith("PASSED ")), "names of passing tests")
    if skips := [at for at in span if scan.lines[at].startswith(("SKIPPED [", "XFAIL ", "XPASS "))]:
        scan.show(skips, Notes([scan.lines[at] for at in skips]))
    named = (at for at in span if scan.lines[at].startswith(("FAILED ", "ERROR ")))
    return [at for at in named if (match := _VERDICT.fullmatch(scan.lines[at])) and "." in match[2]]


def _take_one_liners(scan: Scan, span: range) -> None:
    """--tb=line has no blocks."""
    counts = Counter(filled(scan.lines[span.start : span.stop]))
    lines = [f"{line} [×{count}]" if count > 1 else line for line, count in counts.items()]
    scan.show(span, Rendering(lines, ["the order of repeated lines"] if counts.total() > len(counts) else ()))


def _take_passes(scan: Scan, span: range) -> None:
    if any("Captured" in scan.lines[at] for at in span):
        lines = filled([scan.lines[at] for at in span])
        short = [f"{line.strip('_- ')}:" if line.startswith(("___", "---")) else line for line in lines]
        scan.show(span, Notes(["PASSES", *short]))
    else:
        scan.drop(span, "reports of tests that did not fail")


def _take_warnings(scan: Scan, span: range, *, failing: bool) -> None:
    """The project's own warnings, one line each. Beside failures, deprecations are left to the count."""
    end = next((at + 1 for at in span if scan.lines[at].startswith("-- Docs: ")), span.stop)
    span = range(span.start, end)
    matches = [match for at in span if (match := _WARNING.fullmatch(scan.lines[at]))]
    if not matches:
        return
    asked = any(word.startswith("-W") for part in scan.output.command.parts for word in part.argv)
    own: dict[str, str] = {}
    for match in matches:
        if asked or not (LIBRARY.search(match[1]) or (failing and "Deprecat" in match[2])):
            own.setdefault(match[2], match[0].strip())
    limit = scan.output.budget.limit(30 if asked else 3, floor=1)
    shown = sorted(own.values(), key=lambda line: "Deprecat" in line)[:limit]
    more = [f"[+{counted(len(own) - limit, 'more warning')}]"] if len(own) > limit else []
    scan.show(span, Rendering([*shown, *more], ["details of warnings"]))


def _take_failures(scan: Scan, blocks: list[range], verdicts: list[int]) -> None:
    """A block is titled `Class.test`; the short summary has the id that can be run again."""
    unpaired: defaultdict[tuple[str, str], deque[tuple[int, str]]] = defaultdict(deque)
    matches = [(at, match) for at in verdicts if (match := _VERDICT.fullmatch(scan.lines[at]))]
    for index, match in matches:
        path, bracket, parameters = match[2].partition("[")
        title = path.split("::", 1)[-1].replace("::", ".") + bracket + parameters
        unpaired[match[1], title].append((index, match[2]))
    for block in blocks:
        title = scan.lines[block.start].strip("_")[1:-1]
        phase, name = _PHASE.findall(title)[0]
        is_error = phase.startswith("ERROR")
        heading = title if is_error else f"___ {title} ___"
        lines = scan.lines[block.start + 1 : block.stop]
        if waiting := unpaired["ERROR" if is_error else "FAILED", name]:
            index, name = waiting.popleft()
            heading = f"{phase if is_error else 'FAILED '}{name}"
            scan.drop(_verdict_lines(scan, index, lines))
        scan.fail(block, pytest_failure(name, heading, lines, scan.output.budget))
    for index, match in matches:
        if not scan.taken[index]:
            whole = match[3] and not match[3].endswith("...")
            scan.fail([index], Failure(match[2], match[0], message=(match[3],) if whole else ()))


def _verdict_lines(scan: Scan, index: int, block: Sequence[str]) -> range:
    """In CI and with -vv, the short summary repeats every line of the message."""
    message = {line[1:].strip() for line in block if line.startswith("E")}
    end = index + 1
    while end < len(scan.lines) and scan.lines[end].strip() in message:
        end += 1
    return range(index, end)

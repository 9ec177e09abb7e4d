"""What becomes of each section of pytest's report."""

from collections import Counter, defaultdict, deque
from collections.abc import Sequence
from itertools import takewhile

from eco.filters.testing.failure import is_in_library
from eco.filters.testing.pytest.failure import pytest_failure
from eco.filters.testing.report import ReportBuilder, filled
from eco.filters.traces import fold_traces
from eco.marks import Gap, Text, concatenated, times
from eco.recogniser import Rendering
from eco.shapes.test_report import FailedTest, Notes
from eco.text.pattern import Pattern

WARNINGS_END = "-- Docs: "

_WARNING_PLACES = 3
_FEW_WARNINGS = 3
_INTERNAL = "INTERNALERROR> "
_PERCENT = r"\[ *+\d++(?:%|/\d++)\]"
_TEST_ID = r"[^\s\[]++(?:\[.*?\])?"
_OUTCOME = r"(?P<outcome>PASSED|FAILED|ERROR|SKIPPED|XFAIL)"
_HEADERS = (
    r"platform \w+ -- Python .*|hypothesis profile .*|timeout: [\d.]+s",
    r"(?:cachedir|rootdir|configfile|testpaths|plugins|asyncio|django|benchmark|metadata|libraries): .*",
    r"(?:timeout method|timeout func_only|base tempdir): .*",
    r"(?:collecting \.\.\. ?)?(?:collected \d+ items?(?: / \d+ \w+)*)?",
    r"created: \d+/\d+ workers?|\d+ workers? \[\d+ items?\]|scheduling tests via \w+",
    r"bringing up nodes\.\.\.|gw\d+ [I\[].*|\[gw\d+\] .*Python \d.*",
    rf"PASSED *+(?:{_PERCENT})?",
)
_PROGRESS = Pattern(
    # tests/a.py ..F.s   [ 40%]
    rf"(?P<dots>(?:\S+\.\w++ )?[.FEsxXRu,]*+ *+{_PERCENT}|(?:\S+\.py )?[.FEsxX]++ *+)"
    rf"|(?P<header>{'|'.join(_HEADERS)})"
    # tests/a.py::test_add SKIPPED (no database)   [ 40%]
    rf"|(?P<id>{_TEST_ID})(?<=\.\w+::.*)(?: <- \S+)?(?: {_OUTCOME}(?: \(.*\))?)? *+(?:{_PERCENT})?"
    # [gw1] [ 40%] PASSED tests/a.py::test_add
    rf"|\[gw\d+\] (?:{_PERCENT} )?{_OUTCOME} (?P<id>.*\S) *"
)
_PHASE = Pattern(r"(ERROR (?:at \w+ of|collecting) |\[doctest\] )?(.*)")
_VERDICT = Pattern(rf"(FAILED|ERROR) ({_TEST_ID})(?: - (.*))?")
_ONE_LINER = Pattern(r"(?:<[^>]++>|[^\s:]++):\d++: (.*)")
_WARNING = Pattern(r"  (\S.*?:\d+): (\w+: .*)")  # a.py:3: DeprecationWarning: old


def take_plugin_headers(report: ReportBuilder, span: range) -> None:
    """Plugins describe the environment just above `rootdir`. A seed is needed to repeat the run."""
    end = next((at for at in span[:100] if report.lines[at].startswith("rootdir: ")), span.start)
    unknown = [at for at in range(span.start, end) if not _PROGRESS.fullmatch(report.lines[at])]
    report.drop((at for at in unknown if "seed" not in report.lines[at]), "plugins' headers")


def take_progress(report: ReportBuilder, span: range, *, finished: bool) -> None:
    found = [
        (at, match) for at in span if report.lines[at] and (match := _PROGRESS.fullmatch(report.lines[at]))
    ]
    # xdist announces each test. Otherwise a bare id is a listing, or says whose output follows.
    announced = any(match[0].startswith("[gw") for _, match in found)
    only_skips = {match["outcome"] for _, match in found} <= {None, "SKIPPED"}
    if skips := [at for at, match in found if match["outcome"] and only_skips]:
        # Why nothing ran is the news.
        report.show(skips, Notes([report.lines[at] for at in skips]))
    for index, match in found:
        if match["outcome"] in ("FAILED", "ERROR"):
            report.mention([index], match["id"])
        elif match["outcome"] or (match["id"] and announced):
            report.passed([index])
        elif match["header"] is not None or (match["dots"] and finished):
            report.drop([index])


def take_internal_error(report: ReportBuilder, span: range) -> None:
    if indices := [at for at in span if report.lines[at].startswith(_INTERNAL)]:
        folded = fold_traces(
            [report.lines[at].removeprefix(_INTERNAL) for at in indices], report.output.budget
        )
        report.show(indices, Rendering([_INTERNAL.strip(), *folded.lines], folded.omitted))
        report.red = True


def take_short_summary(report: ReportBuilder, span: range) -> list[int]:
    """Returns the lines that name a failure."""
    report.drop((at for at in span if report.lines[at].startswith("PASSED ")), "names of passing tests")
    if skips := [at for at in span if report.lines[at].startswith(("SKIPPED [", "XFAIL ", "XPASS "))]:
        report.show(skips, Notes([report.lines[at] for at in skips]))
    named = (at for at in span if report.lines[at].startswith(("FAILED ", "ERROR ")))
    return [at for at in named if (match := _VERDICT.fullmatch(report.lines[at])) and "." in match[2]]


def take_one_liners(report: ReportBuilder, span: range) -> None:
    """--tb=line has no blocks. Each failure ends in its place, which repeats the message's first line."""
    entries: list[tuple[str, ...]] = []
    entry: list[str] = []
    for line in filled(report.lines[span.start : span.stop]):
        if match := _ONE_LINER.match(line):
            entries.append((line, *(each for each in entry if each != f"E   {match[1]}")))
            entry = []
        else:
            entry.append(line)
    counts = Counter(entries)
    lines = [
        line
        for (first, *rest), n in counts.items()
        for line in ((first, " ", times(n)) if n > 1 else first, *rest)
    ]
    report.show(
        span, Rendering([*lines, *entry], ["the order of repeats"] if len(entries) > len(counts) else ())
    )


def take_passes(report: ReportBuilder, span: range) -> None:
    if any("Captured" in report.lines[at] for at in span):
        lines = filled([report.lines[at] for at in span])
        short = [f"{line.strip('_- ')}:" if line.startswith(("___", "---")) else line for line in lines]
        report.show(span, Notes(["PASSES", *short]))
    else:
        report.drop(span, "reports of tests that did not fail")


def take_warnings(report: ReportBuilder, span: range, *, failing: bool) -> None:
    """Each warning once, with its whole text. Libraries' are shown only if the run has little else to say."""
    found = {at: match for at in span if (match := _WARNING.fullmatch(report.lines[at]))}
    if not found:
        return
    last = next((at for at in span if report.lines[at].startswith(WARNINGS_END)), span.stop - 1)
    places: defaultdict[tuple[str, ...], dict[str, None]] = defaultdict(dict)
    for (at, match), end in zip(found.items(), [*list(found)[1:], last + 1], strict=True):
        rest = list(takewhile(lambda line: line.startswith("  "), report.lines[at + 1 : end]))
        text = rest[:-1] if rest and rest[-1].startswith("    ") else rest  # The last line is source.
        places[match[2], *filled(text)][match[1]] = None
    if not report.lines[last].startswith(WARNINGS_END):
        last = max(found) + len(rest)
    asked = any(word.startswith("-W") for part in report.output.command.parts for word in part.argv)
    with_libraries = asked or (not failing and len(places) <= _FEW_WARNINGS)
    texts = [text for text, where in places.items() if with_libraries or not all(map(is_in_library, where))]
    texts.sort(key=lambda text: "Deprecat" in text[0])
    del texts[report.output.budget.limit(30 if asked else _FEW_WARNINGS if failing else 6, floor=1) :]
    lines: list[Text] = []
    for first, *others in texts:
        where = list(places[first, *others])
        more = [Gap(len(where) - _WARNING_PLACES, "", "more")] if len(where) > _WARNING_PLACES else []
        lines += [concatenated([concatenated([*where[:_WARNING_PLACES], *more], " "), first], ": "), *others]
    if texts and len(places) > len(texts):
        lines.append(Gap(len(places) - len(texts), "more warning"))
    report.show(range(span.start, last + 1), Rendering(lines, ["details of warnings"]))


def take_failures(report: ReportBuilder, blocks: list[range], verdicts: list[int]) -> None:
    """A block is titled `Class.test`; the short summary has the id that can be run again."""
    unpaired: defaultdict[tuple[str, str], deque[tuple[int, str]]] = defaultdict(deque)
    matches = [(at, match) for at in verdicts if (match := _VERDICT.fullmatch(report.lines[at]))]
    for index, match in matches:
        path, bracket, parameters = match[2].partition("[")
        title = path.split("::", 1)[-1].replace("::", ".") + bracket + parameters
        unpaired[match[1], title].append((index, match[2]))
    for block in takewhile(lambda _: not report.is_full, blocks):
        title = report.lines[block.start].strip("_")[1:-1]
        phase, name = _PHASE.findall(title)[0]
        is_error = phase.startswith("ERROR")
        heading = title if is_error else f"___ {title} ___"
        lines = report.lines[block.start + 1 : block.stop]
        if waiting := unpaired["ERROR" if is_error else "FAILED", name]:
            index, name = waiting.popleft()
            heading = f"{phase if is_error else 'FAILED '}{name}"
            report.drop(_verdict_lines(report, index, lines))
        report.fail(block, pytest_failure(name, heading, lines, report))
    for index, match in matches:
        if not report.taken[index] and not report.is_full:
            whole = match[3] and not match[3].endswith("...")
            report.fail([index], FailedTest(match[2], match[0], message=(match[3],) if whole else ()))


def _verdict_lines(report: ReportBuilder, index: int, block: Sequence[str]) -> range:
    """In CI and with -vv, the short summary repeats every line of the message."""
    message = {line[1:].strip() for line in block if line.startswith("E")}
    end = index + 1
    while end < len(report.lines) and report.lines[end].strip() in message:
        end += 1
    return range(index, end)

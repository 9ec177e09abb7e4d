"""`go test`, plain, with -v and with -json. Panics and race reports are left to the stack-trace filter.

With -v a test's output comes before its result, and parallel tests take turns:

    === RUN   TestAdd
    === PAUSE TestAdd
    === RUN   TestTax
        tax_test.go:9: got 3            belongs to TestTax
    === CONT  TestAdd
    --- PASS: TestAdd (0.00s)
    --- FAIL: TestTax (0.00s)
    FAIL    example.org/cart    0.003s

So the lines are gathered by test until the package's own result, and only then handed to the report.
"""

from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby

import msgspec
from msgspec.structs import replace

from eco.claims.apply import apply_filters
from eco.filters.testing.failure import failure_of
from eco.filters.testing.report import ReportBuilder, dedented, non_blank
from eco.filters.traces import fold_traces
from eco.lines import texts_of
from eco.marks import Gap, Text, written
from eco.recogniser import Claim, Output, Recogniser, Rendering
from eco.text.pattern import Pattern

CUES = ("--- FAIL: ", "--- PASS: ", "=== RUN ", "ok  \t", "FAIL\t")
JSON_CUES = ('"Action":"output"',)

_MOST_PASSING_PACKAGES = 10  # A judgement.

_LINE = Pattern(
    r"=== (?P<state>RUN|PAUSE|CONT|NAME) *+(?P<test>\S*)"  # === RUN   TestAdd
    r"| *+--- (?P<state>PASS|FAIL|SKIP): (?P<test>\S++) \([\d.]+s\)"  # --- PASS: TestAdd (0.00s)
    r"|(?P<package_result>ok  |FAIL)\t\S++[\t ].*"  # ok  example.org/cart  0.003s
    r"|(?P<ceremony>PASS|FAIL|exit status 1|\?   \t\S++\t\[no test files\])"
)
_CRASH_STARTS = ("panic: ", "fatal error: ", "==================", "runtime: ", "SIG", "signal: ")
_EVENT_STARTS = ('{"Time":', '{"Action":', '{"ImportPath":')


class _Test(msgspec.Struct):
    name: str
    state: str
    """The word in its last marker, such as RUN or PASS."""
    markers: list[int] = []
    """Its lines that start with `===` or `---`."""
    output: list[int] = []

    @property
    def function(self) -> str:
        """The name without that of any subtest."""
        return self.name.partition("/")[0]

    @property
    def is_running(self) -> bool:
        # What an example printed comes after its result.
        return self.state in ("RUN", "CONT", "NAME") or self.name.startswith("Example")


class _Package:
    """The tests of one package, as far as their lines have been read."""

    def __init__(self) -> None:
        self._tests: dict[str, _Test] = {}
        self.current: _Test | None = None
        """The test that the next line of output would belong to."""

    def add_marker(self, index: int, name: str, state: str) -> None:
        test = self._tests.setdefault(name, _Test(name, state))
        test.markers.append(index)
        # NAME only says whose output follows. With -count, one failure among passes is a failure.
        if state != "NAME" and test.state != "FAIL":
            test.state = state
        self.current = test if name and state != "PAUSE" else None

    def add_output(self, index: int, line: str) -> None:
        """Give the line to the current test if it logged or printed it. Anything else ends its turn."""
        if not self.current:
            return
        is_logged = line.startswith("    ")
        is_printed = self.current.is_running and not line.startswith(_CRASH_STARTS)
        if is_logged or is_printed:
            self.current.output.append(index)
        else:
            self.current = None

    def hand_to(self, report: ReportBuilder) -> None:
        """Tell the report of each test. The lines of one that never finished stay as they are."""
        failed = [test.name for test in self._tests.values() if test.state == "FAIL"]
        with_failed_subtests = {name.rpartition("/")[0] for name in failed}
        for test in self._tests.values():
            if report.is_full:
                return
            indices = sorted(test.markers + test.output)
            lines = dedented([report.lines[at] for at in test.output])
            heading = f"--- {test.state}: {test.name}"
            if test.state == "FAIL" and (lines or test.name not in with_failed_subtests):
                failure = failure_of(test.name, heading, lines, report.fold(lines))
                # Log lines have places too; the failure is the last.
                report.fail(indices, replace(failure, places=failure.places[::-1]))
            elif test.state in ("FAIL", "PAUSE") or not test.name:
                report.drop(test.markers)
            elif test.state == "SKIP":
                report.skipped(indices, [heading, *lines[-1:]], test.function)  # The last line says why.
            elif test.state == "PASS" and lines:
                report.note(indices, [heading, *lines])
                report.passed([], test.function)
            elif test.state == "PASS":
                report.passed(indices, test.function)


def recognise(output: Output) -> list[Claim]:
    report = ReportBuilder(output)
    package = _Package()
    ceremony: list[int] = []
    passing_packages: list[int] = []
    for index, line in enumerate(output.lines):
        match = _LINE.fullmatch(line)
        if not match:
            package.add_output(index, line)
        elif match["state"]:
            package.add_marker(index, match["test"], match["state"])
        elif match["ceremony"]:
            ceremony.append(index)
            package.current = None
        else:
            package.hand_to(report)
            report.end_run()
            package = _Package()
            if match["package_result"] == "FAIL":
                report.summary([index], line, failed=True)
            else:
                passing_packages.append(index)
    package.hand_to(report)
    _take_passing_packages(report, passing_packages)
    if report.saw_failure or report.saw_success:  # Otherwise a bare PASS or FAIL is some other program's.
        report.drop(ceremony)
    return report.claims()


def _take_passing_packages(report: ReportBuilder, indices: list[int]) -> None:
    """Show the first few `ok` lines and any that give a coverage, and count the others."""
    plain = [at for at in indices if "coverage:" not in report.lines[at]]
    counted = plain[report.output.budget.limit(_MOST_PASSING_PACKAGES, floor=3) :]
    if len(counted) > 2:
        report.show(counted, Rendering.of_gap(Gap(len(counted), "more package", " ok")))
    for index in indices:
        report.summary([index], report.lines[index], failed=False)


class _Event(msgspec.Struct, rename="pascal"):
    """One line of `go test -json`."""

    action: str
    output: str = ""
    package: str = ""
    test: str = ""


def recognise_json(output: Output) -> list[Claim]:
    """Put the text of `go test -v` together from the events, a package at a time, and filter that."""
    indices = []
    events_of_package: dict[str, list[_Event]] = defaultdict(list)
    for index, line in enumerate(output.lines):
        if event := _parse_event(line):
            indices.append(index)
            events_of_package[event.package].append(event)
    text = "".join(turn for events in events_of_package.values() for turn in _as_verbose(events))
    filtered = apply_filters(replace(output, lines=text.split("\n")), [Recogniser("go", recognise)])
    if not filtered.steps:
        return []

    # Traces are found in plain text, so each line that holds a mark is put back afterwards.
    with_marks: dict[Text, Text] = {written(line.text): line.text for line in filtered.lines}
    folded = fold_traces(non_blank(texts_of(filtered.lines)), output.budget)
    lines = [with_marks.get(line, line) for line in folded.lines]
    omitted = [note for step in filtered.steps for note in step.omitted]
    return [Claim(indices, Rendering(lines, ["JSON events", *omitted, *folded.omitted]))]


def _parse_event(line: str) -> _Event | None:
    if not line.startswith(_EVENT_STARTS):
        return None
    try:
        return msgspec.json.decode(line, type=_Event)
    except msgspec.DecodeError:
        return None


def _as_verbose(events: list[_Event]) -> Iterator[str]:
    """Yield what each test printed in each of its turns, under a marker that says whose it is."""
    printing = [event for event in events if event.output]
    for test, turn in groupby(printing, lambda event: event.test):
        text = "".join(event.output for event in turn)
        if test and not text.startswith("==="):
            yield f"=== NAME {test}\n"
        yield text

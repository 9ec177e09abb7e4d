"""go test, plain, -v and -json. Panics and race reports are left to the stack-trace filter."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby

import msgspec
from msgspec.structs import replace

from eco.claims.apply import apply_filters
from eco.filters.testing.failure import failure_of
from eco.filters.testing.report import ReportBuilder, dedented, filled
from eco.filters.traces import fold_traces
from eco.lines import texts_of
from eco.marks import Gap, Text, written
from eco.recogniser import Claim, Output, Recogniser, Rendering
from eco.text.pattern import Pattern

CUES = ("--- FAIL: ", "--- PASS: ", "=== RUN ", "ok  \t", "FAIL\t")
JSON_CUES = ('"Action":"output"',)

_LINE = Pattern(
    r"=== (?P<event>RUN|PAUSE|CONT|NAME) *+(?P<name>\S*)"  # === RUN   TestAdd
    r"| *+--- (?P<event>PASS|FAIL|SKIP): (?P<name>\S++) \([\d.]+s\)"  # --- PASS: TestAdd (0.00s)
    r"|(?P<event>ok  |FAIL)\t\S++[\t ].*"  # ok  example.org/cart  0.003s
    r"|(?P<event>\?)   \t\S++\t\[no test files\]"
    r"|(?P<ceremony>PASS|FAIL|exit status 1)"
)
_CRASH = ("panic: ", "fatal error: ", "==================", "runtime: ", "SIG", "signal: ")


class _Event(msgspec.Struct, rename="pascal"):
    action: str
    output: str = ""
    package: str = ""
    test: str = ""


class _Package:
    """With -v a test's output comes before its result, and parallel tests take turns."""

    def __init__(self) -> None:
        self.markers: defaultdict[str, list[int]] = defaultdict(list)
        self.output: defaultdict[str, list[int]] = defaultdict(list)
        self.states: dict[str, str] = {}
        self.current = ""

    def mark(self, index: int, name: str, event: str) -> None:
        self.markers[name].append(index)
        # With -count, one failure among passes is a failure.
        if name not in self.states or (event != "NAME" and self.states[name] != "FAIL"):
            self.states[name] = event
        self.current = "" if event == "PAUSE" else name

    def offer(self, index: int, line: str) -> None:
        if not self.current:
            return
        running = self.states[self.current] in ("RUN", "CONT", "NAME") or self.current.startswith("Example")
        if line.startswith("    ") or (running and not line.startswith(_CRASH)):
            self.output[self.current].append(index)
        else:
            self.current = ""

    def hand_to(self, report: ReportBuilder) -> None:
        parents = {name.rpartition("/")[0] for name, state in self.states.items() if state == "FAIL"}
        for name, state in self.states.items():
            if report.is_full:
                return
            indices = sorted(self.markers[name] + self.output[name])
            lines = dedented([report.lines[at] for at in self.output[name]])
            heading = f"--- {state}: {name}"
            if state == "FAIL" and (lines or name not in parents):
                failure = failure_of(name, heading, lines, report.fold(lines))
                # Log lines have places too; the failure is the last.
                report.fail(indices, replace(failure, places=failure.places[::-1]))
            elif state in ("FAIL", "PAUSE") or not name:
                report.drop(self.markers[name])
            elif state in ("PASS", "SKIP") and lines:
                report.note(indices, [heading, *lines])
            elif state in ("PASS", "SKIP"):
                report.passed(indices)


def recognise(output: Output) -> list[Claim]:
    report, package = ReportBuilder(output), _Package()
    ceremony, passing = [], []
    for index, line in enumerate(output.lines):
        match = _LINE.fullmatch(line) if line else None
        if not match:
            package.offer(index, line)
        elif match["name"] is not None:
            package.mark(index, match["name"], match["event"])
        elif match["ceremony"] or match["event"] == "?":
            ceremony.append(index)
            package.current = ""
        else:
            package.hand_to(report)
            report.end_run()
            package = _Package()
            if match["event"] == "FAIL":
                report.summary([index], line, failed=True)
            else:
                passing.append(index)
    package.hand_to(report)
    _take_passing_packages(report, passing)
    if report.red or report.green:
        report.drop(ceremony)
    return report.claims()


def _take_passing_packages(report: ReportBuilder, indices: list[int]) -> None:
    plain = [at for at in indices if "coverage:" not in report.lines[at]]
    limit = report.output.budget.limit(10, floor=3)
    if len(plain) > limit + 2:
        report.show(plain[limit:], Rendering.of_gap(Gap(len(plain) - limit, "more package", " ok")))
    for index in indices:
        report.summary([index], report.lines[index], failed=False)


def _as_verbose(events: list[_Event]) -> Iterator[str]:
    for test, turn in groupby((event for event in events if event.output), lambda event: event.test):
        text = "".join(event.output for event in turn)
        yield f"=== NAME {test}\n{text}" if test and not text.startswith("===") else text


def recognise_json(output: Output) -> list[Claim]:
    """The events hold the text of `go test -v`, with packages interleaved."""
    indices = []
    events: defaultdict[str, list[_Event]] = defaultdict(list)
    for index, line in enumerate(output.lines):
        if line.startswith(('{"Time":', '{"Action":', '{"ImportPath":')):
            try:
                event = msgspec.json.decode(line, type=_Event)
            except msgspec.DecodeError:
                continue
            indices.append(index)
            events[event.package].append(event)
    lines = "".join(text for package in events.values() for text in _as_verbose(package)).split("\n")
    filtered = apply_filters(replace(output, lines=lines), [Recogniser("go", recognise)])
    if not filtered.steps:
        return []
    # Traces are found in plain text, so each line that holds a mark is put back afterwards.
    texts: dict[Text, Text] = {written(line.text): line.text for line in filtered.lines}
    folded = fold_traces(filled(texts_of(filtered.lines)), output.budget)
    omitted = ["JSON events", *(note for step in filtered.steps for note in step.omitted), *folded.omitted]
    return [Claim(indices, Rendering([texts.get(line, line) for line in folded.lines], omitted))]

"""Collects what a runner's parser found, and turns it into claims.

A parser says what each line is, and the builder decides what becomes of it:

    report = ReportBuilder(output)
    report.drop([0])                                    # a banner
    report.passed([1])                                  # test_add ... ok
    report.mention([2], "test_tax")                     # test_tax ... FAIL
    report.fail(range(3, 9), failure)                   # the details of test_tax
    report.summary([9], "1 failed", failed=True)
    report.end_run()
    return report.claims()                              # the failure and the summary

One output may hold several runs. Lines that the parser does not hand over stay as they are.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import chain, groupby
from textwrap import dedent

from msgspec.structs import replace

from eco.filters.listings.search import is_searched
from eco.filters.testing.coverage import coverage_tables
from eco.filters.testing.failure import message_in
from eco.filters.testing.results import (
    Result,
    are_few,
    is_verbose,
    name_skipped,
    name_what_ran,
    without_timing,
)
from eco.filters.traces import fold_traces, spare_characters
from eco.marks import Gap, Text
from eco.recogniser import Claim, Output, Rendering, Shape
from eco.shapes.fitting import REPORT_CHARACTERS
from eco.shapes.test_report import LONG_MESSAGE_CHARACTERS, FailedTest, Failures, Notes
from eco.text.pattern import Pattern
from eco.text.severity import is_error, suspects

# All of these are judgements.
_FEW_FAILURES = 5
_MOST_DETAILED_ERRORS = 30  # After runs with so many different errors, a later run's failures are all brief.
_MOST_FAILURES = 3000  # Parsing more would take too long. The general selector picks from the rest.
_MOST_FOLDS = 300  # Folding traces is slow, and so late a failure is seldom shown in detail.
_MOST_WORDS_IN_A_MENTION = 40
_MOST_RUNS_WITH_NAMES = 10  # Each of Go's packages is a run, and there may be hundreds.

# These repeat the exit code without giving a reason for it.
_RELAYED_EXIT = Pattern(r"g?make(?:\[\d+\])?: \*\*\*|npm (?:error|ERR!)|error Command failed| ?ELIFECYCLE")
_FINDING = Pattern(r"[\w./-]++:\d++:\d++: (?!warning|note)")  # A linter's needs no error word: a.py:2:8: F401


class ReportBuilder:
    """Lines are given as indices into `lines`. One that is handed over twice goes to the first call."""

    def __init__(self, output: Output) -> None:
        self.output = output
        self.lines = output.lines
        self.taken = bytearray(len(output.lines))
        """For each line, whether it has been handed over."""
        self.saw_success = False
        """A summary said that all is well."""
        self.saw_failure = False
        self.warnings_shown: set[str] = set()
        """The messages of the warnings that earlier runs in this output have shown."""

        self._claims: list[Claim] = []
        self._failed_runs: list[tuple[list[int], Failures]] = []
        self._dropped: list[int] = []
        self._omitted: list[str] = []
        self._notes: dict[Hashable, list[Sequence[str]]] = defaultdict(list)
        """Notes with the same long message share a key."""
        self._note_indices: list[int] = []
        self._mentions: list[tuple[Sequence[int], Sequence[str]]] = []
        self._failed_names: set[str] = set()
        self._errors_of_earlier_runs: set[str] = set()
        self._failure_count = 0
        self._fold_count = 0
        self._run_count = 0

        # These are of the current run.
        self._passed: list[Result] = []
        self._skipped: list[Result] = []
        self._failures: list[FailedTest] = []
        self._failure_indices: list[int] = []

    @property
    def is_full(self) -> bool:
        """The parser should stop handing over failures."""
        return self._failure_count >= _MOST_FAILURES

    def drop(self, indices: Iterable[int], omitted: str = "") -> None:
        """Leave lines out. Saying what is `omitted` has the full output saved; ceremony needs no word."""
        taken = self._take(indices)
        self._dropped += taken
        if taken and omitted:
            self._omitted.append(omitted)

    def show(self, indices: Iterable[int], shape: Shape) -> None:
        """Show the shape in place of the lines."""
        self._claims.append(Claim(self._take(indices), shape))

    def summary(self, indices: Iterable[int], text: str, *, failed: bool) -> None:
        """Show the runner's own totals."""
        self.show(indices, Rendering([text]))
        if failed:
            self.saw_failure = True
        else:
            self.saw_success = True

    def note(self, indices: Iterable[int], lines: Sequence[str]) -> None:
        """Add something of lesser interest, such as a test's log, whose first line says where it came from.

        The notes of the whole output share one budget. A long message that many tests log is shown once.
        """
        self._note_indices += self._take(indices)
        message = "\n".join(message_in(lines[1:]))
        key = message if len(message) >= LONG_MESSAGE_CHARACTERS else len(self._notes)
        self._notes[key].append(lines)

    def passed(self, indices: Sequence[int], function: str = "", suite: str = "") -> None:
        """Record the lines of one test that ran and did not fail, or a line that heads some."""
        self._passed.append(Result(indices, [self.lines[at] for at in indices], function, suite))

    def skipped(self, indices: Sequence[int], lines: Sequence[str], function: str = "") -> None:
        """Record a test that did not run. `lines` name it, and perhaps say why."""
        self._skipped.append(Result(indices, lines, function))

    def fail(self, indices: Sequence[int], failure: FailedTest, *aliases: str) -> None:
        """Record the details of one failure. A mention may call it by one of the `aliases`."""
        if indices[-1] == len(self.lines) - 1 and failure.lines:
            # Nothing closed it, so it may hold another command's output: it must not be merged away.
            self.show(indices, Failures([failure]))
        else:
            self._failures.append(failure)
            self._failure_indices += self._take(indices)
        self._failure_count += 1
        self._failed_names.update([failure.name, *aliases])
        self.saw_failure = True

    def mention(self, indices: Sequence[int], *names: str) -> None:
        """Record lines that only name failures. They go if the details of each are found too."""
        self._mentions.append((indices, names))
        self.saw_failure = True

    def fold(self, lines: Sequence[str]) -> Rendering:
        """Return a failure's lines with their traces folded. The first failure may keep more frames."""
        self._fold_count += 1
        if not lines or self._fold_count > _MOST_FOLDS:
            return Rendering(lines)
        spare = spare_characters(self.output) if self._fold_count == 1 else 0
        return fold_traces(lines, self.output.budget, spare)

    def end_run(self, *, summarised: bool = True) -> None:
        """Decide on the results so far. A run that is not `summarised` hung, crashed or was cut off."""
        if self._passed or self._skipped:
            self._run_count += 1
        wants_names = self._run_count <= _MOST_RUNS_WITH_NAMES and is_verbose(self.output.command)
        if self._passed:
            self._claim_passed(summarised, wants_names)
        if self._skipped:
            is_wanted = wants_names or not (self._passed or self.saw_failure)  # Why did nothing run?
            shape = name_skipped(self._skipped, self.output.budget, is_wanted=is_wanted)
            self.show(_indices_of(self._skipped), shape)
        if self._failures:
            self._close_failures()
        self._passed = []
        self._skipped = []
        self._failures = []
        self._failure_indices = []

    def claims(self) -> list[Claim]:
        """Return the claims for the whole output, or none where it is better left as it is."""
        self.end_run(summarised=False)
        if is_searched(self.output):
            return []  # These lines were asked for.
        self._drop_mentions()
        if not any(self.taken):
            return []
        for table in coverage_tables(self.lines, self.output.budget):
            if not self.taken[table.indices[-1]]:
                self.show(table.indices, table.shape)
        if self._contradicts_exit_code():
            return []
        self.drop(list(self._blank_lines_beside_taken()))
        notes = Claim(sorted(self._note_indices), Notes(self._write_notes()))
        dropped = Claim(sorted(self._dropped), Rendering(omitted=list(dict.fromkeys(self._omitted))))
        return [*self._claims, *self._claim_failed_runs(), notes, dropped]

    def _take(self, indices: Iterable[int]) -> list[int]:
        """Mark the lines as taken, and return those that were still free."""
        free = [index for index in indices if not self.taken[index]]
        for index in free:
            self.taken[index] = True
        return free

    def _claim_passed(self, summarised: bool, wants_names: bool) -> None:
        passed = self._passed
        if not summarised:
            passed = [result for result in passed if result.indices]
            # No total covers these results, so they are counted. The last says where the run stopped.
            gap = Gap(len(passed) - 1, "result", " without a failure")
            self.show(_indices_of(passed[:-1]), Rendering.of_gap(gap))
        elif wants_names and are_few(passed):
            for result in passed:
                self.show(result.indices, Rendering(without_timing(result)))
        elif wants_names and not self._failures:
            self.show(_indices_of(passed), name_what_ran(passed, self.output.command, self.output.budget))
        else:
            self.drop(_indices_of(passed), "names of tests that did not fail")

    def _close_failures(self) -> None:
        errors = frozenset(failure.error for failure in self._failures)
        only_in_brief = errors
        if len(self._errors_of_earlier_runs) < _MOST_DETAILED_ERRORS:
            only_in_brief = errors & self._errors_of_earlier_runs
        self._failed_runs.append((sorted(self._failure_indices), Failures(self._failures, only_in_brief)))
        self._errors_of_earlier_runs |= errors

    def _claim_failed_runs(self) -> list[Claim]:
        """The runs that have more than a few failures share the room equally."""
        long_runs = sum(len(run.failures) > _FEW_FAILURES for _, run in self._failed_runs)
        characters_each = REPORT_CHARACTERS // max(long_runs, 1)
        return [
            Claim(indices, replace(run, most_characters=characters_each))
            for indices, run in self._failed_runs
        ]

    def _write_notes(self) -> list[Text]:
        lines: list[Text] = []
        for first, *repeats in self._notes.values():
            lines += first
            if repeats:
                lines.append(Gap(len(repeats), "more time"))
                self._omitted.append("where a message was repeated")
        return lines

    def _drop_mentions(self) -> None:
        """Drop the mentions of failures that are shown. "adds tax" mentions the test "cart adds tax"."""
        if not self._mentions:
            return
        endings = set(self._failed_names)
        for name in self._failed_names:
            words = name.split(" ")[-_MOST_WORDS_IN_A_MENTION:]
            endings.update(" ".join(words[at:]) for at in range(len(words)))
        for indices, names in self._mentions:
            if endings.issuperset(names):
                self.drop(indices, "second mentions of failures")

    def _contradicts_exit_code(self) -> bool:
        """Tell whether the command failed although its tests passed, and no other line says why."""
        if not self.output.exit_code or not self.saw_success or self.saw_failure:
            return False
        rest = [line for line, taken in zip(self.lines, self.taken, strict=True) if not taken]
        if any(_is_reason_to_fail(rest[at]) for at in suspects(rest)):
            return False
        return not any(map(_FINDING.match, rest))

    def _blank_lines_beside_taken(self) -> Iterator[int]:
        end = 0
        for is_blank, run in groupby(self.lines, lambda line: not line.strip()):
            start, end = end, end + len(list(run))
            if is_blank and any(self.taken[max(start - 1, 0) : end + 1]):
                yield from range(start, end)


def _indices_of(results: Sequence[Result]) -> list[int]:
    return sorted(chain.from_iterable(result.indices for result in results))


def _is_reason_to_fail(line: str) -> bool:
    """An error is one, and so is a threshold of coverage that was not met."""
    return (is_error(line) or "threshold" in line) and not _RELAYED_EXIT.match(line)


def dedented(lines: Sequence[str]) -> list[str]:
    """Return the lines that are not blank, without the indentation that they share."""
    return non_blank(dedent("\n".join(non_blank(lines))).split("\n"))


def non_blank(lines: Sequence[str]) -> list[str]:
    return [line for line in lines if line.strip()]

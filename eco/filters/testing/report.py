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

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, groupby, pairwise
from textwrap import dedent

from eco.command.parse import Command
from eco.filters.listings.search import is_searched
from eco.filters.testing.coverage import coverage_tables
from eco.filters.traces import fold_traces, spare_characters
from eco.marks import Gap
from eco.recogniser import Claim, Output, Rendering, Shape
from eco.shapes.test_report import FailedTest, Failures, Notes
from eco.text.pattern import Pattern
from eco.text.severity import is_error, suspects

# All of these are judgements.
_MOST_NAMED_TESTS = 15
_MOST_DETAILED_ERRORS = 30  # After runs with so many different errors, a later run's failures are all brief.
_MOST_FAILURES = 3000  # Parsing more would take too long. The general selector picks from the rest.
_MOST_FOLDS = 300  # Folding traces is slow, and so late a failure is seldom shown in detail.
_MOST_WORDS_IN_A_MENTION = 40

# These repeat the exit code without giving a reason for it.
_RELAYED_EXIT = Pattern(r"g?make(?:\[\d+\])?: \*\*\*|npm (?:error|ERR!)|error Command failed| ?ELIFECYCLE")
_VERBOSE_OPTION = Pattern(
    r"-v+|--verbose|--verbosity[= ][2-9]|--reporter[= ](?:verbose|spec|list)|--format[= ]doc\w*"
)
_BESIDE_NAME = Pattern(
    r"""(?x)
      ^(?:===\ |\[\ RUN\ ).*              # === RUN TestAdd: the result follows
    | \ +\[\ *\d+%\]$                     # [ 25%]
    | \ \(?[\d.]+\ ?m?s\)?$               # (3 ms)
    """
)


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

        self._claims: list[Claim] = []
        self._dropped: list[int] = []
        self._omitted: list[str] = []
        self._notes: list[str] = []
        self._note_indices: list[int] = []
        self._mentions: list[tuple[Sequence[int], Sequence[str]]] = []
        self._failed_names: set[str] = set()
        self._errors_of_earlier_runs: set[str] = set()
        self._failure_count = 0
        self._fold_count = 0

        # These are of the current run.
        self._passed: list[Sequence[int]] = []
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
        """Add lines of lesser interest, such as a test's log. Those of the whole output share one budget."""
        self._note_indices += self._take(indices)
        self._notes += lines

    def passed(self, indices: Sequence[int]) -> None:
        """Record the lines of one test that did not fail."""
        self._passed.append(indices)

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
        if not summarised:
            self._count_passed()
        elif _is_verbose(self.output.command) and self._has_few_passed():
            self._name_passed()
        else:
            self.drop(chain(*self._passed), "names of tests that did not fail")
        if self._failures:
            self._claim_failures()
        self._passed = []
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
        notes = Claim(sorted(self._note_indices), Notes(self._notes))
        dropped = Claim(sorted(self._dropped), Rendering(omitted=list(dict.fromkeys(self._omitted))))
        return [*self._claims, notes, dropped]

    def _take(self, indices: Iterable[int]) -> list[int]:
        """Mark the lines as taken, and return those that were still free."""
        free = [index for index in indices if not self.taken[index]]
        for index in free:
            self.taken[index] = True
        return free

    def _count_passed(self) -> None:
        """Count the results that no summary covers. The last stays, since it says where the run stopped."""
        earlier = self._passed[:-1]
        if earlier:
            self.show(chain(*earlier), Rendering.of_gap(Gap(len(earlier), "result", " without a failure")))

    def _has_few_passed(self) -> bool:
        # Go and GoogleTest print one line more for each test, when it starts.
        return sum(max(len(indices) - 1, 1) for indices in self._passed) <= _MOST_NAMED_TESTS

    def _name_passed(self) -> None:
        for indices in self._passed:
            names = [_BESIDE_NAME.sub("", self.lines[at]) for at in indices]
            self.show(indices, Rendering(non_blank(names)))

    def _claim_failures(self) -> None:
        errors = frozenset(failure.error for failure in self._failures)
        only_in_brief = errors
        if len(self._errors_of_earlier_runs) < _MOST_DETAILED_ERRORS:
            only_in_brief = errors & self._errors_of_earlier_runs
        self._claims.append(Claim(sorted(self._failure_indices), Failures(self._failures, only_in_brief)))
        self._errors_of_earlier_runs |= errors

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
        return not any(_is_reason_to_fail(rest[at]) for at in suspects(rest))

    def _blank_lines_beside_taken(self) -> Iterator[int]:
        end = 0
        for is_blank, run in groupby(self.lines, lambda line: not line.strip()):
            start, end = end, end + len(list(run))
            if is_blank and any(self.taken[max(start - 1, 0) : end + 1]):
                yield from range(start, end)


def _is_reason_to_fail(line: str) -> bool:
    """An error is one, and so is a threshold of coverage that was not met."""
    return (is_error(line) or "threshold" in line) and not _RELAYED_EXIT.match(line)


def _is_verbose(command: Command) -> bool:
    """Tell whether the command asks the runner to name each test."""
    words = [word for part in command.parts for word in part.argv]
    options_with_values = map(" ".join, pairwise(words))
    return any(map(_VERBOSE_OPTION.fullmatch, chain(words, options_with_values)))


def dedented(lines: Sequence[str]) -> list[str]:
    """Return the lines that are not blank, without the indentation that they share."""
    return non_blank(dedent("\n".join(non_blank(lines))).split("\n"))


def non_blank(lines: Sequence[str]) -> list[str]:
    return [line for line in lines if line.strip()]

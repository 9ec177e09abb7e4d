"""Collects what a runner's parser found, and turns it into claims."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, pairwise
from textwrap import dedent

from eco.filters.listings.search import is_searched
from eco.filters.testing.coverage import coverage_tables
from eco.filters.traces import fold_traces, spare_characters
from eco.marks import Gap
from eco.recogniser import Claim, Output, Rendering, Shape
from eco.shapes.test_report import FailedTest, Failures, Notes
from eco.text.pattern import Pattern
from eco.text.severity import is_error, suspects

# These repeat the exit code without giving a reason for it.
_RELAYED_EXIT = Pattern(r"g?make(?:\[\d+\])?: \*\*\*|npm (?:error|ERR!)|error Command failed| ?ELIFECYCLE")
_MOST_NAMED_TESTS = 15
_MOST_DETAILED_ERRORS = 30  # After runs with so many, a later run's failures are all brief.
_MOST_FAILURES = 3000
_MOST_FOLDS = 300  # Folding is slow, and so late a failure is seldom shown in detail.
_VERBOSE = Pattern(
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
    """Lines that a parser does not hand over stay as they are."""

    def __init__(self, output: Output) -> None:
        self.output = output
        self.lines = output.lines
        self.taken = bytearray(len(output.lines))
        self.green = False
        """A summary said that all is well."""
        self.red = False
        self._claims: list[Claim] = []
        self._dropped: list[int] = []
        self._omitted: dict[str, None] = {}
        self._failures: list[FailedTest] = []
        self._failure_indices: list[int] = []
        self._mentions: list[tuple[Sequence[int], Sequence[str]]] = []
        self._reported: set[str] = set()
        self._folds = self._failure_count = 0
        self._errors: set[str] = set()
        self._notes: list[str] = []
        self._note_indices: list[int] = []
        self._passed: list[Sequence[int]] = []

    @property
    def is_full(self) -> bool:
        """Parsing more failures would take too long. The general selector picks from the rest."""
        return self._failure_count >= _MOST_FAILURES

    def drop(self, indices: Iterable[int], omitted: str = "") -> None:
        """Without a note of what is `omitted`, the lines are ceremony."""
        if taken := self._take(indices):
            self._dropped += taken
            if omitted:
                self._omitted[omitted] = None

    def show(self, indices: Iterable[int], shape: Shape) -> None:
        self._claims.append(Claim(self._take(indices), shape))

    def summary(self, indices: Iterable[int], text: str, *, failed: bool) -> None:
        self.show(indices, Rendering([text]))
        self.red |= failed
        self.green |= not failed

    def note(self, indices: Iterable[int], lines: Sequence[str]) -> None:
        """Lines of lesser interest. Those of the whole output share one budget."""
        self._note_indices += self._take(indices)
        self._notes += lines

    def passed(self, indices: Sequence[int]) -> None:
        """The lines of one test that did not fail."""
        self._passed.append(indices)

    def fold(self, lines: Sequence[str]) -> Rendering:
        """A failure's lines with their stack traces folded. The first failure may keep more of its frames."""
        self._folds += 1
        if not lines or self._folds > _MOST_FOLDS:
            return Rendering(lines)
        return fold_traces(
            lines, self.output.budget, spare_characters(self.output) if self._folds == 1 else 0
        )

    def fail(self, indices: Sequence[int], failure: FailedTest, *aliases: str) -> None:
        if indices[-1] == len(self.lines) - 1 and failure.lines:
            # Nothing closed it, so it may hold another command's output: it must not be merged away.
            self.show(indices, Failures([failure]))
        else:
            self._failures.append(failure)
            self._failure_indices += self._take(indices)
        self._failure_count += 1
        self._reported.update([failure.name, *aliases])
        self.red = True

    def mention(self, indices: Sequence[int], *names: str) -> None:
        """Lines that only name failures. They go if each name is the last words of a failure's."""
        self._mentions.append((indices, names))
        self.red = True

    def end_run(self, *, summarised: bool = True) -> None:
        if summarised and self._is_small_and_verbose():
            for indices in self._passed:
                names = [_BESIDE_NAME.sub("", self.lines[at]) for at in indices]
                self.show(indices, Rendering(filled(names)))
        elif not summarised:
            # The run hung, crashed or was cut off: no count covers these tests, and the last says where.
            self._passed = self._passed[:-1]
            if self._passed:
                gap = Gap(len(self._passed), "result", " without a failure")
                self.show(chain(*self._passed), Rendering.of_gap(gap))
        self.drop(chain(*self._passed), "names of tests that did not fail")
        if self._failures:
            errors = frozenset(failure.error for failure in self._failures)
            repeated = errors & self._errors if len(self._errors) < _MOST_DETAILED_ERRORS else errors
            self._claims.append(Claim(sorted(self._failure_indices), Failures(self._failures, repeated)))
            self._errors |= errors
        self._failures, self._failure_indices, self._passed = [], [], []

    def claims(self) -> list[Claim]:
        self.end_run(summarised=False)
        if is_searched(self.output):
            return []  # These lines were asked for.
        self._drop_mentions()
        if 1 not in self.taken:
            return []
        for table in coverage_tables(self.lines, self.output.budget):
            if not self.taken[table.indices[-1]]:
                self.show(table.indices, table.shape)
        if self.output.exit_code and self.green and not self.red and not self._shows_a_reason():
            return []
        self.drop(list(self._padding()))
        notes = Claim(sorted(self._note_indices), Notes(self._notes))
        return [*self._claims, notes, Claim(sorted(self._dropped), Rendering((), list(self._omitted)))]

    def _is_small_and_verbose(self) -> bool:
        """Such a run keeps the names of its passing tests. Go and GoogleTest give each two lines."""
        if sum(max(len(indices) - 1, 1) for indices in self._passed) > _MOST_NAMED_TESTS:
            return False
        words = [word for part in self.output.command.parts for word in part.argv]
        return any(map(_VERBOSE.fullmatch, [*words, *map(" ".join, pairwise(words))]))

    def _drop_mentions(self) -> None:
        endings = set(self._reported)
        for words in (name.split(" ")[-40:] for name in self._reported if self._mentions):
            endings.update(" ".join(words[at:]) for at in range(len(words)))
        for indices, names in self._mentions:
            if endings.issuperset(names):
                self.drop(indices, "second mentions of failures")

    def _take(self, indices: Iterable[int]) -> list[int]:
        free = [index for index in indices if not self.taken[index]]
        for index in free:
            self.taken[index] = 1
        return free

    def _shows_a_reason(self) -> bool:
        rest = [line for line, taken in zip(self.lines, self.taken, strict=True) if not taken]
        errors = (rest[at] for at in suspects(rest) if is_error(rest[at]) or "threshold" in rest[at])
        return any(not _RELAYED_EXIT.match(line) for line in errors)

    def _padding(self) -> Iterator[int]:
        """Blank lines next to claimed ones."""
        start = 0
        for index, line in enumerate([*self.lines, "end"]):
            if line and not line.isspace():
                if start < index and 1 in self.taken[max(start - 1, 0) : index + 1]:
                    yield from range(start, index)
                start = index + 1


def dedented(lines: Sequence[str]) -> list[str]:
    return filled(dedent("\n".join(filled(lines))).split("\n"))


def filled(lines: Sequence[str]) -> list[str]:
    """The lines that are not blank."""
    return [line for line in lines if line.strip()]

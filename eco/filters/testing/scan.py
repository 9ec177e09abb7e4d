"""What a runner's parser makes of each line, and the claims that follow from it."""

from collections.abc import Iterable, Iterator, Sequence

from eco.pattern import Pattern
from eco.recogniser import Claim, Output, Rendering, Shape
from eco.severity import is_error, suspects
from eco.shapes.test_report import Failure, Failures

# These repeat the exit code without giving a reason for it.
_RELAYED_EXIT = Pattern(r"g?make(?:\[\d+\])?: \*\*\*|npm (?:error|ERR!)|error Command failed| ?ELIFECYCLE")


class Scan:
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
        self._failures: list[Failure] = []
        self._failure_indices: list[int] = []
        self._mentions: list[tuple[int, str]] = []

    def drop(self, indices: Iterable[int], omitted: str = "") -> None:
        """Without a note of what is `omitted`, the lines are ceremony."""
        if taken := self._take(indices):
            self._dropped += taken
            if omitted:
                self._omitted[omitted] = None

    def show(self, indices: Iterable[int], shape: Shape) -> None:
        self._claims.append(Claim(self._take(indices), shape))

    def summary(self, index: int, text: str, *, failed: bool) -> None:
        self.show([index], Rendering([text]))
        self.red |= failed
        self.green |= not failed

    def fail(self, indices: Iterable[int], failure: Failure) -> None:
        self._failures.append(failure)
        self._failure_indices += self._take(indices)
        self.red = True

    def mention(self, index: int, name: str) -> None:
        """A line that only names a failure. It goes if the failure is reported elsewhere in the run."""
        self._mentions.append((index, name))
        self.red = True

    def end_run(self) -> None:
        reported = "\n".join(failure.heading for failure in self._failures)
        names = {failure.name for failure in self._failures}
        searchable = len(reported) * len(self._mentions) < 10**8
        self.drop(at for at, name in self._mentions if name in names or (searchable and name in reported))
        if self._failures:
            self._claims.append(Claim(sorted(self._failure_indices), Failures(self._failures)))
        self._failures, self._failure_indices, self._mentions = [], [], []

    def claims(self) -> list[Claim]:
        self.end_run()
        if self.output.exit_code and self.green and not self.red and not self._shows_a_reason():
            return []
        self.drop(list(self._padding()))
        return [*self._claims, Claim(sorted(self._dropped), Rendering((), list(self._omitted)))]

    def _take(self, indices: Iterable[int]) -> list[int]:
        free = [index for index in indices if not self.taken[index]]
        for index in free:
            self.taken[index] = 1
        return free

    def _shows_a_reason(self) -> bool:
        rest = [line for line, taken in zip(self.lines, self.taken, strict=True) if not taken]
        return any(is_error(rest[at]) and not _RELAYED_EXIT.match(rest[at]) for at in suspects(rest))

    def _padding(self) -> Iterator[int]:
        """Blank lines next to claimed ones."""
        start = 0
        for index, line in enumerate([*self.lines, "end"]):
            if line and not line.isspace():
                if start < index and 1 in self.taken[max(start - 1, 0) : index + 1]:
                    yield from range(start, index)
                start = index + 1


def filled(lines: Sequence[str]) -> list[str]:
    return [line.rstrip() for line in lines if line.strip()]

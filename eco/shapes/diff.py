"""One file's part of a diff. Every line that is shown is exact."""

from collections.abc import Sequence

from msgspec import Struct

from eco.budget import Budget, Level
from eco.marks import Gap
from eco.recogniser import Rendering

LONG_DIFF_LINES = 1000
NAMED_PACKAGES = 12


class FileDiff(Struct, frozen=True):
    header: Sequence[str]
    hunks: Sequence[Sequence[str]]
    files_in_diff: int
    lines_in_diff: int

    def render(self, budget: Budget) -> Rendering:
        limit = budget.limit(LONG_DIFF_LINES, floor=300)
        size = room = sum(map(len, self.hunks))
        if budget.level is not Level.LITE and self.lines_in_diff > limit:
            room = max(limit // self.files_in_diff, limit * size // self.lines_in_diff)
        lines = list(self.header)
        for number, hunk in enumerate(self.hunks):
            if len(hunk) > room:
                rest = self.hunks[number:]
                gap = Gap(len(rest), "hunk", f", {sum(map(len, rest))} lines")
                return Rendering([*lines, gap], [gap.summary])
            lines += hunk
            room -= len(hunk)
        return Rendering(lines)


class FoldedDiff(Struct, frozen=True):
    """The diff of a file that a tool wrote."""

    header: Sequence[str]
    line_count: int
    kind: str
    packages: Sequence[str] = ()

    def render(self, budget: Budget) -> Rendering:
        named = list(self.packages[: budget.limit(NAMED_PACKAGES, floor=4)])
        if more := len(self.packages) - len(named):
            named.append(f"and {more} more")
        gap = Gap(self.line_count, "line", f" of {self.kind} diff", naming=", ".join(named))
        return Rendering([*self.header, gap], [gap.summary])

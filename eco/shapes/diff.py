"""One file's part of a diff. Every line that is shown is exact."""

from collections.abc import Sequence

from msgspec import Struct

from eco.budget import Budget, Level
from eco.marks import Gap
from eco.recogniser import Rendering

# Both are judgements.
_LONG_DIFF_LINES = 1000
_NAMED_PACKAGES = 12


class FileDiff(Struct, frozen=True):
    header: Sequence[str]
    hunks: Sequence[Sequence[str]]
    files_in_diff: int
    lines_in_diff: int
    """The size of the whole diff that this file is part of."""

    def render(self, budget: Budget) -> Rendering:
        """Return the header, and as many whole hunks as there is room for."""
        room = self._room(budget)
        lines = list(self.header)
        for number, hunk in enumerate(self.hunks):
            if len(hunk) > room:
                rest = self.hunks[number:]
                gap = Gap(len(rest), "hunk", f", {sum(map(len, rest))} lines")
                return Rendering([*lines, gap], [gap.summary])
            lines += hunk
            room -= len(hunk)
        return Rendering(lines)

    def _room(self, budget: Budget) -> int:
        """Return how many of this file's lines may be shown. Only a long diff in a filling context is cut."""
        size = sum(map(len, self.hunks))
        limit = budget.limit(_LONG_DIFF_LINES, floor=300)
        if budget.level is Level.LITE or self.lines_in_diff <= limit:
            return size
        equal_share = limit // self.files_in_diff
        share_by_size = limit * size // self.lines_in_diff
        return max(equal_share, share_by_size)


class FoldedDiff(Struct, frozen=True):
    """The diff of a file that a tool wrote."""

    header: Sequence[str]
    line_count: int
    kind: str
    packages: Sequence[str] = ()

    def render(self, budget: Budget) -> Rendering:
        named = list(self.packages[: budget.limit(_NAMED_PACKAGES, floor=4)])
        if more := len(self.packages) - len(named):
            named.append(f"and {more} more")
        gap = Gap(self.line_count, "line", f" of {self.kind} diff", naming=", ".join(named))
        return Rendering([*self.header, gap], [gap.summary])

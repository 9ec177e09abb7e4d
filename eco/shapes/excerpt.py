"""What stands for a long stretch of output that nothing recognised: its trouble, with the gaps counted."""

from collections import Counter
from collections.abc import Sequence

from msgspec import Struct

from eco.budget import Budget
from eco.recogniser import Rendering
from eco.shapes.blobs import fold_line
from eco.shapes.log import Template, by_kind, more
from eco.text import counted
from eco.text.pattern import Pattern

MAX_EXCERPT_ERRORS = 100
SUMMARY_TAIL = 20
SUMMARY_ERRORS = 14
# Of 40 lines, the rest are the tail, the hint and the exit code.
_SUMMARY_ROOM = 40 - SUMMARY_TAIL - 2
_ERRORS_WITH_CONTEXT = 5
_TOP_FILES = 5
_SUMMARY_HEAD = 3
_SEARCHED_LINES = 20_000

_FILE = Pattern(r"(?<![\w./-])[\w./-]*?[\w-]\.[A-Za-z]{1,5}(?=[:(]\d|\", line|[:'\"]?(?:\s|$))")
_TEST_SUMMARY = Pattern(
    r"(?i)\d (?:tests? )?(?:passed|passing|failing)\b|\d (?:tests|examples|specs|runs), \d|^Ran \d++ test"
    r"|Tests run: \d"
)


class Trouble(Struct, frozen=True):
    errors: Sequence[Template] = ()
    warnings: Sequence[Template] = ()
    odd_lines: Sequence[int] = ()
    unread: int = 0
    """How many lines were too many and too varied to judge."""

    @property
    def unread_mark(self) -> list[str]:
        return [f"[+{self.unread} more lines that may be errors]"] if self.unread else []


class Excerpt(Struct, frozen=True):
    """Stands for `lines[span]`, in their order."""

    lines: Sequence[str]
    span: range
    trouble: Trouble

    def render(self, budget: Budget) -> Rendering:
        errors, warnings = by_kind(self.trouble.errors), by_kind(self.trouble.warnings)
        room = budget.limit(10, floor=3)
        placed = (
            self._odd() | self._context(errors) | _placed([*errors[:MAX_EXCERPT_ERRORS], *warnings[:room]])
        )
        lines, following = [], self.span.start
        for position in sorted(placed):
            lines += [*_gap(position - following), placed[position]]
            following = position + 1
        lines += _gap(self.span.stop - following)
        lines += more(errors[MAX_EXCERPT_ERRORS:], "error") + more(warnings[room:], "warning")
        return Rendering(lines + self.trouble.unread_mark, [counted(len(self.span) - len(placed), "line")])

    def _odd(self) -> dict[int, str]:
        return {at: fold_line(self.lines[at]) for at in self.trouble.odd_lines}

    def _context(self, errors: Sequence[Template]) -> dict[int, str]:
        """With few errors, the line on each side of each."""
        if len(errors) > _ERRORS_WITH_CONTEXT:
            return {}
        around = (error.positions[0] + step for error in errors for step in (-1, 1))
        return {at: self.lines[at] for at in around if at in self.span and self.lines[at].strip()}


class Summary(Excerpt, frozen=True):
    """Stands for all but the tail, in a fixed number of lines. Only the gap before the tail is marked."""

    def render(self, budget: Budget) -> Rendering:
        errors = by_kind(self.trouble.errors)
        placed, notes = self._test_summary(), self.trouble.unread_mark + self._top_files()
        room = _SUMMARY_ROOM - len(placed) - len(notes) - 1
        if len(errors) > room:
            notes = more(errors[room - 1 :], "error") + notes
            errors = errors[: room - 1]
        placed |= _placed(errors)
        head = {at: self.lines[at] for at in self.span[:_SUMMARY_HEAD]}
        for extra in (self._context(errors), _placed(by_kind(self.trouble.warnings)), head, self._odd()):
            fresh = [(at, line) for at, line in extra.items() if at not in placed]
            placed.update(fresh[: _SUMMARY_ROOM - len(placed) - len(notes) - 1])
        omitted = counted(len(self.span) - len(placed), "line")
        gap = f"[+{omitted} around those above; the last {SUMMARY_TAIL} follow]"
        return Rendering([*(placed[at] for at in sorted(placed)), *notes, gap], [omitted])

    def _test_summary(self) -> dict[int, str]:
        found = [at for at in self.span[-_SEARCHED_LINES:] if _TEST_SUMMARY.search(self.lines[at][:300])]
        return {at: self.lines[at] for at in found[-2:]}

    def _top_files(self) -> list[str]:
        counts = Counter(
            found[0]
            for error in self.trouble.errors
            for at in error.positions[:_SEARCHED_LINES]
            if (found := _FILE.search(self.lines[at][:300]))
        )
        named = ", ".join(f"{file} ({count})" for file, count in counts.most_common(_TOP_FILES))
        return [f"[files in errors: {named}]"] if counts.total() > 1 else []


def _placed(templates: Sequence[Template]) -> dict[int, str]:
    return {template.positions[0]: template.lines[0] for template in templates}


def _gap(count: int) -> list[str]:
    return [f"[+{counted(count, 'line')}]"] if count else []

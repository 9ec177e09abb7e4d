"""A log as its distinct messages with counts, and the folding of lines that repeat exactly."""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from eco.budget import Budget
from eco.recogniser import Rendering
from eco.text import both_ends, counted
from eco.text.severity import Severity

MAX_ERRORS = 100
_LONGEST_BLOCK = 12
_LEAST_REPEATS = 3
_COMMONEST = 10
_CONTINUATION_LINES = 30
_ERRORS_WITH_CONTEXT = 2
_END_RECORDS = 8


class Template(Struct, frozen=True):
    """Records that say the same thing. `text` shows where they vary."""

    text: str
    positions: Sequence[int]
    severity: Severity
    variant: int = 0
    """How many look-alikes come before it. Under a cap each kind is shown once before any is shown twice."""

    @property
    def lines(self) -> list[str]:
        width = 2000 if self.severity else 500
        first, *rest = (_clipped(line, width) for line in self.text.split("\n"))
        if not self.severity and len(rest) > _CONTINUATION_LINES + 1:
            rest[_CONTINUATION_LINES:] = [f"[+{len(rest) - _CONTINUATION_LINES} lines]"]
        return [_times(first, len(self.positions)), *rest]


class Log(Struct, frozen=True):
    records: Sequence[str]
    """One for each line: the record that it opens, or "" if it opens none."""
    templates: Sequence[Template]

    def render(self, budget: Budget) -> Rendering:
        end = self._end()
        earlier = [template for template in self.templates if template.positions[0] < end]
        errors, warnings, routine = ([t for t in earlier if t.severity is s] for s in reversed(Severity))
        placed, marks = self._context(errors), []
        for noun, ranked, limit in (
            ("error", by_kind(errors), MAX_ERRORS),
            ("warning", by_kind(warnings), budget.limit(40, floor=12)),
            ("line", _commonest_then_rarest(routine), budget.limit(80, floor=24)),
        ):
            placed |= {template.positions[0]: template.lines for template in ranked[:limit]}
            marks += more(ranked[limit:], noun)
        lines = [line for position in sorted(placed) for line in placed[position]]
        last = [line for position in range(end, len(self.records)) for line in self._verbatim(position)]
        if any(template.positions[-1] >= end for template in earlier):
            marks.append(f"[last {counted(len(last), 'line')}]")  # They are in the counts above as well.
        return Rendering([*lines, *marks, *last], [f"the detail of {counted(end, 'log line')}"])

    def _end(self) -> int:
        """Where the last lines begin: at the last record that was merged, if it is near the end."""
        lone = {template.positions[0] for template in self.templates if len(template.positions) == 1}
        start = len(self.records) - 1
        while start in lone and start > max(len(self.records) - _END_RECORDS, 0) and self.records[start - 1]:
            start -= 1
        return start

    def _context(self, errors: Sequence[Template]) -> dict[int, list[str]]:
        """What came just before an error that happened once often names its subject."""
        before = [error.positions[0] - 1 for error in errors if len(error.positions) == 1]
        return {
            at: self._verbatim(at)
            for at in before[:_ERRORS_WITH_CONTEXT]
            if at >= 0 and self.records[at] and not any(at in error.positions for error in errors)
        }

    def _verbatim(self, position: int) -> list[str]:
        return Template(self.records[position], [position], Severity.ERROR).lines


def by_kind(templates: Sequence[Template]) -> list[Template]:
    return sorted(templates, key=lambda template: (template.variant, template.positions[0]))


def more(hidden: Sequence[Template], noun: str) -> list[str]:
    count = sum(len(template.positions) for template in hidden)
    return [f"[+{counted(count, f'more {noun}')}]"] if hidden else []


def _commonest_then_rarest(templates: Sequence[Template]) -> list[Template]:
    common = sorted(templates, key=lambda template: -len(template.positions))
    return common[:_COMMONEST] + sorted(common[_COMMONEST:], key=lambda t: (len(t.positions), t.variant))


def _clipped(line: str, width: int) -> str:
    return both_ends(line, "[...]", width).replace("\n", " ")


def _times(line: str, count: int) -> str:
    return f"{line} [×{count}]" if count > 1 else line


class Repeat(Struct, frozen=True):
    """A block of lines, several times in a row."""

    indices: range
    block: Sequence[str]

    def render(self, budget: Budget) -> Rendering:
        count = len(self.indices) // len(self.block)
        if len(self.block) == 1:
            return Rendering([_times(self.block[0], count)])
        return Rendering([*self.block, f"[+{count - 1} repeats of the {len(self.block)} lines above]"])


def find_repeats(lines: Sequence[str]) -> Iterator[Repeat]:
    start = 0
    while start < len(lines):
        repeat = _repeat_at(lines, start)
        if repeat:
            yield repeat
        start = repeat.indices.stop if repeat else start + 1


def _repeat_at(lines: Sequence[str], start: int) -> Repeat | None:
    following = lines[start + 1 : start + 1 + _LONGEST_BLOCK]
    if lines[start] not in following or not lines[start].strip():
        return None
    for size in (size for size, line in enumerate(following, 1) if line == lines[start]):
        block, stop = lines[start : start + size], start + size
        while lines[stop : stop + size] == block:
            stop += size
        if stop - start >= size * _LEAST_REPEATS:
            return Repeat(range(start, stop), block)
    return None


def fold_repeats(lines: Sequence[str], budget: Budget) -> Rendering:
    """The lines, with each run of equal lines or blocks given once and counted."""
    folded: list[str] = []
    done = 0
    for repeat in find_repeats(lines):
        folded += [*lines[done : repeat.indices.start], *repeat.render(budget).lines]
        done = repeat.indices.stop
    return Rendering([*folded, *lines[done:]])

"""A log as one record of each message, and the folding of lines that repeat exactly."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from msgspec import Struct

from eco.budget import Budget
from eco.recogniser import Rendering
from eco.text import both_ends, counted
from eco.text.severity import Severity

_MOST_ERRORS = 100
_LONGEST_BLOCK = 12
_LEAST_REPEATS = 3
_COMMONEST = 10
_CONTINUATION_LINES = 30
_ERRORS_WITH_CONTEXT = 2
_LISTED_CHARACTERS = 900
_FEW_VALUES = 2


class Message(Struct, frozen=True):
    """Records that say the same thing."""

    positions: Sequence[int]
    severity: Severity
    subjects: Sequence[str] = ()
    """What sets each record apart, such as an id. Of a common message, only the first few, if any."""
    extremes: Sequence[tuple[int, str]] = ()
    until: str = ""

    def notes(self) -> Iterator[tuple[int, str]]:
        """The records to show, each with a note: where trouble began, and the state that routine ended in."""
        count = len(self.positions)
        if count <= 2:
            yield from ((at, "") for at in self.positions)
            return
        if self.severity:
            shown, note = 0, f"first of {count} alike" + (f" until {self.until}" if self.until else "")
        else:
            shown, note = -1, f"last of {count} alike"
        others = [subject for subject in dict.fromkeys(self.subjects) if subject != self.subjects[shown]]
        listed = ", ".join(others)
        if others and (len(listed) > _LISTED_CHARACTERS or len(self.subjects) < count):
            listed = ", ".join([*others[:_FEW_VALUES], "…"])[:_LISTED_CHARACTERS]
        yield self.positions[shown], f"{note}; others have {listed}" if listed else note
        yield from self.extremes


class Log(Struct, frozen=True):
    """Every line that it shows is one of `lines`, in their order."""

    lines: Sequence[str]
    span: range
    messages: Sequence[Message]
    ends: Mapping[int, int]
    """Where each record of several lines ends."""
    landmarks: Sequence[int]
    """Lines that are always shown, such as headings."""
    fold: Callable[[Sequence[str], Budget], Rendering]
    """Shortens the lines of one record."""

    def render(self, budget: Budget) -> Rendering:
        errors, warnings, routine = (
            [m for m in self.messages if m.severity is s] for s in reversed(Severity)
        )
        # What came just before an error that happened once often names its subject.
        before = [error.positions[0] - 1 for error in errors if len(error.positions) == 1]
        context = [
            at for at in before[:_ERRORS_WITH_CONTEXT] if any(at in each.positions for each in routine)
        ]
        notes: dict[int, list[str]] = {at: [] for at in (*self.landmarks, *context, self.span[-1])}
        marks = []
        for noun, ranked, limit in (
            ("error", _rarest_first(errors), _MOST_ERRORS),
            ("warning", _rarest_first(warnings), budget.limit(40, floor=12)),
            ("record", _commonest_then_rarest(routine), budget.limit(80, floor=24)),
        ):
            for at, note in (pair for message in ranked[:limit] for pair in message.notes()):
                notes.setdefault(at, []).extend(filter(None, [note]))
            if hidden := sum(len(message.positions) for message in ranked[limit:]):
                marks.append(f"[+{counted(hidden, f'more {noun}')}]")
        lines = [line for at in sorted(notes) for line in self._record(at, notes[at], budget)]
        return Rendering([*lines[:-1], *marks, lines[-1]], [f"most of {counted(len(self.span), 'log line')}"])

    def _record(self, at: int, notes: Sequence[str], budget: Budget) -> list[str]:
        first, *rest = map(_clipped, self.lines[at : self.ends.get(at, at + 1)])
        rest = list(self.fold(rest, budget).lines) if rest else []
        if len(rest) > 2 * _CONTINUATION_LINES + 1:
            rest[_CONTINUATION_LINES:-_CONTINUATION_LINES] = [
                f"[+{len(rest) - 2 * _CONTINUATION_LINES} lines]"
            ]
        said = "; ".join(notes).replace("[", "").replace("]", "")
        return [f"{first} [{said}]" if said else first, *rest]


def _rarest_first(messages: Sequence[Message]) -> list[Message]:
    """Among those as rare, from both ends of the log inwards."""
    ordered = sorted(messages, key=lambda message: message.positions[0])
    inwards = sorted(range(len(ordered)), key=lambda at: min(at, len(ordered) - 1 - at))
    return sorted((ordered[at] for at in inwards), key=lambda message: len(message.positions))


def _commonest_then_rarest(messages: Sequence[Message]) -> list[Message]:
    ranked = _rarest_first(messages)
    return ranked[-_COMMONEST:] + ranked[:-_COMMONEST]


def _clipped(line: str) -> str:
    return both_ends(line, "[...]", 2000).replace("\n", " ")


class Repeat(Struct, frozen=True):
    """A block of lines, several times in a row."""

    indices: range
    block: Sequence[str]

    def render(self, budget: Budget) -> Rendering:
        count = len(self.indices) // len(self.block)
        if len(self.block) == 1:
            return Rendering([f"{self.block[0]} [×{count}]"])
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

"""A log as one record of each message, and the folding of lines that repeat exactly."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from msgspec import Struct

from eco.budget import Budget
from eco.marks import Gap, Note, Text, times, written
from eco.recogniser import Rendering
from eco.shapes.blobs import clipped
from eco.similarity.thinning import both_ends_of
from eco.text import counted
from eco.text.severity import Severity

_MOST_ERRORS = 100
_LONGEST_BLOCK = 12
_LEAST_REPEATS = 3
_COMMONEST = 10
_CONTINUATION_LINES = 60
_ERRORS_WITH_CONTEXT = 2
_LISTED_CHARACTERS = 900
_FEW_VALUES = 2
_LINE_CHARACTERS = 2000
_NO_BRACKETS = str.maketrans("", "", "[]")


class Message(Struct, frozen=True):
    """Records that say the same thing."""

    positions: Sequence[int]
    severity: Severity
    subjects: Sequence[str] = ()
    """What sets each record apart, such as an id. Of a common message, only the first few, if any."""
    extremes: Sequence[tuple[int, str, str]] = ()
    """The record, "lowest" or "highest", and the value."""
    until: str = ""

    def notes(self) -> Iterator[tuple[int, Note | None]]:
        """The records to show, each with a note: where trouble began, and the state that routine ended in."""
        count = len(self.positions)
        if count <= 2:
            yield from ((at, None) for at in self.positions)
            return
        if self.severity:
            shown, words = 0, f"first of {count} alike" + (f" until {self.until}" if self.until else "")
        else:
            shown, words = -1, f"last of {count} alike"
        others = [subject for subject in dict.fromkeys(self.subjects) if subject != self.subjects[shown]]
        listed = ", ".join(others)
        if others and (len(listed) > _LISTED_CHARACTERS or len(self.subjects) < count):
            first_few = [other for other in others[:_FEW_VALUES] if len(other) <= _LISTED_CHARACTERS / 2]
            listed = ", ".join([*first_few, "…"])
        yield self.positions[shown], Note(f"{words}; others have " if listed else words, listed, count)
        for at, name, value in self.extremes:
            yield at, Note(f"{name} ", value)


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
        notes: dict[int, list[Note]] = {at: [] for at in (*self.landmarks, *context, self.span[-1])}
        quoted: dict[int, list[int]] = {}
        marks = []
        for noun, ranked, limit in (
            ("error", _rarest_first(errors), _MOST_ERRORS),
            ("warning", _rarest_first(warnings), budget.limit(40, floor=12)),
            ("record", _commonest_then_rarest(routine), budget.limit(80, floor=24)),
        ):
            for message in ranked[:limit]:
                for at, note in message.notes():
                    notes.setdefault(at, []).extend(filter(None, [note]))
                    if note and note.count:
                        quoted.setdefault(at, []).extend(message.positions[: len(message.subjects)])
            if hidden := sum(len(message.positions) for message in ranked[limit:]):
                marks.append(Gap(hidden, f"more {noun}"))
        lines: list[Text] = []
        origins: list[Sequence[int]] = []
        for at in sorted(notes):
            rows = self._record(at, notes[at], budget)
            others = [line for other in quoted.get(at, ()) if other != at for line in self._span_of(other)]
            lines += rows
            origins += [[*self._span_of(at), *others]] * len(rows)
        lines[-1:-1] = marks
        origins[-1:-1] = [()] * len(marks)
        return Rendering(lines, [f"most of {counted(len(self.span), 'log line')}"], origins)

    def _span_of(self, record: int) -> range:
        return range(record, self.ends.get(record, record + 1))

    def _record(self, at: int, notes: Sequence[Note], budget: Budget) -> list[Text]:
        first, *others = self.lines[at : self.ends.get(at, at + 1)]
        folded = self.fold(others, budget).lines if others else ()
        rest = [clipped(line, _LINE_CHARACTERS) for line in folded]
        rest = both_ends_of(rest, _CONTINUATION_LINES, "line")
        opening = clipped(first, _LINE_CHARACTERS)
        return [(opening, " ", _as_one(notes)) if notes else opening, *rest]


def _as_one(notes: Sequence[Note]) -> Note:
    """Return one note that says what all of them say, with no brackets inside it."""
    *earlier, last = notes
    words = "".join(f"{note.words}{note.quoted}; " for note in earlier) + last.words
    return Note(words.translate(_NO_BRACKETS), last.quoted.translate(_NO_BRACKETS), notes[0].count)


def _rarest_first(messages: Sequence[Message]) -> list[Message]:
    """Among those as rare, from both ends of the log inwards."""
    ordered = sorted(messages, key=lambda message: message.positions[0])
    inwards = sorted(range(len(ordered)), key=lambda at: min(at, len(ordered) - 1 - at))
    return sorted((ordered[at] for at in inwards), key=lambda message: len(message.positions))


def _commonest_then_rarest(messages: Sequence[Message]) -> list[Message]:
    ranked = _rarest_first(messages)
    return ranked[-_COMMONEST:] + ranked[:-_COMMONEST]


class Repeat(Struct, frozen=True):
    """A block of lines, several times in a row."""

    indices: range
    block: Sequence[Text]

    def render(self, budget: Budget) -> Rendering:
        count = len(self.indices) // len(self.block)
        if len(self.block) == 1:
            return Rendering([(self.block[0], " ", times(count))])
        return Rendering([*self.block, Gap(count - 1, "repeat", f" of the {len(self.block)} lines above")])


def find_repeats(lines: Sequence[Text]) -> Iterator[Repeat]:
    start = 0
    while start < len(lines):
        repeat = _repeat_at(lines, start)
        if repeat:
            yield repeat
        start = repeat.indices.stop if repeat else start + 1


def _repeat_at(lines: Sequence[Text], start: int) -> Repeat | None:
    following = lines[start + 1 : start + 1 + _LONGEST_BLOCK]
    if lines[start] not in following or not written(lines[start]).strip():
        return None
    for size in (size for size, line in enumerate(following, 1) if line == lines[start]):
        block, stop = lines[start : start + size], start + size
        while lines[stop : stop + size] == block:
            stop += size
        if stop - start >= size * _LEAST_REPEATS:
            return Repeat(range(start, stop), block)
    return None


def fold_repeats(lines: Sequence[Text], budget: Budget) -> Rendering:
    """The lines, with each run of equal lines or blocks given once and counted."""
    folded: list[Text] = []
    done = 0
    for repeat in find_repeats(lines):
        folded += [*lines[done : repeat.indices.start], *repeat.render(budget).lines]
        done = repeat.indices.stop
    return Rendering([*folded, *lines[done:]])

"""A log as one record of each message, and the folding of lines that repeat exactly."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from msgspec import Struct

from eco.budget import Budget
from eco.marks import Gap, Note, Text
from eco.recogniser import Rendering
from eco.shapes.blobs import clipped
from eco.shapes.repeats import fold_repeats as fold_repeats
from eco.similarity.thinning import both_ends_of
from eco.text import counted
from eco.text.severity import Severity

_MOST_ERRORS = 100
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

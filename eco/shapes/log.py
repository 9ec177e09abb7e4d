"""A log as one real record of each message.

    10:00:06 ERROR card declined for 711 [first of 3 alike until 10:01:41; others have 712, 714]
    10:01:43 INFO charged invoice 930 [last of 207 alike]

Of an error or a warning the first record is shown, since that is where the trouble began. Of anything else
the last is, since that is the state in which things ended.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence

from msgspec import Struct

from eco.budget import Budget
from eco.marks import Gap, Note, Text
from eco.recogniser import Rendering
from eco.shapes.blobs import clipped
from eco.similarity.thinning import both_ends_of
from eco.text import counted
from eco.text.severity import Severity

# All of these are judgements, checked against the recorded outputs.
_MOST_ERRORS = 100
_MOST_WARNINGS = 40
_MOST_ROUTINE = 80
_COMMONEST = 10  # So many of the commonest routine messages go before the rare ones.
_ERRORS_WITH_CONTEXT = 2
_CONTINUATION_LINES = 60
_LINE_CHARACTERS = 2000
_LISTED_CHARACTERS = 900
_EXAMPLES = 2  # Of subjects that are too many to list.
_ROUND_BRACKETS = str.maketrans("[]", "()")


class Message(Struct, frozen=True):
    """Records that say the same thing."""

    positions: Sequence[int]
    severity: Severity
    subjects: Sequence[str] = ()
    """What sets each record apart, such as an id. Of a common message, only the first few, if any."""
    extremes: Sequence[tuple[int, str, str]] = ()
    """The record, "lowest" or "highest", and the value."""
    until: str = ""
    """The time of its last record."""

    def notes(self) -> Iterator[tuple[int, Note | None]]:
        """Yield the records to show, each with what is said beside it."""
        count = len(self.positions)
        if count <= 2:
            yield from ((at, None) for at in self.positions)
            return
        shown = 0 if self.severity else -1
        words = f"{'first' if self.severity else 'last'} of {count} alike"
        if self.severity and self.until:
            words += f" until {self.until}"
        if others := self._subjects_other_than(shown):
            words += "; others have "
        yield self.positions[shown], Note(words, others, count)
        for at, name, value in self.extremes:
            yield at, Note(f"{name} ", value)

    def _subjects_other_than(self, shown: int) -> str:
        others = [subject for subject in dict.fromkeys(self.subjects) if subject != self.subjects[shown]]
        listed = ", ".join(others)
        is_complete = len(self.subjects) == len(self.positions) and len(listed) <= _LISTED_CHARACTERS
        if is_complete or not others:
            return listed
        examples = [other for other in others[:_EXAMPLES] if len(other) <= _LISTED_CHARACTERS / _EXAMPLES]
        return ", ".join([*examples, "…"])


class Log(Struct, frozen=True):
    """Every record that it shows is in `lines`, and they keep their order."""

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
        messages, gaps = self._within(budget)
        notes: dict[int, list[Note]] = {at: [] for at in (*self.landmarks, *self._context(), self.span[-1])}
        quoted: dict[int, Sequence[int]] = {}  # For a record with a note, those whose subjects it lists.
        for message in messages:
            for at, note in message.notes():
                notes.setdefault(at, []).extend(filter(None, [note]))
                if note and note.count:
                    quoted[at] = message.positions[: len(message.subjects)]
        rows: list[Text] = []
        origins: list[Sequence[int]] = []
        for at in sorted(notes):
            record = self._record(at, notes[at], budget)
            made_from = [line for each in (at, *quoted.get(at, ())) for line in self._span_of(each)]
            rows += record
            origins += [made_from] * len(record)
        # The log's last line stays the last.
        rows[-1:-1] = gaps
        origins[-1:-1] = [()] * len(gaps)
        return Rendering(rows, [f"most of {counted(len(self.span), 'log line')}"], origins)

    def _within(self, budget: Budget) -> tuple[list[Message], list[Gap]]:
        """Return the messages that there is room for, and marks for the rest."""
        routine = _rarest_first(self._with_severity(Severity.ROUTINE))
        ranked = {
            "error": _rarest_first(self._with_severity(Severity.ERROR)),
            "warning": _rarest_first(self._with_severity(Severity.WARNING)),
            "record": routine[-_COMMONEST:] + routine[:-_COMMONEST],
        }
        limits = (_MOST_ERRORS, budget.limit(_MOST_WARNINGS, floor=12), budget.limit(_MOST_ROUTINE, floor=24))
        shown, gaps = [], []
        for (noun, messages), limit in zip(ranked.items(), limits, strict=True):
            shown += messages[:limit]
            if hidden := sum(len(message.positions) for message in messages[limit:]):
                gaps.append(Gap(hidden, f"more {noun}"))
        return shown, gaps

    def _with_severity(self, severity: Severity) -> list[Message]:
        return [message for message in self.messages if message.severity is severity]

    def _context(self) -> list[int]:
        """Return the routine records just above errors that happened once. They often name the subject."""
        lone_errors = [error for error in self._with_severity(Severity.ERROR) if len(error.positions) == 1]
        above = [error.positions[0] - 1 for error in lone_errors[:_ERRORS_WITH_CONTEXT]]
        routine = self._with_severity(Severity.ROUTINE)
        return [at for at in above if any(at in message.positions for message in routine)]

    def _span_of(self, record: int) -> range:
        return range(record, self.ends.get(record, record + 1))

    def _record(self, at: int, notes: Sequence[Note], budget: Budget) -> list[Text]:
        first, *others = (self.lines[line] for line in self._span_of(at))
        opening = clipped(first, _LINE_CHARACTERS)
        if notes:
            opening = (opening, " ", _as_one(notes))
        if not others:
            return [opening]
        rest = [clipped(line, _LINE_CHARACTERS) for line in self.fold(others, budget).lines]
        return [opening, *both_ends_of(rest, _CONTINUATION_LINES, "line")]


def _as_one(notes: Sequence[Note]) -> Note:
    """Return one note that says what all of them say, with no square brackets inside it."""
    *earlier, last = notes
    words = "".join(f"{note.words}{note.quoted}; " for note in earlier) + last.words
    return Note(words.translate(_ROUND_BRACKETS), last.quoted.translate(_ROUND_BRACKETS), notes[0].count)


def _rarest_first(messages: Sequence[Message]) -> list[Message]:
    """Sort by the number of records, and among those with as many, from both ends of the log inwards."""
    in_order = sorted(messages, key=lambda message: message.positions[0])
    inwards = sorted(range(len(in_order)), key=lambda at: min(at, len(in_order) - 1 - at))
    return sorted((in_order[at] for at in inwards), key=lambda message: len(message.positions))

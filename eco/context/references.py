"""Replaces text that the model still has with a mark that says where it has it.

A reference costs the reader a look back, so there are few of them and each is easy to follow. All the marks
of a result point at one earlier text, and at lines that stand in that text itself.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice

from msgspec import Struct

from eco.command.intent import Intent, intent_of
from eco.command.parse import parse_command
from eco.context.kinship import Kinship, kinship, origin_of
from eco.context.passages import shared_passages
from eco.context.protected import error_lines, hideable_lines, shows_only_source
from eco.context.receipt import Action, Receipt, Shown
from eco.context.warnings import Paragraph, opening_words, repeated_warnings, warning_paragraphs
from eco.lines import Line, Omitted, sources_of, texts_of
from eco.marks import Note, written
from eco.text import counted

_MOST_MARKS = 3  # Enough for a file with two edits. With more, a result reads as a mosaic.
_MOST_TEXTS_TRIED = 8  # This bounds the work on each result.


class _Reference(Struct, frozen=True):
    hidden: range
    """The positions of the lines that the mark stands for."""
    mark: Note


def refer_to_repeat(lines: Sequence[Line], receipt: Receipt, original: Shown) -> list[Line]:
    """Return the mark for a result that is identical to `original`, and then any errors that it reports."""
    words = f"eco: identical to {original.receipt.digest} at {original.name}"
    errors = [lines[at] for at in error_lines(texts_of(lines), receipt)]
    if errors:
        words += "; its error lines again:"
    return [Omitted(Note(words), sources_of(lines) - sources_of(errors)), *errors]


def refer_to_passages(
    lines: Sequence[Line], receipt: Receipt, earlier: Sequence[Shown]
) -> tuple[list[Line], Shown] | None:
    """Return the lines with marks in them and the text that those point at, or None if none is worth it.

    Of the `earlier` texts, which come oldest first, the one that spares the most characters is taken.
    """
    result = _NewResult(lines, receipt)
    choices = []
    for at, relation in islice(_related(receipt, earlier), _MOST_TEXTS_TRIED):
        target = earlier[at]
        reruns = [shown for shown in earlier[at + 1 :] if shown.call == target.call]
        if references := result.references_to(target, relation, reruns):
            choices.append((references, target))
    if not choices:
        return None
    references, target = max(choices, key=lambda choice: sum(map(result.characters_in, choice[0])))
    return _with_marks(lines, references), target


def _related(receipt: Receipt, earlier: Sequence[Shown]) -> Iterator[tuple[int, Kinship]]:
    """Yield the position of each text that the new result may point at, newest first."""
    least = Kinship.SAME_SOURCE if shows_only_source(receipt) else Kinship.SAME_PROGRAM
    origin = origin_of(receipt)
    for at in reversed(range(len(earlier))):
        relation = kinship(origin, origin_of(earlier[at].receipt))
        if relation >= least and not earlier[at].receipt.is_repeat:
            yield at, relation


class _NewResult:
    """A result that is compared with several earlier texts. What does not depend on them is found once."""

    def __init__(self, lines: Sequence[Line], receipt: Receipt) -> None:
        self._lines = lines
        self._receipt = receipt
        self._texts = texts_of(lines)

    @cached_property
    def _may_hide(self) -> list[bool]:
        return hideable_lines(self._lines, self._texts, self._receipt)

    @cached_property
    def _warnings(self) -> list[Paragraph]:
        """The warnings that a program printed. In a file or a diff, the same words are text."""
        if self._receipt.action is not Action.RUN:
            return []
        if intent_of(parse_command(self._receipt.subject)) is not Intent.OTHER:
            return []
        return warning_paragraphs(self._lines, self._texts)

    def references_to(self, target: Shown, relation: Kinship, reruns: Sequence[Shown]) -> list[_Reference]:
        """Return the few longest references to `target`, in order. `reruns` are later results of its call."""
        old = target.text.split("\n")
        references: list[_Reference] = []
        if relation is Kinship.SAME_SOURCE:
            references += self._to_passages(target, old, reruns)
        taken: set[int] = set()
        for reference in references:
            anchor = reference.hidden.start - 1
            taken.update(range(anchor, reference.hidden.stop))
        for stretch in repeated_warnings(self._warnings, self._texts, set(old)):
            if taken.isdisjoint(stretch):
                references.append(_Reference(stretch, self._warnings_mark(stretch, target)))
        longest = sorted(references, key=self.characters_in, reverse=True)[:_MOST_MARKS]
        return sorted(longest, key=lambda reference: reference.hidden.start)

    def characters_in(self, reference: _Reference) -> int:
        """Return the size of the text that a reference hides."""
        return sum(len(self._texts[at]) for at in reference.hidden)

    def _to_passages(
        self, target: Shown, old: Sequence[str], reruns: Sequence[Shown]
    ) -> Iterator[_Reference]:
        """Yield a reference for each passage shared with `old`, the target's lines, that has one reading."""
        for passage in shared_passages(self._texts, old, self._may_hide):
            mark = Note(f"eco: {len(passage)} lines as in {target.name}")
            anchor = self._texts[passage.start - 1]
            if not any(_gives_another_reading(rerun, anchor, mark) for rerun in reruns):
                yield _Reference(passage, mark)

    def _warnings_mark(self, stretch: range, target: Shown) -> Note:
        words = f"eco: {counted(len(stretch), 'line')} of warnings as in {target.name}, from "
        return Note(words, quoted=f'"{opening_words(self._texts[stretch.start])}"')


def _gives_another_reading(rerun: Shown, anchor: str, mark: Note) -> bool:
    """Tell whether a model that looks for the anchor in a later result of the named call could be misled.

    After `cat a.py`, an edit and `cat a.py` again, "as in `cat a.py`" would be taken to mean the edited text.
    """
    if rerun.receipt.is_repeat:
        return False
    places = rerun.text.split("\n").count(anchor)
    if places == 0:
        return bool(rerun.receipt.refers_to)  # The anchor may be behind one of its marks.
    goes_on_alike = places == 1 and f"{anchor}\n{written(mark)}" in rerun.text
    return not goes_on_alike


def _with_marks(lines: Sequence[Line], references: Sequence[_Reference]) -> list[Line]:
    """Return the lines with each reference's mark in place of those that it stands for."""
    shown: list[Line] = []
    done = 0
    for reference in references:
        start, stop = reference.hidden.start, reference.hidden.stop
        shown += lines[done:start]
        shown.append(Omitted(reference.mark, sources_of(lines[start:stop])))
        done = stop
    shown += lines[done:]
    return shown

"""Replaces text that the model still has with a mark that says where it has it."""

from collections.abc import Iterable, Sequence

from msgspec import Struct

from eco.context.index import LineIndex
from eco.context.lines import split_lines
from eco.context.receipt import Shown
from eco.guard import estimate_tokens
from eco.lines import Line, Omitted, sources_of, texts_of
from eco.marks import Note, written

_LEAST_SAVED_TOKENS = 12
_QUOTE_CHARACTERS = 60


class Reference(Struct, frozen=True):
    mark: Note
    label: str


def refer_to_repeat(original: Shown, others: Iterable[Shown]) -> Reference | None:
    """Where the same call has given other results too, a line that only `original` has tells it apart."""
    mark = f"eco: identical to {original.receipt.digest} at {original.name}"
    rivals = [
        other
        for other in others
        if other.call == original.call and other.receipt.digest != original.receipt.digest
    ]
    if any(other.receipt.refers_to and not other.receipt.is_repeat for other in rivals):
        return None  # Any line might stand behind one of its references.
    if rivals:
        taken = {quote for other in rivals for quote in _quotes(other.text)}
        if not (own := [quote for quote in _quotes(original.text) if quote not in taken]):
            return None
        mark += f', the one with "{own[-1]}"'
    return Reference(Note(mark), original.label)


def refer_to_runs(lines: Sequence[Line], index: LineIndex) -> tuple[Sequence[Line], tuple[str, ...]]:
    """Return the lines with references in them, and the labels of the results that those point at.

    The first line of each run stays, and a mark stands for the rest.
    """
    if not index.sources:
        return lines, ()
    texts = texts_of(lines)
    shown: list[Line] = []
    labels: dict[str, None] = {}
    done = 0
    for run in index.runs(split_lines("\n".join(texts).rstrip())):
        source, hidden = run.source, slice(run.start + 1, run.end)
        name = source.short_name if source.label in labels else source.name
        mark = Note(f"eco: {len(texts[hidden])} lines as in {name}")
        saving = estimate_tokens("\n".join(texts[hidden])) - estimate_tokens(written(mark))
        if saving >= _LEAST_SAVED_TOKENS:
            shown += [*lines[done : run.start + 1], Omitted(mark, sources_of(lines[hidden]))]
            labels[source.label] = None
            done = run.end
    return [*shown, *lines[done:]], tuple(labels)


def _quotes(text: str) -> list[str]:
    return [line.text.strip()[:_QUOTE_CHARACTERS] for line in split_lines(text) if line and line.text.strip()]

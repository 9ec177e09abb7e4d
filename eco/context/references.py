"""Replaces text that the model still has with a mark that says where it has it."""

from collections.abc import Iterable

from msgspec import Struct

from eco.context.index import LineIndex
from eco.context.lines import split_lines
from eco.context.receipt import Shown
from eco.guard import estimate_tokens

_LEAST_SAVED_TOKENS = 12
_QUOTE_CHARACTERS = 60


class Reference(Struct, frozen=True):
    text: str
    refers_to: tuple[str, ...]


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
    return Reference(f"[{mark}]", (original.label,))


def refer_to_runs(text: str, index: LineIndex) -> Reference | None:
    """The first line of each run stays, and a mark stands for the rest."""
    if not index.sources:
        return None
    text = text.removesuffix("\n")  # It ends the last line, and must not count as one more.
    texts = text.split("\n")
    pieces: list[str] = []
    labels: dict[str, None] = {}
    done = 0
    for run in index.runs(split_lines(text)):
        source, hidden = run.source, texts[run.start + 1 : run.end]
        mark = (
            f"[eco: {len(hidden)} lines as in {source.short_name if source.label in labels else source.name}]"
        )
        if estimate_tokens("\n".join(hidden)) >= estimate_tokens(mark) + _LEAST_SAVED_TOKENS:
            pieces += [*texts[done : run.start + 1], mark]
            labels[source.label] = None
            done = run.end
    return Reference("\n".join([*pieces, *texts[done:]]), tuple(labels)) if labels else None


def _quotes(text: str) -> list[str]:
    return [line.text.strip()[:_QUOTE_CHARACTERS] for line in split_lines(text) if line and line.text.strip()]

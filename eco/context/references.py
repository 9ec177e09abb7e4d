"""Replaces text that the model still has with a mark that says where it has it."""

from collections.abc import Sequence

from msgspec import Struct

from eco.context.index import LineIndex, Run
from eco.context.receipt import Shown
from eco.guard import estimate_tokens

LEAST_LINES = 5
_LEAST_TOKENS = 45
_LANDMARK_CHARACTERS = 8
_QUOTE_CHARACTERS = 40


class Referred(Struct, frozen=True):
    text: str
    refers_to: tuple[str, ...]


def repeat_mark(original: Shown, calls_ago: int) -> str:
    when = "the last call" if calls_ago == 1 else f"{calls_ago} calls ago"
    return f"[eco: identical to {original.receipt.digest} at {original.name}, {when}]"


def refer_to_runs(text: str, index: LineIndex) -> Referred | None:
    lines = text.split("\n")
    pieces: list[str] = []
    labels: dict[str, None] = {}
    done = 0
    for run in index.runs(text):
        if run.end - run.start == len(lines):
            return Referred(_whole_mark(lines, run), (run.source.label,))
        start, end = _between_landmarks(lines, run)
        if end - start >= LEAST_LINES and estimate_tokens("\n".join(lines[start:end])) >= _LEAST_TOKENS:
            name = run.source.label if run.source.label in labels else run.source.name
            pieces += [*lines[done:start], f"[eco: {end - start} lines as in {name}{_numbering(run)}]"]
            labels[run.source.label] = None
            done = end
    return Referred("\n".join([*pieces, *lines[done:]]), tuple(labels)) if labels else None


def _between_landmarks(lines: Sequence[str], run: Run) -> tuple[int, int]:
    """A telling line at each end of the run stays, so that the reader can find the place in the source."""
    first = next((at for at in range(run.start, run.end) if _is_landmark(lines[at])), run.end)
    last = next((at for at in reversed(range(first, run.end)) if _is_landmark(lines[at])), first)
    return first + 1, last


def _whole_mark(lines: Sequence[str], run: Run) -> str:
    source = run.source
    quoted = [line.strip()[:_QUOTE_CHARACTERS] for line in lines if _is_landmark(line)] or lines
    extent = "" if source.text.count("\n") < len(lines) else f', from "{quoted[0]}" to "{quoted[-1]}"'
    return f"[eco: all {len(lines)} lines as in {source.name}{_numbering(run)}{extent}]"


def _numbering(run: Run) -> str:
    return ", unnumbered" if run.shift is None else f", line numbers {run.shift:+}" if run.shift else ""


def _is_landmark(line: str) -> bool:
    return len(line.strip()) >= _LANDMARK_CHARACTERS and any(map(str.isalnum, line))

"""Puts a mark in place of each stretch of lines that was not chosen."""

from collections.abc import Sequence
from itertools import groupby

from eco.lines import Line, Omitted, Rewritten, sources_of, texts_of
from eco.marks import lone_gap, written
from eco.selection.choice import as_shown

_NOT_WORTH_A_MARK = 80  # Characters. A mark takes about 6 tokens and a reader's attention. A judgement.
_NOT_WORTH_HIDING_AN_ERROR = 160  # Its mark is longer, and sends the reader to the saved output.


def with_gaps_marked(
    lines: Sequence[Line], chosen: set[int], errors: Sequence[int], *, by: str, has_unread_lines: bool
) -> tuple[list[Line], list[Omitted]]:
    """Return the lines to show, and the new marks among them. `errors` are the lines that report one."""
    shown: list[Line] = []
    gaps: list[Omitted] = []
    kept = _without_edges(lines, chosen)
    is_error = set(errors).__contains__
    for is_kept, positions in groupby(range(len(lines)), kept.__contains__):
        stretch = list(positions)
        hidden = lines[stretch[0] : stretch[-1] + 1]
        hidden_errors = sum(map(is_error, stretch)) + sum(map(_errors_behind, hidden))
        if is_kept or not _pays_for_a_mark(hidden, has_errors=hidden_errors > 0):
            shown += map(_folded, hidden)
            continue
        gaps.append(
            Omitted.counting(
                sources_of(hidden), errors=hidden_errors, may_hold_more_errors=has_unread_lines, by=by
            )
        )
        shown.append(gaps[-1])
    return shown, gaps


def _without_edges(lines: Sequence[Line], chosen: set[int]) -> set[int]:
    """A blank line, or a filter's mark that only counts, joins the gap beside it."""
    kept = set(chosen)
    for order, step in ((sorted(chosen), -1), (sorted(chosen, reverse=True), 1)):
        for at in order:
            is_beside_a_gap = 0 <= at + step < len(lines) and at + step not in kept
            if is_beside_a_gap and _says_nothing(lines[at]):
                kept.discard(at)
    return kept


def _says_nothing(line: Line) -> bool:
    if isinstance(line.text, str):
        return not line.text.strip()
    gap = lone_gap(line.text)
    return gap is not None and not gap.naming


def _pays_for_a_mark(hidden: Sequence[Line], *, has_errors: bool) -> bool:
    if len(hidden) == 1 and isinstance(hidden[0], Omitted):
        return not hidden[0].by or not _says_nothing(hidden[0])
    if len(hidden) > _NOT_WORTH_A_MARK or sum(isinstance(line, Omitted) for line in hidden) > 1:
        return bool(sources_of(hidden))
    characters = sum(len(" ".join(text.split())) + 1 for text in texts_of(hidden))
    least = _NOT_WORTH_HIDING_AN_ERROR if has_errors else _NOT_WORTH_A_MARK
    return characters > least and bool(sources_of(hidden))


def _errors_behind(line: Line) -> int:
    gap = lone_gap(line.text)
    return gap.errors if gap else 0


def _folded(line: Line) -> Line:
    text = written(line.text)
    folded = as_shown(text)
    return line if folded == text else Rewritten(folded, line.sources, line.by or "summary")

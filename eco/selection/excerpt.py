"""The selector's two entrances: for a whole output, and for some rows inside a filter's rendering."""

from collections.abc import Sequence
from math import inf

from msgspec import Struct

from eco.command.intent import Intent
from eco.guard import estimate_tokens
from eco.lines import Line, Omitted, Rewritten, Sources, sources_of
from eco.marks import Text, lone_gap, written
from eco.recogniser import Output, Rendering
from eco.selection.blocks import Layout
from eco.selection.choice import Choice
from eco.selection.gaps import with_gaps_marked
from eco.selection.limits import SLACK, Limits
from eco.selection.narrowing import narrowed_lines
from eco.selection.priorities import choose_head_cap, choose_summary
from eco.selection.survey import Survey, TooVaried, survey
from eco.text import counted


class Excerpt(Struct, frozen=True):
    filter: str
    lines: Sequence[Line]
    omitted: Sequence[str]


def excerpt_of(lines: Sequence[Line], output: Output, most_tokens: float = inf) -> Excerpt | None:
    """Return None if the lines can be shown whole. Raises TooVaried.

    With `most_tokens`, the lines are cut to about that, even if a filter wrote them all.
    """
    limits = Limits(lines, output, most_tokens)
    has_failed = bool(output.exit_code) and output.intent is Intent.OTHER
    if not (limits.needs_summary() if has_failed else limits.needs_head_cap()):
        return None
    found = survey(lines, reads_words=output.intent is Intent.OTHER)  # In a search, an error is one more hit.
    if has_failed or limits.is_full_of_errors(found):
        return _excerpt("summary", lines, choose_summary(lines, found, limits), found, output.has_gaps)
    return _excerpt("head-cap", lines, choose_head_cap(lines, found, limits), found, output.has_gaps)


def selected(rows: Sequence[Text], tokens: int) -> Rendering:
    """For a filter's own use: return the rows, or those that tell the most in about this many tokens."""
    if estimate_tokens("\n".join(map(written, rows))) <= tokens * SLACK:
        return Rendering(rows)
    lines, has_gaps = _numbered(rows), False
    try:
        found = survey(lines)
    except TooVaried:
        lines, has_gaps = narrowed_lines(lines), True
        found = survey(lines)
    choice = Choice(found, Layout(lines, found))
    choice.take_lines([len(lines) - 1, 0], tokens / 2)
    choice.fill(tokens, most_lines=inf, end_weight=1)
    if excerpt := _excerpt("", lines, choice.chosen, found, has_gaps):
        return Rendering([line.text for line in excerpt.lines], excerpt.omitted)
    return Rendering(rows)


def _numbered(rows: Sequence[Text]) -> list[Line]:
    """Give the rows sources of their own, so that a gap among them counts as many as it says."""
    lines: list[Line] = []
    source = 0
    for row in rows:
        gap = lone_gap(row)
        sources = Sources((range(source, source + (gap.count if gap else 1)),))
        lines.append(Omitted(row, sources, by="filter") if gap else Rewritten(row, sources))
        source += len(sources)
    return lines


def _excerpt(
    name: str, lines: Sequence[Line], chosen: set[int], found: Survey, has_gaps: bool
) -> Excerpt | None:
    shown, gaps = with_gaps_marked(lines, chosen, found.errors, by=name, has_unread_lines=has_gaps)
    if gaps:
        return Excerpt(name, shown, [counted(len(sources_of(gaps)), "line")])
    return None if shown == list(lines) else Excerpt(name, shown, ["part of a long line"])

"""Cuts a very long output down to the few hundred lines that could be shown, before any slow work on it."""

from collections.abc import Sequence

from msgspec.structs import replace

from eco.claims.apply import Step
from eco.command.intent import Intent
from eco.lines import KeptLines, Line, Omitted, sources_of, texts_of
from eco.selection.narrowing import worth_reading
from eco.stages.draft import Draft
from eco.text.long_text import LongText

_MOST_FILTERED_LINES = 500  # Of what a filter wrote, so many stay whatever they say. A judgement.


def narrow(draft: Draft) -> Draft:
    """Return the draft unchanged, unless it is too long for the filters' parsers."""
    if draft.output.intent in (Intent.READ, Intent.DIFF) or not draft.is_too_long_to_parse:
        return draft
    return narrowed(draft)


def narrowed(draft: Draft) -> Draft:
    """Return the draft with a gap for each stretch of lines that is not worth reading."""
    texts = texts_of(draft.lines)
    long_text = texts if isinstance(texts, LongText) else LongText("\n".join([*texts, ""]).encode())
    positions = sorted({*worth_reading(long_text), *_written_by_filters(draft.lines)})
    lines: list[Line] = []
    done = 0
    for at in [*positions, len(draft.lines)]:
        if sources := sources_of(draft.lines[done:at]):
            lines.append(Omitted.counting(sources, may_hold_more_errors=True))
        lines += draft.lines[at : at + 1]
        done = at + 1
    if len(positions) == len(draft.lines):
        return draft.after([], lines)
    # The saving is put down to the selector, which finishes this stage's work.
    step = Step("head-cap", len(draft.lines), len(lines), 0, ["most lines of a very long output"])
    return replace(draft.after([step], lines), output=replace(draft.output, has_gaps=True))


def _written_by_filters(lines: Sequence[Line]) -> list[int]:
    if isinstance(lines, KeptLines):
        return []
    return [at for at, line in enumerate(lines) if line.by][:_MOST_FILTERED_LINES]

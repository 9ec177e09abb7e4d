"""Cuts a very long output down to the few hundred lines that could be shown, before any slow work on it."""

from msgspec.structs import replace

from eco.claims.apply import Step
from eco.command.intent import Intent
from eco.selection.narrowing import narrowed_lines
from eco.stages.draft import Draft


def narrow(draft: Draft) -> Draft:
    """Return the draft unchanged, unless it is too long for the filters' parsers."""
    if draft.output.intent in (Intent.READ, Intent.DIFF) or not draft.is_too_long_to_parse:
        return draft
    return narrowed(draft)


def narrowed(draft: Draft) -> Draft:
    """Return the draft with a gap for each stretch of lines that is not worth reading."""
    lines = narrowed_lines(draft.lines)
    if len(lines) == len(draft.lines) and lines == list(draft.lines):
        return draft.after([], lines)
    step = Step("narrow", len(draft.lines), len(lines), 0, ["most lines of a very long output"])
    return replace(draft.after([step], lines), output=replace(draft.output, has_gaps=True))

"""Chooses the lines to show from whatever is still too long."""

from math import inf

from msgspec.structs import replace

from eco.claims.apply import Step
from eco.command.intent import Intent
from eco.lines import texts_of
from eco.selection.excerpt import excerpt_of
from eco.selection.survey import TooVaried
from eco.stages.draft import Draft
from eco.stages.narrow import narrowed


def select(draft: Draft) -> Draft:
    """Return the draft unchanged if it can be shown whole, or was asked for exactly."""
    if draft.output.intent is Intent.DIFF and draft.most_tokens < inf and draft.may_be_tightened:
        draft = replace(draft, output=replace(draft.output, intent=Intent.OTHER))
    if draft.output.intent in (Intent.READ, Intent.DIFF):
        return draft
    try:
        excerpt = excerpt_of(draft.lines, draft.output, draft.most_tokens)
    except TooVaried:
        draft = narrowed(draft)
        excerpt = excerpt_of(draft.lines, draft.output, draft.most_tokens)
    if not excerpt:
        return draft
    before, after = draft.lines, excerpt.lines
    saved = sum(map(len, texts_of(before))) - sum(map(len, texts_of(after)))
    step = Step(excerpt.filter, len(before), len(after), saved, excerpt.omitted)
    return draft.after([step], after)

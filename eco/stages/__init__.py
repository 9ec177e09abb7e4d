"""eco's stages, in the order in which an output goes through them.

    split        bytes -> the share that each part of the command printed
    normalise    a share -> lines, each with its source
    FILTERING    lines -> lines that say the same in less
    FINISHING    lines -> those that fit, and a check that every printed line is accounted for
    join         the parts -> one result
    refer        text that the model still has -> a mark

Nothing here saves, counts or writes a file. `eco.candidates` decides which result is worth sending.
"""

from collections.abc import Callable, Sequence
from math import inf

from msgspec.structs import replace

from eco.budget import Budget
from eco.command.intent import Intent
from eco.command.parse import Command
from eco.raw_output import RawOutput
from eco.recogniser import Recogniser
from eco.stages.audit import audit
from eco.stages.draft import Candidate, Draft
from eco.stages.join import join
from eco.stages.narrow import narrow
from eco.stages.normalise import normalise
from eco.stages.recognise import recognise, recognise_in_bulk
from eco.stages.select import select
from eco.stages.split import split

Stage = Callable[[Draft], Draft]

FILTERING: Sequence[Stage] = (recognise_in_bulk, narrow, recognise)
FINISHING: Sequence[Stage] = (select, audit)


def filter_parts(
    call: RawOutput, command: Command, budget: Budget, filters: Sequence[Recogniser]
) -> list[Draft]:
    """Return a draft of each part's output, as the filters leave it."""
    drafts: list[Draft] = []
    for share in split(call, command):
        first_source = drafts[-1].printed.span.stop if drafts else 0
        draft = _through(FILTERING, normalise(share, first_source, budget, filters))
        if share.intent is Intent.LOG_FOLDER and not any(step.filter == "log-dedup" for step in draft.steps):
            # The file lies among logs and is none, so it was asked for exactly.
            draft = normalise(replace(share, intent=Intent.READ), first_source, budget, filters)
        drafts.append(draft)
    return drafts


def finish(drafts: Sequence[Draft], most_tokens: float = inf) -> Candidate:
    """Return the whole result. With `most_tokens`, each part that may be cut is cut to that."""
    return join([_through(FINISHING, replace(draft, most_tokens=most_tokens)) for draft in drafts])


def _through(stages: Sequence[Stage], draft: Draft) -> Draft:
    for stage in stages:
        draft = stage(draft)
    return draft

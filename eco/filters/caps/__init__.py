"""What is done with lines that no other filter recognised."""

from collections.abc import Iterator
from math import inf

from eco.command.intent import Intent
from eco.filters import logs
from eco.filters.caps.trouble import trouble_in
from eco.recogniser import Claim, Output, Recogniser
from eco.shapes.excerpt import MAX_EXCERPT_ERRORS, SUMMARY_ERRORS, SUMMARY_TAIL, Excerpt, Summary, Trouble
from eco.shapes.log import find_repeats

_TAIL = 5
_VERBATIM_ERRORS = 40
_LEAST_FOLDED_CHARACTERS = 100
_MOST_FOLDED_LINES = 200_000


def _cap(output: Output) -> int:
    return output.budget.limit(400, floor=120)


def _head(output: Output) -> int:
    return output.budget.limit(60, floor=20)


def _is_summarised(output: Output) -> bool:
    threshold = output.budget.limit(output.budget.summarize_threshold_lines, floor=120)
    return output.intent is Intent.OTHER and len(output.lines) > max(threshold, 2 * SUMMARY_TAIL)


def _repeats(output: Output) -> Iterator[Claim]:
    lines = output.lines
    is_long = len(lines) > _cap(output)
    most = min(len(lines) - 4, _cap(output))
    if len(set(lines[: 2 * most])) > most or len(set(lines)) > most:
        return
    repeats = [
        repeat
        for repeat in find_repeats(lines)
        if (len(repeat.indices) // len(repeat.block) - 1) * len("\n".join(repeat.block) + "\n")
        >= _LEAST_FOLDED_CHARACTERS
    ]
    left = len(lines) - sum(len(repeat.indices) - len(repeat.block) for repeat in repeats)
    if not is_long or left <= SUMMARY_TAIL:  # Otherwise the folds would only be in the way of a cap.
        yield from (Claim(repeat.indices, repeat) for repeat in repeats)


def _head_cap(output: Output) -> Iterator[Claim]:
    if output.exit_code or len(output.lines) <= _cap(output):
        return
    span = range(_head(output), len(output.lines) - _TAIL)
    # In a search, an error is one more hit.
    trouble = trouble_in(output.lines, span, _VERBATIM_ERRORS) if output.intent is Intent.OTHER else Trouble()
    if len(trouble.errors) <= MAX_EXCERPT_ERRORS or not _is_summarised(output):
        yield Claim(span, Excerpt(output.lines, span, trouble), resumable=True)


def _summary(output: Output) -> Iterator[Claim]:
    if not _is_summarised(output):
        return
    span = range(len(output.lines) - SUMMARY_TAIL)
    trouble = trouble_in(output.lines, span, SUMMARY_ERRORS)
    if output.exit_code or trouble.errors:
        yield Claim(span, Summary(output.lines, span, trouble))


REPEATS = Recogniser("repeats", _repeats, intents=(Intent.OTHER,), most_lines=_MOST_FOLDED_LINES)
RECOGNISERS = (
    logs.BY_NAME,
    REPEATS,
    Recogniser("head-cap", _head_cap, intents=(Intent.OTHER, Intent.SEARCH), most_lines=inf),
    Recogniser("summary", _summary, intents=(Intent.OTHER,), most_lines=inf),
)

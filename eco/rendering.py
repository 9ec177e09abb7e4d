"""From one output to the shortest text that the filters can make of it. Pure."""

from collections.abc import Sequence

from msgspec import Struct

from eco.budget import Budget
from eco.command.intent import Intent
from eco.command.parse import Command, parse_command
from eco.filters import LOSSLESS, caps
from eco.pipeline import Step, condense
from eco.recogniser import Output, Recogniser
from eco.text import MAX_FILTERED_BYTES, MAX_SHOWN_CHARACTERS, both_ends, trimmed
from eco.text.normalise import normalise

_OVERSIZED_SHOWN_CHARACTERS = 6_000
_MOST_LINES = 2_000_000
_MOST_FRAMES = 250_000


class Candidate(Struct, frozen=True):
    """Text that might be sent, still without its hint."""

    text: str
    filter: str
    lossy: bool
    resume_at: int | None = None
    """The line of the saved output from which the reader can go on, if the gap is all that is missing."""
    steps: Sequence[Step] = ()
    refers_to: tuple[str, ...] = ()


def filtered(
    text: str,
    command: Command,
    exit_code: int,
    intent: Intent,
    budget: Budget,
    recognisers: Sequence[Recogniser],
) -> Candidate | None:
    lines, numbers = normalise(text, is_diff=intent is Intent.DIFF)
    draft = condense(Output(lines, command, exit_code, intent, budget), recognisers)
    shown = trimmed("\n".join(draft.lines))
    too_long = len(shown) > MAX_SHOWN_CHARACTERS
    if not shown or (not draft.steps and (too_long or intent is Intent.LOG_FOLDER)):
        return None
    lossy = [step for step in draft.steps if step.rendering.omitted]
    resumes = not too_long and len(lossy) == 1 and lossy[0].resumable
    best = max(draft.steps, key=lambda step: step.saved_characters, default=None)
    return Candidate(
        both_ends(shown, "[... middle omitted ...]"),
        best.filter if best else "noise-strip",
        too_long or bool(lossy),
        numbers[lossy[0].position] if resumes else None,
        draft.steps,
    )


def without_loss(text: str) -> Candidate | None:
    """Only the steps that leave nothing out, for text that no command printed."""
    found = filtered(text, parse_command(""), 0, Intent.OTHER, Budget(), LOSSLESS)
    return None if not found or found.lossy else found


def chosen_lines(text: str, budget: Budget) -> Candidate | None:
    """The lines that matter most in the output of a command that was stopped."""
    return filtered(text, parse_command(""), 1, Intent.OTHER, budget, caps.RECOGNISERS)


def is_too_large(text: str, size: int) -> bool:
    """Past these limits, filtering could take over a second."""
    if size > MAX_FILTERED_BYTES:
        return True
    frames = text.count("\r") - text.count("\r\n") if "\r" in text else 0
    return frames > _MOST_FRAMES or text.count("\n") > _MOST_LINES


def ends_only(text: str, size: int, dropped: int) -> Candidate:
    lost = f", of which {dropped} were dropped from the saved copy" if dropped else ""
    mark = f"[... middle omitted; {size} bytes in all{lost} ...]"
    return Candidate(both_ends(trimmed(text), mark, _OVERSIZED_SHOWN_CHARACTERS), "head-cap", lossy=True)

"""Renders each section of a command's output as its part asks, and joins the renderings."""

from collections.abc import Callable, Sequence
from functools import partial

from msgspec.structs import replace

from eco.budget import Budget
from eco.command.intent import Intent
from eco.command.known_output import numbers_lines
from eco.compound.split import PartOutput
from eco.marks import MIDDLE_OMITTED, STDERR_LABEL
from eco.recogniser import Recogniser
from eco.rendering import Candidate, filtered
from eco.source_code import looks_like_source
from eco.text import MAX_SHOWN_CHARACTERS, both_ends, trimmed
from eco.text.pattern import Pattern

_MOST_JOINED_CHARACTERS = 200_000
_NUMBER_PADDING = Pattern(r"(?m)^ {1,5}(?=\d+\t)")  # "    12\tcode"


def rendered_by_part(
    stdout: Sequence[PartOutput],
    stderr: PartOutput | None,
    exit_code: int,
    budget: Budget,
    recognisers: Sequence[Recogniser],
) -> Candidate:
    """Its `filter` is empty if every section stays as it is. `stderr` is given if both streams have text."""
    # The exit code is that of the last tool that ran.
    last_tool = next((section for section in reversed(stdout) if section.intent is not Intent.READ), None)
    render = partial(_rendered, budget=budget, recognisers=recognisers)
    errors = render(stderr, exit_code) if stderr else None
    renderings = [render(section, exit_code if section is last_tool else 0) for section in stdout[:-1]]
    last = stdout[-1]
    beside = _beside_errors(last, stderr, errors, render, exit_code) if stderr and errors else None
    renderings.append(beside or render(last, exit_code if last is last_tool else 0))
    texts = [rendering.text.removesuffix("\n") for rendering in renderings if rendering.text]
    savings = {new.filter: len(old.text) - len(new.text) for old, new in zip(stdout, renderings, strict=True)}
    if stderr and errors:
        renderings.append(errors)
        savings[errors.filter] = savings.get(errors.filter, 0) + len(stderr.text) - len(errors.text)
        texts += [STDERR_LABEL, trimmed(errors.text)] if errors.text else []
    text = trimmed("\n".join(texts))
    first, *others = renderings
    is_cut = len(text) > MAX_SHOWN_CHARACTERS
    return Candidate(
        both_ends(text, MIDDLE_OMITTED),
        max(filter(None, savings), key=savings.__getitem__, default=""),
        is_cut or any(rendering.lossy for rendering in renderings),
        None if is_cut or any(other.lossy for other in others) else first.resume_at,
        [step for rendering in renderings for step in rendering.steps],
    )


def _beside_errors(
    stdout: PartOutput,
    stderr: PartOutput,
    errors: Candidate,
    render: Callable[[PartOutput, int], Candidate],
    exit_code: int,
) -> Candidate | None:
    """stdout as the filters show it when they see stderr too, which may name the step that failed.

    None if the two streams cannot be told apart again afterwards.
    """
    if stdout.intent is Intent.READ or len(stdout.text) + len(stderr.text) > _MOST_JOINED_CHARACTERS:
        return None
    both = render(replace(stdout, text=stdout.text + stderr.text), exit_code)
    ending = f"\n{trimmed(errors.text)}"
    if not both.filter or not errors.text or not both.text.endswith(ending):
        return None
    return replace(both, text=both.text.removesuffix(ending))


def _rendered(
    section: PartOutput, exit_code: int, budget: Budget, recognisers: Sequence[Recogniser]
) -> Candidate:
    exact = Candidate(section.text, "", lossy=False)
    if section.intent is Intent.READ:
        if any(map(numbers_lines, section.command.parts)):
            return Candidate(_NUMBER_PADDING.sub("", section.text), "line-numbers", lossy=False)
        return exact
    if section.intent is Intent.OTHER and not exit_code and looks_like_source(section.text):
        return exact
    return filtered(section.text, section.command, exit_code, section.intent, budget, recognisers) or exact

"""From one output to the shortest text that the filters can make of it. Pure."""

from collections.abc import Sequence

import stringzilla
from msgspec import Struct
from msgspec.structs import replace

from eco.budget import Budget
from eco.command.intent import Intent, quotes_escapes
from eco.command.parse import Command, parse_command
from eco.filters import LOSSLESS
from eco.filters.logs.records import is_mostly_records
from eco.marks import MIDDLE_OMITTED
from eco.pipeline import Draft, Step, condense
from eco.recogniser import MAX_PARSED_CHARACTERS, MAX_PARSED_LINES, Output, Recogniser, Rendering
from eco.selection.excerpt import excerpt_of, excerpt_of_long_text
from eco.text import MAX_FILTERED_BYTES, MAX_SHOWN_CHARACTERS, both_ends, readable, readable_ends, trimmed
from eco.text.long_text import LongText
from eco.text.normalise import normalise
from eco.text.prefixes import Section, sections_of
from eco.text.severity import Severity, severities_of

_OVERSIZED_SHOWN_CHARACTERS = 6_000
_CLOSING_LINES = 15
_SAMPLES = 60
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
    data: bytes,
    command: Command,
    exit_code: int,
    intent: Intent,
    budget: Budget,
    recognisers: Sequence[Recogniser],
) -> Candidate | None:
    if intent is Intent.OTHER and len(data) > MAX_PARSED_CHARACTERS:
        long_text = LongText(data)
        if exit_code or not _is_log(long_text):
            return _unfiltered(Output(long_text, command, exit_code, intent, budget), len(data))
    text = readable(data)
    lines, numbers = normalise(text, is_diff=intent is Intent.DIFF, keep_escapes=quotes_escapes(command))
    output = Output(lines, command, exit_code, intent, budget)
    draft = _by_source(output, recognisers) or condense(output, recognisers)
    if intent is Intent.LOG_FOLDER and not draft.steps:
        return None
    steps, lines, resume_at = draft.steps, list(draft.lines), None
    if intent is not Intent.DIFF and (cut := excerpt_of(replace(output, lines=lines), draft.rendered)):
        position = draft.positions[cut.first_gap]
        resume_at = numbers[position] if cut.filter == "head-cap" and position and not draft.omitted else None
        saved = sum(map(len, lines)) - sum(map(len, cut.rendering.lines))
        steps = [*steps, Step(cut.filter, position, lines, saved, cut.rendering)]
        lines = list(cut.rendering.lines)
    shown = trimmed("\n".join(lines))
    too_long = len(shown) > MAX_SHOWN_CHARACTERS
    if too_long and not steps:
        return None
    best = max(steps, key=lambda step: step.saved_characters, default=None)
    return Candidate(
        both_ends(shown, MIDDLE_OMITTED),
        best.filter if best else "noise-strip",
        too_long or any(step.rendering.omitted for step in steps),
        None if too_long else resume_at,
        steps,
    )


def _is_log(lines: LongText) -> bool:
    """Judged by lines from all over it."""
    return is_mostly_records(lines[:: len(lines) // _SAMPLES | 1])


def _unfiltered(output: Output, size: int) -> Candidate | None:
    if not (cut := excerpt_of_long_text(output)):
        return None
    shown = "\n".join(cut.rendering.lines)
    step = Step(cut.filter, cut.first_gap, output.lines, size - len(shown), cut.rendering)
    resume_at = cut.first_gap + 1 if cut.filter == "head-cap" and cut.first_gap else None
    return Candidate(both_ends(trimmed(shown), MIDDLE_OMITTED), cut.filter, True, resume_at, [step])


def _by_source(output: Output, recognisers: Sequence[Recogniser]) -> Draft | None:
    """Where lines have a prefix that names their source, each source is filtered as if it had run alone."""
    if output.intent is not Intent.OTHER or len(output.lines) > MAX_PARSED_LINES:
        return None
    lines: list[str] = []
    steps: list[Step] = []
    rendered: dict[int, str] = {}
    for section in (sections := sections_of(output.lines)):
        draft = condense(replace(output, lines=section.lines, exit_code=_exit_code_of(section)), recognisers)
        heading = section.heading if lines or section.name is not None else []
        if section.name is not None:
            saved = sum(len(output.lines[at]) for at in section.positions) - sum(map(len, section.lines))
            stated = Rendering(heading, ["the time of each line"] if section.lost_times else [])
            steps.append(Step("prefix", section.positions[0], section.lines, saved, stated))
        lines += heading
        rendered |= dict.fromkeys(range(len(lines) - len(heading), len(lines)), "prefix")
        rendered |= {len(lines) + at: name for at, name in draft.rendered.items()}
        lines += draft.lines
        steps += draft.steps
    return Draft(lines, steps, [0] * len(lines), rendered) if sections else None


def _exit_code_of(section: Section) -> int:
    """The runner's own code is not that of each program: `gh run view` succeeds in showing a failure."""
    return int(Severity.ERROR in severities_of(section.lines[-_CLOSING_LINES:]))


def without_loss(text: str) -> Candidate | None:
    """Only the steps that leave nothing out, for text that no command printed."""
    draft = condense(Output(normalise(text)[0], parse_command(""), 0), LOSSLESS)
    name = draft.steps[0].filter if draft.steps else "noise-strip"
    return (
        None if draft.omitted else Candidate(trimmed("\n".join(draft.lines)), name, False, steps=draft.steps)
    )


def is_too_large(streams: Sequence[bytes], size: int) -> bool:
    """Past these limits, filtering could take over a second."""
    if size > MAX_FILTERED_BYTES:
        return True
    lines, returns, crlfs = (
        sum(stringzilla.count(stream, end) for stream in streams) for end in (b"\n", b"\r", b"\r\n")
    )
    return lines > _MOST_LINES or returns - crlfs > _MOST_FRAMES


def ends_only(streams: Sequence[bytes], size: int, dropped: int) -> Candidate:
    text = "".join(map(readable_ends, streams))
    lost = f", of which {dropped} were dropped from the saved copy" if dropped else ""
    mark = f"[... middle omitted; {size} bytes in all{lost} ...]"
    return Candidate(both_ends(trimmed(text), mark, _OVERSIZED_SHOWN_CHARACTERS), "head-cap", lossy=True)

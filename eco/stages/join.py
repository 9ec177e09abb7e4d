"""Joins the drafts of a command's parts into one result, labels stderr, and holds it to the size limit."""

from collections.abc import Sequence

from eco.lines import Line, Omitted, Rewritten, sources_of, texts_of
from eco.marks import STDERR_LABEL, Note, written
from eco.stages.draft import Candidate, Draft
from eco.text import MAX_SHOWN_CHARACTERS

MIDDLE_OMITTED = Note("... middle omitted ...")


def join(drafts: Sequence[Draft]) -> Candidate:
    """Return the result, named after the step that saved the most."""
    lines: list[Line] = []
    is_cut = False
    for draft in drafts:
        own_lines = _trimmed(draft.lines) if draft.name else draft.lines
        # Cutting each part first spares a read of megabytes from being gone through line by line.
        if len(own_lines) > MAX_SHOWN_CHARACTERS:
            own_lines, is_cut = keep_both_ends(own_lines, MIDDLE_OMITTED, 2 * MAX_SHOWN_CHARACTERS), True
        lines += _with_stderr_label(own_lines, draft.first_stderr_source)
    whole = _trimmed(lines)
    shown = keep_both_ends(whole, MIDDLE_OMITTED)
    is_cut |= shown is not whole
    steps = [step for draft in drafts for step in draft.steps]
    lossy = is_cut or any(step.omitted for step in steps)
    return Candidate(
        shown,
        _main_filter(drafts),
        lossy,
        None if is_cut else _resume_at(drafts),
        steps,
        is_cut_blindly=is_cut,
    )


def _main_filter(drafts: Sequence[Draft]) -> str:
    changed = [draft for draft in drafts if draft.name]
    if not changed:
        return ""
    main = max(changed, key=lambda draft: sum(step.saved_characters for step in draft.steps))
    if not main.steps:
        return main.name
    if main.output.has_gaps:  # The selector finished what narrowing began, and together they saved the most.
        return main.steps[-1].filter
    return max(main.steps, key=lambda step: step.saved_characters).filter


def _resume_at(drafts: Sequence[Draft]) -> int | None:
    """Return the line of the saved output where a long head ends, if nothing else was left out."""
    first = drafts[0]
    lossy_filters = {step.filter for step in first.steps if step.omitted}
    others_are_whole = not any(step.omitted for draft in drafts[1:] for step in draft.steps)
    if lossy_filters - {"narrow"} != {"head-cap"} or not others_are_whole:
        return None
    gaps = (line for line in first.lines if isinstance(line, Omitted) and line.sources)
    first_hidden = min((gap.sources.spans[0].start for gap in gaps), default=0)
    return first.saved_line_numbers[first_hidden] if first_hidden else None


def _trimmed(lines: Sequence[Line]) -> Sequence[Line]:
    """Return the lines without the blank ones at either end."""
    start, end = 0, len(lines)
    while start < end and _is_blank(lines[start]):
        start += 1
    while start < end and _is_blank(lines[end - 1]):
        end -= 1
    return lines[start:end]


def _is_blank(line: Line) -> bool:
    return isinstance(line.text, str) and not line.text.strip()


def _with_stderr_label(lines: Sequence[Line], first_stderr_source: int | None) -> Sequence[Line]:
    """Put the label above the closing lines that came from stderr."""
    if first_stderr_source is None:
        return lines
    start = None
    for at in reversed(range(len(lines))):
        line = lines[at]
        if _is_blank(line) or not line.sources:
            continue
        if line.sources.spans[0].start < first_stderr_source:
            break
        start = at
    if start is None:
        return lines
    return [*lines[:start], Rewritten(STDERR_LABEL), *lines[start:]]


def keep_both_ends(lines: Sequence[Line], mark: Note, limit: int = MAX_SHOWN_CHARACTERS) -> Sequence[Line]:
    """Return `lines` itself if they fit in `limit` characters, or else both ends with `mark` between them."""
    if len(lines) <= limit and sum(map(len, texts_of(lines))) + len(lines) <= limit + 1:
        return lines
    half = (limit - len(written(mark)) - 2) // 2
    head_lines, head_room = _count_fitting(lines, range(len(lines)), half)
    tail_lines, tail_room = _count_fitting(lines, range(len(lines) - 1, head_lines, -1), half)
    end = len(lines) - tail_lines
    head, middle, tail = list(lines[:head_lines]), lines[head_lines:end], list(lines[end:])
    # Where whole lines would leave most of a half empty, it takes part of the next line.
    if head_room > half // 2:
        head.append(Rewritten(written(middle[0].text)[:head_room], middle[0].sources))
    if tail_room > half // 2:
        tail.insert(0, Rewritten(written(middle[-1].text)[-tail_room:], middle[-1].sources))
    return [*head, Omitted(mark, sources_of(middle)), *tail]


def _count_fitting(lines: Sequence[Line], order: range, room: int) -> tuple[int, int]:
    """Return how many lines, taken in this order, fit in `room` characters, and the room that they leave."""
    for count, at in enumerate(order):
        size = len(written(lines[at].text)) + 1
        if size > room:
            return count, room
        room -= size
    return len(order), room

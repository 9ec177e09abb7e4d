"""Renders each part's output as that part asks, and joins the renderings."""

from collections.abc import Callable, Sequence
from functools import partial

from msgspec.structs import replace

from eco.budget import Budget
from eco.command.intent import Intent
from eco.command.known_output import numbers_lines
from eco.command.reads import files_read
from eco.compound.source_code import looks_like_source
from eco.compound.split import PartOutput
from eco.marks import MIDDLE_OMITTED, STDERR_LABEL
from eco.recogniser import Recogniser
from eco.rendering import Candidate, filtered
from eco.text import MAX_SHOWN_CHARACTERS, both_ends, readable, readable_ends, trimmed
from eco.text.pattern import Pattern

_MOST_REPEATED_BYTES = 200_000
_NUMBER_PADDING = Pattern(r"(?m)^ {1,5}(?=\d+\t)")  # "    12\tcode"


def rendered_by_part(
    stdout: Sequence[PartOutput],
    stderr: PartOutput | None,
    exit_code: int,
    budget: Budget,
    recognisers: Sequence[Recogniser],
) -> Candidate:
    """Its `filter` is empty if every part stays as it is. `stderr` is given if both streams have text."""
    render = partial(_rendered, budget=budget, recognisers=recognisers)
    parts = [_as_read(part) if not exit_code else part for part in stdout]
    # The exit code is that of the last tool that ran.
    last_tool = next((part for part in reversed(parts) if part.intent is not Intent.READ), None)
    shares_stderr = stderr is not None and parts[-1] is last_tool
    renderings = [
        render(part, exit_code if part is last_tool else 0)
        for part in (parts[:-1] if shares_stderr else parts)
    ]
    if stderr and shares_stderr:
        renderings.append(_with_stderr(parts[-1], stderr, partial(render, exit_code=exit_code)))
    elif stderr:
        errors = render(stderr, exit_code)
        renderings.append(replace(errors, text=errors.text and f"{STDERR_LABEL}\n{trimmed(errors.text)}"))
    return _joined(renderings)


def _as_read(part: PartOutput) -> PartOutput:
    is_source = part.intent is Intent.OTHER and looks_like_source(readable_ends(part.data))
    return replace(part, intent=Intent.READ) if is_source else part


def _rendered(
    part: PartOutput, exit_code: int, budget: Budget, recognisers: Sequence[Recogniser]
) -> Candidate:
    if part.intent is not Intent.READ:
        return filtered(part.data, part.command, exit_code, part.intent, budget, recognisers) or _exact(part)
    exact = _exact(part)
    # Numbers in a plain read of a file are the file's own text.
    if any(map(numbers_lines, part.command.parts)) or not any(files_read(part.command)):
        text = _NUMBER_PADDING.sub("", exact.text)
        return exact if text == exact.text else Candidate(text, "line-numbers", lossy=False)
    return exact


def _exact(part: PartOutput) -> Candidate:
    return Candidate(readable(part.data).removesuffix("\n"), "", lossy=False)


def _with_stderr(
    stdout: PartOutput, stderr: PartOutput, render: Callable[[PartOutput], Candidate]
) -> Candidate:
    """The filters see both streams, since one explains the other. stderr's last lines get the label."""
    both = render(replace(stdout, data=stdout.data + stderr.data))
    printed = readable_ends(stderr.data)
    from_stderr = set(printed.split("\n"))
    if len(stderr.data) <= _MOST_REPEATED_BYTES:  # A filter may have reworded them.
        from_stderr.update(render(replace(stdout, data=stderr.data)).text.split("\n"))
    lines, start = both.text.split("\n"), None
    most = printed.rstrip().count("\n") + 1
    for at, line in reversed(list(enumerate(lines))[-most:]):
        if line.strip() and line in from_stderr:
            start = at
        elif line.strip() and not line.startswith("[+"):
            break
    if start is not None:
        lines.insert(start, STDERR_LABEL)
    return replace(both, text="\n".join(lines))


def _joined(renderings: Sequence[Candidate]) -> Candidate:
    # A filtered part with no text was all noise. A read with none is a blank line.
    text = trimmed("\n".join(part.text for part in renderings if part.text or not part.filter))
    is_cut = len(text) > MAX_SHOWN_CHARACTERS
    changed = [part for part in renderings if part.filter]
    main = max(changed, key=lambda part: sum(step.saved_characters for step in part.steps), default=None)
    return Candidate(
        both_ends(text, MIDDLE_OMITTED),
        main.filter if main else "",
        is_cut or any(part.lossy for part in renderings),
        None if is_cut or any(part.lossy for part in renderings[1:]) else renderings[0].resume_at,
        [step for part in renderings for step in part.steps],
    )

"""Offers an output to each filter in turn, and joins their renderings with the lines nobody claimed."""

from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import compress
from math import isinf

from msgspec import Struct
from msgspec.structs import replace

from eco.audit import Audit, Untrue, check_marks, lost_errors
from eco.recogniser import MAX_PARSED_CHARACTERS, MAX_PARSED_LINES, Claim, Output, Recogniser, Rendering
from eco.text.severity import Severity, severities_of

_CHARACTERS_PER_LINE = MAX_PARSED_CHARACTERS / MAX_PARSED_LINES
_MUCH_UNCLAIMED = 1500
_SPARE_CHARACTERS = 6500


class Step(Struct, frozen=True):
    """One claim, rendered."""

    filter: str
    position: int
    """The index of its first line in the whole output."""
    claimed: Sequence[str]
    saved_characters: int
    rendering: Rendering

    @property
    def claimed_lines(self) -> int:
        return len(self.claimed)

    @property
    def lines(self) -> list[str]:
        return [line for text in self.rendering.lines for line in text.split("\n")]


class Draft(Struct, frozen=True):
    lines: Sequence[str]
    steps: list[Step]
    positions: Sequence[int]
    """For each line, the index in the whole output of the line that it is, or stands at."""
    rendered: Mapping[int, str] = {}
    """For the index of each line that a filter wrote, the filter."""
    refused: Sequence[str] = ()
    """Why the audit turned down each filter that it did."""

    @property
    def omitted(self) -> list[str]:
        return [note for step in self.steps for note in step.rendering.omitted]


class _Text:
    """Lines, joined only when that is needed."""

    def __init__(self, lines: Sequence[str]) -> None:
        self._lines = lines

    @cached_property
    def _joined(self) -> str:
        return "\n".join(self._lines)

    @cached_property
    def _characters(self) -> int:
        return sum(map(len, self._lines))

    def fits(self, most_lines: float) -> bool:
        """Long lines count as several."""
        if isinf(most_lines):
            return True
        return len(self._lines) <= most_lines and self._characters <= most_lines * _CHARACTERS_PER_LINE

    def holds_any(self, cues: Iterable[str]) -> bool:
        return any(map(self._joined.__contains__, cues))


def condense(output: Output, recognisers: Iterable[Recogniser]) -> Draft:
    positions: Sequence[int] = range(len(output.lines))
    text = _Text(output.lines)
    # Past the parsers' limit, all that is shown is chosen from the raw lines, and a check would be slow.
    audit = Audit(output.lines) if text.fits(MAX_PARSED_LINES) else None
    steps, refused = [], []
    for recogniser in recognisers:
        if not output.lines or not _applies(recogniser, output, text):
            continue
        if claims := [claim for claim in recogniser.recognise(output) if claim.indices]:
            unclaimed = _unclaimed(claims, len(positions))
            new = [_step(recogniser.name, claim, output, positions) for claim in claims]
            try:
                steps += _audited(new, audit, recogniser) if audit else new
            except Untrue as reason:
                refused.append(f"{recogniser.name} {reason}")
                continue
            positions = list(compress(positions, unclaimed))
            rest = list(compress(output.lines, unclaimed))
            output = replace(output, lines=rest, claimed_by=(*output.claimed_by, recogniser.name))
            text = _Text(output.lines)
    if not steps:
        return Draft(output.lines, [], positions, refused=refused)
    if output.exit_code and sum(map(len, output.lines)) > _MUCH_UNCLAIMED:
        steps = _with_failures_whole(steps, output.budget.limit(_SPARE_CHARACTERS, floor=0))
    steps.sort(key=lambda step: step.position)
    return replace(_joined(steps, output.lines, positions), refused=refused)


def _with_failures_whole(steps: list[Step], spare: int) -> list[Step]:
    """Where much is unknown to the filters, a failure's own lines are worth more than the unknown ones.

    So the failures that are cheapest to show as printed are shown so, unless they repeat themselves.
    """
    result = []
    for step in sorted(steps, key=lambda step: step.saved_characters):
        is_affordable = 0 < step.saved_characters <= spare and bool(step.lines)
        is_varied = is_affordable and len(set(step.claimed)) * 2 > len(step.claimed)
        if is_varied and Severity.ERROR in severities_of(step.claimed):
            spare -= step.saved_characters
            step = replace(step, rendering=Rendering(step.claimed), saved_characters=0)
        result.append(step)
    return result


def _joined(steps: list[Step], unclaimed: Sequence[str], at: Sequence[int]) -> Draft:
    lines: list[str] = []
    positions: list[int] = []
    rendered: dict[int, str] = {}
    done = 0
    for step in steps:
        reached, own = bisect_left(at, step.position), step.lines
        lines += [*unclaimed[done:reached], *own]
        positions += [*at[done:reached], *[step.position] * len(own)]
        rendered |= dict.fromkeys(range(len(lines) - len(own), len(lines)), step.filter)
        done = reached
    return Draft([*lines, *unclaimed[done:]], steps, [*positions, *at[done:]], rendered)


def _applies(recogniser: Recogniser, output: Output, text: _Text) -> bool:
    suits = output.intent in recogniser.intents and text.fits(recogniser.most_lines)
    return suits and (not recogniser.cues or text.holds_any(recogniser.cues))


def _step(name: str, claim: Claim, output: Output, positions: Sequence[int]) -> Step:
    rendering = claim.shape.render(output.budget)
    span, lines = claim.indices, output.lines
    claimed = (
        lines[span.start : span.stop : span.step] if isinstance(span, range) else [lines[at] for at in span]
    )
    saved = sum(map(len, claimed)) - sum(map(len, rendering.lines))
    return Step(name, positions[claim.indices[0]], claimed, saved, rendering)


def _audited(steps: list[Step], audit: Audit, recogniser: Recogniser) -> list[Step]:
    """One filter's steps, with the errors put back that they dropped without a mark. Raises Untrue."""
    shown = [line for step in steps for line in step.lines]
    audit.check(shown)
    claimed = [line for step in steps for line in step.claimed]
    check_marks(claimed, shown)
    if any(step.rendering.omitted for step in steps) or not (lost := lost_errors(claimed, shown)):
        return steps
    if recogniser.names_its_lines:
        marked = replace(steps[0].rendering, omitted=["a line that reports an error"])
        return [replace(steps[0], rendering=marked), *steps[1:]]
    return [
        replace(step, rendering=Rendering([*step.lines, *filter(lost.__contains__, step.claimed)]))
        for step in steps
    ]


def _unclaimed(claims: list[Claim], length: int) -> bytearray:
    free = bytearray(b"\1") * length
    for claim in claims:
        if isinstance(span := claim.indices, range):
            free[span.start : span.stop : span.step] = bytes(len(span))
        else:
            for index in span:
                free[index] = 0
    if free.count(0) != sum(len(claim.indices) for claim in claims):
        raise ValueError("a filter claimed a line twice")
    return free

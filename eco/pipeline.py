"""Offers an output to each filter in turn, and joins their renderings with the lines nobody claimed."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import compress
from math import isinf

from msgspec import Struct
from msgspec.structs import replace

from eco.recogniser import Claim, Output, Recogniser, Rendering

_CHARACTERS_PER_LINE = 80


class Step(Struct, frozen=True):
    """One claim, rendered."""

    filter: str
    position: int
    """The index of its first line in the whole output."""
    claimed_lines: int
    saved_characters: int
    rendering: Rendering
    resumable: bool


class Draft(Struct, frozen=True):
    lines: list[str]
    steps: list[Step]

    @property
    def omitted(self) -> list[str]:
        return [note for step in self.steps for note in step.rendering.omitted]


class _Text:
    """Lines, joined only once a cue is looked for."""

    def __init__(self, lines: Sequence[str]) -> None:
        self._lines = lines

    @cached_property
    def _joined(self) -> str:
        return "\n".join(self._lines)

    @cached_property
    def bulk(self) -> float:
        """In lines, where a long one counts as several."""
        return max(len(self._lines), sum(map(len, self._lines)) / _CHARACTERS_PER_LINE)

    def holds_any(self, cues: Iterable[str]) -> bool:
        return any(map(self._joined.__contains__, cues))


def condense(output: Output, recognisers: Iterable[Recogniser]) -> Draft:
    positions: Sequence[int] = range(len(output.lines))
    text = _Text(output.lines)
    steps = []
    for recogniser in recognisers:
        if not output.lines or not _applies(recogniser, output, text):
            continue
        if claims := [claim for claim in recogniser.recognise(output) if claim.indices]:
            steps += [_step(recogniser.name, claim, output, positions) for claim in claims]
            unclaimed = _unclaimed(claims, len(positions))
            positions = list(compress(positions, unclaimed))
            output = replace(output, lines=list(compress(output.lines, unclaimed)))
            text = _Text(output.lines)
    steps.sort(key=lambda step: step.position)
    placed: dict[int, Sequence[str]] = {at: (line,) for at, line in zip(positions, output.lines, strict=True)}
    placed |= {step.position: step.rendering.lines for step in steps}
    return Draft([line for position in sorted(placed) for line in placed[position]], steps)


def _applies(recogniser: Recogniser, output: Output, text: _Text) -> bool:
    suits = output.intent in recogniser.intents and (
        isinf(most := recogniser.most_lines) or text.bulk <= most
    )
    return suits and (not recogniser.cues or text.holds_any(recogniser.cues))


def _step(name: str, claim: Claim, output: Output, positions: Sequence[int]) -> Step:
    rendering = claim.shape.render(output.budget)
    span, lines = claim.indices, output.lines
    claimed = (
        lines[span.start : span.stop : span.step] if isinstance(span, range) else [lines[at] for at in span]
    )
    saved = sum(map(len, claimed)) - sum(map(len, rendering.lines))
    return Step(name, positions[claim.indices[0]], len(claim.indices), saved, rendering, claim.resumable)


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

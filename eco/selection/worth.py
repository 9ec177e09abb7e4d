"""How much each block tells: a weighted sum of its rarity, and its nearness to trouble and to the end.

Nearness is 1 at a verdict and fades with each block away from it. It fades slowly over unusual lines, which
are likely to be more of the same report, and fast over routine ones.

    compiling b.c          routine      0.4
    In function 'total':   unusual      0.7
    error: no such type    a verdict    1.0
    did you mean 'Item'?   unusual      0.9
    compiling c.c          routine      0.5
"""

from collections import Counter
from collections.abc import Iterable

from msgspec import Struct

from eco.selection.blocks import Block, Layout
from eco.selection.survey import Survey, Traits
from eco.similarity.alike import Ignore, pattern_of
from eco.text.severity import Severity


class Weights(Struct, frozen=True):
    """Fitted to failed CI commands by `python -m bench.fit_selector`. A unique line is worth 1 for that."""

    trouble: float = 1.43
    near_end: float = 1.07
    warning: float = 0.3
    mention: float = 0.2
    """The trouble in a line that has an error word and is no verdict."""
    finding: float = 0.4
    old_trouble: float = 0.4
    """The trouble in a verdict far from the end, unless it is the first."""
    fade_below: float = 0.89
    fade_above: float = 0.72
    fade_over_routine: float = 0.6
    fade_from_end: float = 0.97
    repeat: float = 0.5
    """What a block loses for each block of its pattern that is already shown."""
    repeat_in_trouble: float = 0.05
    least_worth: float = 0.5
    fade_within: float = 0.85
    """From one piece of a long block to the next."""
    in_trouble: float = 0.2
    """With so much trouble near it, a block is part of a failure."""
    reason: float = 0.6
    """With so much, it is the reason itself."""
    closing_list: float = 0.6
    """The trouble in each line of a list with which a failed command ends."""


WEIGHTS = Weights()

_LINES_PER_STEP = 3  # A longer block counts as several steps away. A judgement.
_RECENT_LINES = 300  # So far from the end, a verdict is half-way to counting as old. A judgement.
_LOOSELY_ALIKE = 10  # So many lines with its first word, or its punctuation, count as one of its pattern.


class Valuation:
    """The worth of each block, before anything has been chosen."""

    def __init__(self, survey: Survey, layout: Layout, end_weight: float) -> None:
        blocks = layout.blocks
        self._survey = survey
        self._weights = weights = WEIGHTS
        self._end_weight = end_weight
        self._openings = Counter(_opening(traits) for traits in survey.traits)
        self._punctuations = Counter(map(self._punctuation, range(len(survey.traits))))
        own = dict.fromkeys(layout.closing_list, weights.closing_list)
        for at, trouble in self._own_trouble().items():
            own[at] = max(trouble, own.get(at, 0))
        below = self._spread(own, blocks, weights.fade_below)
        above = self._spread(own, reversed(blocks), weights.fade_above)
        self._near_end = self._spread({len(survey.texts) - 1: 1}, reversed(blocks), weights.fade_from_end)
        self.trouble = {block: max(below[block], above[block]) for block in blocks}

    def of(self, block: Block) -> float:
        weights = self._weights
        lines = [at for at in block.lines if self._survey.texts[at].strip()]
        if not lines:
            return 0
        rarity = sum(map(self._rarity, lines)) / len(lines)
        worth = rarity + weights.trouble * self.trouble[block]
        worth += weights.near_end * self._end_weight * self._near_end[block]
        return worth + (weights.warning if self._survey.traits[lines[0]].severity is Severity.WARNING else 0)

    def _rarity(self, at: int) -> float:
        traits = self._survey.traits[at]
        loosely_alike = max(self._openings[_opening(traits)], self._punctuations[self._punctuation(at)])
        return float(max(traits.alike, loosely_alike / _LOOSELY_ALIKE) ** -0.5)

    def _punctuation(self, at: int) -> str:
        return pattern_of(self._survey.traits[at].pattern, Ignore.WORDS)

    def _own_trouble(self) -> dict[int, float]:
        """Return the trouble in each line that has any. The first verdict is often the cause of the rest."""
        weights, length = self._weights, len(self._survey.texts)
        trouble: dict[int, float] = {}
        is_first = True
        for at, traits in enumerate(self._survey.traits):
            if not (traits.is_verdict or traits.is_finding or traits.severity is Severity.ERROR):
                continue
            recency = _RECENT_LINES / (_RECENT_LINES + length - at)
            weight = weights.old_trouble + (1 - weights.old_trouble) * recency
            if traits.is_verdict:
                trouble[at] = 1 if is_first else weight
                is_first = False
            elif traits.is_finding:
                trouble[at] = weight * weights.finding
            else:
                trouble[at] = weight * weights.mention
        return trouble

    def _spread(self, sources: dict[int, float], blocks: Iterable[Block], fade: float) -> dict[Block, float]:
        """Carry each source's level on through the blocks, in their order, fading as it goes."""
        nearness = {}
        level, previous = 0.0, None
        for block in blocks:
            level *= self._fade_into(block, previous, fade)
            for at in block.lines:
                level = max(level, sources.get(at, 0))
            nearness[block] = level
            previous = block
        return nearness

    def _fade_into(self, block: Block, previous: Block | None, fade: float) -> float:
        if previous and previous.opening == block.opening:
            return self._weights.fade_within
        if self._survey.traits[block.opening].is_routine:
            return self._weights.fade_over_routine
        # Frames are no distance: a report may have several stacks, such as where memory was used and freed.
        frames = sum(self._survey.traits[at].is_frame for at in block.lines)
        steps = (len(block.lines) - frames) / _LINES_PER_STEP
        return float(fade ** (steps if frames else max(steps, 1)))


def _opening(traits: Traits) -> str:
    return traits.pattern.lstrip("* ").partition(" ")[0]

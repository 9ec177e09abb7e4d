"""Spends a budget of tokens on the blocks that tell the most.

The method is lazy greedy selection. Blocks wait in a heap, best first. Choosing one makes those that repeat
it worth less, so the top block is valued again before it is taken, and goes back if it is no longer the best.

    block                                   worth    after the first is chosen
    1) test_add  PDOException: no driver    3.0      chosen
    2) test_pay  PDOException: no driver    2.9      1.2: only its name is new
    9) test_tax  RangeError: too late       2.5      2.4: so this one comes next

It stops when nothing that is left is worth showing, however much of the budget remains.
"""

import heapq
from collections import Counter
from collections.abc import Iterable

from eco.guard import estimate_tokens
from eco.marks import Text, written
from eco.selection import worth
from eco.selection.blocks import Block, Layout
from eco.selection.survey import Survey
from eco.selection.titles import Titles
from eco.shapes.blobs import fold_line
from eco.similarity.alike import FEW, words_of
from eco.similarity.odd import RARE_TIMES
from eco.text.severity import GRAVE_STEMS, Severity

_MARK_TOKENS = 6  # What `[+120 lines]` takes in o200k_base.

# The rest are judgements, checked against failed CI commands.
_WHOLE_CHARACTERS = 2000  # A longer line is folded.
_ORDINARY_LINE = 70  # Characters.
_LONG_LINE_PENALTY = 0.3  # A line ten times as long as usual is worth half.
_NOTHING_NEW = 0.05  # What is left of a block's worth if all its words are already shown.
_NEXT_PIECE = 0.7  # The same for the next piece of a failure, which is wanted for its place.
_MOST_CONSIDERED = 2000  # Blocks. Several times as many as any budget holds; it bounds the time taken.
_NEARLY_BEST = 0.95  # This spares the heap from trading two blocks back and forth.


class Choice:
    """The lines chosen so far, and what they cost."""

    def __init__(self, survey: Survey, layout: Layout) -> None:
        self.chosen: set[int] = set()
        self.tokens = 0.0
        self._gaps = 1
        self._survey = survey
        self._texts = survey.texts
        self._layout = layout
        self._titles = Titles(survey, layout)
        self._shown_patterns: Counter[str] = Counter()
        self._shown_words: set[str] = set()
        self._shown_lines: set[str] = set()
        self._shown_blocks: set[str] = set()

    def take_lines(self, lines: Iterable[int], most_tokens: float) -> None:
        """Take these lines in turn, for as long as the total stays within `most_tokens`."""
        for at in lines:
            if not self._take([at], most_tokens):
                return

    def take_blocks_at(self, lines: Iterable[int], most_tokens: float) -> None:
        """Do the same with the blocks that hold these lines, each with what it needs above it."""
        for block in dict.fromkeys(map(self._layout.block_at, lines)):
            if not self._take_block(block, most_tokens):
                return

    def fill(
        self, most_tokens: float, *, most_lines: float, end_weight: float, reason_tokens: float = 0
    ) -> None:
        """Take the best blocks first. Past `most_lines`, marks included, take only those of a failure.

        The blocks that are a failure's very reason go first, and may take up to `reason_tokens`.
        """
        valuation = worth.Valuation(self._survey, self._layout, end_weight)
        blocks = [block for block in self._layout.blocks if self._may_tell(block, valuation.trouble[block])]
        if reason_tokens:
            reasons = [block for block in blocks if valuation.trouble[block] >= worth.WEIGHTS.reason]
            reasons = [block for block in reasons if not self._is_routine(block)]
            self._take_best(reasons, valuation, reason_tokens, most_lines, takes_repeats=False)
        self._take_best(blocks, valuation, most_tokens, most_lines, takes_repeats=True)

    def _take_best(
        self,
        blocks: list[Block],
        valuation: worth.Valuation,
        most_tokens: float,
        most_lines: float,
        *,
        takes_repeats: bool,
    ) -> None:
        """With `takes_repeats`, an error or an odd line is taken even if it says little that is new."""
        if self.tokens >= most_tokens:
            return
        worths = [valuation.of(block) / self._length_penalty(block) for block in blocks]
        # A sorted list is a heap. Of two blocks that are equal, the later wins.
        heap = sorted((-value, -at) for at, value in enumerate(worths))[:_MOST_CONSIDERED]
        waiting: dict[int, int] = {}  # Later pieces of blocks, by their first line.
        while heap and self.tokens + _MARK_TOKENS < most_tokens:
            at = -heapq.heappop(heap)[1]
            block, trouble = blocks[at], valuation.trouble[blocks[at]]
            is_full = len(self.chosen) + self._gaps + len(block.lines) + 1 > most_lines
            if self.chosen.issuperset(block.lines) or (is_full and not self._is_failure(block, trouble)):
                continue
            if not self._may_start_at(block):
                waiting[block.lines.start] = at
                continue
            value = worths[at] * self._freshness(block, trouble)
            if value < worth.WEIGHTS.least_worth and not (takes_repeats and self._stands_out(block)):
                continue
            if heap and value < -heap[0][0] * _NEARLY_BEST:
                heapq.heappush(heap, (-value, -at))
            elif self._take_block(block, most_tokens) and block.lines.stop in waiting:
                following = waiting.pop(block.lines.stop)
                heapq.heappush(heap, (-worths[following], -following))

    def cost_of(self, lines: Iterable[int]) -> float:
        """Return the tokens that these lines take, without any marks."""
        return estimate_tokens("".join(f"{written(as_shown(self._texts[at]))}\n" for at in lines))

    def _may_tell(self, block: Block, trouble: float) -> bool:
        """A test that passed tells nothing, and other routine only as the setting of some trouble."""
        if self._survey.traits[block.opening].has_passed or self.chosen.issuperset(block.lines):
            return False
        return trouble >= worth.WEIGHTS.in_trouble or not self._is_routine(block)

    def _may_start_at(self, block: Block) -> bool:
        """A later piece is shown only after the piece above it, unless it has an error of its own."""
        if block.lines.start == block.opening or block.lines.start - 1 in self.chosen:
            return True
        traits = (self._survey.traits[at] for at in block.lines)
        return any(each.is_verdict or each.severity is Severity.ERROR for each in traits)

    def _is_failure(self, block: Block, trouble: float) -> bool:
        """Tell whether a block is near a verdict, or is itself an error that is not an everyday one."""
        traits = self._survey.traits[block.opening]
        if traits.severity is Severity.ERROR and traits.alike <= FEW:
            return True
        return trouble >= worth.WEIGHTS.in_trouble and not traits.is_routine

    def _is_routine(self, block: Block) -> bool:
        return self._survey.traits[block.opening].is_routine

    def _length_penalty(self, block: Block) -> float:
        characters = sum(min(len(self._texts[at]), _WHOLE_CHARACTERS) for at in block.lines)
        return float(max(characters / len(block.lines) / _ORDINARY_LINE, 1) ** _LONG_LINE_PENALTY)

    def _freshness(self, block: Block, trouble: float) -> float:
        """Return 1 for a block that is all new, down to almost 0 for one that repeats what is shown."""
        words = self._words_in(block.lines)
        new_share = len(words - self._shown_words) / len(words) if words else 0
        traits = self._survey.traits[block.lines.start]
        is_failure = trouble >= worth.WEIGHTS.in_trouble and traits.severity is not Severity.WARNING
        loss = worth.WEIGHTS.repeat_in_trouble if is_failure else worth.WEIGHTS.repeat
        repeats = self._shown_patterns[self._pattern_of(block)]
        freshness = (_NOTHING_NEW + (1 - _NOTHING_NEW) * new_share**0.5) / (1 + loss * repeats)
        goes_on = block.lines.start - 1 in self.chosen and not self._is_routine(block)
        new_lines = [at for at in block.lines if self._texts[at] not in self._shown_lines]
        if goes_on and len(new_lines) * 2 >= len(block.lines):
            return float(max(freshness, _NEXT_PIECE * trouble**0.5))
        return float(freshness)

    def _stands_out(self, block: Block) -> bool:
        """One of several errors or odd lines would be taken for the only one, so each is worth showing."""
        traits = self._survey.traits[block.lines.start]
        is_rare = traits.alike <= FEW or traits.alike * RARE_TIMES <= self._survey.commonest
        is_odd = (
            is_rare and (self._survey.is_uniform or self._survey.is_mostly_routine) and not traits.is_routine
        )
        if not is_odd and traits.severity is not Severity.ERROR:
            return False
        # The same line is news in another record, or under another heading.
        in_context = self._text_of([*self._titles.needed_by(block), *block.lines])
        return in_context not in self._shown_blocks

    def _take_block(self, block: Block, most_tokens: float) -> bool:
        with_context = [*self._titles.needed_by(block), *block.lines]
        if not self._take(with_context, most_tokens):
            return False
        self._shown_patterns[self._pattern_of(block)] += 1
        self._shown_blocks.add(self._text_of(with_context))
        return True

    def _take(self, lines: Iterable[int], most_tokens: float) -> bool:
        """Take all the lines if they fit, or else none."""
        new = set(lines) - self.chosen
        gaps = sum(self._change_in_gaps(at, new) for at in new)
        cost = self.cost_of(new) + _MARK_TOKENS * gaps
        if new and self.tokens + cost > most_tokens:
            return False
        self.chosen |= new
        self.tokens += cost
        self._gaps += gaps
        self._shown_lines.update(self._texts[at] for at in new)
        self._shown_words |= self._words_in(new)
        return True

    def _change_in_gaps(self, at: int, new: set[int]) -> int:
        """A gap begins after each shown line that has a hidden one below it, and at a hidden first line."""
        opens_one = at + 1 < len(self._texts) and at + 1 not in self.chosen and at + 1 not in new
        closes_one = at == 0 or at - 1 in self.chosen
        return opens_one - closes_one

    def _pattern_of(self, block: Block) -> str:
        return self._survey.traits[block.lines.start].pattern

    def _text_of(self, lines: Iterable[int]) -> str:
        return "\n".join(self._texts[at] for at in lines).rstrip()

    def _words_in(self, lines: Iterable[int]) -> set[str]:
        return set(words_of(" ".join(self._texts[at][:_WHOLE_CHARACTERS] for at in lines)))


def as_shown(line: str) -> Text:
    """Return the line, folded to its ends and any error in it if it is very long."""
    return line if len(line) <= _WHOLE_CHARACTERS else fold_line(line, GRAVE_STEMS)

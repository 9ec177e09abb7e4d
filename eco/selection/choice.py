"""Spends a budget of tokens on the lines that tell the most."""

import heapq
from bisect import bisect
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from itertools import takewhile

from eco.marks import Text, written
from eco.selection.survey import Survey
from eco.shapes.blobs import fold_line
from eco.similarity.alike import (
    FEW,
    words_of,
)
from eco.text.headings import is_heading
from eco.text.severity import GRAVE_STEMS, Severity, is_verdict

# A line's worth is the sum of these, each scaled from 0 to 1. All weights were fitted to failed CI commands.
_RARE = 1.0
_TROUBLE = 2.0
_NEAR_END = 1.5
_WARNING = 0.3
_END_LINES = 30  # So far from the end, nearness to it is worth half.
_SAME_OPENING = 0.1  # Ten lines that open with one word count as one line of the same shape.
_ORDINARY_TOKENS = 20
_LONG_LINE_PENALTY = 0.3
_LEAST_WORTH = 0.3
_ODD_SHARE = 0.05

# Trouble is 1 on the line of a verdict. It is less for a mere mention, long ago, and with each line away.
_MENTION = 0.3
_OLD_TROUBLE = 0.4
_RECENT_LINES = 300
_FADE_AFTER = 0.92
_FADE_BEFORE = 0.8
_IN_TROUBLE = 0.2
_MOST_VERDICTS_ALIKE = 100

# A line loses worth for each line of its shape already chosen, and keeps little if it has no new word.
_REPEAT = 0.5
_REPEAT_IN_TROUBLE = 0.05
_SAME_MESSAGE = 0.1
_NOTHING_NEW = 0.05
_BLOCK = 0.7

_CHARACTERS_PER_TOKEN = 3.4
_MARK_TOKENS = 6
_WHOLE_CHARACTERS = 2000
_HEADING_REACH = 400
_DETAIL_LINES = 2
_PARAGRAPH_LINES = 10


class Choice:
    """The lines chosen so far, and what they cost."""

    def __init__(self, lines: Sequence[str], survey: Survey) -> None:
        self.chosen: set[int] = set()
        self.tokens = 0.0
        self._gaps = 1
        self._lines = lines
        self._survey = survey
        self._is_verdict = cache(lambda at: is_verdict(lines[at]))
        self._trouble = _nearness_to_trouble(survey, len(lines), self._is_verdict)
        self._openings = Counter(_opening(line.shape) for line in survey.lines.values())
        self._headings = [at for at in survey.lines if is_heading(lines[at])]
        self._first_errors = {lines[at]: at for at in reversed(survey.errors)}
        self._shapes: Counter[str] = Counter()
        self._titles: Counter[str] = Counter()
        self._words: set[str] = set()
        self._texts: set[str] = set()

    @property
    def has_verdict(self) -> bool:
        return max(self._trouble.values(), default=0) > _MENTION

    def take(self, positions: Iterable[int], most_tokens: float) -> None:
        """These in turn, for as long as the total stays within `most_tokens`."""
        for at in positions:
            if at not in self.chosen:
                if self.tokens + self._cost(at) > most_tokens:
                    return
                self._add(at)

    def fill(self, most_tokens: float, *, most_lines: float, end_weight: float) -> None:
        """The best lines first. Past `most_lines`, marks included, only trouble and what is around it."""
        for at in sorted(self.chosen):
            self.take(self._companions(at), most_tokens / 2)
        worths = {at: self._worth(at, end_weight) for at in self._survey.lines if self._lines[at].strip()}
        heap = [(-worth, -at) for at, worth in worths.items()]
        heapq.heapify(heap)
        while heap and self.tokens + _MARK_TOKENS < most_tokens:
            at = -heapq.heappop(heap)[1]
            is_full = len(self.chosen) + self._gaps + 2 > most_lines
            if at in self.chosen or (is_full and not self._is_failure_text(at)):
                continue
            worth = worths[at] * self._freshness(at)
            if worth < _LEAST_WORTH and not self._stands_out(at):
                continue
            if heap and worth < -heap[0][0] * 0.95:
                heapq.heappush(heap, (-worth, -at))
            elif self.tokens + self._cost(at) <= most_tokens:
                self._add(at)
                self.take(self._companions(at), most_tokens + _ORDINARY_TOKENS)

    def _companions(self, at: int) -> list[int]:
        """What the line would mislead without: its details, where an error first came, and what heads it."""
        details = self._details_of(at)
        firsts = [self._first_errors.get(self._lines[near], at) for near in (at, *details)]
        headings = [heading for near in {at, *firsts} for heading in self._heading_of(near)]
        return [*details, *firsts, *headings, *self._title_of(at)]

    def _worth(self, at: int, end_weight: float) -> float:
        line = self._survey.lines[at]
        end = _halved(len(self._lines) - 1 - at, _END_LINES)
        peers = max(line.alike, self._openings[_opening(line.shape)] * _SAME_OPENING)
        worth = _RARE / peers**0.5 + _TROUBLE * self._trouble[at] + _NEAR_END * end_weight * end
        worth += _WARNING if line.severity is Severity.WARNING else 0
        return float(worth / max(self._cost(at) / _ORDINARY_TOKENS, 1) ** _LONG_LINE_PENALTY)

    def _freshness(self, at: int) -> float:
        """From 1 down to almost nothing for a line that only repeats what is chosen."""
        words = set(words_of(self._lines[at][:1000]))
        new = len(words - self._words) / len(words) if words else 0
        line = self._survey.lines[at]
        is_urgent = self._trouble[at] >= _IN_TROUBLE and line.severity is not Severity.WARNING
        repeats = self._shapes[line.shape] * (_REPEAT_IN_TROUBLE if is_urgent else _REPEAT)
        repeats += self._titles[self._message_under(at)] * _SAME_MESSAGE
        freshness = (_NOTHING_NEW + (1 - _NOTHING_NEW) * new**0.5) / (1 + repeats)
        # The next line of a failure's block is wanted for its place, unless the block itself is a repeat.
        continues = at - 1 in self.chosen and self._lines[at] not in self._texts
        return float(max(freshness, _BLOCK * self._trouble[at] ** 0.5 if continues else 0))

    def _is_failure_text(self, at: int) -> bool:
        line = self._survey.lines[at]
        is_filler = line.alike * 2 > len(self._survey.lines) and line.severity is not Severity.ERROR
        return self._trouble[at] >= _IN_TROUBLE and not is_filler

    def _stands_out(self, at: int) -> bool:
        """One of several errors or odd lines would be taken for the only one, so each is worth showing."""
        line = self._survey.lines[at]
        is_odd = line.alike <= max(FEW, len(self._survey.lines) * _ODD_SHARE) and self._survey.is_uniform
        return (is_odd or line.severity is Severity.ERROR) and self._lines[at] not in self._texts

    def _details_of(self, at: int) -> list[int]:
        """A verdict's name says little without the message under it, unless that is already shown."""
        if self._trouble.get(at, 0) <= _MENTION or not self._is_verdict(at):
            return []
        below = range(at + 1, min(at + 1 + _DETAIL_LINES, len(self._lines)))
        return list(
            takewhile(lambda near: self._lines[near].strip() and self._lines[near] not in self._texts, below)
        )

    def _message_under(self, at: int) -> str:
        return "".join(self._lines[at + 1 : at + 1 + _DETAIL_LINES]) if self._is_verdict(at) else ""

    def _title_of(self, at: int) -> list[int]:
        """The verdict that opens the paragraph, or an error's message would pass for another test's."""
        if self._trouble.get(at, 0) <= _MENTION or not self._is_verdict(at):
            return []
        above = range(at - 1, max(at - _PARAGRAPH_LINES, -1), -1)
        paragraph = list(takewhile(lambda near: self._lines[near].strip(), above))
        return [near for near in paragraph[-2:] if len(paragraph) < len(above) and self._is_verdict(near)]

    def _heading_of(self, at: int) -> list[int]:
        """Without its own heading, a line would be read as part of the last section that is shown."""
        above = self._headings[: bisect(self._headings, at)][-1:]
        return [heading for heading in above if at - heading < _HEADING_REACH]

    def _cost(self, at: int) -> float:
        text = written(as_shown(self._lines[at]))
        return (
            len(" ".join(text.split()).encode()) / _CHARACTERS_PER_TOKEN
            + 1
            + _MARK_TOKENS * self._new_gaps(at)
        )

    def _new_gaps(self, at: int) -> int:
        """One more if the line is in the middle of a gap, and one fewer if it fills one."""
        return 1 - sum(near in self.chosen or not 0 <= near < len(self._lines) for near in (at - 1, at + 1))

    def _add(self, at: int) -> None:
        self.tokens += self._cost(at)
        self._gaps += self._new_gaps(at)
        self.chosen.add(at)
        self._texts.add(self._lines[at])
        self._words.update(words_of(self._lines[at][:1000]))
        if message := self._message_under(at):
            self._titles[message] += 1
        if line := self._survey.lines.get(at):
            self._shapes[line.shape] += 1


def _opening(shape: str) -> str:
    return shape.lstrip("* ").partition(" ")[0]


def _nearness_to_trouble(survey: Survey, length: int, has_verdict: Callable[[int], bool]) -> dict[int, float]:
    """Highest on the first verdict and on recent ones. It fades more slowly below, where the details are."""
    own: dict[int, float] = {}
    is_first = True
    for at, line in survey.lines.items():
        recency = _OLD_TROUBLE + (1 - _OLD_TROUBLE) * _halved(length - at, _RECENT_LINES)
        is_error = line.severity is Severity.ERROR
        if (is_error or line.alike <= _MOST_VERDICTS_ALIKE) and has_verdict(at):
            own[at], is_first = 1 if is_first else recency, False
        elif is_error:
            own[at] = _MENTION * recency
    nearness = dict.fromkeys(survey.lines, 0.0)
    for positions, fade in ((list(nearness), _FADE_AFTER), (list(reversed(nearness)), _FADE_BEFORE)):
        level, last = 0.0, 0
        for at in positions:
            level, last = max(level * fade ** abs(at - last), own.get(at, 0)), at
            nearness[at] = max(nearness[at], level)
    return nearness


def as_shown(line: str) -> Text:
    return line if len(line) <= _WHOLE_CHARACTERS else fold_line(line, GRAVE_STEMS)


def _halved(distance: int, half: int) -> float:
    return half / (half + distance)

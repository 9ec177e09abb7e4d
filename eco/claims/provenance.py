"""Finds the sources of each line that a filter wrote, so that no filter has to keep track of them.

A filter claims some lines and gives text for them. Each line of that text is matched to the claim:

    claimed                           rendered                    sources
    0  a.py:3: error: no name         a.py:3,8: error: no name    0 and 1, which between them have its words
    1  a.py:8: error: no name
    2  b.py:1: note: unused           [+1 more problem]           2, which nothing else stands for
    3  Found 3 errors                 Found 3 errors              3, which it equals

Words are matched by greedy set cover: take the line's rarest word, pick a claimed line that has it, strike
out all the words which that line has, and go on with those that are left.
"""

from bisect import bisect_left
from collections import defaultdict, deque
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import groupby, islice, repeat, takewhile
from operator import itemgetter

from msgspec.structs import replace

from eco.claims.words import is_stretch_of, quoted_in, spaced_lines, words_in
from eco.lines import Kept, KeptLines, Line, Omitted, Rewritten, Sources, sources_of
from eco.marks import Text, lone_gap, written

# Both bound the work on one line. They are judgements: past them a source is found all the same.
_LOOK_AHEAD = 2
_MOST_COMPARED = 6


class Offered:
    """The lines that were offered to a filter, or some of them, with an index of their words."""

    def __init__(self, lines: Sequence[Line], texts: Sequence[str]) -> None:
        self.lines = lines
        self.texts = texts

    def only(self, indices: Sequence[int]) -> "Offered":
        """Return those at some ascending indices."""
        if indices and indices[-1] - indices[0] + 1 == len(indices):
            stretch = slice(indices[0], indices[-1] + 1)
            return Offered(self.lines[stretch], self.texts[stretch])
        return Offered([self.lines[at] for at in indices], [self.texts[at] for at in indices])

    def sources_at(self, positions: Sequence[int]) -> Sources:
        if len(positions) == 1:
            return self.lines[positions[0]].sources
        return sources_of([self.lines[at] for at in positions])

    @cached_property
    def words(self) -> list[set[str]]:
        return [set(words_in(text)) for text in self.texts]

    @cached_property
    def holders(self) -> dict[str, list[int]]:
        """For each word, the positions of the lines that have it."""
        holders = defaultdict(list)
        for at, words in enumerate(self.words):
            for word in words:
                holders[word].append(at)
        return dict(holders)


def trace_in_step(rendered: Sequence[Text], claimed: Offered, by: str) -> list[Line] | None:
    """Return the lines with their sources if each is a stretch of a claimed line, in order. Otherwise None.

    Most claims are rendered so, such as a diff or search hits. This is several times quicker than `trace`,
    and leaves nothing for the audit to check.
    """
    rows = [text for text in rendered if isinstance(text, str)]
    if len(rows) < len(rendered) or not isinstance(claimed.lines, KeptLines):
        return None
    texts, span = claimed.texts, claimed.lines.span
    if rows == texts:
        return list(map(Kept, rows, span, repeat(by)))
    stretches, spaced = spaced_lines(rows), spaced_lines(texts)
    if len(stretches) > len(rows):  # A row holds a line end, or there is no row.
        return None
    lines: list[Line] = []
    at = -1
    for row, stretch in zip(rows, stretches, strict=True):
        stretch = b" %s " % stretch.strip()
        if at + 1 < len(texts) and stretch in spaced[at + 1]:
            at += 1
        elif at < 0 or stretch not in spaced[at]:
            return None
        if row == texts[at]:
            lines.append(Kept(row, span[at], by))
        else:
            lines.append(Rewritten(row, Sources((span[at : at + 1],)), by))
    return lines


def trace(rendered: Sequence[Text], claimed: Offered, offered: Offered, by: str) -> list[Line]:
    """Return the rendered lines with their sources. `by` names the filter.

    A word that the claim lacks is looked for among all that was `offered`: pytest, for one, gives a
    failure's full name only at the end of its report.
    """
    if list(rendered) == list(claimed.texts):
        return [replace(line, by=by) for line in claimed.lines]
    matcher = _Matcher(claimed, rendered)
    lines: list[Line] = []
    for row, text in enumerate(rendered):
        if row in matcher.copies:
            lines.append(replace(claimed.lines[matcher.copies[row]], by=by))
            continue
        sources = claimed.sources_at(matcher.origins[row])
        for word in matcher.missing_words.get(row, ()):
            sources |= sources_of(_lines_with_word(word, claimed, offered)[:1])
        lines.append(Omitted(text, sources, by) if lone_gap(text) else Rewritten(text, sources, by))
    # A gap that was among the claimed lines is never dropped, or its lines would go unmarked.
    unused = (claimed.lines[at] for at in matcher.unused())
    return lines + [line for line in unused if isinstance(line, Omitted)]


def _lines_with_word(word: str, claimed: Offered, offered: Offered) -> list[Line]:
    """For a word that the claim lacks: it is in another line, or is part of one that was cut short."""
    if positions := offered.holders.get(word):
        return [offered.lines[positions[0]]]
    return [line for line, text in zip(claimed.lines, claimed.texts, strict=True) if word in text.lower()]


def trace_by_origins(
    rendered: Sequence[Text], origins: Sequence[Sequence[int]], offered: Offered, by: str
) -> list[Line]:
    """Do the same where the filter has said among which few lines each row's sources are."""
    lines: list[Line] = []
    for indices, rows in groupby(zip(origins, rendered, strict=True), itemgetter(0)):
        nearby = offered.only(sorted(set(indices)))
        lines += trace([text for _, text in rows], nearby, nearby, by)
    return lines


class _Matcher:
    """Shares out the lines of one claim among the rows that it was rendered as."""

    def __init__(self, claimed: Offered, rows: Sequence[Text]) -> None:
        self._claimed = claimed
        self._is_used = bytearray(len(claimed.texts))
        self._unused_holders: dict[str, deque[int]] = {}
        self.copies: dict[int, int] = {}
        """For each row that equals a claimed line, the position of that line."""
        self.origins: dict[int, list[int]] = {}
        """For every row, the positions of the claimed lines that it stands for."""
        self.missing_words: dict[int, set[str]] = {}
        self._match_copies(rows)
        self._match_rewritten(rows)
        self._match_gaps(rows)

    def unused(self) -> list[int]:
        return [at for at, is_used in enumerate(self._is_used) if not is_used]

    def _use(self, row: int, positions: list[int]) -> None:
        self.origins[row] = positions
        for at in positions:
            self._is_used[at] = True

    def _match_copies(self, rows: Sequence[Text]) -> None:
        """Of several equal lines, a row is the first that comes after the rows above it."""
        unused: dict[str, list[int]] = {written(text): [] for text in rows}
        for at, claimed in enumerate(self._claimed.texts):
            if claimed in unused:
                unused[claimed].append(at)
        following = 0
        for row, text in enumerate(rows):
            if equal := unused[written(text)]:
                self.copies[row] = equal.pop(bisect_left(equal, following) % len(equal))
                self._use(row, [self.copies[row]])
                following = self.copies[row] + 1
            elif gap := lone_gap(text):
                following += gap.count

    def _match_rewritten(self, rows: Sequence[Text]) -> None:
        following = 0
        for row, text in enumerate(rows):
            if row not in self.copies and not lone_gap(text):
                quoted = quoted_in(text)
                origins = self._next_in_order(quoted, following) or self._cover(row, quoted)
                if origins and not isinstance(text, str):
                    origins += self._repeats_of(origins[-1])  # A mark on the row may count them: [×3]
                self._use(row, origins)
            if self.origins.get(row):
                following = max(self.origins[row]) + 1

    def _repeats_of(self, at: int) -> list[int]:
        texts = self._claimed.texts
        below = range(at + 1, len(texts))
        return list(takewhile(lambda near: texts[near] == texts[at] and not self._is_used[near], below))

    def _next_in_order(self, quoted: str, following: int) -> list[int]:
        """Most rows come from the line that the row above came from, or from one just after it."""
        texts = self._claimed.texts
        for at in range(following, min(following + _LOOK_AHEAD, len(texts))):
            if is_stretch_of(quoted, texts[at]):
                return [at]
        if following and is_stretch_of(quoted, texts[following - 1]):
            return [following - 1]
        return []

    def _cover(self, row: int, quoted: str) -> list[int]:
        """Return few claimed lines that between them have all the words of `quoted`."""
        holders = self._claimed.holders
        words = set(words_in(quoted))
        self.missing_words[row] = {word for word in words if word not in holders}
        uncovered = words - self.missing_words[row]
        cover = []
        for word in sorted(uncovered, key=lambda word: (len(holders[word]), word)):
            if word in uncovered:
                best = max(self._candidates(word), key=lambda at: len(words & self._claimed.words[at]))
                cover.append(best)
                uncovered -= self._claimed.words[best]
        return cover

    def _candidates(self, word: str) -> Iterable[int]:
        """Return some lines that have the word: those that no row stands for yet, if there are any."""
        holders = self._claimed.holders[word]
        if word not in self._unused_holders:
            self._unused_holders[word] = deque(holders)
        unused = self._unused_holders[word]
        while unused and self._is_used[unused[0]]:
            unused.popleft()
        return islice(unused or holders, _MOST_COMPARED)

    def _match_gaps(self, rows: Sequence[Text]) -> None:
        """Give each gap the unused lines that follow the row above it, and any more that its count needs."""
        lines = self._claimed.lines
        gaps = {
            row: gap for row, text in enumerate(rows) if row not in self.copies and (gap := lone_gap(text))
        }
        following = 0
        for row in range(len(rows)) if gaps else ():
            if row in gaps:
                below = takewhile(lambda at: not self._is_used[at], range(following, len(lines)))
                self._use(row, [at for at in below if not isinstance(lines[at], Omitted)])
            elif self.origins[row]:
                following = max(self.origins[row]) + 1
        spare = (
            at for at, line in enumerate(lines) if not self._is_used[at] and not isinstance(line, Omitted)
        )
        for row, gap in gaps.items():
            if (lacking := gap.count - len(self.origins[row])) > 0:
                self._use(row, [*self.origins[row], *islice(spare, lacking)])

"""Checks what is about to be shown against what was printed. It knows no tool.

    printed                   shown                   verdict
    account 7 owes 10         account 7 paid          untrue: no source says "paid"
    account 8 owes 232        account 7 owes 232      untrue: it pairs values from two rows
                              account 7 owes 10       untrue, unless a mark or a filter answers for row 8

A filter that fails the audit is skipped. If the finished result fails, the output is sent unchanged.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache
from itertools import pairwise
from operator import eq

from eco.claims.words import is_stretch_of, quoted_in, words_in
from eco.lines import Kept, KeptLines, Line, Rewritten, Sources, sources_of
from eco.marks import Gap, Note, Text, pieces_of, written
from eco.text.pattern import Pattern
from eco.text.severity import is_error, suspects

OWN_WORDS = frozenset({"in", "under", "at", "error", "warning", "fail", "failed"})
"""What a rewritten line may say outside a mark, to join or label the tool's words."""

# Each thing that a gap counts with one of these nouns took a line of its own.
_NOUNS_FOR_LINES = ("line", "record", "result", "step", "hit")
_SHORT_HASH_DIGITS = 7  # As git abbreviates them.
_MONTH_AND_DAY = Pattern(r"(?<=\b\d{4})-\d\d-\d\d\b")  # 2026-10-09 may have been printed as "Oct 9 2026".


class Untrue(Exception):
    """What would be shown tells the reader something that the output does not."""


class Audit:
    """The checks for one output."""

    def __init__(self, printed: KeptLines) -> None:
        self._printed = printed

    def check_wording(self, lines: Sequence[Line], among: Sequence[str] = ()) -> None:
        """Raise Untrue unless each line says only what its own sources say. A filter made them of `among`."""
        word_uses = cache(lambda: Counter(words_in("\n".join(among))))
        for line in lines:
            if isinstance(line, Kept) and line.text != self._printed.text_of(line.source):
                raise Untrue(f"shows {line.text!r} as printed, which it was not")
            if isinstance(line, Rewritten):
                self._check_rewritten(line, word_uses)

    def check_accounts(self, lines: Sequence[Line], dropped: Sources) -> None:
        """Raise Untrue unless every printed line is shown, is behind a mark, or was dropped by a filter."""
        printed, accounted_for = sources_of(self._printed), sources_of(lines) | dropped
        if lost := printed - accounted_for:
            raise Untrue(f"loses {len(lost)} lines without a mark")
        if made_up := accounted_for - printed:
            raise Untrue(f"counts {len(made_up)} lines that were never printed")

    def _check_rewritten(self, line: Rewritten, word_uses: Callable[[], Counter[str]]) -> None:
        quoted = quoted_in(line.text)
        sources = [self._printed.text_of(source) for source in line.sources]
        if sources and is_stretch_of(quoted, sources[0]):
            return
        words = set(words_in(_MONTH_AND_DAY.sub("", quoted) if "-" in quoted else quoted))
        rows = [words_in(source) for source in sources]
        for word in sorted(words.difference(OWN_WORDS, *rows)):
            may_be_a_part = len(word) >= _SHORT_HASH_DIGITS or _is_clipped(line.text)
            if not may_be_a_part or not any(word in source.lower() for source in sources):
                raise Untrue(f"invents {word!r} in {written(line.text)!r}")
        if len(rows) < 2:
            return
        unmarked = " ".join(piece for piece in pieces_of(line.text) if isinstance(piece, str))
        if any(is_stretch_of(unmarked, source) for source in sources):
            return
        outside_marks = set(words_in(unmarked))
        for one, other in pairwise(rows):
            # Only of a word that was printed once is it certain which row it came from.
            sides = _taken_from_each(outside_marks, one, other)
            if all(sides) and all(any(word_uses()[word] == 1 for word in side) for side in sides):
                raise Untrue(f"pairs values that never shared a line in {written(line.text)!r}")


def _is_clipped(text: Text) -> bool:
    """A line that was clipped may have been cut inside a word."""
    return any(isinstance(piece, Gap) and piece.noun == "character" for piece in pieces_of(text))


def _taken_from_each(words: set[str], one: list[str], other: list[str]) -> tuple[list[str], list[str]]:
    """Of two like rows, return the values of each that are among `words` while the other row's are not."""
    if len(one) != len(other) or sum(map(eq, one, other)) * 2 < len(one):
        return [], []
    columns = list(zip(one, other, strict=True))
    from_one = [first for first, second in columns if first in words and second not in words]
    from_other = [second for first, second in columns if second in words and first not in words]
    return from_one, from_other


def check_counts(texts: Sequence[Text], claimed_lines: int) -> None:
    """Raise Untrue if a filter's marks count more lines than it claimed."""
    total = 0
    for text in texts:
        for piece in () if isinstance(text, str) else pieces_of(text):
            if isinstance(piece, Note) or (isinstance(piece, Gap) and piece.noun.endswith(_NOUNS_FOR_LINES)):
                total += piece.count
    if total > claimed_lines:
        raise Untrue(f"counts {total} lines of {claimed_lines}")


def lost_errors(claimed: Sequence[str], shown: Sequence[str]) -> set[str]:
    """Return the claimed lines that report an error, and have most of their words nowhere in `shown`."""
    errors = [claimed[at] for at in suspects(claimed) if is_error(claimed[at])]
    if not errors:
        return set()
    shown_words = OWN_WORDS.union(words_in("\n".join(shown)))
    lost = set()
    for line in errors:
        words = {word for word in words_in(line) if word.isalpha()}
        if len(words - shown_words) > max(len(words) / 2, 1):
            lost.add(line)
    return lost

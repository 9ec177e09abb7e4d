"""Divides a text into blocks, which are shown whole or not at all.

    checked item 1                     a block
    checked item 2                     a block
    Error: totals differ            \\
      expected 3, got 4              | one block: an error, its details and its callers
        at total (cart.js:9:5)      /

A block that is too long to take at once is cut into pieces, which are taken from the first on.
"""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import cached_property

from msgspec import Struct

from eco.lines import Line
from eco.selection.survey import Survey
from eco.similarity.alike import Ignore, pattern_of
from eco.text.severity import Severity

# All of these are judgements, checked against the recorded outputs.
_PIECE_CHARACTERS = 500
_TITLE_CHARACTERS = 60  # A first paragraph as short as this is only a title, and no piece of its own.
_MESSAGE_LINES = 3  # So many lines under a verdict are its message, even if they are not indented.
PARAGRAPH_LINES = 12  # Up to a blank line that comes so soon, all the lines under an error are its own.
_WRAPPED_CHARACTERS = 60  # A sentence is not wrapped earlier than this.
_MOST_BLANK_LINES = 2  # Between a verdict and details that are indented under it.
_LEAST_LIST_LINES = 3
_CLOSING_LINES = 10  # A list closes the output if it ends within so many lines of the end.
_NO_BULLETS = frozenset("/│├└┬─")  # Paths differ in depth, and the branches of a tree are no list.


class Block(Struct, frozen=True):
    lines: range
    """With any blank lines that follow it."""
    opening: int
    """The first line of the whole block, of which this may be a later piece."""


class Layout:
    """The blocks of one text."""

    def __init__(self, lines: Sequence[Line], survey: Survey, *, has_failed: bool = False) -> None:
        self._texts = survey.texts
        self._bodies = survey.bodies
        self._traits = survey.traits
        self._is_blank = survey.is_blank
        self._depth = survey.depth
        self.in_diff = [line.by == "diff" for line in lines]
        self.closing_list = self._find_closing_list() if has_failed else range(0)
        """The list that a failed command ends with, and the line above it."""
        self.blocks = [piece for whole in self._whole_blocks() for piece in self._pieces(whole)]
        self._starts = [block.lines.start for block in self.blocks]

    def block_at(self, line: int) -> Block:
        return self.blocks[bisect_right(self._starts, line) - 1]

    @cached_property
    def diff_files(self) -> list[int]:
        """The lines that open each file of a diff."""
        return [at for at, in_diff in enumerate(self.in_diff) if in_diff and self._opens_file(at)]

    def _opens_file(self, at: int) -> bool:
        if self._texts[at].startswith("--- ") and self._text(at + 1).startswith("+++ "):
            return not self._text(at - 1).startswith(("diff -", "index "))
        return self._texts[at].startswith("diff -")

    def _whole_blocks(self) -> Iterator[range]:
        start = 0
        while start < len(self._texts):
            if start in self.closing_list:
                end = self.closing_list.stop
            elif self.in_diff[start]:
                end = self._end_of_hunk(start)
            else:
                end = self._end_of_block(start)
            while end < len(self._texts) and self._is_blank(end):
                end += 1
            yield range(start, end)
            start = end

    def _find_closing_list(self) -> range:
        """A linter's findings need no error word. They are known by opening alike, as `a.py:2:` does."""
        for last in range(len(self._texts) - 1, max(len(self._texts) - 1 - _CLOSING_LINES, -1), -1):
            bullet = self._bullet_of(last)
            first = last
            while bullet and first and self._bullet_of(first - 1) == bullet:
                first -= 1
            items = range(first, last + 1)
            if len(items) >= _LEAST_LIST_LINES:
                is_news = first > 0 and not self._is_more_of_the_same(items)
                return range(first - 1, items.stop) if is_news else range(0)
        return range(0)

    def _is_more_of_the_same(self, lines: range) -> bool:
        above = {traits.pattern for traits in self._traits[: lines.start]}
        return sum(self._traits[at].pattern in above for at in lines) * 2 > len(lines)

    def _bullet_of(self, at: int) -> frozenset[str]:
        """Return what sets a line off as an item: its indentation, or the punctuation in its first word."""
        traits = self._traits[at]
        if traits.has_passed or traits.is_frame or self.in_diff[at] or self._is_blank(at):
            return frozenset()
        if self._depth(at):
            return frozenset() if traits.is_routine else frozenset(" ")
        return frozenset(pattern_of(self._bodies[at].partition(" ")[0], Ignore.WORDS)) - _NO_BULLETS

    def _end_of_hunk(self, start: int) -> int:
        """A file's header is a block too."""
        end = start + 1
        while end < len(self._texts) and self.in_diff[end]:
            if self._texts[end].startswith("@@") or self._opens_file(end):
                break
            end += 1
        return end

    def _end_of_block(self, start: int) -> int:
        may_have_blanks = self._traits[start].is_verdict
        belongs = self._is_detail if self._traits[start].reports_trouble else self._goes_on
        end = start + 1
        while end < len(self._texts) and not self.in_diff[end]:
            at = end
            while may_have_blanks and self._is_blank(at) and at < end + _MOST_BLANK_LINES:
                at += 1
            if self._is_blank(at) or self._traits[at].has_passed or not belongs(at, start):
                break
            end = at + 1
        return end

    def _is_detail(self, at: int, start: int) -> bool:
        """Tell whether a line says more about the error or warning that began at `start`."""
        traits, opening = self._traits[at], self._traits[start]
        if traits.pattern == opening.pattern:
            return False  # The next of a list.
        if traits.is_verdict and traits.pattern.split()[:2] == opening.pattern.split()[:2]:
            return False  # The next failure.
        if self._is_nested(at, start) or self._is_second_half(at):
            return True
        if at == start + 1 and self._texts[start].endswith(":"):
            return True  # The opening only announces it.
        if self._is_blank(at - 1) or opening.severity is Severity.WARNING:
            return False
        if traits.is_verdict and self._is_nested(at - 1, start):
            return not opening.is_verdict  # An exception closes its traceback, and opens anything else.
        if not opening.is_verdict:
            return False
        if at < self._end_of_paragraph(start):
            return True
        return at - start <= _MESSAGE_LINES and not traits.is_routine

    def _goes_on(self, at: int, start: int) -> bool:
        """Tell whether a line continues a block that reports no trouble."""
        traits, above = self._traits[at], self._traits[at - 1]
        if traits.is_frame:
            return True
        if traits.is_routine or above.is_routine or traits.reports_trouble:
            return False
        return self._is_nested(at, start) or self._is_second_half(at)

    def _is_nested(self, at: int, start: int) -> bool:
        return self._traits[at].is_frame or self._depth(at) > self._depth(start)

    def _is_second_half(self, at: int) -> bool:
        """Tell whether a line finishes a sentence that was wrapped."""
        above = self._bodies[at - 1].strip(" │|")
        is_unfinished = above.endswith(",") or (len(above) >= _WRAPPED_CHARACTERS and above[-1].isalpha())
        opening = self._bodies[at].lstrip().partition(" ")[0]
        if not is_unfinished or not (opening.isalpha() and opening.islower()):
            return False
        return self._traits[at].pattern != self._traits[at - 1].pattern and not self._traits[at].is_routine

    def _end_of_paragraph(self, start: int) -> int:
        """Return where the next blank line is, or `start` if that is too far to mean anything."""
        below = range(start + 1, min(start + PARAGRAPH_LINES, len(self._texts)))
        return next(filter(self._is_blank, below), start)

    def _pieces(self, whole: range) -> Iterator[Block]:
        """Cut a block at its blank lines, and wherever a piece has grown long."""
        start, characters = whole.start, 0
        for at in whole:
            is_new_paragraph = at > start and self._is_blank(at - 1) and characters > _TITLE_CHARACTERS
            if (characters > _PIECE_CHARACTERS or is_new_paragraph) and not self._is_blank(at):
                yield Block(range(start, at), whole.start)
                start, characters = at, 0
            characters += len(self._texts[at].strip())
        yield Block(range(start, whole.stop), whole.start)

    def _text(self, at: int) -> str:
        return self._texts[at] if 0 <= at < len(self._texts) else ""

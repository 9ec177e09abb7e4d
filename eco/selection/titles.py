"""Finds the lines that a block needs above it. Without them it would be read as part of something else.

== host c                   its heading
File: b.o                   the name of its record
Header:                     a line that it is indented under, if there are no records
  Class: ELF32              the block
"""

from bisect import bisect_right
from collections import defaultdict
from functools import cached_property
from itertools import pairwise

from eco.selection.blocks import PARAGRAPH_LINES, Block, Layout
from eco.selection.survey import Survey
from eco.text.headings import is_heading
from eco.text.severity import Severity, is_verdict

# All of these are judgements, checked against the recorded outputs. A reach is in lines.
_HEADING_REACH = 400
_PARENT_REACH = 60
_MOST_PARENTS = 2
_LEAST_RECORDS = 4
_LEAST_RECORD_LINES = 3
_MOST_RECORDS_SHARE = 0.8


class Titles:
    """The headings and names in one text."""

    def __init__(self, survey: Survey, layout: Layout) -> None:
        self._survey = survey
        self._layout = layout
        self._texts = survey.texts
        self._traits = survey.traits
        self._is_blank = survey.is_blank
        self._depth = survey.depth

    def needed_by(self, block: Block) -> list[int]:
        """Return those lines. A later piece of a long block also needs the block's first line."""
        first = block.opening
        if self._layout.in_diff[first]:
            return [*_last_up_to(self._layout.diff_files, first, len(self._texts)), first]
        holders = _last_up_to(self._record_names, first, _PARENT_REACH) or self._parents(first)
        if not holders and self._survey.is_mostly_routine:
            holders = self._opening_of_paragraph(first)
        return [*_last_up_to(self._headings, first, _HEADING_REACH), *holders, *self._title(first), first]

    def _title(self, line: int) -> list[int]:
        """Return the line that says what a verdict is about, or it would pass for another test's."""
        if not self._traits[line].is_verdict:
            return []
        above = self._traits[line - 1]
        if line and above.severity is Severity.ERROR and not above.is_verdict:  # `load failed`, `Error: why`
            return [line - 1]
        return [at for at in self._opening_of_paragraph(line) if is_verdict(self._texts[at])]

    def _opening_of_paragraph(self, line: int) -> list[int]:
        """Return the first line of a short paragraph, unless that is `line` itself."""
        blank = next(filter(self._is_blank, range(line - 1, line - PARAGRAPH_LINES, -1)), line - 1)
        return [blank + 1] if blank + 1 < line else []

    def _parents(self, line: int) -> list[int]:
        """Return the nearest lines above that are indented less, and so hold this one."""
        parents: list[int] = []
        depth = self._depth(line)
        for at in range(line - 1, max(line - _PARENT_REACH, -1), -1):
            if not depth or len(parents) == _MOST_PARENTS:
                break
            if not self._is_blank(at) and self._depth(at) < depth:
                if self._traits[at].has_passed:
                    break
                parents.append(at)
                depth = self._depth(at)
        return parents

    @cached_property
    def _headings(self) -> list[int]:
        return [at for at, text in enumerate(self._texts) if is_heading(text)]

    @cached_property
    def _record_names(self) -> list[int]:
        """The lines that open each record, if the text is a series of records.

        They are the first lines to share an opening word, differ from each other, and come at even distances
        or after blank or ruled lines: the `File: a.o` of `readelf`, or the `Package: vim` of `apt show`.
        """
        by_opening = defaultdict(list)
        for at, traits in enumerate(self._traits):
            if not traits.has_passed:
                by_opening[traits.pattern.partition(" ")[0]].append(at)
        by_opening.pop("", None)
        for names in by_opening.values():
            if len(names) >= _LEAST_RECORDS and self._are_record_names(names):
                return names
        return []

    def _are_record_names(self, names: list[int]) -> bool:
        most = _MOST_RECORDS_SHARE * len(names)
        distances = [after - before for before, after in pairwise(names)]
        usual = sorted(distances)[len(distances) // 2]
        if not _LEAST_RECORD_LINES <= usual <= _PARENT_REACH or len({self._texts[at] for at in names}) < most:
            return False
        is_even = distances.count(usual) >= _MOST_RECORDS_SHARE * len(distances)
        return is_even or sum(map(self._follows_a_break, names)) >= most

    def _follows_a_break(self, line: int) -> bool:
        return self._is_blank(line - 1) or not self._texts[line - 1].strip("-=*_ ")


def _last_up_to(positions: list[int], line: int, reach: int) -> list[int]:
    """Return the last of the positions that is not below `line`, if it is within `reach` of it."""
    after = bisect_right(positions, line)
    return [at for at in positions[max(after - 1, 0) : after] if line - at < reach]

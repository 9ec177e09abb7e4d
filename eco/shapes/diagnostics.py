"""Shows what a compiler or linter found: each message once, with all its places.

    a.py:3: error: no name          a.py:3,8 b.py:1: error: no name
    a.py:8: error: no name          src/billing/export.py:
    b.py:1: error: no name          4 error: bad type
    src/billing/export.py:4: ...    9 error: bad call
    src/billing/export.py:9: ...

A *group* is the problems that say the same. A *block* is the groups that lie wholly in one file, which may
share a heading. If there are too many groups, the rest are counted by file.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import groupby
from operator import itemgetter
from typing import TypeAlias

from msgspec import Struct
from msgspec.structs import replace

from eco.budget import Budget
from eco.marks import Gap, Text, concatenated
from eco.recogniser import Rendering
from eco.shapes.blobs import clipped
from eco.shapes.fitting import REPORT_CHARACTERS, fit
from eco.shapes.paths import Paths
from eco.similarity.alike import Ignore, group_by, occurrences, pattern_of
from eco.similarity.thinning import both_ends_of
from eco.text import counted
from eco.text.pattern import Pattern

# All of these are judgements, checked against the recorded reports.
_FEW_MESSAGES = 2  # So short a report shows the code at fault even where the message says it all.
_MOST_MESSAGES = 150
_MOST_PLACES = 100
_MOST_EXCERPTS = 6
_MOST_DETAIL_LINES = 24
_MOST_PROBLEMS_WITH_COLUMNS = 30
_MOST_FILES_NAMED = 20
_HEADING_PAYS_CHARACTERS = 36
_LINE_CHARACTERS = 200
_DETAILS_CHARACTERS = 2000

_ERROR = Pattern(
    r"(?i)(?:\w++ )?(?:error|fatal)\b"  # error[E0425], fatal error
    r"|[EF]\d{4}:"  # pylint's E0602:
    r"|undefined reference|multiple definition"  # The linker
)


class Problem(Struct, frozen=True):
    path: str
    line: str
    column: str
    message: str
    """With its severity and code."""
    details: tuple[str, ...] = ()
    """The rest of the message, and its labels, notes and help."""
    excerpt: str = ""
    """The code at fault. Problems that differ only in this are the same."""
    omitted: tuple[str, ...] = ()
    """What the parser has already left out."""
    needs_excerpt: bool = True
    """If not, the excerpt is shown only in a very short report."""


_Group: TypeAlias = list[Problem]


def is_error_message(message: str) -> bool:
    """Tell whether a problem's message calls it an error, and not a warning or a note."""
    return bool(_ERROR.match(message))


class Diagnostics(Struct, frozen=True):
    """The problems that one run of a tool reported."""

    problems: Sequence[Problem]
    most_characters: int = REPORT_CHARACTERS

    def render(self, budget: Budget) -> Rendering:
        return fit(partial(self._render, budget), _MOST_MESSAGES, self.most_characters)

    def _render(self, budget: Budget, most_groups: int) -> Rendering:
        problems = self.problems
        omitted = [note for problem in problems for note in problem.omitted]
        if len(problems) > _MOST_PROBLEMS_WITH_COLUMNS and any(problem.column for problem in problems):
            problems = [replace(problem, column="") for problem in problems]
            omitted.append("columns")

        groups, left_out = _choose_groups(_group_by_message(problems), budget, most_groups)
        writer = _Writer(groups, budget)
        lines = writer.write()
        omitted += writer.omitted
        if left_out:
            lines.append(Gap(len(left_out), "more problem", naming=writer.count_by_file(left_out)))
            omitted.append(counted(len(left_out), "problem"))
        return Rendering(lines, list(dict.fromkeys(omitted)))


def _group_by_message(problems: Sequence[Problem]) -> list[_Group]:
    """Gather the problems that say the same. One that is reported twice at one place counts once."""
    distinct: dict[object, Problem] = {}
    for each in problems:
        distinct.setdefault((each.message, each.details, each.path, each.line, each.column), each)
    return group_by(distinct.values(), [(each.message, each.details) for each in distinct.values()])


def _choose_groups(groups: list[_Group], budget: Budget, most: int) -> tuple[list[_Group], list[Problem]]:
    """Return the groups to show, and the problems of the others.

    Errors go before warnings, and one message of each kind before a second that differs only in its names.
    """
    limit = min(budget.limit(_MOST_MESSAGES, floor=40), most)
    if len(groups) <= limit:
        return groups, []
    is_error = [is_error_message(group[0].message) for group in groups]
    earlier_of_its_kind = occurrences(pattern_of(group[0].message, Ignore.QUOTES) for group in groups)
    ranked = sorted(range(len(groups)), key=lambda at: (not is_error[at], earlier_of_its_kind[at]))
    limit = max(limit, min(sum(is_error), most))  # A lower level cuts warnings, never errors.
    shown = [groups[at] for at in sorted(ranked[:limit])]
    left_out = [problem for at in sorted(ranked[limit:]) for problem in groups[at]]
    return shown, left_out


def _split_into_blocks(groups: list[_Group]) -> list[list[_Group]]:
    """Gather the groups that lie wholly in the same file. A group in several files is a block of its own."""
    blocks: dict[str | int, list[_Group]] = defaultdict(list)
    for position, group in enumerate(groups):
        paths = {problem.path for problem in group}
        key = group[0].path if len(paths) == 1 else position
        blocks[key].append(group)
    return list(blocks.values())


class _Writer:
    """Writes the lines of some groups, and notes in `omitted` what it leaves out."""

    def __init__(self, groups: list[_Group], budget: Budget) -> None:
        self.omitted: list[str] = []
        self._groups = groups
        files = {problem.path for group in groups for problem in group}
        self._paths = Paths(files, own=files)
        self._most_places = budget.limit(_MOST_PLACES, floor=30)
        self._most_detail_lines = budget.limit(_MOST_DETAIL_LINES, floor=10)
        self._excerpts_left = budget.limit(_MOST_EXCERPTS, floor=2)

    def write(self) -> list[Text]:
        lines: list[Text] = list(self._paths.heading)
        for block in _split_into_blocks(self._groups):
            lines += self._write_block(block)
        return lines

    def count_by_file(self, problems: Sequence[Problem]) -> str:
        """Return a tally such as "12 in a.py, 3 each in b.py c.py"."""
        counts = Counter(self._paths.relative(problem.path) for problem in problems)
        tally = []
        for count, files in groupby(counts.most_common(_MOST_FILES_NAMED), itemgetter(1)):
            paths = [path for path, _ in files]
            tally.append(f"{count} each in {' '.join(paths)}" if len(paths) > 1 else f"{count} in {paths[0]}")
        if len(counts) > _MOST_FILES_NAMED:
            tally.append("...")
        return ", ".join(tally)

    def _write_block(self, groups: list[_Group]) -> Iterator[Text]:
        path = self._paths.relative(groups[0][0].path)
        saved_by_heading = len(f"{path}::") * (len(groups) - 1)
        has_heading = saved_by_heading > _HEADING_PAYS_CHARACTERS
        if has_heading:
            yield f"{path}:"
        for group in groups:
            places = self._write_places(group, with_paths=not has_heading)
            yield concatenated([places, group[0].message], " " if has_heading else ": ")
            if excerpt := self._write_excerpt(group):
                yield f" {excerpt}"
            for line in self._write_details(group[0].details):
                yield concatenated([" ", line])

    def _write_places(self, group: _Group, *, with_paths: bool) -> Text:
        """Return the places by file. In `a.py:3:1,8:5 b.py:1:1`, each is a line and a column."""
        shown, rest = group[: self._most_places], group[self._most_places :]
        files = []
        for problems in group_by(shown, [problem.path for problem in shown]):
            path = self._paths.relative(problems[0].path) if with_paths else ""
            positions = ",".join(_join_with_colon(problem.line, problem.column) for problem in problems)
            files.append(_join_with_colon(path, positions))
        places = " ".join(files)
        if not rest:
            return places
        self.omitted.append(counted(len(rest), "place"))
        return places, " ", Gap(len(rest), "more place", naming=self.count_by_file(rest))

    def _write_excerpt(self, group: _Group) -> str:
        """Return the code at the group's first place, or "" if it is not worth showing."""
        first = group[0]
        if not first.excerpt:
            return ""
        others_differ = any(problem.excerpt != first.excerpt for problem in group)
        is_wanted = len(self._groups) <= _FEW_MESSAGES or (first.needs_excerpt and not others_differ)
        if not is_wanted or not self._excerpts_left or len(first.excerpt) > _LINE_CHARACTERS:
            self.omitted.append("source excerpts")
            return ""
        self._excerpts_left -= 1
        if others_differ:  # The line's number says which place this code is from.
            self.omitted.append("source excerpts")
            return f"{first.line} | {first.excerpt}"
        return f"| {first.excerpt}"

    def _write_details(self, details: Sequence[str]) -> Sequence[Text]:
        """A long explanation ends in its cause or its fix, so both its ends stay."""
        lines: Sequence[Text] = details
        if sum(map(len, details)) > _DETAILS_CHARACTERS:
            self.omitted.append("the middle of long lines")
            lines = [clipped(line, _LINE_CHARACTERS) for line in details]
        shown = both_ends_of(lines, self._most_detail_lines, "more line")
        if len(shown) < len(lines):
            self.omitted.append("lines of long messages")
        return shown


def _join_with_colon(first: str, second: str) -> str:
    """Either part may be empty, and then there is no colon."""
    return f"{first}:{second}" if first and second else first or second

"""Problems that a compiler or linter found: each message once, with all its places."""

from collections import Counter
from collections.abc import Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from eco.budget import Budget
from eco.marks import Gap, Text, concatenated
from eco.recogniser import Rendering
from eco.shapes.blobs import clipped
from eco.shapes.paths import Paths
from eco.similarity.alike import Ignore, occurrences, pattern_of
from eco.similarity.thinning import both_ends_of
from eco.text import counted
from eco.text.pattern import Pattern

_FEW_MESSAGES = 2
_MOST_MESSAGES = 150
_MOST_PROBLEMS_WITH_COLUMNS = 30
_MOST_FILES_NAMED = 20
_HEADING_PAYS_CHARACTERS = 36
_EXCERPT_CHARACTERS = 200
_DETAILS_CHARACTERS = 2000

# `error[E0425]`, `fatal error`, pylint's `E0602:`, or the linker's words
_ERROR = Pattern(r"(?i)(?:\w++ )?(?:error|fatal)\b|[EF]\d{4}:|undefined reference|multiple definition")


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
    needs_excerpt: bool = True
    """If not, the excerpt is shown only in a very short report."""


Group = list[Problem]


def is_error_message(message: str) -> bool:
    return bool(_ERROR.match(message))


class Diagnostics(Struct, frozen=True):
    problems: Sequence[Problem]

    def render(self, budget: Budget) -> Rendering:
        omitted = [note for problem in self.problems for note in problem.omitted]
        groups, rest = _within_budget(_grouped(_without_needless_columns(self.problems, omitted)), budget)
        files = {problem.path for group in groups for problem in group}
        writer = _Writer(Paths(files, files), budget, omitted, is_short=len(groups) <= _FEW_MESSAGES)
        lines: list[Text] = [*writer.paths.heading]
        for block in _blocks(groups):
            lines += writer.block(block)
        if rest:
            lines.append(Gap(len(rest), "more problem", naming=_tally(rest)))
            omitted.append(counted(len(rest), "problem"))
        return Rendering(lines, list(dict.fromkeys(omitted)))


def _without_needless_columns(problems: Sequence[Problem], omitted: list[str]) -> Sequence[Problem]:
    if len(problems) <= _MOST_PROBLEMS_WITH_COLUMNS or not any(problem.column for problem in problems):
        return problems
    omitted.append("columns")
    return [replace(problem, column="") for problem in problems]


def _grouped(problems: Sequence[Problem]) -> list[Group]:
    """Problems that say the same, one for each place."""
    groups: dict[tuple[str, tuple[str, ...]], dict[tuple[str, str, str], Problem]] = {}
    for problem in problems:
        places = groups.setdefault((problem.message, problem.details), {})
        places.setdefault((problem.path, problem.line, problem.column), problem)
    return [list(places.values()) for places in groups.values()]


def _within_budget(groups: list[Group], budget: Budget) -> tuple[list[Group], list[Problem]]:
    """Errors go first, and one of each kind before a second of any."""
    limit = budget.limit(_MOST_MESSAGES, floor=40)
    if len(groups) <= limit:
        return groups, []
    errors = {at for at, group in enumerate(groups) if is_error_message(group[0].message)}
    repeats = occurrences(pattern_of(group[0].message, Ignore.QUOTES) for group in groups)
    ranked = sorted(range(len(groups)), key=lambda at: (at not in errors, repeats[at]))
    kept = set(ranked[: max(limit, min(len(errors), _MOST_MESSAGES))])
    rest = [problem for at, group in enumerate(groups) if at not in kept for problem in group]
    return [groups[at] for at in sorted(kept)], rest


def _tally(problems: Sequence[Problem]) -> str:
    files = Counter(problem.path for problem in problems)
    named = [f"{count} in {path}" for path, count in files.most_common(_MOST_FILES_NAMED)]
    return ", ".join([*named, "..."] if len(files) > len(named) else named)


def _blocks(groups: list[Group]) -> list[list[Group]]:
    """Groups that lie in one file share a block. Any other is a block of its own."""
    blocks: dict[str | int, list[Group]] = {}
    for at, group in enumerate(groups):
        in_one_file = all(problem.path == group[0].path for problem in group)
        blocks.setdefault(group[0].path if in_one_file else at, []).append(group)
    return list(blocks.values())


class _Writer:
    def __init__(self, paths: Paths, budget: Budget, omitted: list[str], *, is_short: bool) -> None:
        self._is_short = is_short
        self.paths = paths
        self._omitted = omitted
        self._most_places = budget.limit(100, floor=30)
        self._most_details = budget.limit(24, floor=10)
        self._excerpts_left = budget.limit(6, floor=2)

    def block(self, groups: list[Group]) -> Iterator[Text]:
        path = self.paths.relative(groups[0][0].path)
        headed = len(f"{path}::") * (len(groups) - 1) > _HEADING_PAYS_CHARACTERS
        if headed:
            yield f"{path}:"
        for group in groups:
            yield concatenated([self._places(group, headed), group[0].message], " ")
            for line in (*self._excerpt(group), *self._details(group[0].details)):
                yield concatenated([" ", line])

    def _places(self, group: Group, headed: bool) -> Text:
        shown, rest = group[: self._most_places], group[self._most_places :]
        files: dict[str, list[str]] = {}
        for problem in shown:
            files.setdefault(problem.path, []).append(_joined(problem.line, problem.column))
        text: Text = " ".join(
            _joined("" if headed else self.paths.relative(path), ",".join(places))
            for path, places in files.items()
        )
        if rest:
            self._omitted.append(counted(len(rest), "place"))
            text = (text, " ", Gap(len(rest), "more place", naming=_tally(rest)))
        return text if headed else concatenated([text, ":"])

    def _excerpt(self, group: Group) -> list[str]:
        """The code at the group's first place, with its line if the code at the others differs."""
        first = group[0]
        if not first.excerpt:
            return []
        differs = any(problem.excerpt != first.excerpt for problem in group)
        is_wanted = self._is_short or (first.needs_excerpt and not differs)
        is_shown = is_wanted and self._excerpts_left and len(first.excerpt) <= _EXCERPT_CHARACTERS
        if differs or not is_shown:
            self._omitted.append("source excerpts")
        if not is_shown:
            return []
        self._excerpts_left -= 1
        return [f"{first.line} | {first.excerpt}" if differs else f"| {first.excerpt}"]

    def _details(self, lines: tuple[str, ...]) -> Sequence[Text]:
        """A long explanation ends in its cause or its fix, so both ends stay."""
        details: Sequence[Text] = lines
        if sum(map(len, lines)) > _DETAILS_CHARACTERS:
            self._omitted.append("the middle of long lines")
            details = tuple(clipped(line, _EXCERPT_CHARACTERS) for line in details)
        shown = both_ends_of(details, self._most_details, "more line")
        if len(shown) < len(details):
            self._omitted.append("lines of long messages")
        return shown


def _joined(*parts: str) -> str:
    return ":".join(filter(None, parts))

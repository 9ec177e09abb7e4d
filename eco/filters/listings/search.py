"""Hits from grep, rg, ag and git grep."""

from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

from eco.command.intent import Intent
from eco.command.reads import is_log
from eco.command.searches import Search, is_picked_by_grep, searches_in
from eco.filters.listings.runs import is_complaint, runs
from eco.marks import Gap
from eco.recogniser import Claim, Output, Rendering
from eco.shapes.hits import Hit, Hits
from eco.shapes.listing import most_results
from eco.text.pattern import Pattern

_SEPARATOR = "--"
_LONGEST_PATH = 400
_PATH = r"""
      [^\s:]{1,400}+                                  # src/a.py
    | [\w./] [\w./ ()-]{0,400} \. \w{1,5}             # my notes (2).txt
"""
_NUMBERED_HIT = Pattern(
    rf"""(?x)
    (?P<path> (?: [\w~^]{{1,40}} : (?=\D) )??           # git grep may put `HEAD~2:` in front
              (?: {_PATH} ) )
    : (?P<number>\d+) : (?P<text>.*)
    """
)
_UNNUMBERED_HIT = Pattern(rf"(?x) (?P<path>{_PATH}) : (?P<number>) (?P<text>.*)")
_NUMBERED_CONTEXT = Pattern(r"(?P<number>\d+)-(?P<text>.*)")
# `12:` or `12-`, but no time or date
_NUMBER_ONLY = Pattern(r"\d+([:-])(?!\d\d[:-]\d\d)")
# A name with a folder or an extension, or one like Makefile
_FILE_NAME = Pattern(r"[\w./][^=\"'<>]*[/.][A-Za-z][\w-]*|\w+file")
# After `path:line:` a diagnostic has a column or a single space, which source seldom starts with.
_DIAGNOSIS = Pattern(r"\d+:| \S|in [`']")
_BYTECODE = Pattern(r"grep: .*\.pyc: binary file matches|Binary file .*\.pyc matches")


def is_searched(output: Output) -> bool:
    """Tell whether grep picked the lines from another program's output, so that each was asked for."""
    return is_picked_by_grep(output.command)


def bytecode_matches(output: Output) -> Iterator[Claim]:
    """Claim grep's remarks that a .pyc file matches, which only repeat the hits in its source."""
    indices = [at for at, line in enumerate(output.lines) if is_complaint(line) and _BYTECODE.fullmatch(line)]
    if indices:
        yield Claim(indices, Rendering.of_gap(Gap(len(indices), "matching .pyc file")))


def hits_with_paths(output: Output) -> Iterator[Claim]:
    """Claim each stretch of lines such as `src/a.py:12:text`, with the context between them."""
    searches = [search for search in _text_searches(output) if search.named]
    if not searches:
        return
    reader = _HitReader(searches, is_alone=output.intent is Intent.SEARCH)
    paths = [path for search in searches for path in search.paths]
    for run in runs(output.lines, reader.read(output.lines)):
        hits = list(run.values())
        if reader.has_context:
            hits = _without_needless_separators(hits)
        yield Claim(list(run), Hits(hits, reader.words, paths))


def hits_without_paths(output: Output) -> Iterator[Claim]:
    """Claim what a search of one file prints. It is not regrouped, but then no other filter rewrites it."""
    searches = _text_searches(output)
    words = [word for search in searches for word in search.words]
    if searches and output.intent is Intent.SEARCH:  # Every line is the search's.
        has_context = any(search.context for search in searches)
        hits = (Hit(line, matched=not has_context or _holds_any(line, words)) for line in output.lines)
        for run in runs(output.lines, hits):
            yield Claim(list(run), Hits(list(run.values()), words))
    elif any(search.numbered for search in searches):  # Among other output, hits are known by their numbers.
        for run in runs(output.lines, map(_numbered_hit, output.lines)):
            if any(hit.matched and _holds_any(hit.text, words) for hit in run.values()):
                yield Claim(list(run), Hits(list(run.values()), words))


class _HitReader:
    """Reads matches, `path:12:text`, and their context, `path-12-text`."""

    def __init__(self, searches: Sequence[Search], *, is_alone: bool) -> None:
        self.words = [word for search in searches for word in search.words]
        self._is_alone = is_alone
        """No other program printed lines, so whatever looks like a hit is one."""
        self._roots = tuple(root for search in searches for root in search.roots)
        self.has_context = any(search.context for search in searches)
        self._forms = []
        if any(search.numbered for search in searches):
            self._forms.append(_NUMBERED_HIT)
        if not all(search.numbered for search in searches):
            self._forms.append(_UNNUMBERED_HIT)

    def read(self, lines: Sequence[str]) -> list[Hit | None]:
        """Return a hit for each line, or None for one that the search did not print."""
        if not self.has_context:
            return [self._match(line) for line in lines]
        hits: list[Hit | None] = []
        for is_separator, block in groupby(lines, lambda line: line == _SEPARATOR):
            if not is_separator:
                hits += self._read_block(list(block))
                continue
            above = hits[-1] if hits else None
            separator = _separator_in(above.path) if above else None
            hits += [separator for _ in block]
        return hits

    def _read_block(self, lines: list[str]) -> list[Hit | None]:
        """Read the lines between two separators. Only the matches can tell where a path ends in context."""
        matches = [self._match(line) for line in lines]
        is_numbered = {hit.path: bool(hit.number) for hit in matches if hit}
        # Context goes first: with a colon in its text, it looks like a match in a file with a longer name.
        return [_as_context(line, is_numbered) or match for line, match in zip(lines, matches, strict=True)]

    def _match(self, line: str) -> Hit | None:
        if ":" not in line or not line.startswith(self._roots) or is_complaint(line):
            return None
        for form in self._forms:
            if found := form.match(line):
                hit = Hit(found["text"], found["path"], found["number"])
                return hit if self._is_alone or self._is_surely_hit(hit) else None
        return None

    def _is_surely_hit(self, hit: Hit) -> bool:
        """Tell a hit from another program's `a.c:12:5: error` or `10:15:00 INFO`."""
        if _DIAGNOSIS.match(hit.text) or not _FILE_NAME.fullmatch(hit.path):
            return False
        return _holds_any(hit.text, self.words)


def _as_context(line: str, is_numbered: dict[str, bool]) -> Hit | None:
    """Read the line as context in one of the files that `is_numbered` has. A path may hold dashes itself."""
    dash = line.find("-", 1, _LONGEST_PATH)
    while dash > 0:
        path, rest = line[:dash], line[dash + 1 :]
        if path in is_numbered:
            if not is_numbered[path]:
                return Hit(rest, path, matched=False)
            if found := _NUMBERED_CONTEXT.match(rest):
                return Hit(found["text"], path, found["number"], matched=False)
        dash = line.find("-", dash + 1, _LONGEST_PATH)
    return None


def _separator_in(path: str) -> Hit:
    return Hit(_SEPARATOR, path, matched=False)


def _without_needless_separators(hits: list[Hit]) -> list[Hit]:
    """Drop each `--` where a new file's name or a jump in the line numbers shows the gap as well."""
    kept = []
    for hit, following in pairwise([*hits, Hit("")]):
        is_only_sign_of_gap = following.path == hit.path and not following.number
        if hit != _separator_in(hit.path) or is_only_sign_of_gap:
            kept.append(hit)
    return kept


def _numbered_hit(line: str) -> Hit | None:
    if found := _NUMBER_ONLY.match(line):
        return Hit(line, matched=found[1] == ":")
    if line == _SEPARATOR:
        return Hit(line, matched=False)
    return None


def _text_searches(output: Output) -> list[Search]:
    """Return the searches that print text. Many hits in a log are left for the log filter to fold."""
    has_many_lines = len(output.lines) > most_results(output.budget)
    searches = []
    for search in searches_in(output.command):
        is_in_logs = bool(search.paths) and all(map(is_log, search.paths))
        if not search.lists and not (is_in_logs and has_many_lines):
            searches.append(search)
    return searches


def _holds_any(text: str, words: Sequence[str]) -> bool:
    lowered = text.lower()
    return any(word in lowered for word in words)

"""Hits from grep, rg, ag and git grep."""

from collections.abc import Iterator, Sequence
from itertools import groupby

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
_PATH = r"[^\s:]{1,400}+|[\w./][\w./ ()-]{0,400}\.\w{1,5}"
# src/a.py:12:text, perhaps behind git grep's `HEAD~2:`
_NUMBERED = Pattern(rf"((?:[\w~^]{{1,40}}:(?=\D))??(?:{_PATH})):(\d+):(.*)")
_UNNUMBERED = Pattern(rf"({_PATH}):()(.*)")
_NUMBERED_CONTEXT = Pattern(r"(\d+)-(.*)")
# `12:` or `12-`, but no time or date
_NUMBER_ONLY = Pattern(r"\d+([:-])(?!\d\d[:-]\d\d)")
# A name with a folder or an extension, or one like Makefile
_FILE_NAME = Pattern(r"[\w./][^=\"'<>]*[/.][A-Za-z][\w-]*|\w+file")
# After `path:line:` a diagnostic has a column or a single space, which source seldom starts with.
_DIAGNOSIS = Pattern(r"\d+:| \S|in [`']")
_BYTECODE = Pattern(r"grep: .*\.pyc: binary file matches|Binary file .*\.pyc matches")


def is_searched(output: Output) -> bool:
    """Whether grep picked the lines from another program's output, so that each was asked for."""
    return is_picked_by_grep(output.command)


def bytecode_matches(output: Output) -> Iterator[Claim]:
    indices = [at for at, line in enumerate(output.lines) if is_complaint(line) and _BYTECODE.fullmatch(line)]
    if indices:
        yield Claim(indices, Rendering.of_gap(Gap(len(indices), "matching .pyc file")))


def hits_with_paths(output: Output) -> Iterator[Claim]:
    searches = [search for search in _text_searches(output) if search.named]
    if not searches:
        return
    reader = _Reader(searches, alone=output.intent is Intent.SEARCH)
    blocks = groupby(output.lines, _SEPARATOR.__eq__) if reader.context else [(False, iter(output.lines))]
    paths = [path for search in searches for path in search.paths]
    hits: list[Hit | None] = []
    for separates, block in blocks:
        before = hits[-1] if hits else None
        gap = before and Hit(_SEPARATOR, before.path, matched=False)
        hits += [gap for _ in block] if separates else reader.read(list(block))
    for run in runs(output.lines, hits):
        yield Claim(list(run), Hits(_without_needless_gaps(list(run.values())), reader.words, paths))


def hits_without_paths(output: Output) -> Iterator[Claim]:
    """What a search of one file prints. Nothing is regrouped, but no other filter may rewrite it."""
    searches = _text_searches(output)
    words = [word for search in searches for word in search.words]
    context = any(search.context for search in searches)
    if searches and output.intent is Intent.SEARCH:
        hits = (Hit(line, matched=not context or _holds(line, words)) for line in output.lines)
        for run in runs(output.lines, hits):
            yield Claim(list(run), Hits(list(run.values()), words))
    elif any(search.numbered for search in searches):
        for run in runs(output.lines, map(_numbered_hit, output.lines)):
            if any(hit.matched and _holds(hit.text, words) for hit in run.values()):
                yield Claim(list(run), Hits(list(run.values()), words))


class _Reader:
    """Reads `path:12:text` and `path-12-text`. Unless `alone`, other programs printed lines too."""

    def __init__(self, searches: Sequence[Search], *, alone: bool) -> None:
        self.alone = alone
        self.words = [word for search in searches for word in search.words]
        self.roots = tuple(root for search in searches for root in search.roots)
        self.context = any(search.context for search in searches)
        numbering = sorted({search.numbered for search in searches}, reverse=True)
        self.forms = [_NUMBERED if numbered else _UNNUMBERED for numbered in numbering]

    def read(self, lines: list[str]) -> list[Hit | None]:
        hits = [self._match(line) for line in lines]
        if not self.context:
            return hits
        # Context with a colon in it looks like a match in a file with a longer name.
        paths = {hit.path: bool(hit.number) for hit in hits if hit}
        return [_context(line, paths) or hit for line, hit in zip(lines, hits, strict=True)]

    def _match(self, line: str) -> Hit | None:
        if ":" in line and line.startswith(self.roots) and not is_complaint(line):
            for form in self.forms:
                if found := form.match(line):
                    hit = Hit(found[3], found[1], found[2])
                    return hit if self.alone or self._is_ours(hit) else None
        return None

    def _is_ours(self, hit: Hit) -> bool:
        diagnosis = _DIAGNOSIS.match(hit.text)
        return _holds(hit.text, self.words) and not diagnosis and bool(_FILE_NAME.fullmatch(hit.path))


def _context(line: str, paths: dict[str, bool]) -> Hit | None:
    end = 0
    while (end := line.find("-", end + 1, 400)) > 0:
        path, rest = line[:end], line[end + 1 :]
        if path in paths and not paths[path]:
            return Hit(rest, path, matched=False)
        if path in paths and (found := _NUMBERED_CONTEXT.match(rest)):
            return Hit(found[2], path, found[1], matched=False)
    return None


def _without_needless_gaps(hits: list[Hit]) -> list[Hit]:
    """Line numbers and headings show a gap as well as `--` does."""
    return [
        hit
        for hit, after in zip(hits, [*hits[1:], Hit("")], strict=True)
        if hit != Hit(_SEPARATOR, hit.path, matched=False) or (after.path == hit.path and not after.number)
    ]


def _numbered_hit(line: str) -> Hit | None:
    if found := _NUMBER_ONLY.match(line):
        return Hit(line, matched=found[1] == ":")
    return Hit(line, matched=False) if line == _SEPARATOR else None


def _text_searches(output: Output) -> list[Search]:
    """Many hits in a log are left to the log filter, which finds the rare ones."""
    many = len(output.lines) > most_results(output.budget)
    searches = (search for search in searches_in(output.command) if not search.lists)
    return [search for search in searches if not (many and search.paths and all(map(is_log, search.paths)))]


def _holds(text: str, words: Sequence[str]) -> bool:
    return any(map(text.lower().__contains__, words))

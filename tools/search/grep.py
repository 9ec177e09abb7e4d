"""Grep: files by content.

ripgrep first only counts the matches in each file, on all cores. Then it fetches the lines of the few
files on the page. So the order is fixed and the total exact, while little of what matches is ever parsed.
"""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, Struct, field

from tools.base import ReadsPath, Tool, ToolKind, ToolResult
from tools.context import ToolContext
from tools.files.calls import Argument, in_thread
from tools.search.lines import MAX_CONTEXT_LINES, lines_in, rendered, with_context
from tools.search.paging import Page, SearchResult
from tools.search.ripgrep import Ripgrep
from tools.search.scope import Scope, globs_in, locate
from tools.user_files.encoding import SNIFFED_BYTES, is_binary

COUNT = re.compile(rb"([^\0]+)\0(\d+)\r?\n")
FILES_PER_BATCH = 1000
# Naming the files that were withheld must not slow a search of a large tree.
MAX_INSPECTED_FILES = 10_000
# As in Read, bytes that are not UTF-8 become U+FFFD, which `.` then matches. It slows ripgrep down.
DECODING = "--encoding=utf-8"
# ripgrep gives a file up at its first NUL. Source code may hold one, so smaller files get a second run.
PAST_NUL = ("--text", "--max-filesize=16M")

_CARRIAGE_RETURN = re.compile(r"\r|\\r|\\x0[dD]")
_ANY_CHARACTER = re.compile(r"(?<!\\)\.|\[\^|\\[SWD]|\ufffd")  # . [^"] \S
_UNICODE_CLASS = re.compile(r"\\[wp]")
_NEEDS_PCRE2 = re.compile(
    r"""
      \( \? <? [=!]     # (?<=t)wo
    | \\ [1-9]          # (a)\1
    """,
    re.VERBOSE,
)
_PATTERN_PIECE = re.compile(
    r"""
      (?P<newline> \\n | \n )
    | \\ .                                 # another escape: \\
    | \[ \^? \]? (?: \\. | [^]\\] )* \]    # a class: [^\n]
    """,
    re.VERBOSE,
)

Count = Annotated[int, Meta(ge=0)]
Context = Annotated[int, Meta(ge=0, le=MAX_CONTEXT_LINES)]


class GrepInput(Struct, frozen=True, forbid_unknown_fields=True):
    pattern: Argument
    path: Argument | None = None
    glob: Argument | None = None
    type: Annotated[Argument, Meta(description="py, js, ...")] | None = None
    output_mode: Literal["content", "files_with_matches", "count"] | None = None
    ignore_case: bool | None = field(default=None, name="-i")
    numbered: bool | None = field(default=None, name="-n")
    after: Context | None = field(default=None, name="-A")
    before: Context | None = field(default=None, name="-B")
    around: Annotated[Context, Meta(description="Context lines")] | None = field(default=None, name="-C")
    context: Context | None = None
    multiline: bool | None = None
    head_limit: Count | None = None
    offset: Count | None = None


def _grep(arguments: GrepInput, context: ToolContext) -> ToolResult:
    scope = Scope(*locate(arguments.path, globs_in(arguments.glob or ""), context), context)
    page = Page(arguments.offset, arguments.head_limit)
    with Ripgrep(scope.folder) as ripgrep:
        for ignoring in scope.ignoring:
            walk = [*ignoring, *scope.options(arguments.type)]
            binaries: list[str] = []
            if hits := page.first_files(_hits(arguments, walk, scope, ripgrep, binaries)):
                break
        page.note("Binary files that match", binaries)
        if not hits:
            _note_withheld(walk, scope, ripgrep, page)
        if not arguments.pattern.isascii() or (not hits and _UNICODE_CLASS.search(arguments.pattern)):
            _note_other_encodings(walk, scope, ripgrep, page)
        if arguments.output_mode in (None, "content"):
            entries = _content(arguments, hits, scope, ripgrep)
            return page.result(entries, page.total_lines, "matching lines", ripgrep.complaint)
    form = "{}:{}" if arguments.output_mode == "count" else "{}"
    entries = (form.format(scope.shown(hit.name), hit.lines) for hit in hits[page.offset :])
    return page.result(entries, page.total_files, "files", ripgrep.complaint)


def _matching_options(arguments: GrepInput) -> list[str]:
    pattern = arguments.pattern
    options = [DECODING] if _ANY_CHARACTER.search(pattern) else []
    # So that `$` and `\n` match CRLF too. That would keep a pattern from finding CR itself.
    if not _CARRIAGE_RETURN.search(pattern):
        options.append("--crlf")
        if arguments.multiline:
            pattern = _PATTERN_PIECE.sub(
                lambda piece: r"(?:\r?\n)" if piece["newline"] else piece[0], pattern
            )
    # Only PCRE2 has look-around and backreferences, but the default engine explains mistakes better.
    if _NEEDS_PCRE2.search(pattern):
        options.append("--engine=auto")
    if arguments.ignore_case:
        options.append("--ignore-case")
    if arguments.multiline:
        options += ["--multiline", "--multiline-dotall"]
    return [*options, "--regexp", pattern]


def _hits(
    arguments: GrepInput, walk: list[str], scope: Scope, ripgrep: Ripgrep, binaries: list[str]
) -> Iterator[SearchResult]:
    """The text files that match. Binary ones are added to `binaries`."""
    options = _matching_options(arguments)
    counts = _counts([*options, *walk], scope, ripgrep)
    while batch := dict(islice(counts, FILES_PER_BATCH)):
        names = []
        for name in scope.searchable(batch):
            if _is_binary(scope.path_of(name)):
                binaries.append(scope.shown(name))
            else:
                names.append(name)
        if arguments.multiline and arguments.output_mode in (None, "content"):
            # With --multiline ripgrep counts matches, but a page is measured in lines.
            batch = Counter(line.name for line in lines_in(names, options, ripgrep))
        yield from (SearchResult(name, batch[name]) for name in names)


def _counts(options: list[str], scope: Scope, ripgrep: Ripgrep) -> Iterator[tuple[bytes, int]]:
    """Each matching file once, with its number of matches."""
    undecoded = [option for option in options if option is not DECODING]
    runs = [["--text", *options]] if scope.is_one_file else [options, [*PAST_NUL, *undecoded]]
    seen = set()
    for run in runs:
        for record in ripgrep.records(["--count", "--with-filename", *run], [scope.target], COUNT):
            if record[1] not in seen:
                seen.add(record[1])
                yield record[1], int(record[2])


def _is_binary(path: Path) -> bool:
    with suppress(OSError), open(path, "rb", buffering=0) as file:
        return is_binary(file.read(SNIFFED_BYTES))
    return False


def _note_withheld(walk: list[str], scope: Scope, ripgrep: Ripgrep, page: Page) -> None:
    """It names them whether they match or not, or else patterns could spell a secret out."""
    names = list(islice(ripgrep.names(["--files", *walk], scope.target), MAX_INSPECTED_FILES))
    withheld = [
        *scope.unentered_links(),
        *map(scope.shown, filter(scope.may_list, scope.withheld_among(names))),
    ]
    if len(names) == MAX_INSPECTED_FILES:
        withheld.append("any others of those kinds")
    page.note("Searched only if path names them, as they may hold secrets or lead elsewhere", withheld)


def _note_other_encodings(walk: list[str], scope: Scope, ripgrep: Ripgrep, page: Page) -> None:
    options = ["--files-with-matches", DECODING, "--regexp=\ufffd", *walk]
    names = scope.searchable(ripgrep.names(options, scope.target))
    page.note("Not UTF-8, so only ASCII can be found in them", [scope.shown(name) for name in names])


def _content(arguments: GrepInput, hits: list[SearchResult], scope: Scope, ripgrep: Ripgrep) -> Iterator[str]:
    skipped, first = arguments.offset or 0, 0
    while first < len(hits) and hits[first].lines <= skipped:
        skipped, first = skipped - hits[first].lines, first + 1
    around = arguments.around or arguments.context or 0
    before, after = (around if side is None else side for side in (arguments.before, arguments.after))
    options = [*_matching_options(arguments), f"--before-context={before}", f"--after-context={after}"]
    lines = lines_in((hit.name for hit in hits[first:]), options, ripgrep)
    groups = islice(with_context(lines, before, after), skipped if hits[first:] else 0, None)
    return rendered(groups, scope.shown, numbered=arguments.numbered is not False, gaps=before + after > 0)


GREP = Tool(
    "Grep",
    "Search files with a ripgrep regex. Honours .gitignore. By default gives numbered lines under each path.",
    GrepInput,
    in_thread(_grep),
    lambda arguments, context: ReadsPath(locate(arguments.path, globs_in(arguments.glob or ""), context)[0]),
    kind=ToolKind.SEARCH,
    parallel=True,
    unlisted=("-n", "-A", "-B", "context"),
)

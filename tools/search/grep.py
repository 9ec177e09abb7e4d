"""Grep: files by content.

ripgrep first only counts the matches in each file, on all cores. Then it fetches the lines of the few
files on the page. So the order is fixed and the total exact, while little of what matches is ever parsed.
"""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import Annotated, Literal

from msgspec import Meta, Struct, field

from tools.base import ReadsPath, Tool, ToolKind, ToolResult
from tools.context import ToolContext
from tools.files.calls import Argument, in_thread
from tools.search.counting import DECODING, MatchCounter
from tools.search.lines import MAX_CONTEXT_LINES, lines_in, rendered, with_context
from tools.search.paging import Page, SearchResult
from tools.search.ripgrep import Ripgrep
from tools.search.scope import Scope, locate, split_globs

WITHHELD = "Searched only if path names them, as they may hold secrets or lead elsewhere"

_CARRIAGE_RETURN = re.compile(r"\r|\\r|\\x0[dD]")
_ANY_CHARACTER = re.compile(r"(?<!\\)\.|\[\^|\\[SWD]|\ufffd")  # . [^"] \S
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
    scope = Scope(*locate(arguments.path, split_globs(arguments.glob or ""), context), context)
    shows_lines = arguments.output_mode in (None, "content")
    with Ripgrep(scope.folder) as ripgrep:
        for ignoring in scope.ignoring:
            page = Page(arguments.offset, arguments.head_limit, scope.root)
            walk = [*ignoring, *scope.options(arguments.type)]
            counter = MatchCounter(scope, ripgrep, _matching_options(arguments), walk)
            counts = counter.count(arguments.pattern, page)
            if arguments.multiline and shows_lines:
                # ripgrep counts matches, but a page is measured in lines.
                lines = lines_in(counts, _matching_options(arguments), ripgrep)
                counts = Counter(line.name for line in lines)
            if hits := page.first_files(map(SearchResult._make, counts.items())):
                break
        # Named whether they match or not, or else patterns could spell a secret out.
        page.note(WITHHELD, scope.withheld_names())
        if shows_lines:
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
    lambda arguments, context: ReadsPath(
        locate(arguments.path, split_globs(arguments.glob or ""), context)[0]
    ),
    kind=ToolKind.SEARCH,
    parallel=True,
    unlisted=("-n", "-A", "-B", "context"),
)

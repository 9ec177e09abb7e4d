"""Grep: files by content.

ripgrep first only counts the matches in each file, on all cores (counting.py). Then it fetches the lines of
the few files on the page (lines.py). So the order is fixed and the total exact, while little is ever parsed.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, Struct, field

from tools.base import ReadsPath, Tool, ToolKind, ToolResult
from tools.context import ToolContext
from tools.files.calls import Argument, in_thread
from tools.search.counting import DECODING, MatchCounter
from tools.search.lines import MAX_CONTEXT_LINES, group_with_context, lines_in, render
from tools.search.paging import Page, SearchResult
from tools.search.ripgrep import Ripgrep
from tools.search.scope import Scope, locate, split_globs

WITHHELD = "Searched only if path names them, as they may hold secrets or lead elsewhere"

_CARRIAGE_RETURN = re.compile(r"\r|\\r|\\x0[dD]")
# Only a pattern with one of these can match a byte that is not UTF-8.
_ANY_CHARACTER = re.compile(r"(?<!\\)\.|\[\^|\\[SWD]|\ufffd")  # . [^"] \S
_NEEDS_PCRE2 = re.compile(
    r"""
      \( \? <? [=!]     # (?<=t)wo
    | \\ [1-9]          # (a)\1
    """,
    re.VERBOSE,
)
# Escapes and classes are matched too, only so that a `\n` inside one is passed over.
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
    """Search, and return one page of lines, files or counts."""
    root, globs = _locate(arguments, context)
    scope = Scope(root, globs, context)
    with Ripgrep(scope.folder) as ripgrep:
        for ignoring in scope.ignoring:
            page = Page(arguments.offset, arguments.head_limit, scope.root)
            counts = _count_matches(arguments, ignoring, scope, ripgrep, page)
            hits = page.first_files(SearchResult(name, count) for name, count in counts.items())
            if hits:
                break
        # They are named whether they match or not, or else patterns could spell a secret out.
        page.note(WITHHELD, scope.withheld_names())
        if _shows_lines(arguments):
            entries = _fetch_lines(arguments, hits, scope, ripgrep)
            return page.result(entries, page.total_lines, "matching lines", ripgrep.complaint)

    if arguments.output_mode == "count":
        entries = (f"{scope.shown(hit.name)}:{hit.lines}" for hit in hits[page.offset :])
    else:
        entries = (scope.shown(hit.name) for hit in hits[page.offset :])
    return page.result(entries, page.total_files, "files", ripgrep.complaint)


def _locate(arguments: GrepInput, context: ToolContext) -> tuple[Path, Sequence[str]]:
    """Return where a call searches, and its globs from there."""
    return locate(arguments.path, split_globs(arguments.glob or ""), context)


def _shows_lines(arguments: GrepInput) -> bool:
    return arguments.output_mode in (None, "content")


def _count_matches(
    arguments: GrepInput, ignoring: Sequence[str], scope: Scope, ripgrep: Ripgrep, page: Page
) -> dict[bytes, int]:
    """Return a count for each file that matches. `ignoring` holds ripgrep's options about ignore files."""
    matching = _matching_options(arguments)
    walk = [*ignoring, *scope.options(arguments.type)]
    counts = MatchCounter(scope, ripgrep, matching, walk).count(arguments.pattern, page)
    if arguments.multiline and _shows_lines(arguments):
        # ripgrep has counted matches, each of which may span lines, but a page is measured in lines.
        return Counter(line.name for line in lines_in(counts, matching, ripgrep))
    return counts


def _matching_options(arguments: GrepInput) -> list[str]:
    """Return ripgrep's options for the pattern itself."""
    pattern = arguments.pattern
    options = []
    if _ANY_CHARACTER.search(pattern):
        options.append(DECODING)
    # `$` and `\n` are to match CRLF too, unless the pattern looks for CR itself.
    if not _CARRIAGE_RETURN.search(pattern):
        options.append("--crlf")
        if arguments.multiline:
            pattern = _PATTERN_PIECE.sub(_allow_crlf, pattern)
    # Only PCRE2 has look-around and backreferences, but the default engine explains mistakes better.
    if _NEEDS_PCRE2.search(pattern):
        options.append("--engine=auto")
    if arguments.ignore_case:
        options.append("--ignore-case")
    if arguments.multiline:
        options += ["--multiline", "--multiline-dotall"]
    return [*options, "--regexp", pattern]


def _allow_crlf(piece: re.Match[str]) -> str:
    """Make a pattern's newline match CRLF too, and leave any other piece as it is."""
    return r"(?:\r?\n)" if piece["newline"] else piece[0]


def _fetch_lines(
    arguments: GrepInput, hits: list[SearchResult], scope: Scope, ripgrep: Ripgrep
) -> Iterator[str]:
    """Return an entry for each matching line from the offset on, with its context."""
    # Files that lie wholly before the offset are not fetched at all.
    lines_to_skip = arguments.offset or 0
    names: list[bytes] = []
    for hit in hits:
        if not names and hit.lines <= lines_to_skip:
            lines_to_skip -= hit.lines
        else:
            names.append(hit.name)
    if not names:
        return iter(())

    around = arguments.around or arguments.context or 0
    before = around if arguments.before is None else arguments.before
    after = around if arguments.after is None else arguments.after
    options = [*_matching_options(arguments), f"--before-context={before}", f"--after-context={after}"]
    groups = group_with_context(lines_in(names, options, ripgrep), before, after)
    on_page = islice(groups, lines_to_skip, None)
    return render(
        on_page, scope.shown, numbered=arguments.numbered is not False, marks_gaps=before + after > 0
    )


GREP = Tool(
    "Grep",
    "Search files with a ripgrep regex. Honours .gitignore. By default gives numbered lines under each path.",
    GrepInput,
    in_thread(_grep),
    lambda arguments, context: ReadsPath(_locate(arguments, context)[0]),
    kind=ToolKind.SEARCH,
    parallel=True,
    unlisted=("-n", "-A", "-B", "context"),
)

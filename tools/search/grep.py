"""Grep: files by content.

A first run, on all cores, only counts the matches in each file. A second fetches the lines of the few
files on the page. So the order is fixed and the total exact, while little of what matches is ever parsed.
"""

import re
from collections.abc import Iterator
from itertools import groupby, islice
from typing import Annotated, Literal

from msgspec import Meta, Struct, field

from tools.base import ReadsPath, Tool, ToolKind, ToolResult
from tools.context import ToolContext
from tools.files.disk import Argument, in_thread
from tools.search.lines import MAX_CONTEXT_LINES, lines_in, rendered, with_context
from tools.search.paging import Page, SearchResult
from tools.search.ripgrep import Ripgrep
from tools.search.scope import Scope, locate

COUNT = re.compile(rb"([^\0]+)\0(\d+)\r?\n")
GLOB_IN_LIST = re.compile(r"(?:\{[^{}]*\}|[^\s,])+")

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
    root, glob = locate(arguments.path, arguments.glob or "", context)
    scope = Scope(root.resolve(), _globs_in(glob), context)
    page = Page(arguments.offset, arguments.head_limit)
    with Ripgrep(scope.folder) as ripgrep:
        hits = page.first_files(_hits(arguments, scope, ripgrep))
        if arguments.output_mode in (None, "content"):
            entries = _content(arguments, hits, scope, ripgrep)
            return page.result(entries, page.total_lines, "matching lines", ripgrep.complaint)
    form = "{}:{}" if arguments.output_mode == "count" else "{}"
    entries = (form.format(scope.shown(hit.name), hit.lines) for hit in hits[page.offset :])
    return page.result(entries, page.total_files, "files", ripgrep.complaint)


def _globs_in(text: str) -> list[str]:
    """`*.js, *.ts` is a list, but `my notes/*` is one glob."""
    parts = GLOB_IN_LIST.findall(text)
    return parts if all(re.search(r"[*.!]", part) for part in parts) else [text]


def _matching_options(arguments: GrepInput) -> list[str]:
    options = ["--regexp", arguments.pattern]
    # So that `$` matches before CRLF. It would keep a pattern from finding CR itself.
    if not re.search(r"\r|\\r|\\x0[dD]", arguments.pattern):
        options.append("--crlf")
    # Only PCRE2 has look-around and backreferences, but the default engine explains mistakes better.
    if re.search(r"\(\?<?[=!]|\\[1-9]", arguments.pattern):
        options.append("--engine=auto")
    if arguments.ignore_case:
        options.append("--ignore-case")
    if arguments.multiline:
        options += ["--multiline", "--multiline-dotall"]
    if arguments.type:
        options += ["--type", arguments.type]
    return options


def _hits(arguments: GrepInput, scope: Scope, ripgrep: Ripgrep) -> Iterator[SearchResult]:
    options = _matching_options(arguments)
    counting = ["--count", "--with-filename", *options, *scope.options(arguments.type)]
    records = ripgrep.records(counting, [scope.target], COUNT)
    hits = (SearchResult(record[1], int(record[2])) for record in records if scope.covers(record[1]))
    if not arguments.multiline or arguments.output_mode not in (None, "content"):
        return hits
    # With --multiline ripgrep counts matches, but a page is measured in lines.
    lines = lines_in((hit.name for hit in hits), options, ripgrep)
    return (
        SearchResult(name, sum(1 for _ in group)) for name, group in groupby(lines, lambda line: line.name)
    )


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
    lambda arguments, context: ReadsPath(locate(arguments.path, arguments.glob or "", context)[0]),
    kind=ToolKind.SEARCH,
    parallel=True,
    unlisted=("-n", "-A", "-B", "context"),
)

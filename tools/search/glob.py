"""Glob: files by name."""

from typing import Annotated

from msgspec import Meta, Struct

from tools.base import ReadsPath, Tool, ToolError, ToolKind, ToolResult
from tools.context import ToolContext
from tools.files.calls import Argument, in_thread, shown
from tools.search.paging import Page, SearchResult
from tools.search.ripgrep import Ripgrep
from tools.search.scope import Scope, locate


class GlobInput(Struct, frozen=True, forbid_unknown_fields=True):
    pattern: Argument
    path: Argument | None = None
    offset: Annotated[int, Meta(ge=0)] | None = None


def _glob(arguments: GlobInput, context: ToolContext) -> ToolResult:
    """Return one page of the files whose paths match."""
    root, globs = locate(arguments.path, [arguments.pattern], context)
    scope = Scope(root, globs, context)
    if scope.is_one_file:
        raise ToolError(f"{shown(scope.root, context)} is a file, and path must be a folder.")
    page = Page(arguments.offset, None, scope.root)
    with Ripgrep(scope.folder) as ripgrep:
        for ignoring in scope.ignoring:
            names = ripgrep.names(["--files", "--follow", *ignoring, *scope.options()], [scope.target])
            if hits := page.first_files(SearchResult(name, 0) for name in names if scope.may_list(name)):
                break
    page.note("Links that lead elsewhere, searched only if path names them", scope.withheld_names())
    entries = (scope.shown(hit.name) for hit in hits[page.offset :])
    return page.result(entries, page.total_files, "files", ripgrep.complaint)


GLOB = Tool(
    "Glob",
    "List files by glob, such as *.py (any depth) or src/**/*.{ts,tsx}. Honours .gitignore.",
    GlobInput,
    in_thread(_glob),
    lambda arguments, context: ReadsPath(locate(arguments.path, [arguments.pattern], context)[0]),
    kind=ToolKind.SEARCH,
    parallel=True,
)

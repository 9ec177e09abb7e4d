"""Glob: files by name."""

import re
from typing import Annotated

from msgspec import Meta, Struct

from tools.base import ReadsPath, Tool, ToolError, ToolKind, ToolResult
from tools.context import ToolContext
from tools.files.disk import Argument, in_thread, shown
from tools.search.paging import Page, SearchResult
from tools.search.ripgrep import Ripgrep
from tools.search.scope import Scope, locate

NAME = re.compile(rb"([^\0]+)\0")


class GlobInput(Struct, frozen=True, forbid_unknown_fields=True):
    pattern: Argument
    path: Argument | None = None
    offset: Annotated[int, Meta(ge=0)] | None = None


def _glob(arguments: GlobInput, context: ToolContext) -> ToolResult:
    root, pattern = locate(arguments.path, arguments.pattern, context)
    root = root.resolve()
    if root.is_file():
        raise ToolError(f"{shown(root, context)} is a file, and path must be a folder.")
    scope, page = Scope(root, [pattern], context), Page(arguments.offset, None)
    with Ripgrep(scope.folder) as ripgrep:
        records = ripgrep.records(["--files", *scope.options()], [scope.target], NAME)
        hits = page.first_files(SearchResult(record[1], 0) for record in records if scope.covers(record[1]))
    entries = (scope.shown(hit.name) for hit in hits[page.offset :])
    return page.result(entries, page.total_files, "files", ripgrep.complaint)


GLOB = Tool(
    "Glob",
    "List files by glob, such as *.py (any depth) or src/**/*.{ts,tsx}. Honours .gitignore.",
    GlobInput,
    in_thread(_glob),
    lambda arguments, context: ReadsPath(locate(arguments.path, arguments.pattern, context)[0]),
    kind=ToolKind.SEARCH,
    parallel=True,
)

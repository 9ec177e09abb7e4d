"""The drawing that `tree` makes."""

from collections.abc import Iterator

from eco.command.searches import searches_in
from eco.filters.listings.files import without_opened_folders
from eco.filters.listings.runs import runs
from eco.recogniser import Claim, Output
from eco.shapes.listing import ListedFile, Listing
from eco.text.pattern import Match, Pattern

_INDENT = 4
_BRANCH = Pattern(r"((?:[│| ][ \xa0]{3}){0,100}+)(?:[├└]──|[|`]--) (.+)")  # │   ├── a.py


def recognise(output: Output) -> Iterator[Claim]:
    if not any(search.tool == "tree" for search in searches_in(output.command)):
        return
    claimed = -1
    for run in runs(output.lines, map(_BRANCH.fullmatch, output.lines)):
        top = next(iter(run)) - 1
        if top > claimed and (entries := _entries(output.lines[top], list(run.values()))):
            yield Claim([top, *run], Listing(without_opened_folders(entries)))
        claimed = max(run)


def _entries(root: str, branches: list[Match]) -> list[ListedFile]:
    """Empty if the top was cut off, or if `[details]` stand before the names."""
    folders, entries = [root.rstrip("/") + "/"], []
    for branch in branches:
        depth, name = len(branch[1]) // _INDENT, branch[2]
        if not root or depth >= len(folders) or (name.startswith("[") and "]  " in name):
            return []
        entries.append(ListedFile(folders[depth], name))
        folders[depth + 1 :] = [folders[depth] + name.rstrip("/") + "/"]
    return entries

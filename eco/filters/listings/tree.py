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
    """Claim each drawing together with the line above it, which names its root."""
    if not any(search.tool == "tree" for search in searches_in(output.command)):
        return
    last_branch = -1
    for branches in runs(output.lines, map(_BRANCH.fullmatch, output.lines)):
        root = min(branches) - 1
        if root > last_branch and (entries := _entries(output.lines[root], list(branches.values()))):
            yield Claim([root, *branches], Listing(without_opened_folders(entries)))
        last_branch = max(branches)


def _entries(root: str, branches: list[Match]) -> list[ListedFile]:
    """Return each branch with its folder. Empty if the top was cut off, or `[details]` precede the names."""
    if not root:
        return []
    folder_at_depth = [root.rstrip("/") + "/"]
    entries = []
    for branch in branches:
        depth, name = len(branch[1]) // _INDENT, branch[2]
        has_details = name.startswith("[") and "]  " in name
        if has_details or depth >= len(folder_at_depth):
            return []
        folder = folder_at_depth[depth]
        entries.append(ListedFile(folder, name))
        folder_at_depth[depth + 1 :] = [folder + name.rstrip("/") + "/"]
    return entries

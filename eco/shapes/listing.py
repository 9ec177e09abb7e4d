"""Files, grouped by folder. Past a limit: the first, the unusual, counts by folder, and the last.

src/api/app.py              src/api/: app.py auth.py
src/api/auth.py             src/cli/main.py
src/cli/main.py
"""

from collections.abc import Sequence
from itertools import groupby
from os.path import splitext

from msgspec import Struct

from eco.budget import Budget
from eco.marks import Text
from eco.recogniser import Rendering
from eco.shapes.folders import counts_by_folder, quoted, shared_root
from eco.shapes.names import is_list_of_names
from eco.similarity.alike import group_by
from eco.similarity.odd import odd_ones
from eco.similarity.thinning import thin

# All of these are judgements.
_MOST_RESULTS = 250
_FIRST_ENTRIES = 30
_LAST_ENTRIES = 3
_MOST_ODD_ENTRIES = 5  # They stay for having a rare extension or mode.

_MODE_CHARACTERS = len("-rw-r--r--")
_LINK_ARROW = " -> "


class ListedFile(Struct, frozen=True):
    folder: str
    """Empty, or ending in a slash."""
    name: str
    detail: str = ""
    """Shown after the name, as a size is."""
    attributes: str = ""
    """Shown once for all the entries of a folder that share them, as a mode and an owner are."""


class Listing(Struct, frozen=True):
    entries: Sequence[ListedFile]
    ordered: bool = False
    """The order says something, so only neighbours are grouped."""
    flat: bool = False
    """A plain list, as from find, in which any name may be the one wanted. Not a survey of a tree."""

    def render(self, budget: Budget) -> Rendering:
        if self._is_shown_whole(budget):
            return Rendering(self._grouped(self.entries))
        kinds = [(splitext(entry.name)[1], entry.attributes[:_MODE_CHARACTERS]) for entry in self.entries]
        odd = odd_ones([kinds], most=_MOST_ODD_ENTRIES)
        kept = thin(len(kinds), head=budget.limit(_FIRST_ENTRIES, floor=10), tail=_LAST_ENTRIES, odd=odd)
        is_kept = set(kept)
        left_out = [_path_of(entry) for at, entry in enumerate(self.entries) if at not in is_kept]
        lines: list[Text] = [
            *self._grouped([self.entries[at] for at in kept[:-_LAST_ENTRIES]]),
            *counts_by_folder(left_out, "entry", budget),
            *self._grouped(self.entries[-_LAST_ENTRIES:]),
        ]
        return Rendering(lines, [f"{len(left_out)} entries"])

    def _is_shown_whole(self, budget: Budget) -> bool:
        if len(self.entries) <= most_results(budget):
            return True
        return self.flat and is_list_of_names([entry.name for entry in self.entries], budget)

    def _grouped(self, entries: Sequence[ListedFile]) -> list[str]:
        """Return a line for each set of entries that share a folder and attributes."""
        if self.ordered:
            groups = [list(group) for _, group in groupby(entries, _group_of)]
        else:
            groups = group_by(entries, map(_group_of, entries))
        root = shared_root([group[0].folder for group in groups])
        lines = [_line_for(group, root) for group in groups]
        if not root:
            return lines
        return [f"under {root}", *(f" {line}" for line in lines)]


def most_results(budget: Budget) -> int:
    """Return the number of entries or hits up to which all are shown."""
    return budget.limit(_MOST_RESULTS, floor=100)


def _path_of(entry: ListedFile) -> str:
    """Return the entry's own path, without the target that `ls -l` gives for a link."""
    return entry.folder + entry.name.partition(_LINK_ARROW)[0]


def _group_of(entry: ListedFile) -> tuple[str, str]:
    return entry.folder, entry.attributes


def _line_for(group: list[ListedFile], root: str) -> str:
    folder = group[0].folder.removeprefix(root)
    if attributes := group[0].attributes:
        names = ", ".join(map(_name_with_detail, group))
        return f"{quoted(folder)} {attributes}: {names}".lstrip()
    if len(group) == 1 and group[0].name:
        return quoted(folder + group[0].name)
    names = " ".join(quoted(entry.name) for entry in group)
    if not folder:
        return names
    return f"{quoted(folder)}: {names}".rstrip()


def _name_with_detail(entry: ListedFile) -> str:
    is_link = entry.attributes.startswith("l")
    names = entry.name.split(_LINK_ARROW, 1) if is_link else [entry.name]
    return f"{_LINK_ARROW.join(map(quoted, names))} {entry.detail}".rstrip()

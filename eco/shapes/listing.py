"""Files, grouped by folder. Past a limit, the first, the unusual, the last, and counts by folder."""

import json
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from itertools import groupby
from os.path import commonprefix, splitext

from msgspec import Struct

from eco.budget import Budget
from eco.marks import Gap, Text
from eco.recogniser import Rendering
from eco.shapes.names import is_list_of_names
from eco.similarity.odd import odd_ones
from eco.similarity.thinning import thin

_LAST = 3
_MOST_ODD = 5  # So many entries stay for having a rare extension or mode.
_NAMED_FILES = 10
_WORTH_SAYING_ONCE = 80


class ListedFile(Struct, frozen=True):
    folder: str
    """Empty, or ending in a slash."""
    name: str
    detail: str = ""
    """Shown after the name."""
    attributes: str = ""
    """Shown once for all the entries of a folder that share them."""


class Listing(Struct, frozen=True):
    entries: Sequence[ListedFile]
    ordered: bool = False
    """The order says something, so only neighbours are grouped."""
    flat: bool = False
    """A plain list, as from find, in which any name may be the one wanted. Not a survey of a tree."""

    def render(self, budget: Budget) -> Rendering:
        is_answer = self.flat and is_list_of_names([entry.name for entry in self.entries], budget)
        if is_answer or len(self.entries) <= most_results(budget):
            return Rendering(self._grouped(self.entries))
        head = budget.limit(30, floor=10)
        kinds = [(splitext(entry.name)[1], entry.attributes[:10]) for entry in self.entries]
        kept = thin(len(self.entries), head=head, tail=_LAST, odd=odd_ones([kinds], most=_MOST_ODD))
        left_out = [self.entries[at] for at in sorted(set(range(len(self.entries))).difference(kept))]
        rest = [entry.folder + entry.name.partition(" -> ")[0] for entry in left_out]
        lines: list[Text] = [
            *self._grouped([self.entries[at] for at in kept[:-_LAST]]),
            *counts_by_folder(rest, "entry", budget),
            *self._grouped(self.entries[-_LAST:]),
        ]
        return Rendering(lines, [f"{len(rest)} entries"])

    def _grouped(self, entries: Sequence[ListedFile]) -> list[str]:
        if not self.ordered:
            rank = {key: at for at, key in enumerate(dict.fromkeys(map(_group_of, entries)))}
            entries = sorted(entries, key=lambda entry: rank[_group_of(entry)])
        groups = [list(group) for _, group in groupby(entries, _group_of)]
        root, heading = shared_root([group[0].folder for group in groups])
        indent = " " if root else ""
        return heading + [indent + _line(group, root) for group in groups]


def most_results(budget: Budget) -> int:
    """Up to this many entries or hits are all shown."""
    return budget.limit(250, floor=100)


def shared_root(paths: Sequence[str]) -> tuple[str, list[str]]:
    """The folder that holds all `paths` and a line that says so, if that is shorter than repeating it."""
    root = _common_folder(paths)
    worthwhile = len(root) > len("../") and len(root) * (len(paths) - 1) >= _WORTH_SAYING_ONCE
    return (root, [f"under {root}"]) if worthwhile else ("", [])


def counts_by_folder(paths: Sequence[str], noun: str, budget: Budget) -> Iterator[Gap]:
    """Marks that account for each of `paths` once, opening folders from the top while there is room."""
    most = budget.limit(60, floor=20)
    top = _Folder.of(paths)
    queue, room = deque([top]), most - len(top.labels(top.children))
    while queue:
        folder = queue.popleft()
        closed = dict(folder.children)
        for name, inside in folder.children.items():
            if name.endswith("/") and len(inside) > _NAMED_FILES and room > 0:
                child = _Folder.of(inside)
                if (cost := len(child.labels(child.children))) <= room:
                    room -= cost + 2
                    queue.append(child)
                    del closed[name]
        if closed:
            shown = ", ".join(folder.labels(closed, most // 2 if folder is top else _NAMED_FILES, most))
            place = f" in {folder.path}" if folder.path else ""
            yield Gap(sum(map(len, closed.values())), f"more {noun}", place, naming=shown)


class _Folder(Struct, frozen=True):
    path: str
    children: dict[str, list[str]]
    """The paths at or below each name, most first. A folder's name ends in a slash."""

    @staticmethod
    def of(paths: Sequence[str]) -> "_Folder":
        start = len(_common_folder(paths))
        children = defaultdict(list)
        for path in paths:
            children[path[start : path.find("/", start) + 1 or None] or "."].append(path)
        return _Folder(paths[0][:start], dict(sorted(children.items(), key=lambda child: -len(child[1]))))

    def labels(
        self, children: dict[str, list[str]], named: int = _NAMED_FILES, most: int | None = None
    ) -> list[str]:
        lone = [name for name, inside in children.items() if len(inside) == 1 and not name.endswith("/")]
        skipped = set(lone)
        counts = [
            f"{_quoted(_common_folder(inside).removeprefix(self.path) or name)} ({len(inside)})"
            for name, inside in children.items()
            if name not in skipped
        ]
        # A folder's own entry adds nothing to its count.
        lone = [_quoted(name) for name in lone if f"{name}/" not in self.children]
        labels = (counts + lone[:named])[:most]
        others = len(counts) + len(lone) - len(labels)
        return [*labels, f"{others} others"] if others else labels


def _common_folder(paths: Sequence[str]) -> str:
    start = commonprefix(list(paths))  # noqa: RUF071  commonpath would drop `./` and refuse a mix of kinds.
    return start[: start.rfind("/") + 1]


def _group_of(entry: ListedFile) -> tuple[str, str]:
    return entry.folder, entry.attributes


def _line(group: list[ListedFile], root: str) -> str:
    folder, attributes = group[0].folder.removeprefix(root), group[0].attributes
    if attributes:
        arrows = 1 if attributes.startswith("l") else 0
        named = (" -> ".join(map(_quoted, entry.name.split(" -> ", arrows))) for entry in group)
        names = ", ".join(f"{name} {entry.detail}".rstrip() for name, entry in zip(named, group, strict=True))
        return f"{_quoted(folder)} {attributes}: {names}".lstrip()
    if len(group) == 1 and group[0].name:
        return _quoted(folder + group[0].name)
    names = " ".join(_quoted(entry.name) for entry in group)
    return f"{_quoted(folder)}: {names}".rstrip() if folder else names


def _quoted(name: str) -> str:
    """Spaces part names, so one that holds a space or a quote is quoted."""
    return json.dumps(name, ensure_ascii=False) if " " in name or '"' in name else name

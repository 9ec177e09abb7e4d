"""What to show of too many paths: a fair share of each folder, and counts of the rest."""

import json
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from math import ceil

from eco.budget import Budget
from eco.marks import Gap
from eco.similarity.alike import group_by

# All of these are judgements.
_MOST_LABELS = 60  # The names and counts in all the marks of one result.
_NAMED_FILES = 10  # A mark names so many of a folder's files. A folder with more gets a mark of its own.
_LABELS_PER_MARK = 2  # A mark's own words cost as much as this many labels.
_WORTH_SAYING_ONCE_CHARACTERS = 80


def fair_share(paths: Sequence[str], room: int) -> list[int]:
    """Return the positions of `room` paths, chosen so that no folder or file crowds out the others.

    A path may come many times, as in search hits. The method is max-min fairness at each level of the tree:
    the room is divided evenly, and what a small branch does not need goes to the larger ones. With room for
    40, and 300 paths in vendor/, 90 in tests/ and 6 in src/, these get 17, 17 and 6.
    """
    return sorted(_share(list(range(len(paths))), paths, room))


def _share(positions: list[int], paths: Sequence[str], room: int) -> list[int]:
    if len(positions) <= room:
        return positions
    branches = _branches(positions, paths)
    if len(branches) == 1:
        return positions[:room]
    chosen: list[int] = []
    for done, branch in enumerate(sorted(branches, key=len)):
        even_share = ceil((room - len(chosen)) / (len(branches) - done))
        if even_share:
            chosen += _share(branch, paths, even_share)
    return chosen


def _branches(positions: list[int], paths: Sequence[str]) -> list[list[int]]:
    """Group paths by the first folder in which they differ, or by file if they are all in one folder."""
    own_paths = [paths[at] for at in positions]
    start = len(common_folder(own_paths))
    # The files that lie loose beside the subfolders have an empty key, and so count as one branch.
    by_subfolder = group_by(positions, (path[: path.find("/", start) + 1] for path in own_paths))
    if len(by_subfolder) > 1:
        return by_subfolder
    return group_by(positions, own_paths)


def shared_root(paths: Sequence[str]) -> str:
    """Return the folder that holds all `paths` if naming it once is shorter than repeating it, or else ""."""
    root = common_folder(paths)
    spared = len(root) * (len(paths) - 1)
    if len(root) > len("../") and spared >= _WORTH_SAYING_ONCE_CHARACTERS:
        return root
    return ""


def common_folder(paths: Sequence[str]) -> str:
    """Return the longest start of all `paths` that ends in a slash."""
    # What the first and last in sorted order share, all do. `commonpath` would drop `./`, and refuse a mix.
    first, last = min(paths, default=""), max(paths, default="")
    folder = ""
    for name in first.split("/")[:-1]:
        if not last.startswith(f"{name}/", len(folder)):
            break
        folder += f"{name}/"
    return folder


def quoted(name: str) -> str:
    """Put a name in quotes if it holds a space or a quote, since spaces separate the names in a list."""
    if " " in name or '"' in name:
        return json.dumps(name, ensure_ascii=False)
    return name


def counts_by_folder(paths: Sequence[str], noun: str, budget: Budget) -> Iterator[Gap]:
    """Yield marks that between them count each of `paths` once.

    The tree is walked breadth first. While there is room, a large folder is opened: it gets a mark of its
    own that names what is in it. The others are only counted in their parent's mark.

        [+5 more entries: docs/ (4), setup.py]
        [+70 more entries in src/: api/ (9), cli/ (61)]
    """
    most_labels = budget.limit(_MOST_LABELS, floor=20)
    top = _Folder(paths)
    room = most_labels - len(top.labels(top.children))
    queue = deque([top])
    while queue:
        folder = queue.popleft()
        closed = []
        for name, inside in folder.children.items():
            is_large = name.endswith("/") and len(inside) > _NAMED_FILES
            if is_large and room > 0:
                child = _Folder(inside)
                cost = len(child.labels(child.children))
                if cost <= room:
                    room -= cost + _LABELS_PER_MARK
                    queue.append(child)
                    continue
            closed.append(name)
        if closed:
            most_files = most_labels // 2 if folder is top else _NAMED_FILES
            yield folder.mark(closed, noun, folder.labels(closed, most_files, most_labels))


class _Folder:
    """The deepest folder that holds some paths."""

    def __init__(self, paths: Sequence[str]) -> None:
        self.path = common_folder(paths)
        children = defaultdict(list)
        for path in paths:
            name, slash, _ = path.removeprefix(self.path).partition("/")
            children[name + slash or "."].append(path)
        self.children = dict(sorted(children.items(), key=lambda child: -len(child[1])))
        """The paths at or below each name, largest first. A folder's name ends in a slash."""

    def labels(
        self, names: Iterable[str], most_files: int = _NAMED_FILES, most: int | None = None
    ) -> list[str]:
        """Return how a mark lists these children: `api/ (9)`, then `setup.py`, then `12 others`."""
        counts = []
        files = []
        for name in names:
            inside = self.children[name]
            if len(inside) > 1 or name.endswith("/"):
                deepest = common_folder(inside).removeprefix(self.path) or name
                counts.append(f"{quoted(deepest)} ({len(inside)})")
            elif f"{name}/" not in self.children:  # A folder's own entry adds nothing to its count.
                files.append(quoted(name))
        labels = (counts + files[:most_files])[:most]
        if others := len(counts) + len(files) - len(labels):
            labels.append(f"{others} others")
        return labels

    def mark(self, names: Iterable[str], noun: str, labels: Sequence[str]) -> Gap:
        count = sum(len(self.children[name]) for name in names)
        place = f" in {self.path}" if self.path else ""
        return Gap(count, f"more {noun}", place, naming=", ".join(labels))

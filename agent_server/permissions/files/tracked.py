"""Which files git tracks. git is asked once for each repository, and again only when its index changes."""

import os
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from agent_server.permissions.files.disk import changed_at, listed_by

# Reading the index would otherwise start the file monitor that the repository's config names.
_LIST_FILES = ["git", "-c", "core.fsmonitor=", "ls-files", "-z"]


class TrackedFiles:
    """Answers for many files at one moment. Make a new one to see later changes."""

    def __init__(self) -> None:
        self._by_folder: dict[str, frozenset[str]] = {}

    def __contains__(self, real_path: str) -> bool:
        return real_path in self.of_repository_around(real_path.rpartition("/")[0] or "/")

    def of_repository_around(self, folder: str) -> frozenset[str]:
        """Return the paths of all that the nearest repository tracks. `folder` must hold no symlink."""
        passed = []
        while folder not in self._by_folder:
            parent = os.path.dirname(folder)
            if os.path.lexists(f"{folder}/.git"):
                self._by_folder[folder] = _list_tracked(folder, changed_at(_index_of(Path(folder))))
            elif parent == folder:
                self._by_folder[folder] = frozenset()
            else:
                passed.append(folder)
                folder = parent
        tracked = self._by_folder[folder]
        self._by_folder.update(dict.fromkeys(passed, tracked))
        return tracked


def list_untracked(folder: Path, pathspecs: Sequence[str]) -> list[Path]:
    """Return the new files that `git add PATHSPECS` would take in."""
    names = listed_by([*_LIST_FILES, "--others", "--exclude-standard", "--", *pathspecs], folder)
    return [Path(os.path.normpath(folder / name)) for name in names or ()]


def find_git_config(folder: Path) -> Path | None:
    """Return the config file of the repository around a folder, if there is one."""
    for checkout in (folder, *folder.parents):
        if os.path.lexists(checkout / ".git"):
            git_folder = _index_of(checkout).parent
            is_worktree = git_folder.parent.name == "worktrees"
            return (git_folder.parent.parent if is_worktree else git_folder) / "config"
    return None


def _index_of(checkout: Path) -> Path:
    """Return the path of a checkout's index. In a worktree or submodule, `.git` is a file that says where."""
    entry = checkout / ".git"
    if not os.path.isfile(entry):
        return entry / "index"
    try:
        return checkout / entry.read_text().removeprefix("gitdir:").strip() / "index"
    except (OSError, ValueError):
        return entry


@lru_cache(maxsize=32)
def _list_tracked(checkout: str, index_version: int) -> frozenset[str]:
    """Ask git for the paths that it tracks. `index_version` only renews the cache."""
    names = listed_by(_LIST_FILES, Path(checkout))
    return frozenset(f"{checkout.rstrip('/')}/{name}" for name in names or ())

"""Finds a repository's git folder, and the files in it that can start programs: its *controls*."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from tools.paths import is_within, resolved

# The files of a git folder that name programs, or another folder to take those from.
_CONTROLS = ("config", "hooks", "commondir", "config.worktree")


def folder_named_by(entry: Path) -> Path | None:
    """Where a `.git` file leads. None if it is no such file."""
    with suppress(OSError, ValueError):
        if entry.is_file():
            return resolved(entry.parent / entry.read_text().removeprefix("gitdir:").strip())
    return None


def git_folder_of(folder: Path) -> Path | None:
    """The git folder that a commit here writes to, which may lie outside.

    A `.git` file can name any folder, so it counts only for a worktree that names it back, or a submodule.
    """
    candidates = (parent / ".git" for parent in (folder, *folder.parents))
    entries = list(filter(os.path.exists, candidates))
    if not entries or entries[0].is_symlink():
        return None
    nearest, *outer = entries
    named = folder_named_by(nearest)
    if not named:
        return nearest if nearest.is_dir() else None

    is_worktree = named.parent.name == "worktrees"
    if not is_worktree:
        return named if is_within(named, outer) else None  # A submodule's lies in its parent's git folder.
    with suppress(OSError, ValueError):
        named_back = resolved(named / (named / "gitdir").read_text().strip())
        if named_back == nearest:
            return named.parent.parent
    return None


def controls_of(git_folder: Path) -> Iterator[Path]:
    """Yields the controls of a git folder and of its worktrees and submodules, whether or not they exist."""
    yield from (git_folder / name for name in _CONTROLS)
    for kind in ("worktrees", "modules"):
        for parent, inner, names in os.walk(git_folder / kind):
            if "HEAD" in names:
                inner.clear()
                yield from controls_of(Path(parent))

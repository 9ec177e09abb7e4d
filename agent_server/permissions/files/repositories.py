"""The parts of a git repository that would start programs outside the sandbox."""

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
    entries = [parent / ".git" for parent in (folder, *folder.parents) if os.path.exists(parent / ".git")]
    if not entries or entries[0].is_symlink():
        return None
    if not (named := folder_named_by(entries[0])):
        return entries[0] if entries[0].is_dir() else None
    with suppress(OSError, ValueError):
        if is_within(named, entries[1:]) and named.parent.name != "worktrees":
            return named
        if resolved(named / (named / "gitdir").read_text().strip()) == entries[0]:
            return named.parent.parent if named.parent.name == "worktrees" else None
    return None


def controls_of(git_folder: Path) -> Iterator[Path]:
    """Its config and hooks, and those of its worktrees and submodules, whether or not they exist."""
    yield from (git_folder / name for name in _CONTROLS)
    for kind in ("worktrees", "modules"):
        for parent, inner, names in os.walk(git_folder / kind):
            if "HEAD" in names:
                inner.clear()
                yield from controls_of(Path(parent))

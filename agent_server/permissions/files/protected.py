"""Files that start programs later or decide what is permitted. Changing one always asks."""

import os
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from agent_server.paths import state_folder, xdg_folder
from agent_server.permissions.files.disk import listed_by
from agent_server.permissions.files.repositories import folder_named_by
from tools.paths import is_within, resolved

_NAMES = """
    .git .gitconfig .config/git .githooks .husky
    .claude/settings.json .claude/settings.local.json .mcp.json .gemini/settings.json
    .codex/config.toml .codex/hooks.json .cursor/hooks.json .vscode/tasks.json
    .envrc .profile .bashrc .bash_profile .zshrc .zshenv .zprofile .ssh
"""
RUNS_LATER = _NAMES.split()
_GIT_PATHS = r"^(core\.hookspath|include.*\.path)$"


def is_protected(path: Path, settings_file: Path, working_folders: Sequence[Path]) -> bool:
    """Say whether a file runs later or grants permissions, by its own name or by where it leads."""
    target = resolved(path)
    if _has_protected_name(os.path.normpath(path)) or _has_protected_name(str(target)):
        return True

    own = [settings_file, xdg_folder("XDG_CONFIG_HOME", ".config"), state_folder()]
    if is_within(resolved(sys.prefix), working_folders):  # The server is installed in the project.
        own.append(Path(sys.prefix))
    if is_within(target, map(resolved, own)):
        return True

    second = int(time.monotonic())
    around = (folder for folder in working_folders if target.is_relative_to(folder))
    return any(is_within(target, _real_places_in(folder, second)) for folder in around)


def named_by_git(work_tree: Path) -> Iterator[Path]:
    """Yield the folder of hooks and the included files that git's config names, resolved."""
    settings = listed_by(["git", "config", "--null", "--path", "--get-regexp", _GIT_PATHS], work_tree)
    for setting in settings or ():
        key, _, value = setting.partition("\n")
        start = work_tree if key == "core.hookspath" else work_tree / ".git"
        place = resolved(start / value)
        if not work_tree.is_relative_to(place):
            yield place


def _has_protected_name(path: str) -> bool:
    return any(f"/{name}/" in f"{path.lower()}/" for name in RUNS_LATER)


@lru_cache(maxsize=16)
def _real_places_in(folder: Path, second: int) -> list[Path]:
    """Return where such files really are: behind links, and wherever git's config or a `.git` file says.

    The answer is kept for a second, so that git is not asked again for each file of one command.
    """
    places = [resolved(folder / name) for name in RUNS_LATER if os.path.lexists(folder / name)]
    for place in (resolved(folder / ".git/hooks"), *named_by_git(folder)):
        places.append(place)
        with suppress(OSError):
            places += [resolved(hook) for hook in place.iterdir() if hook.is_symlink()]
    if git_folder := folder_named_by(folder / ".git"):
        places.append(git_folder)
    return [place for place in places if not folder.is_relative_to(place)]

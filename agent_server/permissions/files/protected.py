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

RUNS_LATER = (
    *(".git", ".gitconfig", ".config/git", ".githooks", ".husky"),
    *(".claude/settings.json", ".claude/settings.local.json", ".mcp.json", ".gemini/settings.json"),
    *(".codex/config.toml", ".codex/hooks.json", ".cursor/hooks.json", ".vscode/tasks.json"),
    *(".envrc", ".profile", ".bashrc", ".bash_profile", ".zshrc", ".zshenv", ".zprofile", ".ssh"),
)
_GIT_PATHS = r"^(core\.hookspath|include.*\.path)$"


def is_protected(path: Path, settings_file: Path, working_folders: Sequence[Path]) -> bool:
    target = resolved(path)
    names = (f"{name}/".lower() for name in (os.path.normpath(path), target))
    if any(f"/{protected}/" in name for name in names for protected in RUNS_LATER):
        return True
    own = [settings_file, xdg_folder("XDG_CONFIG_HOME", ".config"), state_folder()]
    if is_within(resolved(Path(sys.prefix)), working_folders):  # The server is installed in the project.
        own.append(Path(sys.prefix))
    around = [folder for folder in working_folders if target.is_relative_to(folder)]
    runs_later = (path for folder in around for path in _found_in(folder, int(time.monotonic())))
    return is_within(target, map(resolved, own)) or is_within(target, runs_later)


@lru_cache(maxsize=16)
def _found_in(folder: Path, second: int) -> list[Path]:
    """Kept for a second, so that git is not asked again for each file of one command."""
    return list(runs_later_in(folder))


def runs_later_in(folder: Path) -> Iterator[Path]:
    """Where those files really are: behind links, and wherever git's config or a `.git` file sends it."""
    yield from (resolved(folder / name) for name in RUNS_LATER if os.path.lexists(folder / name))
    settings = listed_by(["git", "config", "--null", "--path", "--get-regexp", _GIT_PATHS], folder) or ()
    for key, _, value in (setting.partition("\n") for setting in ("core.hookspath\n.git/hooks", *settings)):
        place = resolved(folder / value if key == "core.hookspath" else folder / ".git" / value)
        if not folder.is_relative_to(place):
            yield place
            with suppress(OSError):
                yield from (resolved(hook) for hook in place.iterdir() if hook.is_symlink())
    if named := folder_named_by(folder / ".git"):
        yield named

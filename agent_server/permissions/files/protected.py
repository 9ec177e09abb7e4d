"""Files that start programs later or decide what is permitted. Changing one always asks."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from agent_server.paths import state_folder, xdg_folder
from agent_server.permissions.files.disk import is_within, listed_by, resolved

RUNS_LATER = (
    *(".git", ".gitconfig", ".config/git", ".githooks", ".husky"),
    *(".claude/settings.json", ".claude/settings.local.json", ".mcp.json", ".gemini/settings.json"),
    *(".codex/config.toml", ".codex/hooks.json", ".cursor/hooks.json", ".vscode/tasks.json"),
    *(".envrc", ".profile", ".bashrc", ".bash_profile", ".zshrc", ".zshenv", ".zprofile", ".ssh"),
)


def own_folders(settings_file: Path) -> list[Path]:
    """The server's settings and state."""
    return list(map(resolved, (settings_file, xdg_folder("XDG_CONFIG_HOME", ".config"), state_folder())))


def is_protected(path: Path, settings_file: Path, working_folders: Sequence[Path]) -> bool:
    target = resolved(path)
    names = f"{os.path.normpath(path)}/\0{target}/".lower()
    if any(f"/{name}/" in names for name in RUNS_LATER) or is_within(target, own_folders(settings_file)):
        return True
    around = [folder for folder in working_folders if target.is_relative_to(folder)]
    return any(is_within(target, runs_later_in(folder, working_folders)) for folder in around)


def runs_later_in(folder: Path, working_folders: Sequence[Path]) -> Iterator[Path]:
    """Where those files really are: behind links, and wherever git's config or a `.git` file sends it."""
    yield from (resolved(folder / name) for name in RUNS_LATER if os.path.lexists(folder / name))
    git = ["git", "config", "--null", "--path", "--get", "core.hooksPath"]
    for hooks in (".git/hooks", *(listed_by(git, folder, working_folders) or ())):
        if not folder.is_relative_to(place := resolved(folder / hooks)):
            yield place
            with suppress(OSError):
                yield from (resolved(hook) for hook in place.iterdir() if hook.is_symlink())
    with suppress(OSError, ValueError):
        if (folder / ".git").is_file():
            yield resolved(folder / (folder / ".git").read_text().removeprefix("gitdir:").strip())

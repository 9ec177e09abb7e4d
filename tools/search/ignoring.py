"""Which ignore files a search honours. They never hide the very folder that it was asked to search."""

import subprocess
from contextlib import suppress
from pathlib import Path

from tools.process.spawn import find_program, running

NONE_HONOURED = ["--no-ignore"]


def ignore_options(root: Path, cwd: Path) -> list[list[str]]:
    """ripgrep's options for a first try and, if that finds nothing, for a second."""
    if (root / ".git").exists():
        return [[]]
    is_named = not cwd.is_relative_to(root)
    if any((folder / ".git").exists() for folder in root.parents):
        if _git_ignores_all_in(root):
            return [NONE_HONOURED] if is_named else [["--no-ignore-parent"], NONE_HONOURED]
        return [[], NONE_HONOURED] if is_named else [[]]
    # Outside a repository, ripgrep reads .gitignore files only if told to, and then all the way up.
    if is_named:
        return [["--no-require-git"], NONE_HONOURED]
    return [["--no-require-git", "--no-ignore-parent"]]


def _git_ignores_all_in(folder: Path) -> bool:
    """Asks about a made-up file, which `build/`, `build/**` and `*` all cover."""
    # Reading the index could start a program that the repository names.
    question = ["-c", "core.fsmonitor=", "check-ignore", "--quiet", "--no-index", "any-file"]
    if git := find_program("git"):
        with suppress(OSError, subprocess.TimeoutExpired), running([git, *question], cwd=folder) as process:
            process.communicate(timeout=5)
            return process.returncode == 0
    return False

"""Which ignore files a search honours. They never hide the very folder that it was asked to search."""

import subprocess
from contextlib import suppress
from pathlib import Path

from tools.process.spawn import find_program, running

AS_GIT_DOES: list[str] = []
NONE_HONOURED = ["--no-ignore"]


def ignore_options(root: Path, cwd: Path) -> list[list[str]]:
    """Return ripgrep's options for a first try and, if that finds nothing, for a second.

    The second honours no ignore file. It is for a folder that the call went out of its way to name, such as
    `node_modules/p`, where the project's rule against `dist` would hide the package's own code.
    """
    if (root / ".git").exists():
        return [AS_GIT_DOES]
    is_named = not cwd.is_relative_to(root)  # The working directory and those above it need no naming.
    is_in_repository = any((folder / ".git").exists() for folder in root.parents)

    if not is_in_repository:
        # There ripgrep reads .gitignore files only if told to, and then all the way up.
        if is_named:
            return [["--no-require-git"], NONE_HONOURED]
        return [["--no-require-git", "--no-ignore-parent"]]

    if _git_ignores_all_in(root):
        if is_named:
            return [NONE_HONOURED]
        return [["--no-ignore-parent"], NONE_HONOURED]  # A project inside a home folder that ignores `*`.

    if is_named:
        return [AS_GIT_DOES, NONE_HONOURED]
    return [AS_GIT_DOES]


def _git_ignores_all_in(folder: Path) -> bool:
    """Say whether git ignores a made-up file in the folder, as it does under `build/`, `build/**` and `*`."""
    # Reading the index could start a program that the repository names.
    question = ["-c", "core.fsmonitor=", "check-ignore", "--quiet", "--no-index", "any-file"]
    if git := find_program("git"):
        with suppress(OSError, subprocess.TimeoutExpired), running([git, *question], cwd=folder) as process:
            process.communicate(timeout=5)
            return process.returncode == 0
    return False

"""The ways in which a permission check looks at the disk. None of them runs a program of the project."""

import os
import shutil
import subprocess
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from tools.paths import is_within, resolved
from tools.process.spawn import find_program, running

_TIMEOUT_SECONDS = 10  # A judgement: ample for listing the largest of repositories.


def changed_at(path: Path) -> int:
    """Return when a file last changed, in nanoseconds, or 0 if there is none."""
    try:
        return path.stat().st_ctime_ns
    except OSError:
        return 0


def walk(
    folder: Path, enters: Callable[[os.DirEntry[str]], bool] = lambda entry: True
) -> Iterator[os.DirEntry[str]]:
    """Yield everything under a folder, the nearest first. No symlink is followed.

    A folder for which `enters` is false is yielded, but not what is in it.
    """
    waiting = deque([str(folder)])
    while waiting:
        with suppress(OSError), os.scandir(waiting.popleft()) as entries:
            for entry in entries:
                yield entry
                if entry.is_dir(follow_symlinks=False) and enters(entry):
                    waiting.append(entry.path)


def is_system_program(name: str, working_folders: Iterable[Path]) -> bool:
    """Say whether PATH leads to a program, and to one that the project cannot have put there."""
    for folder in os.get_exec_path():
        if not os.path.isabs(folder):  # What it finds depends on where the command runs.
            return False
        if shutil.which(name, path=folder):
            return not is_within(resolved(Path(folder)), working_folders)
    return False


def listed_by(argv: list[str], folder: Path) -> list[str] | None:
    """Run git or ripgrep in a folder. Return the NUL-separated names that it prints, or None if it fails."""
    program = find_program(argv[0])
    if not program:
        return None
    environment = {name: os.environ[name] for name in ("HOME", "XDG_CONFIG_HOME") if name in os.environ}
    # With no protocol allowed, git cannot start a transport that the repository's config names.
    environment["GIT_ALLOW_PROTOCOL"] = ""
    try:
        with running([program, *argv[1:]], cwd=folder, env=environment) as process:
            output, _ = process.communicate(timeout=_TIMEOUT_SECONDS)
    except (OSError, ValueError, subprocess.TimeoutExpired):
        return None
    if process.returncode not in (0, 1):  # Both programs exit with 1 when they find nothing.
        return None
    return os.fsdecode(output).split("\0")[:-1]

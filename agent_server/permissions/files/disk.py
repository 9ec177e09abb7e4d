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

_TIMEOUT_SECONDS = 10


def changed_at(path: Path) -> int:
    """When the file last changed, in nanoseconds, or 0 if there is none."""
    try:
        return path.stat().st_ctime_ns
    except OSError:
        return 0


def walk(
    folder: Path, enters: Callable[[os.DirEntry[str]], bool] = lambda entry: True
) -> Iterator[os.DirEntry[str]]:
    """Everything under a folder, the nearest first. No symlink is followed."""
    waiting = deque([str(folder)])
    while waiting:
        with suppress(OSError), os.scandir(waiting.popleft()) as entries:
            for entry in entries:
                yield entry
                if entry.is_dir(follow_symlinks=False) and enters(entry):
                    waiting.append(entry.path)


def is_system_program(name: str, working_folders: Iterable[Path]) -> bool:
    """Whether PATH leads to it, and the project's files have no say in that."""
    for folder in os.get_exec_path():
        if not os.path.isabs(folder):
            return False
        if shutil.which(name, path=folder):
            return not is_within(resolved(Path(folder)), working_folders)
    return False


def listed_by(argv: list[str], folder: Path) -> list[str] | None:
    """The NUL-separated names that git or ripgrep prints, or None if it fails."""
    if not (program := find_program(argv[0])):
        return None
    # With no protocol allowed, git cannot start a transport that the repository's config names.
    environment = {name: os.environ[name] for name in ("HOME", "XDG_CONFIG_HOME") if name in os.environ}
    try:
        with running(
            [program, *argv[1:]], cwd=folder, env=environment | {"GIT_ALLOW_PROTOCOL": ""}
        ) as process:
            output, _ = process.communicate(timeout=_TIMEOUT_SECONDS)
    except (OSError, ValueError, subprocess.TimeoutExpired):
        return None
    return os.fsdecode(output).split("\0")[:-1] if process.returncode in (0, 1) else None

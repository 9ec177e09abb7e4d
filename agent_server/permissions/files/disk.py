"""The ways in which a permission check looks at the disk. None of them runs a program of the project."""

import os
import shutil
import subprocess
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

_TIMEOUT_SECONDS = 10


def resolved(path: Path) -> Path:
    return Path(os.path.realpath(path))


def is_within(path: Path, folders: Iterable[Path]) -> bool:
    return any(map(path.is_relative_to, folders))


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


def system_program(name: str, working_folders: Iterable[Path]) -> str | None:
    """Where PATH leads for this name, unless the project's files could decide that."""
    for folder in os.get_exec_path():
        if not os.path.isabs(folder):
            return None
        if found := shutil.which(name, path=folder):
            return None if is_within(resolved(Path(folder)), working_folders) else found
    return None


def listed_by(argv: list[str], folder: Path, working_folders: Iterable[Path]) -> list[str] | None:
    """The NUL-separated names that a system program prints, or None if it fails."""
    if not (program := system_program(argv[0], working_folders)):
        return None
    # With no protocol allowed, git cannot start a transport that the repository's config names.
    environment = {name: os.environ[name] for name in ("HOME", "XDG_CONFIG_HOME") if name in os.environ}
    try:
        done = subprocess.run(
            [program, *argv[1:]],
            cwd=folder,
            env=environment | {"GIT_ALLOW_PROTOCOL": ""},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_TIMEOUT_SECONDS,
        )
    except (OSError, ValueError, subprocess.TimeoutExpired):
        return None
    return None if done.returncode > 1 else os.fsdecode(done.stdout).split("\0")[:-1]

"""Comparing paths."""

import os
from collections.abc import Iterable
from pathlib import Path


def resolved(path: str | Path) -> Path:
    """Return the path with its symlinks followed. Unlike `Path.resolve`, it does not fail on a loop."""
    return Path(os.path.realpath(path))


def is_within(path: Path, folders: Iterable[Path]) -> bool:
    """Return whether the path is one of the folders or lies in one. Faster than `Path.is_relative_to`."""
    return any(path.parts[: len(folder.parts)] == folder.parts for folder in folders)

"""Finds and reads files that go to the model with nobody asked, so only within set bounds."""

import os
from collections.abc import Callable
from pathlib import Path

from msgspec import Struct

MAX_FILE_CHARACTERS = 40_000  # A judgement.


class Source(Struct, frozen=True):
    """The files of one author: the user, or the opened repository."""

    bounds: Path | None
    """The repository's root. Following a link or import out of it could send the model any file."""
    may_read: Callable[[Path], bool]
    """False if the name or its target is denied by a rule, or may hold secrets."""
    warn: Callable[[str], None]

    def read(self, path: Path) -> str | None:
        """Return the file's text with LF line ends. If it may not be used, warn why and return None."""
        if obstacle := self._obstacle(path):
            self.warn(f"Skipped {path}: {obstacle}.")
            return None
        try:
            with path.open(encoding="utf-8-sig", errors="replace") as file:
                text, more = file.read(MAX_FILE_CHARACTERS), file.read(1)
        except OSError as error:
            self.warn(f"Skipped {path}: {error.strerror}.")
            return None
        if "\0" in text:
            self.warn(f"Skipped {path}: it is not text; save it as UTF-8.")
            return None
        return text.strip() + (f"\n[cut here; Read {path} for the rest]" if more else "")

    def _obstacle(self, path: Path) -> str | None:
        target = Path(os.path.realpath(path))
        if self.bounds and not _is_in_work_tree(target, self.bounds):
            return "it leads out of the repository's files"
        if self.bounds and not _is_in_work_tree(Path(os.path.realpath(path.parent)), self.bounds):
            return "its folder is outside the repository's files"  # A skill's folder may be read unasked.
        if not self.may_read(path):
            return "it is denied by a rule, or may hold secrets"
        return None if os.path.isfile(target) else "it is not a file"


def _is_in_work_tree(path: Path, root: Path) -> bool:
    return path.is_relative_to(root) and ".git" not in map(str.lower, path.relative_to(root).parts)


def names_in(folder: Path) -> list[str]:
    """Return a folder's names in order, or none if it is missing or cannot be listed."""
    try:
        return sorted(os.listdir(folder))
    except (OSError, ValueError):
        return []


def find(folder: Path, *names: str) -> Path | None:
    """Return the path to `names` under the folder, in any letter case. An exact match is preferred."""
    for name in names:
        matches = [entry for entry in names_in(folder) if entry.lower() == name.lower()]
        if not matches:
            return None
        folder /= name if name in matches else matches[0]
    return folder


def folders_from_root(cwd: Path) -> list[Path]:
    """Return the folders from the repository's root down to `cwd`. Outside a repository, only `cwd`."""
    folders: list[Path] = []
    for folder in (cwd, *cwd.parents):
        folders.insert(0, folder)
        if os.path.exists(folder / ".git"):
            return folders
    return [cwd]

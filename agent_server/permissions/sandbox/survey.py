"""Walks the folders that commands see, for what must be hidden or watched in them.

It runs before and after every command, so a folder is listed again only when its timestamp has changed.
"""

import os
import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from agent_server.paths import xdg_folder
from agent_server.permissions.files.protected import RUNS_LATER
from agent_server.permissions.files.secrets import SecretFiles, has_secret_name
from tools.process.mounts import outermost

_NOT_SEARCHED = {".git", "node_modules", "site-packages", "__pycache__"}
_RUNS_LATER_STARTS = {name.partition("/")[0] for name in RUNS_LATER} - {".git"}
_BARE_REPOSITORY = {"HEAD", "objects", "refs"}
_SETTLED_SECONDS = 2  # A folder that changed less long ago may change again and keep its timestamp (FAT).
_MOST_FILES_OPENED = 50_000  # About a second's work. In a larger tree, the deepest files count by name alone.


@dataclass
class FolderFindings:
    suspects: list[Path] = field(default_factory=list)
    """Files that may be secret."""
    special: list[Path] = field(default_factory=list)
    """Sockets, pipes and devices."""
    closed: list[Path] = field(default_factory=list)
    """Folders that cannot be listed. A command could open one with chmod, so they are hidden."""
    checkouts: list[Path] = field(default_factory=list)
    """Folders with a `.git` in them."""
    bare_repositories: list[Path] = field(default_factory=list)
    runs_later: list[Path] = field(default_factory=list)
    """Names such as `.husky` and `.vscode/tasks.json`, of which at least the first part exists."""

    def extend(self, other: "FolderFindings") -> None:
        for name, paths in vars(other).items():
            getattr(self, name).extend(paths)


@dataclass
class _Listing:
    changed_at: int
    subfolders: list[str]
    findings: FolderFindings | None


class SandboxSurvey:
    def __init__(self, secrets: SecretFiles) -> None:
        self._secrets = secrets
        self._listings: dict[str, _Listing] = {}
        self._own_caches = xdg_folder("XDG_CACHE_HOME", ".cache")
        self._opened = 0

    def of(self, roots: Iterable[Path], always_listed: Iterable[Path]) -> FolderFindings:
        """`always_listed` folders are searched afresh, for a key that was pasted into an existing file."""
        for path in always_listed:
            self._listings.pop(str(path), None)
        self._opened = 0
        found = FolderFindings()
        folders = list(map(str, outermost(roots)))
        for folder in folders:  # The list grows on the way.
            try:
                listing = self._listing(folder)
            except OSError:
                continue
            folders += listing.subfolders
            if listing.findings:
                found.extend(listing.findings)
        return found

    def _listing(self, folder: str) -> _Listing:
        changed_at = os.stat(folder).st_ctime_ns
        listing = self._listings.get(folder)
        if listing and listing.changed_at == changed_at:
            return listing
        is_settled = time.time() - changed_at / 1e9 > _SETTLED_SECONDS
        subfolders, findings = self._list(folder)
        is_notable = any(vars(findings).values())
        listing = _Listing(changed_at if is_settled else 0, subfolders, findings if is_notable else None)
        self._listings[folder] = listing
        return listing

    def _is_hidden_whole(self, folder: Path) -> bool:
        """A credential store is, and our own folders change all the time. They matter in a home folder."""
        return folder == self._own_caches or self._secrets.is_in_store(folder)

    def _list(self, folder: str) -> tuple[list[str], FolderFindings]:
        if os.path.isdir(folder) and not os.access(folder, os.R_OK | os.X_OK):
            return [], FolderFindings(closed=[Path(folder)])
        with os.scandir(folder) as scan:
            entries = sorted(scan, key=lambda entry: entry.name)
        names = {entry.name for entry in entries}

        findings = FolderFindings()
        if ".git" in names:
            findings.checkouts.append(Path(folder))
        if names >= _BARE_REPOSITORY:
            findings.bare_repositories.append(Path(folder))
        if not names.isdisjoint(_RUNS_LATER_STARTS):
            present = names & _RUNS_LATER_STARTS
            findings.runs_later = [Path(folder, name) for name in RUNS_LATER if name.split("/")[0] in present]

        subfolders, files = [], []
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):
                if entry.name not in _NOT_SEARCHED and not self._is_hidden_whole(Path(entry.path)):
                    subfolders.append(entry.path)
            elif entry.is_file(follow_symlinks=False) or entry.is_symlink():
                files.append(entry.name)
            else:
                findings.special.append(Path(entry.path))

        self._opened += len(files)
        if self._opened > _MOST_FILES_OPENED:
            files = list(filter(has_secret_name, files))
        if files:
            findings.suspects = list(map(Path, self._secrets.suspects_in(folder, files)))
        return subfolders, findings

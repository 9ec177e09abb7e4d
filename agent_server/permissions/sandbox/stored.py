"""What the sandbox keeps for later sessions."""

import fcntl
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from agent_server.paths import opaque_name, state_folder
from eco.private_files import make_private_folder, open_private, write_private

VERSION = 1
_MARK = "sandboxed"  # An empty file, there for as long as the session is in the sandbox mode.


def record_mode(session_folder: Path, *, is_sandboxed: bool) -> None:
    """Does nothing where the folder cannot be written: such a session cannot be resumed either."""
    with suppress(OSError):
        if is_sandboxed:
            (session_folder / _MARK).touch(0o600)
        else:
            (session_folder / _MARK).unlink()


def was_sandboxed(session_folder: Path) -> bool:
    return os.path.exists(session_folder / _MARK)


def project_folder(project: Path) -> Path:
    """Where the files are kept that must outlast any one session in the project."""
    return state_folder() / "sandbox" / opaque_name(str(project))


def journals_folder(project: Path) -> Path:
    return project_folder(project) / "journals"


class Provenance(Struct):
    version: int = VERSION
    commits: set[str] = set()
    """Those that sandboxed commands made."""
    repositories: set[str] = set()
    """The clones and worktrees that they made, each as a digest of its path and inode."""
    approved: set[str] = set()
    """The blob ids of the files that run later which the user chose to keep."""
    own_secrets: set[str] = set()
    """The keys and `.env` files that the agent made, each as a digest of its path and content."""


class ProjectRecord:
    """sandbox/NAME.json in the state folder. Sessions in one project share it."""

    def __init__(self, project: Path) -> None:
        self._path = project_folder(project).with_suffix(".json")
        self._known = Provenance()
        self._is_writable = True

    def read(self) -> Provenance:
        """Returns what is stored, with whatever this session could not store."""
        with suppress(OSError, ValueError):
            stored = msgspec.json.decode(self._path.read_bytes(), type=Provenance)
            self._is_writable = stored.version == VERSION
            self._known.commits |= stored.commits
            self._known.repositories |= stored.repositories
            self._known.approved |= stored.approved
            self._known.own_secrets |= stored.own_secrets
        return self._known

    def add(
        self,
        commits: Iterable[str] = (),
        repositories: Iterable[str] = (),
        approved: Iterable[str] = (),
        own_secrets: Iterable[str] = (),
    ) -> None:
        self._known.commits.update(commits)
        self._known.repositories.update(repositories)
        self._known.approved.update(approved)
        self._known.own_secrets.update(own_secrets)
        with suppress(OSError):
            make_private_folder(self._path.parent)
            with open(self._path.with_suffix(".lock"), "wb", opener=open_private) as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                known = self.read()
                if self._is_writable:
                    write_private(self._path, msgspec.json.encode(known))

"""One private folder for each session: its transcript, its context and its saved outputs."""

import fcntl
import os
import re
import shutil
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from pathlib import Path

import msgspec
from msgspec import Struct

from agent_server.errors import UsageError
from agent_server.paths import sessions_folder, state_folder
from agent_server.settings import load_settings
from eco.private_files import make_private_folder, write_private
from protocol.framing import encode_json

_DAY_SECONDS = 86_400
_SESSION_ID = re.compile(r"\w[\w-]{0,99}", re.ASCII)


class About(Struct, frozen=True):
    """about.json: where a session was last opened, and whose settings say how long it is kept."""

    version: int
    settings_file: str
    keep_days: int
    project: str = ""


class SessionFolder:
    """Its paths are made when they are asked for, since a listing goes through thousands of folders."""

    def __init__(self, session_id: str, parent: Path | None = None) -> None:
        if not _SESSION_ID.fullmatch(session_id):
            raise UsageError(f"{session_id!r} is not a session id: one has letters, digits, _ and - only")
        self.id = session_id
        self._parent = parent or sessions_folder()

    @cached_property
    def path(self) -> Path:
        return self._parent / self.id

    @cached_property
    def transcript(self) -> Path:
        return self._parent / f"{self.id}/transcript.jsonl"

    @property
    def outputs(self) -> Path:
        return self.path / "out"

    @property
    def checkpoints(self) -> Path:
        return self.path / "undo"

    @property
    def context(self) -> Path:
        return self.path / "context.json"

    @property
    def _about(self) -> Path:
        return self.path / "about.json"

    def sync_transcript(self) -> None:
        """Waits until the transcript, and the folder entries that lead to it, would outlast a power cut."""
        for path in (self.transcript, self.path, self._parent):
            with suppress(OSError):  # The transcript reports a disk that cannot be written.
                descriptor = os.open(path, os.O_RDONLY)
                try:
                    os.fsync(descriptor)
                finally:
                    os.close(descriptor)

    def write_about(self, settings_file: Path, keep_days: int, project: Path | None = None) -> None:
        """Does nothing where the folder is missing or cannot be written."""
        about = About(1, str(settings_file), keep_days, str(project or ""))
        with suppress(OSError):
            write_private(self._about, encode_json(about))

    def read_about(self) -> About | None:
        name = f"{self._parent}/{self.id}/about.json"  # Making a Path takes longer than reading the file.
        with (
            suppress(OSError, msgspec.DecodeError, UnicodeDecodeError),
            open(name, "rb", buffering=0) as file,
        ):
            return msgspec.json.decode(file.readall(), type=About)
        return None

    @contextmanager
    def locked(self, *, wait: bool = False) -> Iterator[None]:
        """Keeps other processes and expiry out. The kernel lets go if this process dies."""
        make_private_folder(self.path)
        descriptor = os.open(self.path, os.O_RDONLY)
        try:
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
            except BlockingIOError:
                raise UsageError(f"session {self.id} is in use; close it there first") from None
            yield
        finally:
            os.close(descriptor)

    def last_used(self) -> float:
        return max(path.stat().st_mtime for path in (self.path, *self.path.iterdir()))

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Locked for a session's life. Without a usable state folder the session works, but saves nothing."""
        with ExitStack() as held:
            with suppress(OSError):
                held.enter_context(self.locked())
                held.callback(self._remove_if_empty)
            yield

    def _remove_if_empty(self) -> None:
        with suppress(OSError):
            if list(self.path.iterdir()) == [self._about]:
                self._about.unlink()
            self.path.rmdir()


def stored_sessions() -> Iterator[SessionFolder]:
    parent = sessions_folder()
    with suppress(OSError):
        for name in os.listdir(parent):
            with suppress(UsageError):
                yield SessionFolder(name, parent)


def expire_sessions(keep_days: int) -> None:
    """Removes, whole, each closed session that has gone unused for its own time, and old snapshots.

    It looks once a day.
    """
    stamp, now = sessions_folder() / ".swept", time.time()
    with suppress(OSError):
        if stamp.exists() and now - stamp.stat().st_mtime < _DAY_SECONDS:
            return
        stamp.touch(0o600)
    for folder in stored_sessions():
        with suppress(OSError, UsageError):
            idle_days = (now - folder.last_used()) / _DAY_SECONDS
            if idle_days > 1 and idle_days > _days_to_keep(folder.read_about(), keep_days):
                with folder.locked():
                    _remove_tree(folder.path)
    for snapshot in (state_folder() / "snapshots").glob("*"):
        with suppress(OSError):
            if now - snapshot.stat().st_mtime > max(keep_days, 1) * _DAY_SECONDS:
                shutil.rmtree(snapshot)


def _remove_tree(root: Path) -> None:
    """Commands write in a session's tmp/, and some leave read-only folders, as Go's module cache does."""
    for parent, names, _ in os.walk(root):
        for name in names:
            folder = os.path.join(parent, name)
            if not os.path.islink(folder):
                os.chmod(folder, 0o700)
    shutil.rmtree(root)


def _days_to_keep(about: About | None, own_days: int) -> int:
    """What the session's own settings say now. If it names none, the longer of ours and the user's usual."""
    if not about:
        return max(own_days, load_settings(None).sessions.keep_days)
    if not os.path.exists(about.settings_file):
        return about.keep_days
    return load_settings(about.settings_file).sessions.keep_days

"""One private folder for each session: its transcript, its context and its saved outputs."""

import fcntl
import os
import re
import shutil
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from agent_server.errors import UsageError
from agent_server.paths import sessions_folder
from eco.tee import make_private_folder

_DAY_SECONDS = 86_400


class SessionFolder:
    def __init__(self, session_id: str) -> None:
        if not re.fullmatch(r"\w[\w-]{0,99}", session_id, re.ASCII):
            raise UsageError(f"{session_id!r} is not a session id: one has letters, digits, _ and - only")
        self.id = session_id
        self.path = sessions_folder() / session_id
        self.outputs = self.path / "out"
        self.transcript = self.path / "transcript.jsonl"
        self.context = self.path / "context.json"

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
            self.path.rmdir()


def stored_sessions() -> Iterator[SessionFolder]:
    with suppress(OSError):
        for name in os.listdir(sessions_folder()):
            with suppress(UsageError):
                yield SessionFolder(name)


def expire_sessions(keep_days: int) -> None:
    """Removes, whole, each session that is closed and has gone unused for that long. Looks once a day."""
    stamp, now = sessions_folder() / ".swept", time.time()
    with suppress(OSError):
        if stamp.exists() and now - stamp.stat().st_mtime < _DAY_SECONDS:
            return
        stamp.touch(0o600)
    for folder in stored_sessions():
        with suppress(OSError, UsageError):
            if now - folder.last_used() > keep_days * _DAY_SECONDS:
                with folder.locked():
                    shutil.rmtree(folder.path)

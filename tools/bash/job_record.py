"""background.json: the background commands that are running, so that a resumed session knows what it lost."""

import textwrap
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from eco.private_files import write_private

VERSION = 1
_QUOTED_CHARACTERS = 80  # Enough to recognise a command by.


class _Stored(Struct):
    version: int = VERSION
    started: int = 0
    """How many there have been. An id is never used twice, so an old one cannot name a new command."""
    running: dict[str, str] = {}


class JobRecord:
    """Hands out the ids. Without a folder, or one that can be written, nothing is stored."""

    def __init__(self, session_folder: Path | None) -> None:
        self._path = session_folder and session_folder / "background.json"
        self._started = 0

    def add(self, command: str) -> str:
        """Records a command that has started, and returns its id."""
        stored = self._load()
        self._started = stored.started = max(self._started, stored.started) + 1
        name = f"bg{stored.started}"
        stored.running[name] = textwrap.shorten(command[:1000], _QUOTED_CHARACTERS, placeholder=" ...")
        self._save(stored)
        return name

    def remove(self, name: str) -> None:
        stored = self._load()
        stored.running.pop(name, None)
        self._save(stored)

    def running(self) -> set[str]:
        """The ids of the commands on record."""
        return set(self._load().running)

    def take_all(self) -> dict[str, str]:
        """The commands on record by their ids. They are on record no longer."""
        stored = self._load()
        if stored.running:
            self._save(_Stored(started=stored.started))
        return stored.running

    def _load(self) -> _Stored:
        if self._path:
            with suppress(OSError, ValueError):
                return msgspec.json.decode(self._path.read_bytes(), type=_Stored)
        return _Stored()

    def _save(self, stored: _Stored) -> None:
        if self._path:
            with suppress(OSError, ValueError):
                write_private(self._path, msgspec.json.encode(stored))


def take_lost_jobs_note(session_folder: Path) -> str:
    """For the model of a resumed session: which commands ended with the last process. Empty if none did."""
    lost = JobRecord(session_folder).take_all()
    if not lost:
        return ""
    listed = ", ".join(f"{name} (`{command}`)" for name, command in lost.items())
    return f"[The session was resumed, and its background commands are no longer running: {listed}.]"

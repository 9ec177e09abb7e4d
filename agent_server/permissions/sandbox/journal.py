"""Keeps on disk what a review needs, so that it can still be made if the server is killed.

For as long as a command may be running or a change awaits its answer, a session has a *journal*. It holds a
lock beside it, and a guard process waits for it to die. `recovery` finishes the review of a journal that
nobody holds: the guard runs that at once, and so does the next session in the project.
"""

import fcntl
import os
import sys
from contextlib import ExitStack, suppress
from pathlib import Path
from urllib.parse import quote, unquote_to_bytes

import msgspec
from msgspec import Struct

from agent_server.permissions.sandbox.git.checkouts import Checkout
from agent_server.permissions.sandbox.stored import journals_folder
from agent_server.permissions.sandbox.watch import Doubt, WatchState
from eco.private_files import make_private_folder, open_private, write_private
from tools.process.watchdog import Watchdog

VERSION = 1

# -I keeps the project's files from being imported, but also hides an install in the user's own folder.
_RECOVER = (
    "import sys; sys.path.append(sys.argv[1]); "
    "from agent_server.permissions.sandbox.recovery import guard; guard(*sys.argv[2:])"
)
_GUARDS_VARIABLES = (
    "HOME",
    "PATH",
    "GIT_CONFIG_GLOBAL",
    "XDG_CONFIG_HOME",
    "XDG_STATE_HOME",
    "XDG_CACHE_HOME",
)


class Reach(Struct, frozen=True):
    """What one command could write."""

    command: bytes
    opened: tuple[Path, ...]
    writable: tuple[Path, ...]
    mounts: dict[Path, int]
    is_reviewed: bool


class Journal(Struct, frozen=True):
    folders: list[Path]
    extra_folders: list[Path]
    saved_outputs: Path
    settings_file: Path
    reaches: list[Reach]
    watch: WatchState
    reached: set[Path]
    """What is watched because a link or git's config leads to it."""
    tips: list[tuple[Checkout, list[str] | None]]
    """Each of the user's checkouts, with the commits that its refs named."""
    held_back: list[Doubt]
    version: int = VERSION


class JournalKeeper:
    def __init__(self, project: Path) -> None:
        self._folder = journals_folder(project)
        self._path: Path | None = None
        self._written: Journal | None = None
        self._lock = ExitStack()
        package_root = str(Path(__file__).parents[3])
        environment = {name: os.environ[name] for name in _GUARDS_VARIABLES if name in os.environ}
        self._guard = Watchdog(
            [sys.executable, "-I", "-c", _RECOVER, package_root, str(project)], environment
        )

    def write(self, journal: Journal, holder: int) -> None:
        """`holder` is the process that all of the sandbox ends with. Raises OSError."""
        self._path = self._path or self._lock_new_path()
        if journal != self._written:
            self._guard.watch([holder])
            write_private(self._path, msgspec.json.encode(journal, enc_hook=_encode_path))
            self._written = journal

    def clear(self) -> None:
        """To be called when nothing is left to review."""
        if self._path:
            remove_journal(self._path)
        self._lock.close()
        self._path = self._written = None

    def close(self) -> None:
        self.clear()
        self._guard.watch(())
        self._guard.close()

    def _lock_new_path(self) -> Path:
        """No name is used twice, so a journal that was once found without its lock is never a living one."""
        make_private_folder(self._folder)
        path = self._folder / f"{os.urandom(8).hex()}.json"
        lock = self._lock.enter_context(open(path.with_suffix(".lock"), "wb", opener=open_private))  # noqa: SIM115
        fcntl.flock(lock, fcntl.LOCK_EX)
        return path


def read_journal(path: Path) -> Journal:
    """Raises OSError, or ValueError if it is damaged or a later release wrote it."""
    journal = msgspec.json.decode(path.read_bytes(), type=Journal, dec_hook=_decode_path)
    if journal.version > VERSION:
        raise ValueError(f"its format is {journal.version}")
    return journal


def remove_journal(path: Path) -> None:
    for file in (path, path.with_suffix(".lock")):
        with suppress(OSError):
            file.unlink()


def _encode_path(path: Path) -> str:
    """A file's name may be any bytes, which JSON cannot hold."""
    return quote(bytes(path))


def _decode_path(_: type, text: str) -> Path:
    return Path(os.fsdecode(unquote_to_bytes(text)))

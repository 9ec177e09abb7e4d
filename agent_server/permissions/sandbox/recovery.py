"""Finishes the review of a session that was killed. Nobody can say yes, so what is in doubt is taken back."""

import fcntl
import time
from contextlib import suppress
from pathlib import Path

from agent_server.permissions.files.policy import FilePolicy
from agent_server.permissions.sandbox.inspector import Inspector
from agent_server.permissions.sandbox.journal import Journal, read_journal, remove_journal
from agent_server.permissions.sandbox.refusal import refuse
from agent_server.permissions.sandbox.stored import journals_folder
from agent_server.settings import SandboxSettings
from eco.private_files import open_private, write_private
from tools.process.terminate import is_zombie

_PATIENCE_SECONDS = 10  # A judgement. The kernel ends a sandbox in milliseconds, unless a disk is slow.
_LEAD = "An earlier session here was killed before it had checked what its sandboxed commands changed."


def guard(project: str, holder: str) -> None:
    """The guard's work, once the server is gone. It first waits for the sandbox to end, as that may write."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    with suppress(OSError):
        while not is_zombie(int(holder)) and time.monotonic() < deadline:
            time.sleep(0.01)
    recover(Path(project))


def recover(project: Path) -> None:
    """Settles each journal that no session holds, and leaves a .txt file for the user. Raises OSError."""
    folder = journals_folder(project)
    # A session that starts just now waits for the guard, or it would take the agent's files for the user's.
    with open(folder / "turn", "wb", opener=open_private) as turn:
        fcntl.flock(turn, fcntl.LOCK_EX)
        for path in filter(_is_abandoned, folder.glob("*.json")):
            try:
                lines = _take_back(read_journal(path))
            except FileNotFoundError:  # Its session has just finished with it.
                lines = []
            except ValueError as error:
                lines = [f"Its notes cannot be read ({error}), so check hooks and agents' settings yourself."]
            if lines:
                write_private(path.with_suffix(".txt"), " ".join([_LEAD, *lines]).encode())
            remove_journal(path)


def _is_abandoned(journal: Path) -> bool:
    with open(journal.with_suffix(".lock"), "ab", opener=open_private) as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
    return True


def _take_back(journal: Journal) -> list[str]:
    """Returns what the user must be told."""
    project = journal.folders[0]
    files = FilePolicy(project, journal.saved_outputs, journal.settings_file)
    files.folders[:] = journal.folders
    inspector = Inspector(files, SandboxSettings(), journal.saved_outputs.parent / "sandbox")
    doubts = {doubt.path: doubt for doubt in (*journal.held_back, *inspector.resume(journal))}
    return [report.for_user for report in refuse(list(doubts.values()), inspector.watch, project)]

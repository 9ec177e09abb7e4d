"""What the sandbox keeps in a session's folder for the time after a resume."""

import os
from contextlib import suppress
from pathlib import Path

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

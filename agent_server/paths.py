"""Where settings and state live. The hook's quick path needs this, so it imports next to nothing."""

import hashlib
import os
from pathlib import Path


def xdg_folder(variable: str, default: str) -> Path:
    base = os.environ.get(variable, "")
    return (Path(base) if os.path.isabs(base) else Path.home() / default) / "agent-server"


def state_folder() -> Path:
    return xdg_folder("XDG_STATE_HOME", ".local/state")


def sessions_folder() -> Path:
    return state_folder() / "sessions"


def opaque_name(foreign_id: str) -> str:
    """Hash another program's id into a safe file name, which cannot clash with a server session's UUID."""
    return hashlib.sha256(os.fsencode(foreign_id)).hexdigest()[:16]

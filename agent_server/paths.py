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
    """Any text will do for another program's id, and none can name a server session's folder."""
    return hashlib.sha256(os.fsencode(foreign_id)).hexdigest()[:16]

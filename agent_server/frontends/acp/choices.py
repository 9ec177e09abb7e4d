"""choices.json: the mode and model picked for a session. A client may start a process for each request."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from agent_server.agent.options import SessionOptions
from agent_server.storage.folders import SessionFolder
from eco.tee import write_private
from protocol.commands import Mode
from protocol.events import SessionInfo


class _Choices(Struct, frozen=True, omit_defaults=True):
    mode: Mode | None = None
    model: str | None = None


def remember(before: SessionInfo, now: SessionInfo) -> None:
    changed = {
        name: getattr(now, name) for name in ("mode", "model") if getattr(now, name) != getattr(before, name)
    }
    if changed:
        path = _path(now.session_id)
        with suppress(OSError):
            write_private(path, msgspec.json.encode(replace(_load(path), **changed)))


def resuming(session_id: str, options: SessionOptions, models: Sequence[str]) -> SessionOptions:
    """Bypassing permissions has to be chosen afresh, and a model off the menu may be another provider's."""
    chosen = _load(_path(session_id))
    mode = options.permissions.mode if chosen.mode in (None, Mode.BYPASS) else chosen.mode
    model = chosen.model if chosen.model in models else options.model
    return replace(
        options, resume=session_id, model=model, permissions=replace(options.permissions, mode=mode)
    )


def _path(session_id: str) -> Path:
    return SessionFolder(session_id).path / "choices.json"


def _load(path: Path) -> _Choices:
    with suppress(OSError, msgspec.DecodeError, UnicodeDecodeError):
        return msgspec.json.decode(path.read_bytes(), type=_Choices)
    return _Choices()

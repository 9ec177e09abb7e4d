"""choices.json: the mode and model picked for a session. A client may start a process for each request."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from agent_server.agent.options import SessionOptions
from agent_server.storage.folders import SessionFolder
from eco.private_files import write_private
from protocol.commands import Mode
from protocol.events import SessionInfo


class _Choices(Struct, frozen=True, omit_defaults=True):
    mode: Mode | None = None
    model: str | None = None


def remember(before: SessionInfo, now: SessionInfo) -> None:
    """Stores the mode or the model if it has changed."""
    if (now.mode, now.model) == (before.mode, before.model):
        return
    path = _path(now.session_id)
    chosen = _load(path)
    if now.mode != before.mode:
        chosen = replace(chosen, mode=now.mode)
    if now.model != before.model:
        chosen = replace(chosen, model=now.model)
    with suppress(OSError):
        write_private(path, msgspec.json.encode(chosen))


def resuming(session_id: str, options: SessionOptions, models: Sequence[str]) -> SessionOptions:
    """Returns the options with the session's stored choices.

    Bypassing permissions has to be chosen afresh, and a model off the menu may be another provider's.
    """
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

"""credentials.json: the API keys given to `agent-server acp --login`, for editors that pass none."""

from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from agent_server.paths import state_folder
from eco.private_files import make_private_folder, write_private

VERSION = 1


class _StoredKeys(Struct, frozen=True):
    version: int
    keys: dict[str, str]
    """By the name of the variable that each stands in for."""


def keys_file() -> Path:
    return state_folder() / "credentials.json"


def stored_keys() -> dict[str, str]:
    with suppress(OSError, msgspec.DecodeError, UnicodeDecodeError):
        stored = msgspec.json.decode(keys_file().read_bytes(), type=_StoredKeys)
        return stored.keys if stored.version == VERSION else {}
    return {}


def store_key(variable: str, key: str) -> None:
    keys = stored_keys() | {variable: key}
    make_private_folder(state_folder())
    write_private(keys_file(), msgspec.json.encode(_StoredKeys(VERSION, keys)))

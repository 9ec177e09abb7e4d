"""context.json: what eco knows of a session. It only saves work, so a damaged one is dropped."""

from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct, field

from eco import Facts, Shown
from eco.private_files import write_private
from protocol.framing import encode_json

VERSION = 1


class StoredContext(Struct, omit_defaults=True):
    version: int
    facts: Facts = field(default_factory=Facts)
    # A session without a transcript, whose conversation is another program's, keeps its memory here too.
    used_tokens: int = 0
    counts: dict[str, int] = {}
    recent: list[Shown] = []


def load_context(path: Path) -> StoredContext | None:
    with suppress(OSError, msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        stored = msgspec.json.decode(path.read_bytes(), type=StoredContext)
        return stored if stored.version == VERSION else None
    return None


def save_context(path: Path, context: StoredContext) -> None:
    """The caller holds the session folder's lock."""
    with suppress(OSError):
        write_private(path, encode_json(context))

"""typed.jsonl: what was typed in a session, for Up and Ctrl-R.

It lies in the session's own folder, so it is as private as the transcript and expires with it.
Each line is one message, as in `{"version": 1, "text": "Fix the test"}`.
"""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

import msgspec
from msgspec import Struct
from prompt_toolkit.history import History

from agent_server.storage.folders import SessionFolder
from agent_server.storage.listing import sessions_by_recency
from eco.private_files import open_private
from protocol.framing import encode_json

VERSION = 1
_FILE_NAME = "typed.jsonl"
_RECALLED_SESSIONS = 50  # A judgement: some weeks of work in one project.


class _Typed(Struct, frozen=True):
    version: int
    text: str


class TypedHistory(History):
    """Stores in one session, and recalls from the latest sessions of its project."""

    def __init__(self, folder: SessionFolder, project: Path) -> None:
        super().__init__()
        self._folder = folder
        self._project = project

    def load_history_strings(self) -> Iterator[str]:
        """Yield each distinct message, the latest first."""
        seen = set()
        for stored in islice(sessions_by_recency(self._project), _RECALLED_SESSIONS):
            for text in reversed(_read_typed(stored.folder)):
                if text not in seen:
                    seen.add(text)
                    yield text

    def store_string(self, string: str) -> None:
        with suppress(OSError), open(self._folder.path / _FILE_NAME, "ab", opener=open_private) as file:
            file.write(encode_json(_Typed(VERSION, string)) + b"\n")

    def discard_if_alone(self) -> None:
        """Remove the file if nothing was said to the model, so that no folder is left for it alone."""
        with suppress(OSError):
            if not self._folder.transcript.exists():
                (self._folder.path / _FILE_NAME).unlink()


def _read_typed(folder: SessionFolder) -> list[str]:
    """Return the messages in order. Torn lines, and those of a later format, are skipped."""
    texts = []
    with suppress(OSError), open(folder.path / _FILE_NAME, "rb") as file:
        for line in file:
            with suppress(msgspec.DecodeError, UnicodeDecodeError):
                typed = msgspec.json.decode(line, type=_Typed)
                if typed.version == VERSION:
                    texts.append(typed.text)
    return texts

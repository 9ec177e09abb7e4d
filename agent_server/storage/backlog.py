"""Calls in another program's conversation that went past eco, to be counted when it next runs there.

Loading eco takes longer than most commands do, so noting a call does not.
"""

import fcntl
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from agent_server.paths import opaque_name, sessions_folder
from eco import estimate_tokens
from eco.private_files import make_private_folder, open_private

_COMMAND_CHARACTERS = 1_000


class Backlog:
    """Of one agent. The methods raise OSError if the state cannot be written."""

    def __init__(self, session: str, agent: str = "") -> None:
        suffix = f"-{opaque_name(agent)}" if agent else ""
        self._path = sessions_folder() / opaque_name(session) / f"backlog{suffix}.jsonl"

    def add(self, command: str, text: str) -> None:
        with _locked(self._path) as file:
            file.write(f"{json.dumps([command[:_COMMAND_CHARACTERS], estimate_tokens(text)])}\n".encode())

    def take(self) -> list[tuple[str, int]]:
        """Each call's command and tokens."""
        return _take(self._path)


def take_every_backlog(session_folder: Path) -> list[tuple[str, int]]:
    return [call for path in session_folder.glob("backlog*.jsonl") for call in _take(path)]


def read_backlog(path: Path) -> list[tuple[str, int]]:
    """Leaves it as it is."""
    return _calls_in(path.read_bytes().splitlines())


def _take(path: Path) -> list[tuple[str, int]]:
    with _locked(path) as file:
        file.seek(0)
        lines = file.readlines()
        path.unlink()
    return _calls_in(lines)


def _calls_in(lines: list[bytes]) -> list[tuple[str, int]]:
    calls = []
    for line in lines:
        with suppress(ValueError, TypeError):  # A full disk may have torn it.
            command, tokens = json.loads(line)
            calls.append((str(command), int(tokens)))
    return calls


@contextmanager
def _locked(path: Path) -> Iterator[IO[bytes]]:
    make_private_folder(path.parent)
    while True:
        with open(path, "a+b", opener=open_private) as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            if os.fstat(file.fileno()).st_nlink:  # Or it was taken while this call waited.
                yield file
                return

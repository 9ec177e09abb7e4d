"""Calls in another program's conversation that went past eco, to be counted when it next runs there.

Loading eco takes longer than most commands do, so noting a call does not.
"""

import fcntl
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Self

from agent_server.paths import opaque_name, sessions_folder
from eco.guard import estimate_tokens
from eco.tee import make_private_folder, open_private

_COMMAND_CHARACTERS = 1_000


class Backlog:
    def __init__(self, path: Path) -> None:
        self._path = path

    @classmethod
    def of(cls, session: str, agent: str = "") -> Self:
        suffix = f"-{opaque_name(agent)}" if agent else ""
        return cls(sessions_folder() / opaque_name(session) / f"backlog{suffix}.jsonl")

    @classmethod
    def all_in(cls, session_folder: Path) -> list[Self]:
        return [cls(path) for path in session_folder.glob("backlog*.jsonl")]

    def add(self, command: str, text: str) -> None:
        with self._locked() as file:
            file.write(f"{json.dumps([command[:_COMMAND_CHARACTERS], estimate_tokens(text)])}\n".encode())

    def take(self) -> list[tuple[str, int]]:
        """Each call's command and tokens. Removes the file, and raises OSError if it cannot."""
        with self._locked() as file:
            file.seek(0)
            lines = file.readlines()
            self._path.unlink()
        calls = []
        for line in lines:
            with suppress(ValueError, TypeError):  # A full disk may have torn it.
                command, tokens = json.loads(line)
                calls.append((str(command), int(tokens)))
        return calls

    @contextmanager
    def _locked(self) -> Iterator[IO[bytes]]:
        make_private_folder(self._path.parent)
        while True:
            with open(self._path, "a+b", opener=open_private) as file:
                fcntl.flock(file, fcntl.LOCK_EX)
                if os.fstat(file.fileno()).st_nlink:  # Or it was taken while this call waited.
                    yield file
                    return

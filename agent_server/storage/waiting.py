"""Prompts that were accepted but are not in the transcript yet, one file each, so that a kill loses none."""

import os
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

import msgspec

from protocol.messages import Image, Text

Content = tuple[Text | Image, ...]


class WaitingPrompts:
    """The caller holds the session folder's lock."""

    def __init__(self, folder: Path, make_resumable: Callable[[], None]) -> None:
        self._folder = folder
        self._make_resumable = make_resumable
        self._last_number = 0
        self.left_over: dict[Path, Content] = {}
        """From an earlier run, oldest first."""
        with suppress(OSError):
            for path in sorted(folder.glob("waiting-*.json")):
                with suppress(msgspec.DecodeError, UnicodeDecodeError):
                    self.left_over[path] = msgspec.json.decode(path.read_bytes(), type=Content)

    def keep(self, content: Content) -> Path:
        """Stores a prompt under a name that sorts after all earlier ones, and returns the file."""
        self._make_resumable()
        self._last_number = max(self._last_number + 1, time.time_ns())
        path = self._folder / f"waiting-{self._last_number}.json"
        with suppress(OSError):  # The transcript reports a disk that cannot be written.
            path.touch(0o600)
            path.write_bytes(msgspec.json.encode(content))
        return path

    def release(self, paths: Iterable[Path]) -> None:
        for path in list(paths):
            self.left_over.pop(path, None)
            with suppress(OSError):
                os.unlink(path)

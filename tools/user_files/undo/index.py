"""undo/index.json: what each of a session's prompts changed, and what has been undone.

Format 1 recorded only Write and Edit, by digests. It is converted when read. Both formats keep the
copies of contents beside the index.
"""

import os
import stat
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from eco.private_files import make_private_folder, write_private
from tools.user_files.undo.states import NEW_FOLDER, FileState, PathChange

VERSION = 2


class Checkpoint(Struct, omit_defaults=True):
    prompt_id: str
    project: bytes
    title: str = ""
    """How the prompt began."""
    joined: bool = False
    """The prompt joined the turn of the one before, so /undo takes them together."""
    ran_commands: bool = False
    changes: list[PathChange] = []
    """Oldest first. A path may come more than once."""
    uncovered: list[str] = []
    """What it changed, or may have, that cannot be taken back. Each is a name followed by the reason."""


class Undone(Struct):
    """One undo, with what a redo needs."""

    checkpoints: list[Checkpoint]
    steps: list[PathChange]
    """What the undo itself changed. A redo takes that back."""


class Index(Struct, omit_defaults=True):
    version: int
    checkpoints: list[Checkpoint] = []
    undone: list[Undone] = []
    applying: list[PathChange] = []
    """The steps of an undo or redo that has begun and has not ended."""

    def needed_copies(self) -> Iterator[str]:
        """Yields digests, the most wanted first. What an undo removed may exist nowhere else."""
        lists = [undone.steps for undone in reversed(self.undone)]
        lists += [checkpoint.changes for checkpoint in reversed(self.checkpoints)]
        for undone in reversed(self.undone):
            lists += [checkpoint.changes for checkpoint in undone.checkpoints]
        for changes in [self.applying, *lists]:
            yield from (change.before.digest for change in changes if change.before)


class WatchStart(Struct):
    """What it takes to finish a watch in another process."""

    at_ns: int
    generations: list[tuple[bytes, int]]
    """Of each folder's snapshot."""


class OpenWatch(Struct):
    """undo/watching.json, which exists while commands are watched. Its time is the latest heartbeat."""

    started: WatchStart
    changes_before: int
    """How many changes the last checkpoint had at the start."""


class NewerIndex(Exception):
    """A later release wrote it, so it is neither read nor written."""


def load_index(folder: Path) -> Index:
    """A missing or damaged index reads as an empty one."""
    with suppress(OSError, msgspec.DecodeError, UnicodeDecodeError):
        stored = (folder / "index.json").read_bytes()
        version = msgspec.json.decode(stored, type=_Versioned).version
        if version > VERSION:
            raise NewerIndex(f"{folder} was written by a newer version of agent-server.")
        if version == 1:
            return _from_format_1(msgspec.json.decode(stored, type=_Index1))
        return msgspec.json.decode(stored, type=Index)
    return Index(VERSION)


def save_index(folder: Path, index: Index) -> None:
    make_private_folder(folder)
    write_private(folder / "index.json", msgspec.json.encode(index))


class _Versioned(Struct):
    version: int


class _Change1(Struct):
    path: bytes
    before: str | None
    after: str
    new_folders: int = 0


class _Checkpoint1(Struct):
    prompt_id: str
    project: bytes
    changes: list[_Change1] = []


class _Index1(Struct):
    checkpoints: list[_Checkpoint1] = []


def _from_format_1(old: _Index1) -> Index:
    # It has no permissions. A file keeps its present ones when both sides of a change have the same.
    file_mode = stat.S_IFREG | 0o600
    index = Index(VERSION)
    for checkpoint in old.checkpoints:
        changes = []
        for change in checkpoint.changes:
            before = FileState(file_mode, change.before) if change.before else None
            changes += new_parents(change.path, change.new_folders)
            changes.append(PathChange(change.path, before, FileState(file_mode, change.after), by_tool=True))
        index.checkpoints.append(Checkpoint(checkpoint.prompt_id, checkpoint.project, changes=changes))
    return index


def new_parents(path: bytes, count: int) -> list[PathChange]:
    """Returns the changes that made the nearest `count` of a file's folders."""
    changes = []
    for _ in range(count):
        path = os.path.dirname(path)
        changes.append(PathChange(path, None, NEW_FOLDER))
    return changes

"""What is at a path at one moment, and the copies from which it can be put back."""

import os
import stat
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from eco.private_files import make_private_folder, write_private
from tools.user_files.disk import MAX_EDITED_BYTES
from tools.user_files.versions import content_digest

MAX_FILE_BYTES = MAX_EDITED_BYTES
"""No copy is kept of a larger file. It is the limit of Write and Edit, so all that they change is covered."""
MAX_COPIED_BYTES = 2 << 30
"""For one session. It holds a snapshot's worth of deleted files, and as much again."""


class FileState(Struct, frozen=True, array_like=True):
    """A file, symlink or folder. None stands for nothing being there."""

    mode: int
    """The kind and the permissions, as in `st_mode`."""
    digest: str = ""
    """Of a file's bytes or a link's target. Empty for a folder, and for content that was not read."""

    @property
    def kind(self) -> int:
        return stat.S_IFMT(self.mode)

    @property
    def is_known(self) -> bool:
        return bool(self.digest) or self.kind == stat.S_IFDIR


NEW_FILE_MODE = stat.S_IFREG | 0o644
"""For a file that is only in an editor so far."""
NEW_FOLDER = FileState(stat.S_IFDIR | 0o755)


class PathChange(Struct, frozen=True, omit_defaults=True):
    path: bytes
    """Absolute. A file's name need not be UTF-8."""
    before: FileState | None
    after: FileState | None
    by_tool: bool = False
    """Write or Edit made it, so it goes back as they would write it: through the editor, hard links kept."""


def is_folder(state: FileState | None) -> bool:
    return state is not None and state.kind == stat.S_IFDIR


def is_file(state: FileState | None) -> bool:
    return state is not None and state.kind == stat.S_IFREG


def has_same_content(one: FileState | None, other: FileState | None) -> bool:
    """Compares all but the permissions. Content that was not read equals nothing."""
    if one is None or other is None:
        return one is other
    return one.is_known and (one.kind, one.digest) == (other.kind, other.digest)


def is_real_folder(path: bytes) -> bool:
    """Returns whether it is a folder, and no part of the path is a link."""
    return os.path.realpath(path) == path and os.path.isdir(path)


def read_path(path: bytes) -> tuple[FileState | None, bytes]:
    """Returns what is at a path, with its content if that can be read. It follows no link at the end."""
    try:
        status = os.lstat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None, b""
    content = read_content(path, status.st_mode, status.st_size, status.st_ino)
    if content is None:
        return FileState(status.st_mode), b""
    return FileState(status.st_mode, content_digest(content)), content


def read_content(path: bytes, mode: int, size: int, inode: int) -> bytes | None:
    """Returns a link's target, or a file's bytes if it is small enough and still has that inode."""
    with suppress(OSError):
        if stat.S_ISLNK(mode):
            return os.readlink(path)
        if stat.S_ISREG(mode) and size <= MAX_FILE_BYTES:
            with open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb", buffering=0) as file:
                # A running command may have put a link to somewhere private in place of a parent.
                if os.fstat(file.fileno()).st_ino == inode:
                    return file.readall()
    return None


class Copies:
    """A private folder of contents, each in a file that is named by its digest."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def has(self, digest: str) -> bool:
        return os.path.isfile(self._folder / digest)

    def keep(self, state: FileState | None, content: bytes) -> None:
        if state and state.digest and not self.has(state.digest):
            make_private_folder(self._folder)
            write_private(self._folder / state.digest, content)

    def read(self, digest: str) -> bytes:
        content = (self._folder / digest).read_bytes()
        if content_digest(content) != digest:
            raise OSError(None, "its copy is damaged")
        return content

    def prune(self, needed: Iterable[str]) -> None:
        """Removes the copies that are not needed or do not fit. The most wanted come first."""
        with suppress(OSError), os.scandir(self._folder) as entries:
            spare = {entry.name: entry.stat().st_size for entry in entries if "." not in entry.name}
            room = MAX_COPIED_BYTES
            for digest in needed:
                if digest in spare and spare[digest] <= room:
                    room -= spare.pop(digest)
            for name in spare:
                (self._folder / name).unlink()

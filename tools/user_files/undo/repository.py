"""The little that a snapshot needs from a git repository, read straight from its files.

The formats are those of gitrepository-layout(5) and gitformat-index(5).
"""

import os
import re
import stat
import struct
from bisect import bisect_left
from contextlib import suppress
from functools import cached_property, lru_cache

# As git itself limits an ignore file. The index of a million files is about as large.
_MAX_BYTES = 100 << 20
_EXCLUDES_SETTING = re.compile(rb'^\s*excludesfile\s*=\s*"?([^"#;\r\n]+)', re.IGNORECASE | re.MULTILINE)

_INDEX_HEADER = struct.Struct(">4sII")  # "DIRC", the version, the number of entries
_STAT_BYTES = 40
_HAS_MORE_FLAGS = 0x4000


class Repository:
    def __init__(self, top: bytes) -> None:
        self._top = top
        self._folder = os.path.join(top, b".git")
        if pointer := read_regular(self._folder):  # In a worktree or a submodule, .git is a file.
            self._folder = os.path.join(top, pointer.removeprefix(b"gitdir:").strip())
        self._common = os.path.join(self._folder, read_regular(self._folder + b"/commondir").strip())
        self._config = read_regular(os.path.join(self._common, b"config"))

    def read_excludes(self) -> bytes:
        """Returns the patterns that hold beside those of .gitignore files: the user's, then its own."""
        home = os.path.expanduser(b"~")
        xdg = os.path.join(os.environb.get(b"XDG_CONFIG_HOME") or home + b"/.config", b"git")
        configs = [read_regular(xdg + b"/config"), read_regular(home + b"/.gitconfig"), self._config]
        named = _EXCLUDES_SETTING.findall(b"\n".join(configs))
        users_file = os.path.expanduser(named[-1].strip()) if named else xdg + b"/ignore"
        users = read_regular(os.path.join(self._top, users_file))
        return users + b"\n" + read_regular(os.path.join(self._common, b"info/exclude"))

    def read_head(self) -> tuple[bytes, bytes]:
        """Returns the branch that is checked out and its commit. Only a change in them means anything."""
        branch = read_regular(self._folder + b"/HEAD").removeprefix(b"ref:").strip()
        commit = read_regular(os.path.join(self._common, branch)).strip()
        if not commit:
            packed = read_regular(os.path.join(self._common, b"packed-refs"))
            lines, found, _ = packed.partition(b" " + branch + b"\n")
            commit = lines.rpartition(b"\n")[2] if found else b""
        return branch, commit

    def tracks(self, path: bytes) -> bool:
        """Returns whether the index has this file, or any file in this folder."""
        name, tracked = path.removeprefix(self._top).lstrip(b"/"), self._tracked
        at = bisect_left(tracked, name)
        inside = bisect_left(tracked, name + b"/")
        is_listed = at < len(tracked) and tracked[at] == name
        return is_listed or (inside < len(tracked) and tracked[inside].startswith(name + b"/"))

    @cached_property
    def _tracked(self) -> list[bytes]:
        is_sha256 = re.search(rb"objectformat\s*=\s*sha256", self._config, re.IGNORECASE)
        with suppress(struct.error, ValueError, IndexError):
            return _paths_in(read_regular(self._folder + b"/index"), hash_bytes=32 if is_sha256 else 20)
        return []


def find_top(folder: bytes) -> bytes | None:
    """Returns the top of the repository that a folder is in."""
    while not os.path.lexists(folder + b"/.git"):
        if folder == b"/":
            return None
        folder = os.path.dirname(folder)
    return folder


def read_regular(path: bytes) -> bytes:
    """Returns a file's bytes, or none if it is missing, huge or not a regular file."""
    with suppress(OSError, ValueError):
        status = os.stat(path)
        if stat.S_ISREG(status.st_mode) and status.st_size <= _MAX_BYTES:
            with open(path, "rb") as file:
                return file.read()
    return b""


@lru_cache(maxsize=1)  # Every snapshot asks, and the index has seldom changed.
def _paths_in(index: bytes, hash_bytes: int) -> list[bytes]:
    """Returns the paths of an index file, which are sorted.

    An entry is stat data, a hash, two or four bytes of flags, and a path that ends in NUL. Versions 2 and 3
    pad it to a multiple of 8 bytes. Version 4 gives only what differs from the end of the path before.
    """
    _, version, count = _INDEX_HEADER.unpack_from(index)
    paths: list[bytes] = []
    start, path = _INDEX_HEADER.size, b""
    for _ in range(count):
        at = start + _STAT_BYTES + hash_bytes
        at += 4 if (index[at] << 8) & _HAS_MORE_FLAGS else 2
        if version == 4:
            dropped, at = _read_varint(index, at)
            end = index.index(0, at)
            path = path[: len(path) - dropped] + index[at:end]
            start = end + 1
        else:
            end = index.index(0, at)
            path = index[at:end]
            start += (end - start + 8) // 8 * 8
        paths.append(path)
    return paths


def _read_varint(data: bytes, at: int) -> tuple[int, int]:
    """Returns a number in git's offset encoding, and where it ends."""
    number = data[at] & 0x7F
    while data[at] & 0x80:
        at += 1
        number = (number + 1) << 7 | data[at] & 0x7F
    return number, at + 1

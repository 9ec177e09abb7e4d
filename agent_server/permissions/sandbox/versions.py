"""A file as it was at one moment, in a form that can be compared with git's blobs and be put back."""

import difflib
import hashlib
import os
import stat
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from agent_server.permissions.sandbox.git.config import read_plain_file
from tools.paths import resolved


class FileCopy(Struct, frozen=True):
    mode: int
    """As `stat` gives it."""
    blob: str
    """The id that git would give the content."""
    content: bytes | None
    """A symlink's is its target. None for what cannot be read or is too large to keep."""

    @classmethod
    def of_content(cls, content: bytes, mode: int = stat.S_IFREG | 0o644) -> "FileCopy":
        return cls(mode, hashlib.sha1(b"blob %d\0%b" % (len(content), content)).hexdigest(), content)

    @classmethod
    def read(cls, path: Path, status: os.stat_result) -> "FileCopy":
        content = read_plain_file(path)
        if stat.S_ISLNK(status.st_mode):
            with suppress(OSError):
                content = os.readlink(bytes(path))
        if content is None:
            return cls(status.st_mode, f"{status.st_ino}-{status.st_ctime_ns}", None)
        return cls.of_content(content, status.st_mode)

    @property
    def is_link(self) -> bool:
        return stat.S_ISLNK(self.mode)

    @property
    def git_mode(self) -> int:
        """git records only whether a file is a link, or can be run."""
        if self.is_link:
            return stat.S_IFLNK
        return stat.S_IFREG | (0o755 if self.mode & stat.S_IXUSR else 0o644)

    def is_among(self, committed: Collection[tuple[int, str]]) -> bool:
        """Whether it is one of these (mode, blob id). git may have turned the line ends into CRLF."""
        with_lf = self.of_content(self.content.replace(b"\r\n", b"\n")) if self.content else self
        return (self.git_mode, self.blob) in committed or (self.git_mode, with_lf.blob) in committed

    def write(self, path: Path) -> None:
        """Put this copy at an absolute path in one step, by renaming a draft. Raises OSError."""
        require_no_link_above(path)
        if self.content is None:
            raise OSError("its earlier content was not kept")
        draft = path.with_name(f"{path.name}.{os.urandom(4).hex()}.new")
        try:
            if self.is_link:
                os.symlink(self.content, draft)
            else:
                with open(draft, "xb") as file:
                    os.fchmod(file.fileno(), stat.S_IMODE(self.mode))
                    file.write(self.content)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)


def require_no_link_above(path: Path) -> None:
    """We act outside the sandbox, so a link that a command has just put there must not lead us astray."""
    if resolved(path.parent) != path.parent:
        raise OSError("its folder has become a link")


def describe_difference(name: str, before: FileCopy | None, after: FileCopy) -> str:
    """Returns a unified diff."""
    return "\n".join(difflib.unified_diff(_lines(before), _lines(after), name, name, lineterm=""))


def _lines(state: FileCopy | None) -> list[str]:
    if state is None:
        return []
    if state.content is None:
        return ["(cannot be shown)"]
    text = state.content.decode(errors="replace")
    if state.is_link:
        return [f"(a link to {text})"]
    return ["(executable)", *text.splitlines()] if state.mode & stat.S_IXUSR else text.splitlines()

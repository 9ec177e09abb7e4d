"""Opening, locking and replacing files on disk. Everything here runs in a worker thread."""

import fcntl
import hashlib
import os
import shutil
import stat
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from anyio.from_thread import check_cancelled

# Judgements: an edit holds several copies of the file in memory, and a lock is held for milliseconds.
MAX_EDITED_BYTES = 32 << 20
LOCK_SECONDS = 10


class FileRefused(OSError):
    """A file that cannot be used. The message continues a sentence that starts with the file's name."""

    def __init__(self, path: Path, reason: str) -> None:
        super().__init__(None, reason, str(path))


def open_regular(path: Path) -> BinaryIO:
    """Looks before it opens, because opening a FIFO or a device can block or have effects."""
    mode = path.stat().st_mode
    if stat.S_ISDIR(mode):
        raise FileRefused(path, "is a folder. Glob lists its files.")
    if not stat.S_ISREG(mode):
        kind = "FIFO" if stat.S_ISFIFO(mode) else "socket" if stat.S_ISSOCK(mode) else "device"
        raise FileRefused(path, f"is a {kind}, not a regular file.")
    return path.open("rb")


def check_size(path: Path, size: int) -> None:
    if size > MAX_EDITED_BYTES:
        limit = f"Edit and Write take files of up to {MAX_EDITED_BYTES >> 20} MiB"
        raise FileRefused(path, f"is or would be too large: {limit}. Use Bash.")


def content_to_change(path: Path) -> bytes | None:
    """Returns a file's bytes, or None if there is no file. Refuses one that may not be changed."""
    if not os.path.lexists(path):
        return None
    with open_regular(path) as file:
        status = os.fstat(file.fileno())
        check_size(path, status.st_size)
        # The mode counts too, because root has access to everything.
        if not status.st_mode & 0o222 or not os.access(path, os.W_OK):
            raise FileRefused(path, "is read-only.")
        return file.read()


def stamp_of(path: Path) -> tuple[int, ...]:
    """Returns a value that changes whenever the file does, and is empty if there is none."""
    with suppress(FileNotFoundError):
        status = path.lstat()
        return status.st_ino, status.st_size, status.st_mtime_ns
    return ()


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Locks the file's folder, because the file is about to be replaced, or is not there yet."""
    descriptor = os.open(path.parent, os.O_RDONLY | os.O_DIRECTORY)
    try:
        deadline = time.monotonic() + LOCK_SECONDS
        while _is_taken(descriptor):
            check_cancelled()
            if time.monotonic() > deadline:
                raise FileRefused(
                    path, "is in a folder that another process has locked. Nothing was written."
                )
            time.sleep(0.002)
        yield
    finally:
        os.close(descriptor)


def _is_taken(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        # Any other error is a network file system that cannot lock folders.
        return isinstance(error, BlockingIOError)
    return False


def store(path: Path, content: bytes, stamp: tuple[int, ...]) -> None:
    """Writes `content`, unless the file has changed since it had that stamp."""
    try:
        if stamp and _must_keep_inode(path):
            _last_check(path, stamp)
            overwrite(path, content)
        else:
            _replace(path, content, stamp)
    except FileRefused:
        raise
    except OSError as error:
        raise FileRefused(path, f"cannot be written: {error.strerror}.") from error


def _must_keep_inode(path: Path) -> bool:
    """Whether a new file would lose the hard links or the owner, or cannot be made."""
    status = path.stat()
    is_ours = os.geteuid() in (0, status.st_uid)
    return status.st_nlink > 1 or not is_ours or not os.access(path.parent, os.W_OK)


def _last_check(path: Path, stamp: tuple[int, ...]) -> None:
    check_cancelled()
    if stamp_of(path) != stamp:
        raise FileRefused(path, "was changed by another program just now. Read it again.")


def overwrite(path: Path, content: bytes) -> None:
    """Grows the file first, so that a full disk leaves it as it was."""
    size = path.stat().st_size
    try:
        with path.open("ab") as file:
            file.write(content[size:])
            file.flush()
            os.fsync(file.fileno())
    except OSError:
        os.truncate(path, size)
        raise
    with path.open("r+b") as file:
        file.write(content[:size])
        file.truncate(len(content))


def draft_of(path: Path) -> Path:
    """Returns where a file's next content is written first. It is fixed, so a kill's leftover is found."""
    return path.with_name(f".{hashlib.sha256(os.fsencode(path.name)).hexdigest()[:16]}.tmp")


def _replace(path: Path, content: bytes, stamp: tuple[int, ...]) -> None:
    draft = draft_of(path)
    try:
        draft.unlink(missing_ok=True)
        descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600 if stamp else 0o666)
        with open(descriptor, "wb") as file:
            file.write(content)
            file.flush()
            os.fsync(descriptor)
        if stamp:
            copy_attributes(path, draft)
        _last_check(path, stamp)
        draft.replace(path)
    finally:
        with suppress(OSError):
            draft.unlink()


def copy_attributes(source: Path, target: Path) -> None:
    status = source.stat()
    with suppress(OSError):
        os.chown(target, status.st_uid, status.st_gid)
    shutil.copystat(source, target)
    os.utime(target)

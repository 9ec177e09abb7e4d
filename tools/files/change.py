"""What Write and Edit share: replace a file all at once, and only if the agent knows what it holds."""

import fcntl
import hashlib
import os
import shutil
import time
from codecs import BOM_UTF8
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from anyio.from_thread import check_cancelled

from tools.base import ToolError, ToolResult
from tools.context import ToolContext
from tools.files.disk import DIGEST, MAX_EDITED_BYTES, open_regular, shown
from tools.files.patch import patch_fields

LOCK_SECONDS = 10


def change_file(path: Path, context: ToolContext, revise: Callable[[bytes], tuple[bytes, str]]) -> ToolResult:
    """`revise` is given the content without its BOM, and returns the new content and a note for the model."""
    with _locked(path.parent):
        existed = os.path.lexists(path)
        old = _known_content(path, context) if existed else b""
        revised, note = revise(old.removeprefix(BOM_UTF8))
        new = BOM_UTF8 + revised.removeprefix(BOM_UTF8) if old.startswith(BOM_UTF8) else revised
        check_size(len(new))
        if new != old or not existed:
            _replace(path, new, existed)
        context.file_versions[path] = hashlib.new(DIGEST, new).hexdigest()
    output = {"type": "update" if existed else "create", "filePath": str(path)} | patch_fields(old, new)
    return ToolResult(f"{'Updated' if existed else 'Created'} {shown(path, context)} ({note})", output=output)


def check_size(size: int) -> None:
    if size > MAX_EDITED_BYTES:
        raise ToolError(f"Edit and Write take files of up to {MAX_EDITED_BYTES >> 20} MiB. Use Bash.")


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """The lock is on the folder because the file is about to be replaced, or is not there yet."""
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        deadline = time.monotonic() + LOCK_SECONDS
        while _is_taken(descriptor):
            check_cancelled()
            if time.monotonic() > deadline:
                raise ToolError(f"Another process holds a lock on {folder}. Nothing was written.")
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


def _known_content(path: Path, context: ToolContext) -> bytes:
    name = shown(path, context)
    with open_regular(path, context) as file:
        status = os.fstat(file.fileno())
        check_size(status.st_size)
        # The mode counts too, because root has access to everything.
        if not status.st_mode & 0o222 or not os.access(path, os.W_OK):
            raise ToolError(f"{name} is read-only.")
        content = file.read()
    known = context.file_versions.get(path)
    if known is None and content:
        raise ToolError(f"Read {name} before changing it.")
    if known is not None and known != hashlib.new(DIGEST, content).hexdigest():
        raise ToolError(f"{name} has changed since you read it. Read it again.")
    return content


def _replace(path: Path, content: bytes, existed: bool) -> None:
    draft = path.with_name(f".{os.urandom(8).hex()}.tmp")
    try:
        descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600 if existed else 0o666)
        with open(descriptor, "wb") as file:
            file.write(content)
            file.flush()
            os.fsync(descriptor)
        if existed:
            _copy_attributes(path, draft)
        check_cancelled()
        draft.replace(path)
    except OSError as error:
        raise ToolError(f"Cannot write in {path.parent}: {error.strerror}. Nothing was changed.") from error
    finally:
        with suppress(OSError):
            draft.unlink()


def _copy_attributes(source: Path, target: Path) -> None:
    status = source.stat()
    # One at a time: any member may set the group, but only root the owner.
    for owner, group in ((-1, status.st_gid), (status.st_uid, -1)):
        with suppress(OSError):
            os.chown(target, owner, group)
    shutil.copystat(source, target)
    os.utime(target)

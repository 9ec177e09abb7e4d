"""Carries out the steps of an undo or a redo, whole or not at all.

The steps are first noted in the index, and copies of both sides are kept, so they can be rolled back:
at once after an error, by a guard process if the server is killed, and on resume after a power cut.
Run as a program, with an undo folder as its argument, this module is that guard.
"""

import fcntl
import os
import stat
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from msgspec.structs import replace

from tools.user_files import disk
from tools.user_files.store import UserFiles
from tools.user_files.undo.index import load_index, save_index
from tools.user_files.undo.states import (
    Copies,
    FileState,
    PathChange,
    has_same_content,
    is_file,
    is_folder,
    is_real_folder,
    read_path,
)
from tools.user_files.versions import content_digest

# Python starts only if the pipe closes before a line has come.
_GUARD = 'read -r done || exec "$@"'


class StepFailed(Exception):
    def __init__(self, path: bytes, reason: str) -> None:
        super().__init__(reason)
        self.path = path


def carry_out(steps: list[PathChange], copies: Copies, files: UserFiles | None) -> list[PathChange]:
    """Returns the steps as they turned out, since an editor may format what it saves. Raises StepFailed."""
    done = _replace_contents(steps, copies, files)
    _set_folder_modes(steps)
    return done


def _replace_contents(steps: list[PathChange], copies: Copies, files: UserFiles | None) -> list[PathChange]:
    """Leaves the steps' folders writable, though they were read-only or are to be."""
    done = {step.path: step for step in steps}
    outermost_first = sorted(steps, key=lambda step: step.path)
    for step in outermost_first:
        if step.before and is_folder(step.before) and not step.before.mode & stat.S_IWUSR:
            with _failing_as(step):
                os.chmod(step.path, stat.S_IMODE(step.before.mode) | stat.S_IRWXU)
    for step in reversed(outermost_first):
        if step.before and not _keeps_kind(step):
            with _failing_as(step):
                _remove(step)
    for step in outermost_first:
        if step.after:
            with _failing_as(step):
                done[step.path] = replace(step, after=_put(step, step.after, copies, files))
    return list(done.values())


def _set_folder_modes(steps: list[PathChange]) -> None:
    for step in sorted(steps, key=lambda step: step.path, reverse=True):
        if step.after and is_folder(step.after):
            with _failing_as(step):
                os.chmod(step.path, stat.S_IMODE(step.after.mode))


def roll_back(steps: list[PathChange], copies: Copies, files: UserFiles | None) -> None:
    """Reverses those steps that were taken, as far as it can. Any other file is left as it is."""
    reverse = []
    for step in steps:
        with suppress(OSError):
            present = None
            if is_real_folder(os.path.dirname(step.path)):
                with suppress(OSError):
                    disk.draft_of(Path(os.fsdecode(step.path))).unlink()
                present, _ = read_path(step.path)
            is_half_taken = present is None and not _keeps_kind(step)
            if present != step.before and (is_half_taken or has_same_content(present, step.after)):
                reverse.append(PathChange(step.path, present, step.before, step.by_tool))
    reverse.sort(key=lambda step: step.path)
    removals = [step for step in reversed(reverse) if not step.after]
    for step in removals + [step for step in reverse if step.after]:
        with suppress(StepFailed):
            _replace_contents([step], copies, files)
    for step in reversed(reverse):
        with suppress(StepFailed):
            _set_folder_modes([step])


def roll_back_unfinished(folder: Path) -> None:
    """Rolls back what a killed process left half done."""
    with _locked(folder):
        index = load_index(folder)
        if not index.applying:
            return
        roll_back(index.applying, Copies(folder), None)
        index.applying = []
        save_index(folder, index)


@contextmanager
def guarded(folder: Path) -> Iterator[None]:
    """If this process dies meanwhile, another runs `roll_back_unfinished`."""
    command = ["/bin/sh", "-c", _GUARD, "sh", sys.executable, "-P", "-m", __name__, str(folder.absolute())]
    with (
        _locked(folder),
        subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd="/",
            env={"HOME": str(Path.home())},
            start_new_session=True,
        ) as guard,
    ):
        try:
            yield
        finally:
            guard.communicate(b"done\n")


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        with suppress(OSError):  # Some network file systems cannot lock a folder.
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


@contextmanager
def _failing_as(step: PathChange) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StepFailed(step.path, str(error.strerror).rstrip(".")) from error


def _keeps_kind(step: PathChange) -> bool:
    return bool(step.before and step.after and step.before.kind == step.after.kind)


def _require(path: bytes, expected: FileState | None) -> None:
    """The user may have saved the file since the plan was made."""
    if not is_real_folder(os.path.dirname(path)) or not has_same_content(read_path(path)[0], expected):
        raise OSError(None, "changed just now")


def _remove(step: PathChange) -> None:
    if is_folder(step.before):
        os.rmdir(step.path)
    elif step.by_tool:  # The plan read the editor's text, which need not be on the disk.
        Path(os.fsdecode(step.path)).unlink(missing_ok=True)
    else:
        _require(step.path, step.before)
        os.unlink(step.path)


def _put(step: PathChange, wanted: FileState, copies: Copies, files: UserFiles | None) -> FileState:
    """Returns what is at the path afterwards."""
    path = Path(os.fsdecode(step.path))
    present = step.before if _keeps_kind(step) else None
    if is_folder(wanted):
        if not present:
            os.mkdir(path, 0o700)
        return wanted
    content = copies.read(wanted.digest)
    if step.by_tool and files and is_file(wanted):
        return _write_as_tools_do(path, present, wanted, content, files)
    _require(step.path, present)
    _replace(path, wanted, content, keep_attributes=is_file(present))
    return wanted


def _write_as_tools_do(
    path: Path, present: FileState | None, wanted: FileState, content: bytes, files: UserFiles
) -> FileState:
    with files.hold(path) as file:
        digest = None if file.content is None else content_digest(file.content)
        if digest != (present and present.digest):
            raise OSError(None, "changed just now")
        saved = file.write(content)
    if (not present or present.mode != wanted.mode) and path.exists():
        path.chmod(stat.S_IMODE(wanted.mode))
    return replace(wanted, digest=content_digest(saved))


def _replace(path: Path, wanted: FileState, content: bytes, *, keep_attributes: bool) -> None:
    draft = disk.draft_of(path)
    draft.unlink(missing_ok=True)
    try:
        if is_file(wanted):
            with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
                file.write(content)
            if keep_attributes:
                disk.copy_attributes(path, draft)
            draft.chmod(stat.S_IMODE(wanted.mode))
        else:
            os.symlink(content, draft)
        draft.replace(path)
    except OSError:
        draft.unlink(missing_ok=True)
        raise


if __name__ == "__main__":
    roll_back_unfinished(Path(sys.argv[1]))

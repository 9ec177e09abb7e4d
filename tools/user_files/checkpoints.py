"""What each prompt's Write and Edit calls changed, kept so that it can be taken back.

The folder holds index.json, and a copy of each earlier content named by its digest.
"""

import os
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from eco.tee import make_private_folder, write_private
from eco.text import readable
from tools.user_files.store import UserFiles
from tools.user_files.versions import content_digest

VERSION = 1
MAX_PROMPTS = 1000
MAX_COPIED_BYTES = 256 << 20


class RecordedChange(Struct, omit_defaults=True):
    path: bytes
    """A file's name need not be UTF-8."""
    before: str | None
    """A digest, or None if there was no file."""
    after: str
    new_folders: int = 0
    """How many of the file's parents were made for it."""


class _Checkpoint(Struct):
    prompt_id: str
    project: bytes
    changes: list[RecordedChange] = []


class _Index(Struct):
    version: int
    checkpoints: list[_Checkpoint] = []


class CannotUndo(Exception):
    """The message is for the user."""


class _LeftAlone(Exception):
    """A change that will not be taken back. The message is the reason."""


class UndoReport(Struct):
    restored: list[str] = []
    removed: list[str] = []
    left: list[str] = []
    """Each name is followed by the reason."""

    @property
    def text(self) -> str:
        lists = {"Restored": self.restored, "Removed": self.removed, "Not undone": self.left}
        lines = [f"{title}: {', '.join(dict.fromkeys(names))}." for title, names in lists.items() if names]
        scope = "Only Write and Edit are undone; what commands did stays."
        return "\n".join([*(lines or ["There is nothing to undo."]), scope])


class Checkpoints:
    """One session's. A session that goes on in another project never touches the files of the first."""

    def __init__(
        self, folder: Path, project: Path, files: UserFiles, may_write: Callable[[Path], bool]
    ) -> None:
        self._folder = folder
        self._project = project
        self._files = files
        self._may_write = may_write
        self._lock = threading.Lock()
        self._problem = ""
        self._checkpoints = self._load()

    def begin(self, prompt_id: str) -> None:
        """Changes from now on belong to this prompt."""
        with self._lock:
            self._checkpoints.append(_Checkpoint(prompt_id, bytes(self._project)))
            del self._checkpoints[:-MAX_PROMPTS]
            self._save()

    def record(self, change: RecordedChange, old: bytes | None, *, is_certain: bool) -> None:
        """Never fails: undo reports a lost copy. An uncertain change is one that may not have been made."""
        with self._lock:
            if not self._checkpoints or self._problem:
                return
            changes = self._checkpoints[-1].changes
            latest = next((earlier for earlier in reversed(changes) if earlier.path == change.path), None)
            # Someone else's change between two of ours keeps them apart, so that it is never taken back.
            if is_certain and latest and latest.after == change.before:
                latest.after = change.after
            else:
                changes.append(change)
                if change.before and old is not None:
                    self._write(change.before, old)
                    self._prune()
            self._save()

    def undo(self, back_to: str | None = None) -> UndoReport:
        """Takes back the latest prompt that changed files, or else the prompt named and all later ones.

        It runs in a worker thread, while no prompt does.
        """
        if self._problem:
            raise CannotUndo(self._problem)
        ours = [checkpoint for checkpoint in self._checkpoints if checkpoint.project == bytes(self._project)]
        ids = [checkpoint.prompt_id for checkpoint in ours]
        if back_to is None:
            chosen = [checkpoint for checkpoint in ours if checkpoint.changes][-1:]
        elif back_to in ids:
            chosen = ours[ids.index(back_to) :]
        else:
            raise CannotUndo(f"No prompt in {self._project} has the id {back_to[:100]!r}.")
        report = UndoReport()
        try:
            for checkpoint in reversed(chosen):
                for change in checkpoint.changes[::-1]:
                    if self._settle(change, report):
                        checkpoint.changes.remove(change)
        finally:
            with self._lock:
                self._save()
                self._prune()
        return report

    def _settle(self, change: RecordedChange, report: UndoReport) -> bool:
        """False after a failure that may pass, such as a full disk: the change is kept for another try."""
        name = readable(change.path.removeprefix(bytes(self._project) + b"/"))
        try:
            self._take_back(change)
        except _LeftAlone as reason:
            report.left.append(f"{name} ({reason})")
        except OSError as error:
            report.left.append(f"{name} ({str(error.strerror).rstrip('.')}; the next undo tries again)")
            return False
        else:
            (report.restored if change.before else report.removed).append(name)
        return True

    def _take_back(self, change: RecordedChange) -> None:
        path = Path(os.fsdecode(change.path))
        if not self._may_write(path):
            raise _LeftAlone("a deny rule covers it")
        if os.path.realpath(path) != str(path) or not path.parent.is_dir() or path.is_dir():
            raise _LeftAlone("moved since")
        with self._files.hold(path) as file:
            digest = None if file.content is None else content_digest(file.content)
            if digest == change.before:
                return
            if digest != change.after:
                raise _LeftAlone("changed since")
            if change.before:
                file.write(self._copy(change.before))
            else:
                file.remove()
        with suppress(OSError):  # Such as a folder that is no longer empty.
            for folder in path.parents[: change.new_folders]:
                folder.rmdir()

    def _copy(self, digest: str) -> bytes:
        with suppress(OSError):
            if content_digest(content := (self._folder / digest).read_bytes()) == digest:
                return content
        raise _LeftAlone("its earlier content could not be kept")

    def _prune(self) -> None:
        """Removes the copies that nothing needs, and the oldest ones past the limit."""
        needed = [change.before for checkpoint in self._checkpoints for change in checkpoint.changes]
        with suppress(OSError):
            sizes = {path.name: path.stat().st_size for path in self._folder.iterdir() if not path.suffix}
            room = MAX_COPIED_BYTES
            for digest in reversed(needed):
                if digest in sizes and sizes[digest] <= room:
                    room -= sizes.pop(digest)
            for name in sizes:
                (self._folder / name).unlink()

    def _load(self) -> list[_Checkpoint]:
        with suppress(OSError, msgspec.DecodeError, UnicodeDecodeError):
            match msgspec.json.decode((self._folder / "index.json").read_bytes()):
                case {"version": int(version)} if version > VERSION:
                    self._problem = f"{self._folder} was written by a newer version of agent-server."
                case index:
                    return msgspec.convert(index, _Index).checkpoints
        return []

    def _save(self) -> None:
        if not self._problem:
            self._write("index.json", msgspec.json.encode(_Index(VERSION, self._checkpoints)))

    def _write(self, name: str, content: bytes) -> None:
        with suppress(OSError):
            make_private_folder(self._folder)
            write_private(self._folder / name, content)

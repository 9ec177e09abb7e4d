"""Works out the steps that take a list of changes back, before anything is touched.

Each path's changes are walked backwards from what is there now. With changes 1 -> 2 and 2 -> 3:

    now 3    one step, 3 -> 1
    now 1    no step
    now 4    an obstacle: someone else has changed it since
"""

import os
import stat
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

from msgspec.structs import replace

from eco.text import readable
from tools.user_files.store import UserFiles
from tools.user_files.undo.report import listed
from tools.user_files.undo.states import (
    NEW_FILE_MODE,
    NEW_FOLDER,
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


class Plan:
    def __init__(self, copies: Copies, files: UserFiles, may_write: Callable[[Path], bool]) -> None:
        self.obstacles: dict[bytes, str] = {}
        """The reason for each path that cannot be taken all the way back."""
        self.kept_folders: dict[bytes, str] = {}
        """The reason for each new folder that stays. It is no obstacle."""
        self._steps: dict[bytes, PathChange] = {}
        self._copies = copies
        self._files = files
        self._may_write = may_write
        self._names_in = cache(_names_in)

    @property
    def steps(self) -> list[PathChange]:
        """From what is there now to what is wanted, one for each path."""
        return list(self._steps.values())

    def take_back(self, changes: Iterable[PathChange]) -> None:
        """Makes the plan, and keeps a copy of all that its steps would replace, or raises OSError."""
        by_path: defaultdict[bytes, list[PathChange]] = defaultdict(list)
        for change in changes:
            by_path[change.path].append(change)
        for path, own_changes in by_path.items():
            try:
                content = self._plan_path(path, own_changes)
            except OSError as error:
                self.obstacles[path] = str(error.strerror).rstrip(".")
                continue
            if path in self._steps:
                self._copies.keep(self._steps[path].before, content)
        self._spare_folders_in_use()
        for path in sorted(self._steps):
            if self._steps[path].after and not self._provide_folder(os.path.dirname(path)):
                del self._steps[path]
                self.obstacles[path] = "its folder has been replaced"
        if self.obstacles:
            self._spare_moved_files([by_path[path][0] for path in self.obstacles])
            self._spare_folders_in_use()

    def _plan_path(self, path: bytes, changes: list[PathChange]) -> bytes:
        """Adds the path's step or its obstacle, and returns its present content."""
        by_tool = any(change.by_tool for change in changes) and _suits_tools(path)
        present, content = self._read_as_tools_do(path) if by_tool else self._read(path)
        wanted = present
        for change in reversed(changes):
            if has_same_content(wanted, change.after):
                wanted = _state_before(change, wanted)
            elif not has_same_content(wanted, change.before):
                self.obstacles[path] = "changed since"
                break
        if wanted == present:
            return content
        if not self._may_write(Path(os.fsdecode(path))):
            self.obstacles[path] = "a deny rule covers it"
        elif wanted and wanted.digest and not self._copies.has(wanted.digest):
            self.obstacles[path] = "its earlier content could not be kept"
        else:
            self._steps[path] = PathChange(path, present, wanted, by_tool)
        return content

    def _read(self, path: bytes) -> tuple[FileState | None, bytes]:
        folder, name = os.path.split(path)
        return read_path(path) if name in self._names_in(folder) else (None, b"")

    def _read_as_tools_do(self, path: bytes) -> tuple[FileState | None, bytes]:
        """An editor's unsaved text counts."""
        with self._files.hold(Path(os.fsdecode(path))) as file:
            if file.content is None:
                return None, b""
            return FileState(file.mode or NEW_FILE_MODE, content_digest(file.content)), file.content

    def _spare_moved_files(self, blocked: list[PathChange]) -> None:
        """After `mv a b`, b stays unless a comes back. `blocked` has the first change of each obstacle."""
        sources = {change.before.digest: change.path for change in blocked if change.before}
        for step in self.steps:
            if step.before and is_file(step.before) and (source := sources.get(step.before.digest)):
                del self._steps[step.path]
                self.obstacles[step.path] = f"it holds what was in {readable(os.path.basename(source))}"

    def _spare_folders_in_use(self) -> None:
        """A folder stays while it holds something else, such as an ignored file or one of the user's."""
        for path, step in sorted(self._steps.items(), reverse=True):
            if not is_folder(step.before) or is_folder(step.after):
                continue
            inside = (path + b"/" + name for name in self._names_in(path))
            staying = [other for other in inside if other not in self._steps or self._steps[other].after]
            if not staying:
                continue
            del self._steps[path]
            if step.after:
                self.obstacles[path] = "a folder with other files is in its place"
            elif untold := [other for other in staying if not self._is_explained(other)]:
                names = sorted(readable(os.path.basename(other)) for other in untold)
                self.kept_folders[path + b"/"] = f"it holds {listed(names)}"

    def _is_explained(self, path: bytes) -> bool:
        return path in self.obstacles or path + b"/" in self.kept_folders

    def _provide_folder(self, folder: bytes) -> bool:
        """Returns whether there will be a folder here, adding steps to make it if it is just missing."""
        if step := self._steps.get(folder):
            return is_folder(step.after)
        if self._names_in(folder) or is_real_folder(folder):
            return True
        if os.path.lexists(folder) or not self._provide_folder(os.path.dirname(folder)):
            return False
        self._steps[folder] = PathChange(folder, None, NEW_FOLDER)
        return True


def _state_before(change: PathChange, present: FileState | None) -> FileState | None:
    """Permissions that were set since the change are kept."""
    before, after = change.before, change.after
    if before and after and present and before.kind == present.kind and present.mode != after.mode:
        return replace(before, mode=present.mode)
    return before


def _names_in(folder: bytes) -> frozenset[bytes]:
    """Unlike a test for one path, this tells `a` from `A` on macOS, and sees nothing behind a link."""
    return frozenset(os.listdir(folder) if is_real_folder(folder) else ())


def _suits_tools(path: bytes) -> bool:
    """Returns whether Write could put a file here."""
    if not is_real_folder(os.path.dirname(path)):
        return False
    with suppress(FileNotFoundError):
        mode = os.lstat(path).st_mode
        return is_file(FileState(mode)) and bool(mode & stat.S_IWUSR)
    return True

"""Finds what commands changed, by comparing the working folders with a snapshot from just before.

A watch is on only while commands may be at work, so that what the user saves at other times stays theirs:

    start()   snapshot: a=1
    `sed -i s/1/2/ a; touch b`
    finish()  [a: 1 -> 2, b: nothing -> empty]

Where snapshots are slow, one watch spans several commands and is paused between them. A file's time then
tells whether it was last changed in a pause.
"""

import math
import os
import sqlite3
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from tools.paths import is_within, resolved
from tools.user_files.undo.birth import made_at
from tools.user_files.undo.index import WatchStart
from tools.user_files.undo.listing import Stamp
from tools.user_files.undo.repository import Repository, find_top
from tools.user_files.undo.snapshot import NotCovered, Snapshot, TooLarge, end_of_tick
from tools.user_files.undo.states import (
    MAX_FILE_BYTES,
    Copies,
    FileState,
    PathChange,
    is_folder,
    is_real_folder,
    read_path,
)
from tools.user_files.versions import content_digest

_HEAD_MOVED = "HEAD moved and stays, so git shows the undo as uncommitted changes"
_INODE = 2  # Its place in a Stamp.
_NO_COPY = f"it is over {MAX_FILE_BYTES >> 20} MiB, unreadable or under a deny rule"


@dataclass
class Findings:
    changes: list[PathChange] = field(default_factory=list)
    uncovered: dict[bytes, str] = field(default_factory=dict)
    """The reason for each file or folder that cannot be taken back."""


class Watch:
    """One session's. Its methods run in a worker thread, one at a time."""

    def __init__(self, state_folder: Path, copies: Copies, may_write: Callable[[Path], bool]) -> None:
        self.started: WatchStart | None = None
        """None while it is off."""
        self.file_count = 0
        self._state_folder = state_folder
        self._copies = copies
        self._may_write = may_write
        self._snapshots: dict[bytes, Snapshot] = {}
        self._too_large: dict[bytes, str] = {}
        self._held: list[Snapshot] = []
        self._heads: dict[bytes, tuple[bytes, bytes]] = {}
        """By the top of each repository."""
        self._pauses: list[tuple[int, float]] = []
        self._known: dict[bytes, FileState | None] = {}
        """What is known of a path better than the snapshot knows it, because Write or Edit has been there."""

    def start(self, folders: Iterable[Path], edited: Iterable[bytes]) -> Findings:
        """Files in `edited` are watched even if they are ignored or lie elsewhere."""
        findings = Findings()
        self._held, self._known, self._pauses = [], {}, []
        for root in _outermost(folders):
            with self._noting_failure(root, findings):
                snapshot = self._snapshot_of(root)
                snapshot.take(lambda path: self._may_write(Path(os.fsdecode(path))))
                self._held.append(snapshot)
        tops = filter(None, (find_top(held.root) for held in self._held))
        self._heads = {top: Repository(top).read_head() for top in tops}
        self.file_count = sum(held.file_count for held in self._held)
        for path in edited:
            if not self._snapshot_with(path):
                with suppress(OSError):
                    state, content = read_path(path)
                    self._copies.keep(state, content)
                    self._known[path] = state
        self.started = WatchStart(time.time_ns(), [(held.root, held.generation) for held in self._held])
        return findings

    def pause(self, at_ns: int) -> None:
        """Notes that no command runs from then on."""
        self._pauses.append((at_ns, math.inf))

    def unpause(self) -> None:
        self._pauses = [(start, min(end, time.time_ns())) for start, end in self._pauses]

    def recover(self, started: WatchStart, changes_since: Iterable[PathChange]) -> Findings:
        """Takes up a watch that was on when its process was killed."""
        findings = Findings()
        self._held, self._known = [], {change.path: change.after for change in changes_since}
        for root, generation in started.generations:
            with self._noting_failure(root, findings):
                snapshot = self._snapshot_of(root)
                snapshot.hold()
                if snapshot.generation != generation:
                    raise NotCovered("the server was killed, and another session has worked there since")
                self._held.append(snapshot)
        self.started = started
        return findings

    def finish(self) -> Findings:
        """Returns what commands have changed since the start."""
        findings = Findings()
        stamps: dict[bytes, tuple[Stamp | None, Stamp | None]] = {}
        for snapshot in self._held:
            with self._noting_failure(snapshot.root, findings):
                stamps |= {path: (old, new) for path, old, new in snapshot.find_changes()}
        old_inodes = {old[_INODE] for old, _ in stamps.values() if old}
        for path in sorted(stamps.keys() | self._known.keys()):
            if path in stamps:
                may_exist = stamps[path][1] is not None
            else:
                may_exist = is_real_folder(os.path.dirname(path))
            with self._noting_failure(path, findings):
                change = PathChange(
                    path, self._earlier_state(path), read_path(path)[0] if may_exist else None
                )
                if self._is_by_command(change, old_inodes):
                    findings.changes.append(change)
        for top, head in self._heads.items():
            if Repository(top).read_head() != head:
                findings.uncovered[top + b"/.git"] = _HEAD_MOVED
        for snapshot in self._held:
            with suppress(sqlite3.Error):
                snapshot.release()
        self.started = None
        return findings

    def note_edit(self, edit: PathChange, *, is_from_disk: bool) -> list[PathChange]:
        """Returns what commands did to a file before Write or Edit changed it, while the watch is on."""
        gap = []
        with suppress(NotCovered, OSError, sqlite3.Error):
            earlier = self._earlier_state(edit.path)
            if is_from_disk and earlier != edit.before and (not earlier or earlier.is_known):
                gap.append(PathChange(edit.path, earlier, edit.before))
        self._known[edit.path] = edit.after
        return gap

    def last_known_state(self, path: bytes) -> FileState | None:
        """Returns None also if nothing is known."""
        with suppress(NotCovered, OSError, sqlite3.Error):
            return self._earlier_state(path)
        return None

    def _earlier_state(self, path: bytes) -> FileState | None:
        """Returns what was last known to be at a path, and keeps a copy. Raises NotCovered."""
        if path in self._known:
            return self._known[path]
        snapshot = self._snapshot_with(path)
        if not snapshot:
            raise NotCovered("it is ignored, or outside the working folders")
        if not (stamp := snapshot.stamp_of(path)):
            return None
        content = snapshot.content_of(path)
        if content is None:
            return FileState(stamp[0])
        state = FileState(stamp[0], content_digest(content))
        self._copies.keep(state, content)
        return state

    def close(self) -> None:
        """Frees the listings and the descriptors until the next start."""
        while self._snapshots:
            self._snapshots.popitem()[1].close()

    def _is_by_command(self, change: PathChange, old_inodes: set[int]) -> bool:
        """Returns False if nothing changed. Raises NotCovered if taking it back could lose something."""
        assert self.started
        if any(state and not state.is_known for state in (change.before, change.after)):
            raise NotCovered(_NO_COPY)
        if change.before == change.after:
            return False
        if not change.after or is_folder(change.after):
            return True
        status = os.lstat(change.path)
        changed_at = status.st_ctime_ns
        if any(start < changed_at and end_of_tick(changed_at) < end for start, end in self._pauses):
            raise NotCovered("it was saved while no command ran")
        # Undoing `mv ~/Downloads/thesis.pdf .` must not delete the thesis.
        is_only_copy = not change.before and status.st_ino not in old_inodes and status.st_nlink == 1
        if is_only_copy and end_of_tick(made_at(change.path, status)) < self.started.at_ns:
            raise NotCovered("it was moved here from a place that is not covered")
        return True

    def _snapshot_of(self, root: bytes) -> Snapshot:
        if resolved(Path.home()).is_relative_to(os.fsdecode(root)):
            raise NotCovered("it holds your whole home folder")
        if root in self._too_large:
            raise NotCovered(self._too_large[root])
        if root not in self._snapshots:
            ours = {bytes(resolved(self._state_folder))}
            self._snapshots[root] = Snapshot(root, self._state_folder / "snapshots", left_out=ours)
        return self._snapshots[root]

    def _snapshot_with(self, path: bytes) -> Snapshot | None:
        for snapshot in self._held:
            with suppress(NotCovered):
                snapshot.stamp_of(path)
                return snapshot
        return None

    @contextmanager
    def _noting_failure(self, path: bytes, findings: Findings) -> Iterator[None]:
        """A command runs, and its result stands, whatever becomes of its undo."""
        try:
            yield
        except TooLarge as reason:
            findings.uncovered[path] = self._too_large[path] = str(reason)
        except NotCovered as reason:
            findings.uncovered[path] = str(reason)
        except (OSError, sqlite3.Error) as error:
            findings.uncovered[path] = f"no copy could be kept: {getattr(error, 'strerror', None) or error}"


def _outermost(folders: Iterable[Path]) -> list[bytes]:
    distinct = set(folders)
    return sorted(bytes(folder) for folder in distinct if not is_within(folder, distinct - {folder}))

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

from eco.text import readable
from tools.paths import resolved
from tools.user_files.store import HeldFile
from tools.user_files.undo.birth import made_at
from tools.user_files.undo.index import WatchStart
from tools.user_files.undo.repository import Repository, find_top
from tools.user_files.undo.snapshot import Differences, NotCovered, Snapshot, TooLarge, end_of_tick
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

_INODE, _WRITTEN = 2, 3  # Their places in a Stamp.
_IGNORED_AND_GONE = "it is ignored, and was deleted or moved"
_SAVED_IN_PAUSE = "it was saved while no command ran"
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
        self._held, self._known = [], {}
        for root in sorted(set(map(bytes, folders))):
            if self._snapshot_with(root):  # An outer folder covers it.
                continue
            with self._noting_failure(root, findings):
                snapshot = self._snapshot_of(root)
                snapshot.take(lambda path: self._may_write(Path(os.fsdecode(path))))
                self._held.append(snapshot)
        tops = filter(None, (find_top(held.root) for held in self._held))
        self._heads = {top: Repository(top).read_head() for top in tops}
        self.file_count = sum(held.file_count for held in self._held)
        for path in edited:
            if not self._snapshot_with(path) and is_real_folder(os.path.dirname(path)):
                with suppress(OSError):
                    state, content = read_path(path)
                    self._copies.keep(state, content)
                    self._known[path] = state
        self.started = WatchStart(time.time_ns(), [(held.root, held.generation) for held in self._held])
        return findings

    def pause(self, at_ns: int) -> None:
        """Notes that no command runs from then on."""
        self._pauses.append((at_ns, math.inf))

    @property
    def paused_seconds(self) -> float:
        """How long the present pause has lasted, or 0 if there is none."""
        return sum((time.time_ns() - start) / 1e9 for start, end in self._pauses if end == math.inf)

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
        found = Differences()
        for snapshot in self._held:
            with self._noting_failure(snapshot.root, findings):
                snapshot.compare(found)
        for path in sorted(set(found.ignored_and_gone) - self._known.keys()):
            findings.uncovered[path] = _IGNORED_AND_GONE
        for path in sorted(found.stamps.keys() | self._known.keys()):
            if path in found.stamps:
                may_exist = found.stamps[path][1] is not None
            else:
                may_exist = is_real_folder(os.path.dirname(path))
            with self._noting_failure(path, findings):
                present = read_path(path)[0] if may_exist else None
                change = PathChange(path, self._earlier_state(path), present)
                if self._is_by_command(change):
                    findings.changes.append(change)
        self._spare_only_copies(findings, found)
        for top, head in self._heads.items():
            if (new_head := Repository(top).read_head()) != head:
                findings.uncovered[top + b"/.git"] = _describe_move(head[0], new_head[0])
        for snapshot in self._held:
            with suppress(sqlite3.Error):
                snapshot.release()
        self.started, self._pauses = None, []
        return findings

    def note_edit(self, edit: PathChange, file: HeldFile) -> Findings:
        """Returns what commands did to a file before Write or Edit changed it, while the watch is on."""
        findings = Findings()
        with suppress(NotCovered, OSError, sqlite3.Error):
            earlier = self._earlier_state(edit.path)
            if file.is_from_disk and earlier != edit.before and (not earlier or earlier.is_known):
                if edit.before and self._is_in_pause(file.saved_at_ns):
                    findings.uncovered[edit.path] = _SAVED_IN_PAUSE
                else:
                    findings.changes.append(PathChange(edit.path, earlier, edit.before))
        self._known[edit.path] = edit.after
        return findings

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

    def _is_by_command(self, change: PathChange) -> bool:
        """Returns False if nothing changed. Raises NotCovered if it cannot, or must not, be taken back."""
        if any(state and not state.is_known for state in (change.before, change.after)):
            raise NotCovered(_NO_COPY)
        if change.before == change.after:
            return False
        has_a_time = change.after and not is_folder(change.after)
        if has_a_time and self._is_in_pause(os.lstat(change.path).st_ctime_ns):
            raise NotCovered(_SAVED_IN_PAUSE)
        return True

    def _is_in_pause(self, file_time: int) -> bool:
        return any(start < file_time and end_of_tick(file_time) < end for start, end in self._pauses)

    def _spare_only_copies(self, findings: Findings, found: Differences) -> None:
        """Takes out of the changes each new file whose content may come from one that undo cannot restore.

        Undoing `mv ~/Downloads/thesis.pdf .` or `gzip huge.csv` must not delete what is left of the file.
        """
        assert self.started
        by_inode = {old[_INODE]: (path, old[_WRITTEN]) for path, (old, _) in found.stamps.items() if old}
        lost = {_stem_of(path): path for path in findings.uncovered if not os.path.lexists(path)}
        for change in findings.changes:
            if change.before or is_folder(change.after):
                continue
            with self._noting_failure(change.path, findings):
                status = os.lstat(change.path)
                is_older = end_of_tick(made_at(change.path, status)) < self.started.at_ns
                source, written = by_inode.get(status.st_ino, (None, None))
                if not is_older and written != status.st_mtime_ns:  # A freed inode is soon used again.
                    source = None
                if is_older and not source and status.st_nlink == 1:
                    raise NotCovered("it was moved here from a place that is not covered")
                source = source or lost.get(_stem_of(change.path))
                if source and source in findings.uncovered:
                    raise NotCovered(f"it may be the only copy of {readable(os.path.basename(source))}")
        findings.changes = [change for change in findings.changes if change.path not in findings.uncovered]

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


def _describe_move(old_branch: bytes, new_branch: bytes) -> str:
    old, new = (readable(branch.removeprefix(b"refs/heads/")) for branch in (old_branch, new_branch))
    moved = "HEAD moved" if old == new else f"HEAD moved from {old} to {new}"
    return f"{moved} and stays there, so any undone file is an uncommitted change to it"


def _stem_of(path: bytes) -> bytes:
    """Returns `data` for data, data.csv and .data.tar.gz."""
    return os.path.basename(path).lstrip(b".").partition(b".")[0]

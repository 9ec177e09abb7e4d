"""A working folder's files as they were before a command ran.

One SQLite file mirrors the folder: a listing for each subfolder, and the content of each file. Taking a
snapshot brings the mirror up to date, which copies only what has changed, and then opens a read
transaction. That transaction goes on seeing the same rows, so the folder's sessions can share one mirror.
It is only a cache: what an undo needs is copied from it into the session's own folder.
"""

import hashlib
import os
import random
import shutil
import sqlite3
import stat
import time
from collections.abc import Callable, Container, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import msgspec
from anyio.from_thread import check_cancelled

from eco.private_files import make_private_folder
from tools.user_files.undo.listing import FolderListing, NewRules, Stamp, differences, walk
from tools.user_files.undo.states import MAX_FILE_BYTES, read_content

# Judgements: a walk of this many takes about a second, and a first copy of this much about ten.
MAX_FILES = 250_000
MAX_BYTES = 1 << 30

_BUSY_SECONDS = 30
# File times move in ticks: of up to 10 ms in the kernel, and of up to 2 s where only seconds are stored.
_TICK_NS = 20_000_000
_COARSE_TICK_NS = 2_000_000_000
_SECOND_NS = 1_000_000_000

_SETUP = """
PRAGMA auto_vacuum = FULL;
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
PRAGMA journal_size_limit = 4000000;
CREATE TABLE IF NOT EXISTS listings (folder BLOB PRIMARY KEY, listing BLOB);
CREATE TABLE IF NOT EXISTS contents (path BLOB PRIMARY KEY, content BLOB);
"""
_DECODER = msgspec.msgpack.Decoder(FolderListing)
_NOTHING = FolderListing()


class NotCovered(Exception):
    """A folder or a path is not in the snapshot. The message is the reason."""


class TooLarge(NotCovered):
    pass


@dataclass
class Differences:
    stamps: dict[bytes, tuple[Stamp | None, Stamp | None]] = field(default_factory=dict)
    """The old stamp and the new of each path that may have changed."""
    ignored_and_gone: list[bytes] = field(default_factory=list)


class Snapshot:
    """It serves one prompt. Its methods run in a worker thread, and may raise OSError or sqlite3.Error."""

    def __init__(self, root: bytes, mirrors: Path, left_out: Container[bytes]) -> None:
        self.root = root
        self.generation = 0
        """A random number that is drawn anew whenever the mirror changes."""
        self._left_out = left_out
        self._new_rules = NewRules.FOLLOW
        self._listings: dict[bytes, FolderListing] = {}
        self._folder = mirrors / hashlib.sha256(root).hexdigest()[:16]
        self._mirror = _connect(self._folder)

    @property
    def file_count(self) -> int:
        return sum(len(listing.stamps) for listing in self._listings.values())

    def take(self, may_copy: Callable[[bytes], bool]) -> None:
        """Makes this a snapshot of the folder as it is now."""
        self.release()
        try:
            self._refresh(may_copy)
        except sqlite3.OperationalError:  # Such as a full disk.
            raise
        except (sqlite3.DatabaseError, msgspec.DecodeError):  # The mirror is damaged.
            self._mirror.close()
            shutil.rmtree(self._folder)
            self._mirror = _connect(self._folder)
            self._refresh(may_copy)
        self._new_rules = NewRules.ONLY_ADD
        self.hold()

    def hold(self) -> None:
        """Makes this the latest snapshot that any session took, and keeps it so until `release`."""
        self._mirror.execute("BEGIN")
        self._load()

    def release(self) -> None:
        self._mirror.rollback()

    def close(self) -> None:
        self._mirror.close()

    def compare(self, found: Differences) -> None:
        """Adds how the folder now differs from the snapshot."""
        now = dict(self._walk(NewRules.DISREGARD))
        both = [*self._listings.items(), *now.items()]
        unreadable = tuple(folder + b"/" for folder, listing in both if not listing.is_readable)
        for folder in now.keys() | self._listings.keys():
            before, after = self._listings.get(folder, _NOTHING), now.get(folder, _NOTHING)
            prefix = folder + b"/"
            if before is not after and not prefix.startswith(unreadable):
                found.stamps |= {prefix + name: (old, new) for name, old, new in differences(before, after)}
                found.ignored_and_gone += [prefix + name for name in before.ignored - after.ignored]

    def stamp_of(self, path: bytes) -> Stamp | None:
        """Returns None if nothing was there. Raises NotCovered for a path that is ignored or elsewhere."""
        if not path.startswith(self.root + b"/"):
            raise NotCovered("it is in another folder")
        folder, stamp = self.root, None
        for name in path[len(self.root) + 1 :].split(b"/"):
            listing = self._listings.get(folder, _NOTHING)
            if name in listing.ignored or not listing.is_readable:
                raise NotCovered("it is ignored")
            folder, stamp = folder + b"/" + name, listing.stamps.get(name)
        return stamp

    def content_of(self, path: bytes) -> bytes | None:
        row = self._mirror.execute("SELECT content FROM contents WHERE path = ?", [path]).fetchone()
        return row[0] if row else None

    def _refresh(self, may_copy: Callable[[bytes], bool]) -> None:
        self._mirror.executescript(_SETUP)
        with self._mirror:
            self._mirror.execute("BEGIN IMMEDIATE")
            self._load()
            started = time.time_ns()
            listings = self._walk_within_limits()
            if listings != self._listings:
                self._update_mirror(listings, may_copy, started)
        self._listings = listings

    def _load(self) -> None:
        [generation] = self._mirror.execute("PRAGMA user_version").fetchone()
        if generation != self.generation:
            rows = self._mirror.execute("SELECT folder, listing FROM listings")
            self._listings = {folder: _DECODER.decode(listing) for folder, listing in rows}
            self.generation = generation

    def _walk(self, new_rules: NewRules) -> Iterator[tuple[bytes, FolderListing]]:
        """An unchanged listing is given as the old object, which saves memory and later comparisons."""
        for folder, listing in walk(self.root, self._listings, self._left_out, new_rules):
            earlier = self._listings.get(folder)
            yield folder, earlier if earlier and earlier == listing else listing

    def _walk_within_limits(self) -> dict[bytes, FolderListing]:
        listings, files, size = {}, 0, 0
        for folder, listing in self._walk(self._new_rules):
            listings[folder] = listing
            files += len(listing.stamps)
            size += sum([stamp[1] for stamp in listing.stamps.values() if stamp[1] <= MAX_FILE_BYTES])
            if files > MAX_FILES:
                raise TooLarge(f"it has over {MAX_FILES:,} files that are not ignored")
            if size > MAX_BYTES:
                raise TooLarge(f"it has over {MAX_BYTES >> 30} GiB of files that are not ignored")
        return listings

    def _update_mirror(
        self, listings: dict[bytes, FolderListing], may_copy: Callable[[bytes], bool], started: int
    ) -> None:
        execute = self._mirror.execute
        for folder in sorted(listings.keys() | self._listings.keys()):
            before, after = self._listings.get(folder, _NOTHING), listings.get(folder, _NOTHING)
            if before is after:
                continue
            for name, old, new in list(differences(before, after)):
                check_cancelled()
                path = folder + b"/" + name
                content = read_content(path, *new[:3]) if new and may_copy(path) else None
                if new and content is not None:
                    execute("REPLACE INTO contents VALUES (?, ?)", [path, content])
                    after.stamps[name] = _distrusted_if_fresh(new, started)
                elif old and not stat.S_ISDIR(old[0]):
                    execute("DELETE FROM contents WHERE path = ?", [path])
            if folder in listings:
                execute("REPLACE INTO listings VALUES (?, ?)", [folder, msgspec.msgpack.encode(after)])
            else:
                execute("DELETE FROM listings WHERE folder = ?", [folder])
        self.generation = random.randrange(1, 1 << 31)
        execute(f"PRAGMA user_version = {self.generation}")


def end_of_tick(file_time: int) -> int:
    """Returns the latest moment that a file's time can stand for."""
    return file_time + (_TICK_NS if file_time % _SECOND_NS else _COARSE_TICK_NS)


def _distrusted_if_fresh(stamp: Stamp, now: int) -> Stamp:
    """Returns a stamp that matches nothing for a file that could change again within its tick of time."""
    mode, size, inode, written, changed = stamp
    return (mode, size, inode, written, 0) if end_of_tick(changed) > now else stamp


def _connect(folder: Path) -> sqlite3.Connection:
    """Opens the mirror in a folder of its own, whose time says when it was last used."""
    make_private_folder(folder)
    os.utime(folder)
    file = folder / "mirror-1.sqlite"  # A release with another layout uses another name.
    with suppress(FileExistsError):
        file.touch(0o600, exist_ok=False)  # SQLite gives its other files the same mode.
    return sqlite3.connect(file, timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False)

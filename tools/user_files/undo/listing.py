"""A working folder's names, each with a stamp that changes whenever the file does.

As in git, a file is read again only if its stamp differs. A name is matched against the ignore rules only
when it is new or they have changed, so a walk costs little more than one `lstat` for each file.
"""

import os
import stat
from collections.abc import Container, Iterator
from enum import Enum, auto
from operator import attrgetter

from anyio.from_thread import check_cancelled
from msgspec import Struct

from tools.user_files.undo.ignores import IgnoreRules, rules_above

VERSION_CONTROL = frozenset({b".git", b".hg", b".svn", b".jj"})

Stamp = tuple[int, int, int, int, int]
"""The mode, the size, the inode, and the times of the last write and the last change of any kind."""
_stamp_from = attrgetter("st_mode", "st_size", "st_ino", "st_mtime_ns", "st_ctime_ns")
_KIND_BITS = 0o170000
_FILE_KINDS = (stat.S_IFREG, stat.S_IFLNK)
_MIXED_RULES = b"mixed"  # No set of rules has this fingerprint.


class FolderListing(Struct, array_like=True, gc=False):
    """Of one folder, without its subfolders' contents."""

    stamps: dict[bytes, Stamp] = {}
    ignored: set[bytes] = set()
    rules: bytes = b""
    """The fingerprint of the rules by which the names were sorted."""
    is_readable: bool = True


class NewRules(Enum):
    """What a change to the ignore rules does to the names that an earlier walk has sorted."""

    FOLLOW = auto()
    """For a prompt's first snapshot."""
    ONLY_ADD = auto()
    """For its later ones, so that a prompt can be undone that ignores a file and then deletes it."""
    DISREGARD = auto()
    """For a comparison, or an edit to .gitignore would seem to have made or deleted the files concerned."""


def walk(
    root: bytes, earlier: dict[bytes, FolderListing], left_out: Container[bytes], new_rules: NewRules
) -> Iterator[tuple[bytes, FolderListing]]:
    """Yields each folder that is not ignored, with its listing."""
    waiting = [(root, rules_above(root))]
    while waiting:
        check_cancelled()
        folder, outer_rules = waiting.pop()
        try:
            stamps, subfolders = _stamps_in(folder)
        except FileNotFoundError:
            continue
        except OSError:
            yield folder, FolderListing(is_readable=False)
            continue
        rules = IgnoreRules(outer_rules, folder, stamps)
        known = _still_sorted(folder, earlier.get(folder), rules, new_rules)
        ignored = known.ignored & stamps.keys()
        for name in stamps.keys() - known.stamps.keys() - known.ignored:
            path = folder + b"/" + name
            if (
                name in VERSION_CONTROL
                or path in left_out
                or rules.ignores(path, is_folder=name in subfolders)
            ):
                ignored.add(name)
        for name in ignored:
            del stamps[name]
        waiting += [(folder + b"/" + name, rules) for name in subfolders - ignored]
        yield folder, FolderListing(stamps, ignored, known.rules)


def _still_sorted(
    folder: bytes, earlier: FolderListing | None, rules: IgnoreRules, new_rules: NewRules
) -> FolderListing:
    """Returns the part of an earlier listing whose names need not be matched against the rules again."""
    if earlier and new_rules is NewRules.DISREGARD:
        return earlier
    if earlier and earlier.rules == rules.fingerprint:
        untracked = {name for name in earlier.ignored if not rules.tracks(folder + b"/" + name)}
        return FolderListing(earlier.stamps, untracked, earlier.rules)
    if earlier and new_rules is NewRules.ONLY_ADD:
        return FolderListing(earlier.stamps, rules=_MIXED_RULES)
    return FolderListing(rules=rules.fingerprint)


def _stamps_in(folder: bytes) -> tuple[dict[bytes, Stamp], set[bytes]]:
    """Returns the stamps, and the names of the subfolders. Sockets, FIFOs and devices are passed over."""
    stamps, subfolders = {}, set()
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        for name in os.listdir(folder):
            try:
                stamp = _stamp_from(os.lstat(name, dir_fd=descriptor))
            except FileNotFoundError:
                continue
            kind = stamp[0] & _KIND_BITS
            if kind in _FILE_KINDS:
                stamps[name] = stamp
            elif kind == stat.S_IFDIR:
                stamps[name] = (stamp[0], 0, 0, 0, 0)  # Only its mode counts, as its files have stamps.
                subfolders.add(name)
    finally:
        os.close(descriptor)
    return stamps, subfolders


def differences(
    before: FolderListing, after: FolderListing
) -> Iterator[tuple[bytes, Stamp | None, Stamp | None]]:
    """Yields each name whose stamp differs, with the old stamp and the new."""
    if before is not after:
        for name in before.stamps.keys() | after.stamps.keys():
            old, new = before.stamps.get(name), after.stamps.get(name)
            if old != new:
                yield name, old, new

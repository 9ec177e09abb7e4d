"""The file system that a sandboxed command sees, and the mounts that make it.

A command sees only what its plan names. The rest lies behind a *veil*: a likeness of a folder in which each
entry keeps its name, but cannot be opened. With /usr readable and ~/code/shop writable:

    /usr                    the host's, read-only
    /home/me/code/shop      the host's, writable
    /home/me/code/blog      Permission denied
    /home/me/notes.txt      Permission denied
"""

import os
from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path

from msgspec import Struct

from tools.paths import is_within

ROOT = Path("/")
TMP = Path("/tmp")
VAR_TMP = Path("/var/tmp")


class Overlay(Struct, frozen=True):
    """Commands see the files of `lower` in `upper` too, and what they write goes to `upper` alone."""

    lower: Path
    upper: Path
    work: Path
    """An empty folder beside `upper`, for the kernel."""


class SandboxPlan(Struct, frozen=True, dict=True):
    """What one command may see and write. No path has a symlink among its parents."""

    writable: tuple[Path, ...] = ()
    readable: tuple[Path, ...] = ()
    veiled: tuple[Path, ...] = ()
    """Folders that get a veil of their own, even if they lie in a readable one."""
    read_only: tuple[Path, ...] = ()
    """Exceptions inside the writable folders."""
    hidden: tuple[Path, ...] = ()
    """Exceptions inside all of those. Each is there, and cannot be opened."""
    denied: tuple[Path, ...] = ()
    """Those of the hidden that no approval opens."""
    pinned: tuple[Path, ...] = ()
    """No folder above one of these can be renamed, which would take it out of a rule that names its path."""
    links: Mapping[Path, Path] = {}
    """Files that appear as symlinks, each with its target."""
    substitutes: Mapping[Path, Path] = {}
    """Files and folders that appear with the content of others. Only the folders are writable."""
    overlays: tuple[Overlay, ...] = ()
    """These are mounted once, before the session's first command."""
    tmp: Path | None = None
    """The folder that appears as /tmp and /var/tmp."""
    variables: Mapping[str, str] = {}
    withheld: tuple[str, ...] = ()
    """Environment variables that are unset."""
    network: bool = False

    @cached_property
    def layout(self) -> "MountLayout":
        return MountLayout(self)


class MountLayout:
    """A plan worked out into veils and binds, of which the deepest one above a path decides."""

    def __init__(self, plan: SandboxPlan) -> None:
        self._plan = plan
        self._binds: dict[Path, list[object]] = {}
        named = [*plan.writable, *plan.readable, *plan.substitutes]
        passages = {folder for path in (*named, *plan.veiled) for folder in path.parents}

        # A hidden folder with something to show inside it gets a veil, where others are simply locked.
        veiled = {ROOT, *plan.veiled, *passages.intersection(plan.hidden)}
        self._binds[Path("/dev")] = ["--dev"]
        self._binds[Path("/proc")] = ["--proc"]
        for path in (Path("/proc/sys"), Path("/proc/sysrq-trigger")):  # Root could write these otherwise.
            self._binds[path] = ["--ro-bind-try", path]
        for folder in (TMP, VAR_TMP):
            if plan.tmp and not os.path.islink(folder) and not is_within(folder, plan.writable):
                self._binds[folder] = ["--bind", plan.tmp]
                veiled.update(passage for passage in passages if passage.parent == folder)
        self.veiled = sorted(veiled.difference(named))
        for number, folder in enumerate(self.veiled):
            self._binds[folder] = ["--ro-bind", f"/dev/pts/{number}"]

        for path in sorted(named, key=_depth):
            self._add_bind(path)
        self._locked = frozenset(plan.hidden).difference(self.veiled)
        self.locked = [path for path in outermost(self._locked) if self._is_bound_to_host(path)]
        """The hidden paths that a command could open, were nothing mounted over them."""

    def hides(self, path: Path) -> bool:
        """Whether this resolved path lies behind a veil, or in something hidden."""
        return self._bind_above(path) in self.veiled or not self._locked.isdisjoint((path, *path.parents))

    def can_enter(self, folder: Path) -> bool:
        """Whether a command can start in this folder of the host. The way to what is shown is open too."""
        if self.hides(folder):
            return folder not in self._locked and any(is_within(path, [folder]) for path in self._binds)
        return self._bind_above(folder) not in (TMP, VAR_TMP) or self._is_bound_to_host(folder)

    def mount_points(self, veil: Path) -> list[tuple[Path, bool]]:
        """What is mounted right on that veil, each with whether it is a folder."""
        inner = (path for path in self._binds if path != veil and self._bind_above(path.parent) == veil)
        return [(path, not self._is_file(path)) for path in inner]

    def bubblewrap_options(self) -> list[str]:
        options: list[object] = []
        pins = {folder for path in (*self._plan.pinned, *self._plan.writable) for folder in path.parents}
        for path in sorted(self._binds, key=_depth):
            bind = self._binds[path]
            if bind == ["--bind", path]:
                # A mount point cannot be renamed, even when its mount is covered by the next one. Left
                # uncovered, these would stop files from being moved between the folders.
                for folder in sorted(pin for pin in pins if is_within(pin, [path])):
                    options += ["--ro-bind", folder, folder]
            if bind:
                options += [*bind, path]
        return list(map(str, options))

    def _add_bind(self, path: Path) -> None:
        plan = self._plan
        above = self._bind_above(path)
        if source := plan.substitutes.get(path):
            self._binds[path] = ["--bind" if os.path.isdir(source) else "--ro-bind", source]
        elif path in plan.writable:
            if self._binds.get(above) != ["--bind", above]:
                self._binds[path] = ["--bind", path]
        elif not self._is_bound_to_host(path) and self._binds.get(above) not in (["--dev"], ["--proc"]):
            self._binds[path] = [] if os.path.islink(path) else ["--ro-bind-try", path]  # A veil has links.

    def _bind_above(self, path: Path) -> Path:
        return next((place for place in (path, *path.parents) if place in self._binds), ROOT)

    def _is_bound_to_host(self, path: Path) -> bool:
        above = self._bind_above(path)
        return self._binds.get(above, [])[1:] == [above]

    def _is_file(self, path: Path) -> bool:
        source = self._plan.substitutes.get(path, path)
        return os.path.exists(source) and not os.path.isdir(source)


def outermost(paths: Iterable[Path]) -> list[Path]:
    """Those that lie in none of the others."""
    found: list[Path] = []
    for path in sorted(paths, key=lambda path: path.parts):
        if not is_within(path, found[-1:]):
            found.append(path)
    return found


def _depth(path: Path) -> int:
    return len(path.parts)

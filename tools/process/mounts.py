"""The file system that a sandboxed command sees, as options for bubblewrap."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from msgspec import Struct

from tools.paths import is_within

TMP = Path("/tmp")
# Other programs keep their sockets and scratch files here, so the sandbox has its own.
_RUN, VAR_TMP = Path("/run"), Path("/var/tmp")


class SandboxPlan(Struct, frozen=True):
    """All else is read-only. `hidden` outranks `read_only`, which outranks `writable`. Paths are resolved."""

    writable: tuple[Path, ...] = ()
    read_only: tuple[Path, ...] = ()
    hidden: tuple[Path, ...] = ()
    exposed: tuple[Path, ...] = ()
    """Readable, though they lie in a hidden folder."""
    needed: tuple[Path, ...] = ()
    """Readable even if they lie in /tmp or /run, as the folders of PATH may."""
    guarded: Mapping[Path, str | None] = {}
    """Must not change, but are missing or symlinks, which no mount can protect. They are checked instead."""
    found: Mapping[Path, int] = {}
    """The files that the plan was made for, each with its version."""
    withheld: tuple[str, ...] = ()
    """Environment variables."""
    tmp: Path = TMP
    """The folder that is shown as /tmp."""
    network: bool = False


def mount_options(plan: SandboxPlan) -> list[str]:
    """Later mounts cover earlier ones."""
    hidden = _outermost(path for path in plan.hidden if is_shared(plan, path))
    read_only = _outermost(path for path in plan.read_only if is_shared(plan, path))
    options: list[object] = ["--ro-bind", "/", "/"]
    # A folder that is a mount point cannot be renamed, which would take a protected path out of its name.
    above = {folder for path in (*hidden, *read_only, *plan.writable) for folder in path.parents}
    for folder in sorted(folder for folder in above if is_within(folder, plan.writable)):
        options += ["--ro-bind", folder, folder]

    places: list[tuple[Path, Sequence[object]]] = [
        (Path("/dev"), ["--dev"]),
        (Path("/proc"), ["--proc"]),
        # For root, these would be writable without any capability.
        *((path, ["--ro-bind-try", path]) for path in (Path("/proc/sys"), Path("/proc/sysrq-trigger"))),
        *((folder, ["--tmpfs"]) for folder in [_RUN] if _is_real_folder(folder)),
        *((folder, ["--bind", plan.tmp]) for folder in (TMP, VAR_TMP, plan.tmp) if _is_real_folder(folder)),
        *((path, ["--ro-bind-try", path]) for path in _kept(plan) if not is_within(path, plan.writable)),
        *((path, ["--bind", path]) for path in _outermost(plan.writable)),
    ]
    for path, mount in sorted(places, key=lambda place: len(place[0].parts)):
        options += [*mount, path]

    for path in read_only:
        options += ["--ro-bind", path, path]
    for path in hidden:
        options += _hiding(path, [exposed for exposed in plan.exposed if exposed.is_relative_to(path)])
    return list(map(str, options))


def is_shared(plan: SandboxPlan, path: Path) -> bool:
    """Whether the path means the same inside the sandbox and outside it."""
    return not is_within(path, (TMP, _RUN, VAR_TMP)) or is_within(
        path, (*plan.writable, plan.tmp, *_kept(plan))
    )


def is_shown(plan: SandboxPlan, folder: Path) -> bool:
    """Whether the sandbox has this folder of the host."""
    return is_shared(plan, folder) and (is_within(folder, plan.exposed) or not is_within(folder, plan.hidden))


def _kept(plan: SandboxPlan) -> list[Path]:
    """What is shown of the host's /tmp and /run. In /tmp that is the whole top folder, such as a test's."""
    paths = [path for path in (*plan.writable, *plan.exposed, *plan.needed) if len(path.parts) > 2]
    in_tmp = [TMP / path.parts[2] for path in paths if is_within(path, [TMP])]
    return _outermost([*in_tmp, *(path for path in paths if is_within(path, [_RUN, VAR_TMP]))])


def _hiding(path: Path, exposed: list[Path]) -> list[object]:
    """Opening it fails. If it looked empty or absent, git would commit that."""
    if not os.path.isdir(path):
        return ["--ro-bind", os.devnull, path]
    binds = [word for inner in exposed for word in ("--ro-bind", inner, inner)]
    return ["--perms", "0311" if exposed else "0000", "--tmpfs", path, *binds, "--remount-ro", path]


def _outermost(paths: Iterable[Path]) -> list[Path]:
    found: list[Path] = []
    for path in sorted(paths):
        if not is_within(path, found[-1:]):
            found.append(path)
    return found


def _is_real_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()

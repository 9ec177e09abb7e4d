"""Gives commands writable caches at the usual paths, without letting them change the user's own.

A poisoned cache would run later, outside the sandbox. So each project has a store of its own, which lasts
from one session to the next, and the user's package caches show through from beneath it.
"""

import os
import shutil
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from agent_server.paths import opaque_name, xdg_folder
from eco.private_files import make_private_folder
from tools.paths import is_within, resolved
from tools.process.mounts import Overlay

# From the home folder. These start empty, as the user's hold logins, logs and browsers' data too.
_PRIVATE_AT_HOME = ".npm .gradle"
# From the home folder, and from the user's cache folder: packages and build results.
_SHARED_AT_HOME = """
    .npm/_cacache .npm/_npx .local/share/pnpm/store .yarn/berry .bun/install/cache .cargo/registry .cargo/git
    go/pkg .m2/repository .m2/wrapper .gradle/caches .gradle/wrapper .ivy2/cache .nuget/packages .ccache
"""
_SHARED_IN_CACHE = """
    pip uv pypoetry pre-commit yarn pnpm node node-gyp deno ms-playwright puppeteer Cypress
    go-build ccache sccache composer zig coursier huggingface/hub
"""
_SHARED_BY_VARIABLE = "PIP_CACHE_DIR UV_CACHE_DIR npm_config_cache GOCACHE GOMODCACHE CCACHE_DIR"
_SHARED_BELOW_VARIABLE = [("CARGO_HOME", "registry"), ("CARGO_HOME", "git"), ("GOPATH", "pkg")]


class Caches:
    def __init__(self, project: Path, writable: Sequence[Path], readable: Sequence[Path]) -> None:
        self.substitutes: dict[Path, Path] = {}
        """Each cache's usual path, with the folder of the store that appears there."""
        self.overlays: list[Overlay] = []
        self._store = resolved(xdg_folder("XDG_CACHE_HOME", ".cache")) / "sandbox" / opaque_name(str(project))
        self._work: Path | None = None

        private, shared = _cache_folders()
        with suppress(OSError):  # Without a store, the caches are read-only or hidden, and a result says so.
            for place in (*private, *shared):
                is_missing = not os.path.isdir(place)
                has_no_mount_point = is_missing and is_within(place, readable)
                is_covered = is_missing and is_within(place, self.substitutes)
                if not (is_within(place, writable) or has_no_mount_point or is_covered):
                    self._add(place, shows_through=place in shared and not is_missing)

    def _add(self, place: Path, *, shows_through: bool) -> None:
        upper = self._store / f"{place.name.lstrip('.')}-{opaque_name(str(place))[:8]}"
        make_private_folder(upper)
        self.substitutes[place] = upper
        if shows_through:
            self._work = self._work or Path(tempfile.mkdtemp(prefix="work-", dir=self._store))
            self.overlays.append(Overlay(place, upper, Path(tempfile.mkdtemp(dir=self._work))))

    def close(self) -> None:
        """Removes the kernel's scratch folders, which it leaves with no permissions."""
        for overlay in self.overlays:
            for name in ("work", "work/incompat", "work/incompat/volatile"):
                with suppress(OSError):
                    (overlay.work / name).chmod(0o700)
        if self._work:
            shutil.rmtree(self._work, ignore_errors=True)


def _cache_folders() -> tuple[list[Path], list[Path]]:
    """Returns the private caches and the shared ones, resolved."""
    home = Path(os.path.expanduser("~"))
    cache_home = xdg_folder("XDG_CACHE_HOME", ".cache").parent
    private = [cache_home, *(home / name for name in _PRIVATE_AT_HOME.split())]
    shared = [home / name for name in _SHARED_AT_HOME.split()]
    shared += [cache_home / name for name in _SHARED_IN_CACHE.split()]
    shared += [Path(os.environ.get(variable, "")) for variable in _SHARED_BY_VARIABLE.split()]
    shared += [Path(os.environ.get(variable, ""), name) for variable, name in _SHARED_BELOW_VARIABLE]
    shared = [resolved(place) for place in shared if place.is_absolute()]
    return list(map(resolved, private)), list(dict.fromkeys(shared))

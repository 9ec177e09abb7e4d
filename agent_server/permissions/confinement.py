"""Decides what a sandboxed command may write and see, anew for each command."""

import os
import sys
import time
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

from anyio.abc import TaskGroup
from msgspec.structs import replace

from agent_server.paths import xdg_folder
from agent_server.permissions.files.credentials import credential_stores, credential_variables
from agent_server.permissions.files.disk import changed_at
from agent_server.permissions.files.policy import FilePolicy
from agent_server.permissions.files.protected import RUNS_LATER, runs_later_in
from agent_server.permissions.files.repositories import controls_of, disarm, git_folder_of
from agent_server.permissions.files.secrets import has_secret_name
from agent_server.permissions.policy import Policy
from agent_server.permissions.sandbox.stored import record_mode, was_sandboxed
from agent_server.settings import SandboxSettings
from eco.tee import make_private_folder
from protocol.commands import Allow, Mode
from tools.paths import is_within, resolved
from tools.process.blocked import guarded_state, set_aside, undo_changes
from tools.process.mounts import SandboxPlan
from tools.process.sandbox import PROGRAMS, Sandbox
from tools.process.spawn import find_program

_NOT_SEARCHED = {".git", "node_modules", "site-packages", "__pycache__"}
_SETTLED_SECONDS = 2  # A folder that changed less long ago may change again and keep its timestamp.


def sandbox_for(
    tasks: TaskGroup, policy: Policy, settings: SandboxSettings, frontend: object, *, can_ask: bool
) -> Sandbox:
    """The session's sandbox. It costs nothing until a command runs in it."""

    def is_on() -> bool:
        return policy.mode is Mode.SANDBOX

    policy.on_mode_set = lambda: record_mode(policy.files.saved_outputs.parent, is_sandboxed=is_on())
    policy.on_mode_set()
    confinement = Confinement(policy.files, settings)
    return Sandbox(tasks, is_on, confinement.plan, confinement.review)


def resumed_permissions(permissions: Allow, session_folder: Path) -> Allow:
    """What a resumed session starts with if no mode was asked for: one that was sandboxed stays so."""
    return replace(permissions, mode=Mode.SANDBOX) if was_sandboxed(session_folder) else permissions


class Confinement:
    def __init__(self, files: FilePolicy, settings: SandboxSettings) -> None:
        self._files = files
        self._settings = settings
        self._listings: dict[str, tuple[int, list[str], list[Path]]] = {}
        self._secrets: dict[tuple[object, ...], bool] = {}
        # Each is settled when first needed, since later a command may have changed what it rests on.
        self._resolved = cache(lambda name: resolved(os.path.expanduser(name)))
        self._git_folder_of = cache(git_folder_of)
        self._named_by_git = cache(_named_by_git)
        self._credential_stores = credential_stores()
        self._credential_variables = credential_variables()

    def plan(self) -> SandboxPlan:
        files = self._files
        make_private_folder(files.saved_outputs)
        git_folders = list(filter(None, map(self._git_folder_of, files.folders)))
        named = [*files.folders, *git_folders, *map(self._resolved, self._settings.writable)]
        folders = [folder for folder in named if os.path.realpath(folder) == str(folder) and folder.exists()]
        notable = self._notable()

        hidden = _existing([*self._credential_stores, *_host_sockets(notable), *files.unreadable.existing()])
        hidden += _existing(path for path in notable if _is_closed(path) or self._is_secret(path))
        runs_later = [files.settings_file, *self._own_programs(), *self._running_later(notable)]
        runs_later = [path for path in dict.fromkeys(runs_later) if is_within(path, folders)]
        # A link may lead to a git folder or a working folder, which stay writable.
        kept = {*folders, *(resolved(path) for path in notable if path.name == ".git" and path.is_dir())}
        read_only = [path for path in _existing(runs_later) if path not in kept]
        read_only += files.unwritable.existing()
        own_settings = xdg_folder("XDG_CONFIG_HOME", ".config")
        guarded = [*runs_later, *([own_settings] if is_within(own_settings, folders) else [])]
        return SandboxPlan(
            writable=tuple(folders),
            read_only=tuple(read_only),
            hidden=tuple(hidden),
            exposed=(files.saved_outputs,),
            needed=tuple(map(self._resolved, ("~", "/etc/resolv.conf"))) + _program_folders(),
            guarded=guarded_state(guarded),
            found={path: _version_of(path) for path in notable},
            withheld=self._credential_variables,
            tmp=files.sandbox_tmp,
            network=self._settings.network,
        )

    def review(self, plan: SandboxPlan) -> list[str]:
        """Looks at what a command has made under that plan, and says what it had to set aside."""
        notes = undo_changes(plan.guarded)
        made = [path for path in self._notable() if plan.found.get(path) != _version_of(path)]
        for path in made:
            if path.name == ".git":
                notes += self._disarm_repository(path, plan)
            elif not is_within(path, plan.hidden):
                self._files.adopt(path)
        return notes

    def _disarm_repository(self, entry: Path, plan: SandboxPlan) -> list[str]:
        git_folder = git_folder_of(entry.parent) if os.path.exists(entry) else None
        if not git_folder:
            return [set_aside(entry)]
        controls = (path for path in controls_of(git_folder) if not is_within(path, plan.read_only))
        return [note for path in controls if is_within(path, plan.writable) for note in disarm(path)]

    def _running_later(self, notable: list[Path]) -> Iterator[Path]:
        folders, nested = self._files.folders, [path.parent for path in notable if path.name == ".git"]
        yield from (folder / name for folder in folders for name in RUNS_LATER if name != ".git")
        for checkout in dict.fromkeys([*folders, *nested]):
            entry = checkout / ".git"
            if entry.is_symlink() or entry.is_file():
                yield entry
            if git_folder := resolved(entry) if entry.is_dir() else self._git_folder_of(checkout):
                controls = list(controls_of(git_folder))
                yield from controls
                version = tuple(map(changed_at, controls))
                yield from self._named_by_git(checkout, version)

    def _own_programs(self) -> list[Path]:
        """What the server itself goes on to run, outside the sandbox."""
        programs = filter(None, map(find_program, (*PROGRAMS, "rg", "git")))
        return list(map(self._resolved, (sys.prefix, *programs)))

    def _is_secret(self, path: Path) -> bool:
        """It stays so until the rules change, or a command could uncover it by having git track it."""
        ever = (path, *self._files.allow)
        now = (*ever, changed_at(path))
        if not self._secrets.get(ever) and now not in self._secrets:
            self._secrets[ever] = self._secrets[now] = bool(self._files.secrets_among([path]))
        return self._secrets[ever]

    def _notable(self) -> list[Path]:
        """Repositories, sockets and files with a secret's name. Only changed folders are listed again."""
        folders, notable = list(map(str, self._files.folders)), []
        for folder in folders:  # The list grows on the way.
            try:
                changed = os.stat(folder).st_ctime_ns
                listing = self._listings.get(folder)
                if not listing or listing[0] != changed:
                    is_settled = time.time() - changed / 1e9 > _SETTLED_SECONDS
                    listing = self._listings[folder] = (changed if is_settled else 0, *_list(folder))
            except OSError:
                continue
            folders += listing[1]
            notable += listing[2]
        return notable


def _version_of(path: Path) -> int:
    """A repository counts as the same whatever is committed to it."""
    return 0 if path.name == ".git" else changed_at(path)


def _list(folder: str) -> tuple[list[str], list[Path]]:
    """The folders to search next, and the notable entries."""
    if _is_closed(Path(folder)):
        return [], [Path(folder)]
    inner, notable = [], []
    with os.scandir(folder) as entries:
        for entry in entries:
            is_folder = entry.is_dir(follow_symlinks=False)
            if is_folder and entry.name not in _NOT_SEARCHED:
                inner.append(entry.path)
            elif (
                entry.name == ".git" or has_secret_name(entry.name) or not (entry.is_file() or entry.is_dir())
            ):
                notable.append(Path(entry.path))
    return sorted(inner), sorted(notable)


def _is_closed(path: Path) -> bool:
    """A folder that cannot be searched is hidden, since a command could open it again with chmod."""
    return os.path.isdir(path) and not os.access(path, os.R_OK | os.X_OK)


def _named_by_git(checkout: Path, version: object) -> list[Path]:
    """Hooks that are kept elsewhere, and files that its config includes. A new `version` renews a cache."""
    return [path for path in runs_later_in(checkout) if not (path / "HEAD").exists()]  # Not the git folder.


def _host_sockets(notable: list[Path]) -> list[Path]:
    """A read-only mount does not stop a connection. The kernel lists each by the name it was bound with."""
    with open("/proc/net/unix", "rb") as table:
        names = sorted(
            {os.fsdecode(row[7]).rstrip("\n") for line in table if len(row := line.split(None, 7)) > 7}
        )
    last_parts = set(map(os.path.basename, names))
    found = [
        *(Path(name) for name in names if name.startswith("/")),
        *(p for p in notable if p.name in last_parts),
    ]
    return [path for path in found if os.path.exists(path) and path.is_socket()]


@cache
def _program_folders() -> tuple[Path, ...]:
    return tuple(map(Path, filter(os.path.isabs, (sys.prefix, "/run/current-system", *os.get_exec_path()))))


def _existing(paths: Iterable[str | Path]) -> list[Path]:
    """Resolved."""
    return [resolved(path) for path in paths if os.path.exists(path)]

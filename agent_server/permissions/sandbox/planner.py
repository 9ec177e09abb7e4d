"""Decides what one sandboxed command may see and write."""

import os
import sys
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from agent_server.paths import xdg_folder
from agent_server.permissions.files.credentials import credential_stores, credential_variables
from agent_server.permissions.files.policy import FilePolicy
from agent_server.permissions.files.tracked import TrackedFiles
from agent_server.permissions.sandbox.caches import Caches
from agent_server.permissions.sandbox.git import use as git_use
from agent_server.permissions.sandbox.git.aids import Excludes
from agent_server.permissions.sandbox.git.config import DRAFT
from agent_server.permissions.sandbox.inspector import Inspector
from agent_server.permissions.sandbox.settings_copies import SettingsCopies
from agent_server.permissions.sandbox.view import with_links
from agent_server.settings import SandboxSettings
from eco.command.parse import Command, parse_command
from eco.private_files import make_private_folder
from tools.paths import is_within, resolved
from tools.process.holder import PROGRAMS
from tools.process.mounts import TMP, VAR_TMP, SandboxPlan
from tools.process.sandbox import SandboxedCommand
from tools.process.spawn import find_program

# Each entry of these is listed, so that a program can tell that it has no settings there.
_LISTED_AT_HOME = (".", ".config", ".local/share", ".local/state")
_SETTINGS_FOLDERS = (".claude", ".codex", ".cursor", ".gemini", ".vscode")
_VARIABLES = {
    "npm_config_update_notifier": "false",  # Its look at the registry would count as blocked.
    "UV_LINK_MODE": "copy",  # The cache is another mount, to which no hard link can be made.
}


class Planner:
    def __init__(
        self, files: FilePolicy, settings: SandboxSettings, inspector: Inspector, folder: Path
    ) -> None:
        self._files = files
        self._settings = settings
        self._inspector = inspector
        self._copies = folder / "shown"
        self._excludes = Excludes(self._copies)
        self._home = resolved(os.path.expanduser("~"))
        self._stores = credential_stores()
        self._withheld = credential_variables()
        self._settings_copies = SettingsCopies(files, self._copies)
        self._caches: Caches | None = None

    def plan(self, command: SandboxedCommand) -> SandboxPlan:
        """Returns the plan for a command, going by the inspector's latest look at the disk."""
        files, inspector = self._files, self._inspector
        for folder in (files.sandbox_tmp, files.saved_outputs, self._copies):
            make_private_folder(folder)
        parsed = parse_command(command.text)
        writable = self._writable(parsed)
        readable = self._readable(command)
        granted = inspector.granted_paths()
        self._caches = self._caches or Caches(files.folders[0], writable, readable)
        copies = self._settings_copies.substitutes(writable, command.opened)

        stores = [path for path in self._closed_stores(granted) if path not in copies]
        hidden = [*stores, *inspector.denied, *inspector.secrets.hidden, *inspector.findings.closed]
        hidden += self._host_sockets()
        read_only = [*self._read_only(command, parsed, writable), *files.unwritable.existing()]

        links, drafts = {}, {}
        for config in inspector.drafted_configs():
            try:
                drafts[config.parent / DRAFT.parent] = inspector.drafts.prepare(config)
                links[config] = DRAFT
            except OSError:  # The repository is another user's, say.
                read_only.append(config)
                hidden += files.secrets_among([config])

        listed = _existing(self._home / name for name in _LISTED_AT_HOME)
        return SandboxPlan(
            writable=(*writable, files.sandbox_tmp),
            readable=tuple(readable),
            veiled=tuple(folder for folder in listed if not is_within(folder, [*writable, *granted])),
            read_only=tuple(read_only),
            hidden=tuple(path for path in hidden if path not in command.opened),
            denied=tuple(inspector.denied),
            pinned=(*stores, *inspector.denied, *read_only, *links),
            links=links,
            substitutes=self._caches.substitutes | copies | drafts,
            overlays=tuple(self._caches.overlays),
            tmp=files.sandbox_tmp,
            variables=self._variables(readable),
            withheld=self._withheld,
            network=command.network or self._settings.network,
        )

    def close(self) -> None:
        if self._caches:
            self._caches.close()

    def _writable(self, command: Command) -> list[Path]:
        """From a subfolder, only git is lent the rest of the repository.

        Other commands cannot lock the index then, so a `git switch` inside a script fails before it begins.
        """
        folders = [*self._files.folders, *self._inspector.extra_folders]
        for checkout in self._inspector.checkouts.around_working_folders():
            if git_use.changes_work_tree(command) and not is_within(checkout.work_tree, folders):
                folders.append(checkout.work_tree)
            may_commit = git_use.runs_git(command) or is_within(checkout.work_tree, folders)
            if may_commit and not is_within(checkout.common_folder, folders):
                folders.append(checkout.common_folder)
        return [folder for folder in folders if resolved(folder) == folder and os.path.exists(folder)]

    def _readable(self, command: SandboxedCommand) -> list[Path]:
        paths = [*self._inspector.shown_paths(), *with_links(command.opened), self._copies]
        denied = set(self._inspector.denied)
        ours = (self._files.saved_outputs, self._copies)
        return [path for path in dict.fromkeys(paths) if path in ours or denied.isdisjoint(path.parents)]

    def _closed_stores(self, granted: list[Path]) -> list[Path]:
        """Returns the credential stores that no rule has opened."""
        return [
            path
            for path in _existing(self._stores)
            if not self._files.is_opened(path) and path not in granted
        ]

    def _variables(self, shown: list[Path]) -> dict[str, str]:
        inspector = self._inspector
        for_git = self._excludes.variables(
            inspector.hidden_in_project(), inspector.checkouts, self._files.folders
        )
        # A project under /tmp takes up a name there, which a program may want. /var/tmp is the same folder.
        is_tmp_taken = any(is_within(path, [TMP]) for path in shown)
        return _VARIABLES | for_git | {"TMPDIR": str(VAR_TMP if is_tmp_taken else TMP)}

    def _read_only(self, command: SandboxedCommand, parsed: Command, writable: list[Path]) -> list[Path]:
        """Returns the protected paths that need a mount, less those that the user has opened."""
        paths = []
        for path in self._protected(command, parsed):
            is_opened = any(is_within(opened, [path]) for opened in command.opened)
            if is_within(path, writable) and not is_opened:
                paths.append(path)
        return paths

    def _protected(self, command: SandboxedCommand, parsed: Command) -> list[Path]:
        """What runs later is read-only, unless git may have to replace it. Then it is only watched."""
        checkouts = self._inspector.checkouts
        protected = [*self._own_files, *(checkout.common_folder / "hooks" for checkout in checkouts.users)]
        for checkout in checkouts.around_working_folders():
            if checkout.git_folder != checkout.work_tree / ".git":
                protected.append(checkout.work_tree / ".git")  # A file that names the git folder.

        runs_git = git_use.runs_git(parsed)
        for path in self._inspector.watched:
            if not self._may_be_replaced(path, command, runs_git):
                protected.append(path)
                if command.in_background and self._is_in_a_settings_folder(path, command):
                    protected.append(path.parent)
        return [path for path in dict.fromkeys(protected) if os.path.exists(path) and resolved(path) == path]

    def _is_in_a_settings_folder(self, path: Path, command: SandboxedCommand) -> bool:
        """A mount on all of `.claude` covers a missing file too, and outlasts an editor's save by renaming.

        So whatever changes there while only a dev server runs is known to be the user's.
        """
        if path.parent.name not in _SETTINGS_FOLDERS:
            return False
        work = (command.cwd, *self._files.folders, *self._inspector.findings.checkouts)
        return not any(is_within(folder, [path.parent]) for folder in work)

    def _may_be_replaced(self, path: Path, command: SandboxedCommand, runs_git: bool) -> bool:
        checkout = self._inspector.checkouts.holding(path)
        if not checkout or checkout.work_tree == self._home:
            return False
        if runs_git or command.in_background:
            return runs_git
        # A script may switch branches, and an install may write its hooks again.
        return os.path.isdir(path) or (os.path.isfile(path) and str(path) in TrackedFiles())

    @cached_property
    def _own_files(self) -> list[Path]:
        """The server's settings, and what it goes on to run outside the sandbox."""
        settings = [self._files.settings_file, xdg_folder("XDG_CONFIG_HOME", ".config")]
        programs = filter(None, map(find_program, (*PROGRAMS, "rg", "git")))
        return [*map(resolved, settings), *map(resolved, (sys.prefix, sys.base_prefix, *programs))]

    def _host_sockets(self) -> list[Path]:
        """A read-only mount does not stop a connection. The kernel lists each by its name when bound."""
        names: set[str] = set()
        with open("/proc/net/unix", "rb") as table:
            for row in table:
                names.update(os.fsdecode(name).rstrip("\n") for name in row.split(None, 7)[7:])
        last_parts = set(map(os.path.basename, names))
        sockets = [Path(name) for name in sorted(names) if name.startswith("/")]
        sockets += [path for path in self._inspector.findings.special if path.name in last_parts]
        return [path for path in _existing(sockets) if path.is_socket()]


def _existing(paths: Iterable[Path]) -> list[Path]:
    """Returns those that exist, resolved."""
    return [resolved(path) for path in paths if os.path.exists(path)]

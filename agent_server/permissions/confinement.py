"""Decides what a sandboxed command may write and see, anew for each command."""

import os
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from agent_server.paths import state_folder, xdg_folder
from agent_server.permissions.files.disk import resolved
from agent_server.permissions.files.policy import FilePolicy
from agent_server.permissions.files.protected import RUNS_LATER, runs_later_in
from agent_server.permissions.files.secrets import has_secret_name
from agent_server.settings import SandboxSettings
from eco.tee import make_private_folder
from tools.process.mounts import SandboxPlan, is_within
from tools.process.sandbox import PROGRAMS
from tools.process.spawn import find_program

_CREDENTIALS_AT_HOME = (
    *(".ssh", ".gnupg", ".netrc", ".git-credentials", ".password-store", ".local/share/keyrings"),
    *(".aws", ".azure", ".kube", ".oci", ".boto", ".s3cfg", ".vault-token", ".pgpass", ".my.cnf"),
    *(".terraformrc", ".terraform.d/credentials.tfrc.json", ".docker", ".cache/huggingface/token"),
    *(".npmrc", ".yarnrc.yml", ".pypirc", ".cargo/credentials", ".cargo/credentials.toml"),
    *(".gem/credentials", ".m2/settings.xml", ".gradle/gradle.properties"),
    *(".mozilla", ".Xauthority", ".bash_history", ".zsh_history"),
    *(".claude.json", ".claude/.credentials.json", ".claude/projects", ".codex/auth.json", ".codex/sessions"),
    *(".gemini/oauth_creds.json", ".pi/agent/auth.json"),
)
_CREDENTIALS_IN_CONFIG = (
    *("gcloud", "gh", "glab-cli", "hub", "doctl", "rclone", "op", "sops", "github-copilot"),
    *("git/credentials", "containers/auth.json", "pypoetry/auth.toml", "google-chrome", "chromium"),
)
_CREDENTIAL_VARIABLES = (
    *("GNUPGHOME", "KUBECONFIG", "DOCKER_CONFIG", "GH_CONFIG_DIR", "NETRC", "XAUTHORITY"),
    *("AWS_SHARED_CREDENTIALS_FILE", "GOOGLE_APPLICATION_CREDENTIALS", "CLOUDSDK_CONFIG", "AZURE_CONFIG_DIR"),
)
# The files of a git folder that name programs, or another folder to take those from.
_GIT_CONTROLS = ("config", "hooks", "commondir", "config.worktree")
_NOT_SEARCHED = {".git", "node_modules", "site-packages", "__pycache__"}
_SETTLED_SECONDS = 2  # A folder that changed less long ago may change again and keep its timestamp.


class Confinement:
    def __init__(self, files: FilePolicy, settings: SandboxSettings) -> None:
        self._files = files
        self._settings = settings
        self._listings: dict[str, tuple[int, list[str], list[Path]]] = {}
        self._secrets: dict[tuple[object, ...], bool] = {}
        # Each is settled when first needed, since later a command may have changed what it rests on.
        self._resolved = cache(lambda name: resolved(Path(os.path.expanduser(name))))
        self._git_folder_of = cache(_git_folder_of)
        self._named_by_git = cache(_named_by_git)

    def plan(self) -> SandboxPlan:
        files = self._files
        make_private_folder(files.saved_outputs)
        git_folders = list(filter(None, map(self._git_folder_of, files.folders)))
        named = [*files.folders, *git_folders, *map(self._resolved, self._settings.writable)]
        folders = [folder for folder in named if os.path.realpath(folder) == str(folder) and folder.exists()]
        notable = [path for folder in files.folders for path in self._notable_in(str(folder))]

        hidden = _existing([*_credential_stores(), *_host_sockets(notable), *files.unreadable.existing()])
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
            guarded=tuple(path for path in guarded if os.path.islink(path) or not os.path.exists(path)),
            network=self._settings.network,
        )

    def _running_later(self, notable: list[Path]) -> Iterator[Path]:
        folders, nested = self._files.folders, [path.parent for path in notable if path.name == ".git"]
        yield from (folder / name for folder in folders for name in RUNS_LATER if name != ".git")
        for checkout in dict.fromkeys([*folders, *nested]):
            entry = checkout / ".git"
            if entry.is_symlink() or entry.is_file():
                yield entry
            if git_folder := resolved(entry) if entry.is_dir() else self._git_folder_of(checkout):
                controls = [
                    inner / name for inner in _with_inner_git_folders(git_folder) for name in _GIT_CONTROLS
                ]
                yield from controls
                version = tuple(map(os.path.getctime, filter(os.path.exists, controls)))
                yield from self._named_by_git(checkout, version)

    def _own_programs(self) -> list[Path]:
        """What the server itself goes on to run, outside the sandbox."""
        programs = filter(None, map(find_program, (*PROGRAMS, "rg", "git")))
        return list(map(self._resolved, (sys.prefix, *programs)))

    def _is_secret(self, path: Path) -> bool:
        """It stays so until the rules change, or a command could uncover it by having git track it."""
        ever = (path, *self._files.allow)
        now = (*ever, os.path.exists(path) and os.path.getctime(path))
        if not self._secrets.get(ever) and now not in self._secrets:
            self._secrets[ever] = self._secrets[now] = bool(self._files.secrets_among([path]))
        return self._secrets[ever]

    def _notable_in(self, root: str) -> Iterator[Path]:
        """Repositories, sockets and files with a secret's name. Only changed folders are listed again."""
        waiting = [root]
        while waiting:
            with suppress(OSError):
                changed = os.stat(folder := waiting.pop()).st_ctime_ns
                listing = self._listings.get(folder)
                if not listing or listing[0] != changed:
                    is_settled = time.time() - changed / 1e9 > _SETTLED_SECONDS
                    listing = self._listings[folder] = (changed if is_settled else 0, *_list(folder))
                waiting += listing[1]
                yield from listing[2]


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


def _git_folder_of(folder: Path) -> Path | None:
    """The git folder that a commit here writes to, which may lie outside.

    A `.git` file can name any folder, so it counts only for a worktree that names it back, or a submodule.
    """
    entries = [parent / ".git" for parent in (folder, *folder.parents) if os.path.exists(parent / ".git")]
    if not entries or entries[0].is_symlink():
        return None
    if entries[0].is_dir():
        return entries[0]
    with suppress(OSError, ValueError):
        named = resolved(entries[0].parent / entries[0].read_text().removeprefix("gitdir:").strip())
        if is_within(named, entries[1:]) and named.parent.name != "worktrees":
            return named
        if resolved(named / (named / "gitdir").read_text().strip()) == entries[0]:
            return named.parent.parent if named.parent.name == "worktrees" else None
    return None


def _named_by_git(checkout: Path, version: object) -> list[Path]:
    """Hooks that are kept elsewhere, and files that its config includes. A new `version` renews a cache."""
    return [path for path in runs_later_in(checkout) if not (path / "HEAD").exists()]  # Not the git folder.


def _with_inner_git_folders(folder: Path) -> Iterator[Path]:
    """It, and those of its worktrees and submodules."""
    yield folder
    for kind in ("worktrees", "modules"):
        for parent, inner, names in os.walk(folder / kind):
            if "HEAD" in names:
                inner.clear()
                yield from _with_inner_git_folders(Path(parent))


def _credential_stores() -> list[str | Path]:
    home, own_settings = os.path.expanduser("~"), xdg_folder("XDG_CONFIG_HOME", ".config")
    configs = {f"{home}/.config", str(own_settings.parent)}
    return [
        own_settings,
        state_folder(),
        *(f"{home}/{name}" for name in _CREDENTIALS_AT_HOME),
        *(f"{folder}/{name}" for folder in sorted(configs) for name in _CREDENTIALS_IN_CONFIG),
        *(path for name in _CREDENTIAL_VARIABLES for path in os.environ.get(name, "").split(os.pathsep)),
    ]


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
    return [Path(os.path.realpath(path)) for path in paths if os.path.exists(path)]

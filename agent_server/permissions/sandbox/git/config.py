"""Lets commands change git's settings, but not those that start programs.

In the sandbox, a repository's `.git/config` is a symlink to a draft, which git follows. So `git push -u`
works as usual, while the real file, which the user's own git reads, stays out of reach. After the command,
the harmless changes are copied over, and the user is asked about the others.
"""

import os
import re
import stat
import tempfile
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from agent_server.paths import opaque_name
from agent_server.permissions.files.secrets import without_logins
from agent_server.permissions.sandbox.git.run import run_git
from eco.private_files import make_private_folder, write_private

DRAFT = Path("sandbox-draft/config")
"""Where the draft appears, from the git folder. The link is relative so that `cp -r` makes a true copy."""

_MOST_BYTES = 8 << 20  # A judgement: far above any config or hook, and still quick to read.
# What everyday work stores. None of it names a program, a file or a repository.
_HARMLESS = re.compile(
    r"""
      core \. (?:repositoryformatversion|filemode|bare|logallrefupdates|sparsecheckout.*)
    | core \. (?:ignorecase|symlinks|autocrlf|eol|quotepath|precomposeunicode)
    | (?:user|advice|extensions|color|rerere|index) \. .*
    | branch \. .* \. (?:merge|rebase|description|vscode-merge-base|gh-merge-base)
    | (?:remote|submodule) \. .* \. (?:fetch|active|mirror|tagopt|prune|promisor|partialclonefilter)
    | remote \. .* \. gh-resolved
    | pull \. (?:rebase|ff) | push \. (?:default|autosetupremote|followtags) | fetch \. prune
    | rebase \. auto(?:squash|stash) | merge \. (?:ff|conflictstyle) | submodule \. active
    | (?:commit|tag) \. gpgsign | init \. defaultbranch | gc \. auto | lfs \. repositoryformatversion
    """,
    re.VERBOSE,
)
# A repository on this machine may have hooks that a command wrote, and a push would run them.
_NAMES_A_REPOSITORY = re.compile(r"(?:remote|submodule)\..*\.(?:push)?url|branch\..*\.(?:push)?remote")
_NOT_A_PATH = re.compile(r"(?:https?|ssh|git)://\w.*|\w[\w.@-]*:[\w~/].*|\w[\w-]*|\.")  # Or a remote's name.

GitSettings = dict[str, list[str]]


class ConfigEdit:
    """The difference between two versions of a git config, setting by setting."""

    def __init__(self, before: bytes, after: bytes, *, is_new_repository: bool = False) -> None:
        self._is_new_repository = is_new_repository
        self._old = _parse(before) or {}
        new = _parse(after)
        self._changes: GitSettings = {}
        if new is not None:
            names = dict.fromkeys([*new, *self._old])
            self._changes = {
                name: new.get(name, []) for name in names if new.get(name) != self._old.get(name)
            }
        self._harmful = {_group_of(name) for name in self._changes if not self._is_harmless(name)}
        self.is_harmless = new is not None and not self._harmful

    def apply(self, config: bytes, *, harmless_only: bool) -> bytes:
        """Returns `config` with the changes made in it. Its comments and other settings stay."""
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "config")
            file.write_bytes(config)
            for name, values in self._changes.items():
                if harmless_only and _group_of(name) in self._harmful:
                    continue
                git_config = (file.parent, "config", "--file", file)
                if not values:
                    run_git(*git_config, "--unset-all", "--", name)
                for number, value in enumerate(values):
                    run_git(*git_config, "--add" if number else "--replace-all", "--", name, value)
            return file.read_bytes()

    def _is_harmless(self, name: str) -> bool:
        if _HARMLESS.fullmatch(name):
            return True
        if _NAMES_A_REPOSITORY.fullmatch(name):
            added = set(self._changes[name]).difference(self._old.get(name, ()))
            return self._is_new_repository or all(map(_NOT_A_PATH.fullmatch, added))
        return name == "core.worktree" and self._is_new_repository  # A submodule's.


class ConfigDrafts:
    def __init__(self, folder: Path) -> None:
        self._folder = folder  # Commands can write the drafts, so those are never followed or trusted.
        self._handed_out: dict[Path, bytes] = {}

    def prepare(self, config: Path) -> Path:
        """Returns the draft's folder. It is updated, unless it has unmerged edits. Raises OSError."""
        draft = self._path(config)
        make_private_folder(draft.parent)
        mount_point = config.parent / DRAFT.parent
        mount_point.mkdir(exist_ok=True)
        if mount_point.is_symlink():
            raise OSError(f"{mount_point} is a link")
        current = without_logins(read_plain_file(config) or b"")
        handed_out = self._handed_out.get(config)
        if handed_out is None or (handed_out != current and read_plain_file(draft) == handed_out):
            write_private(draft, current)
            self._handed_out[config] = current
        return draft.parent

    def take_edits(self) -> dict[Path, ConfigEdit]:
        """Returns what commands have changed in each config's draft since the last call."""
        edits = {}
        for config, handed_out in list(self._handed_out.items()):
            edited = read_plain_file(self._path(config))
            if edited is None:
                del self._handed_out[config]
            elif edited != handed_out:
                edits[config] = ConfigEdit(handed_out, edited)
                self._handed_out[config] = edited
        return edits

    def _path(self, config: Path) -> Path:
        return self._folder / opaque_name(str(config)) / DRAFT.name


def read_plain_file(path: Path) -> bytes | None:
    """Returns None for a symlink, a pipe or a huge file, any of which a command may have put there."""
    with suppress(OSError), open(path, "rb", opener=_open_plainly) as file:
        status = os.fstat(file.fileno())
        if stat.S_ISREG(status.st_mode) and status.st_size <= _MOST_BYTES:
            return file.read()
    return None


def unlink_copied_config(git_folder: Path) -> None:
    """A copy of a repository that was made in the sandbox gets a plain config again."""
    config = git_folder / "config"
    with suppress(OSError):
        if config.readlink() == DRAFT and not (git_folder / DRAFT.parent).is_symlink():
            (git_folder / DRAFT).replace(config)


def is_being_copied(control: Path) -> bool:
    """Whether it is a config that links to a draft which `cp -r` has not come to yet."""
    is_link = control.name == "config" and os.path.islink(control)
    return is_link and control.readlink() == DRAFT and not os.path.lexists(control.parent / DRAFT)


def rewrite_in_place(config: Path, content: bytes) -> None:
    """Replacing the file instead would drop the mount that keeps running commands away from it."""
    with suppress(OSError), open(config, "r+b", opener=_open_plainly) as file:
        if file.read() != content:
            file.seek(0)
            file.write(content)
            file.truncate()


def _group_of(name: str) -> str:
    """The settings of one remote or branch stand or fall together: `remote.fork` for `remote.fork.url`."""
    return name.rpartition(".")[0] if name.count(".") > 1 else name


def _open_plainly(path: str, flags: int) -> int:
    return os.open(path, flags | os.O_NOFOLLOW | os.O_NONBLOCK)


def _parse(config: bytes) -> GitSettings | None:
    options = ["--null", "--no-includes", "--file", "-", "--list"]
    listed = run_git(Path("/"), "config", *options, stdin=os.fsdecode(config))
    if listed is None:
        return None
    settings = defaultdict(list)
    for setting in listed.split("\0")[:-1]:
        name, has_value, value = setting.partition("\n")
        settings[name].append(value if has_value else "true")
    return dict(settings)

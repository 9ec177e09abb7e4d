"""Watches the files that run later, such as hooks and other agents' settings, for unapproved content.

git must be free to replace the ones that it tracks, and no mount can stop a missing one from being made. So
they are compared before and after, and judged by their content. A new version passes if people committed it
or git merged it from theirs, if the file held it earlier (`git stash pop`), or if the user has approved it.
Removing one runs nothing.
"""

import os
import shutil
import stat
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from msgspec import Struct

from agent_server.permissions.sandbox.git.checkouts import Checkouts
from agent_server.permissions.sandbox.git.config import ConfigEdit
from agent_server.permissions.sandbox.git.history import CommitHistory, is_merge
from agent_server.permissions.sandbox.stored import ProjectRecord
from agent_server.permissions.sandbox.versions import FileCopy, require_no_link_above
from eco.private_files import make_private_folder
from tools.paths import is_within, resolved

_CONFIGS = ("config", "config.worktree")
_MOST_MERGED_VERSIONS = 6  # A judgement. Each pair of them costs a run of git; older ones lead to a question.


@dataclass
class Doubt:
    """A change that needs the user's word."""

    path: Path
    before: FileCopy | None
    after: FileCopy
    is_held_back: bool = False
    """Whether the file is as `before` meanwhile. git's settings are, as editors run git all the time."""


class WatchState(Struct, frozen=True):
    """What a watch in another process needs, to go on from here."""

    trusted: dict[Path, FileCopy]
    touched: set[Path]
    seen: set[tuple[Path, int, str]]


class RunsLaterWatch:
    def __init__(self, checkouts: Checkouts, record: ProjectRecord, held_folder: Path) -> None:
        self.trusted: dict[Path, FileCopy] = {}
        self.touched: set[Path] = set()
        """What a command may have changed since it was trusted. A save by the user does not clear that."""
        self._checkouts = checkouts
        self._record = record
        self._held_folder = held_folder
        self._seen: set[tuple[Path, int, str]] = set()
        self._earlier: dict[Path, list[bytes | None]] = defaultdict(list)
        self._new_configs: set[Path] = set()
        self._states: dict[Path, tuple[tuple[int, ...], FileCopy]] = {}

    def state(self) -> WatchState:
        return WatchState(dict(self.trusted), set(self.touched), set(self._seen))

    def restore(self, state: WatchState) -> None:
        self.trusted, self.touched, self._seen = state.trusted, state.touched, state.seen

    def glance(self, roots: Iterable[Path], may_be_agents: Callable[[Path], bool]) -> None:
        """Notes whose each change is while that can be told, and leaves the judging to `doubts`."""
        for path, state in list(self._scan(roots)):
            self._attribute(path, state, may_be_agents)

    def doubts(self, roots: Iterable[Path], may_be_agents: Callable[[Path], bool]) -> list[Doubt]:
        """Returns the changes at or below the roots that do not pass, and trusts all others from now on."""
        roots = set(roots)
        present = dict(self._scan(roots))
        for path in self.trusted.keys() - present.keys():
            if not roots.isdisjoint((path, *path.parents)) or not os.path.lexists(path):
                del self.trusted[path]

        self.touched = set(filter(os.path.lexists, self.touched))

        doubts = []
        for path, state in present.items():
            self._attribute(path, state, may_be_agents)
            if path not in self.touched:
                continue
            if self._is_known(path, state):
                self._trust(path, state)
            else:
                doubts.append(Doubt(path, self.trusted.get(path), state))
        for doubt in self._explained_by_history(doubts):
            self._trust(doubt.path, doubt.after)
            doubts.remove(doubt)
        return doubts

    def git_doubts(self, controls: Iterable[Path], may_be_agents: Callable[[Path], bool]) -> list[Doubt]:
        """As `doubts`, for the controls of git folders. What does not pass is held back at once."""
        held_back = []
        for doubt in self.doubts(controls, lambda path: may_be_agents(path) and not _is_stock(path)):
            if doubt.path.name in _CONFIGS and doubt.after.content is not None and not doubt.after.is_link:
                before = doubt.before and doubt.before.content
                if before is None:
                    self._new_configs.add(doubt.path)  # A clone writes its config in several steps.
                is_new = doubt.path in self._new_configs
                edit = ConfigEdit(before or b"", doubt.after.content, is_new_repository=is_new)
                if edit.is_harmless:
                    self._trust(doubt.path, doubt.after)
                    continue
                harmless = edit.apply(before or b"", harmless_only=True)
                doubt.before = FileCopy.of_content(harmless, doubt.after.mode)
            with suppress(OSError):  # It is tried again if the user says no.
                self.take_back(doubt, self._held_folder / os.urandom(4).hex())
                doubt.is_held_back = True
            held_back.append(doubt)
        return held_back

    def accept(self, roots: Iterable[Path]) -> None:
        """Trusts the files at or below the roots as they are now."""
        for path, state in self._scan(roots):
            self._trust(path, state)

    def link_targets(self) -> list[Path]:
        return [resolved(path) for path, state in self.trusted.items() if state.is_link]

    def keep(self, doubt: Doubt) -> None:
        """Raises OSError."""
        if doubt.is_held_back:
            if dict(self._scan([doubt.path])).get(doubt.path) != doubt.before:
                raise OSError("it has changed again")
            doubt.after.write(doubt.path)
        self._trust(doubt.path, doubt.after)
        self._record.add(approved=[doubt.after.blob])

    def take_back(self, doubt: Doubt, aside: Path) -> None:
        """Puts the earlier version back, and the other one at `aside`. Raises OSError."""
        make_private_folder(aside.parent)
        if doubt.is_held_back:
            doubt.after.write(resolved(aside))
            return

        folder = doubt.path.parent
        require_no_link_above(doubt.path)
        if not os.access(folder, os.W_OK):
            folder.chmod(folder.stat().st_mode | stat.S_IWUSR)
        if os.path.lexists(doubt.path):
            shutil.move(doubt.path, aside)
        self.touched.discard(doubt.path)
        if doubt.before:
            doubt.before.write(doubt.path)
            self._trust(doubt.path, doubt.before)
        elif folder.name.startswith("."):
            with suppress(OSError):  # An empty .vscode or .husky would be litter.
                folder.rmdir()

    def _attribute(self, path: Path, state: FileCopy, may_be_agents: Callable[[Path], bool]) -> None:
        """Trusts a change that no command can have had a part in, and marks any other as touched."""
        if state == self.trusted.get(path):
            self.touched.discard(path)
        elif path in self.touched or may_be_agents(path):
            self.touched.add(path)
        else:
            self._trust(path, state)

    def _trust(self, path: Path, state: FileCopy) -> None:
        self.touched.discard(path)
        if (earlier := self.trusted.get(path)) and earlier != state:
            self._earlier[path].append(earlier.content)
        self.trusted[path] = state
        self._seen.add(_identity(path, state))

    def _is_known(self, path: Path, state: FileCopy) -> bool:
        return _identity(path, state) in self._seen or state.blob in self._record.read().approved

    def _explained_by_history(self, doubts: list[Doubt]) -> list[Doubt]:
        by_history = defaultdict(list)
        for doubt in doubts:
            checkout = self._checkouts.holding(doubt.path)
            if checkout in self._checkouts.users and not is_within(doubt.path, [checkout.work_tree / ".git"]):
                by_history[self._checkouts.users[checkout]].append(doubt)

        explained = []
        for history, own_doubts in by_history.items():
            committed = history.committed_versions([doubt.path for doubt in own_doubts])
            for doubt in own_doubts:
                versions = committed.get(doubt.path, [])
                if doubt.after.is_among(versions) or self._is_merged(doubt, versions, history):
                    explained.append(doubt)
        return explained

    def _is_merged(self, doubt: Doubt, versions: list[tuple[int, str]], history: CommitHistory) -> bool:
        """Two people may have changed different lines, and then no commit of theirs holds the result."""
        before, after = doubt.before, doubt.after
        if not (before and before.content and after.content) or before.git_mode != after.git_mode:
            return False
        newest = list(dict.fromkeys(blob for _, blob in versions))[:_MOST_MERGED_VERSIONS]
        others = [*map(history.content_of, newest), *self._earlier[doubt.path][-2:]]  # One may be stashed.
        return is_merge(after.content, before.content, list(dict.fromkeys(filter(None, others))))

    def _scan(self, roots: Iterable[Path]) -> Iterator[tuple[Path, FileCopy]]:
        """No symlink is followed. Where `.claude` is one, it stands in for `.claude/settings.json`."""
        paths = [root.parent if os.path.islink(root.parent) else root for root in roots]
        for path in paths:  # The list grows on the way.
            try:
                status = os.lstat(path)
            except OSError:
                continue
            if stat.S_ISDIR(status.st_mode):
                with suppress(OSError):  # One that cannot be listed counts as a file that cannot be read.
                    paths += list(path.iterdir())
                    continue
            stamp = (status.st_ino, status.st_size, status.st_ctime_ns)
            if path not in self._states or self._states[path][0] != stamp:
                self._states[path] = (stamp, FileCopy.read(path, status))
            yield path, self._states[path][1]


def _identity(path: Path, state: FileCopy) -> tuple[Path, int, str]:
    """A version that was trusted once is the same one in any folder."""
    return Path(path.name), state.git_mode, state.blob


def _is_stock(control: Path) -> bool:
    """Whether it is as `git init` or `git worktree add` makes it, and so starts nothing."""
    if control.name == "commondir" and control.parent.parent.name == "worktrees":
        with suppress(OSError):
            return control.is_file() and control.read_bytes().strip() in (b"", b"../..")
    return control.parent.name == "hooks" and control.suffix == ".sample"

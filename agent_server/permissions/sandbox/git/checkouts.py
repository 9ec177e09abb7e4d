"""The git repositories in and around the working folders, and which of them the agent made."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from agent_server.paths import opaque_name
from agent_server.permissions.files.repositories import folder_named_by, git_folder_of
from agent_server.permissions.sandbox.git.history import CommitHistory
from agent_server.permissions.sandbox.git.run import git_list
from agent_server.permissions.sandbox.stored import ProjectRecord
from tools.paths import is_within, resolved


@dataclass(frozen=True)
class Checkout:
    work_tree: Path
    git_folder: Path
    """Has its HEAD and index."""
    common_folder: Path
    """Has its config, hooks and objects. It is the git folder, except for a linked worktree."""


class Checkouts:
    def __init__(self, working_folders: Sequence[Path], record: ProjectRecord) -> None:
        self.users: dict[Checkout, CommitHistory] = {}
        """The user's checkouts, each with its history."""
        self.agents: list[Checkout] = []
        """The clones and worktrees that commands made. Nothing is mounted in them, so they can be removed."""
        self._working_folders = working_folders
        self._record = record
        # Each is settled when first needed, since later a command may have changed what it rests on.
        self._checkout_around = cache(_checkout_around)
        self._local_remotes = cache(_local_remotes)

    @property
    def all(self) -> list[Checkout]:
        return [*self.users, *self.agents]

    def around_working_folders(self) -> list[Checkout]:
        """Their work trees may reach above the working folders, and their git folders may lie elsewhere."""
        return list(dict.fromkeys(filter(None, map(self._checkout_around, self._working_folders))))

    def holding(self, path: Path) -> Checkout | None:
        """Returns the innermost checkout with this path in its work tree."""
        around = (checkout for checkout in self.all if is_within(path, [checkout.work_tree]))
        return max(around, key=lambda checkout: len(checkout.work_tree.parts), default=None)

    def update(self, work_trees: Iterable[Path], may_be_agents: Callable[[Path], bool]) -> None:
        """A new checkout is taken for the agent's if a command could have made it since the last call."""
        known = {checkout.work_tree for checkout in self.users}
        outermost = self.around_working_folders()
        inner = filter(None, map(_checkout_at, work_trees))
        users, agents = {}, []
        for checkout in dict.fromkeys([*outermost, *inner]):
            is_project = checkout in outermost or checkout.work_tree in self._working_folders
            is_new = not is_project and checkout.work_tree not in known
            if is_new and self._is_agents(checkout, may_be_agents(checkout.work_tree)):
                agents.append(checkout)
            else:
                users[checkout] = self.users.get(checkout) or self.new_history(checkout)
        self.users, self.agents = users, agents

    def new_history(self, checkout: Checkout) -> CommitHistory:
        return CommitHistory(checkout.work_tree, {checkout.git_folder, checkout.common_folder}, self._record)

    def needed_elsewhere(self) -> Iterator[Path]:
        """What git reads outside the project: remotes on this machine, and the `.git` of other worktrees."""
        for checkout in self.around_working_folders():
            yield from self._local_remotes(checkout)
            # A worktree that git cannot see counts as deleted, and `git gc` would prune its index and HEAD.
            for pointer in checkout.common_folder.glob("worktrees/*/gitdir"):
                with suppress(OSError, ValueError):
                    entry = (
                        resolved(pointer.parent / pointer.read_text().strip())
                        if pointer.is_file()
                        else pointer
                    )
                    if entry.name == ".git" and folder_named_by(entry) == pointer.parent:
                        yield entry

    def _is_agents(self, checkout: Checkout, by_agent: bool) -> bool:
        try:
            identity = opaque_name(f"{checkout.work_tree} {os.lstat(checkout.work_tree / '.git').st_ino}")
        except OSError:
            return by_agent
        if checkout in self.agents or identity in self._record.read().repositories:
            return True
        if by_agent:
            self._record.add(repositories=[identity])
        return by_agent


def _checkout_at(work_tree: Path) -> Checkout | None:
    """Follows `.git` as git would, wherever that leads."""
    entry = work_tree / ".git"
    git_folder = folder_named_by(entry) or resolved(entry)
    if not os.path.lexists(git_folder / "HEAD"):
        return None
    is_linked = git_folder.parent.name == "worktrees" and os.path.exists(git_folder / "commondir")
    return Checkout(work_tree, git_folder, git_folder.parent.parent if is_linked else git_folder)


def _checkout_around(folder: Path) -> Checkout | None:
    """A repository of the whole home folder does not count for a project in it: all would be shown."""
    common_folder = git_folder_of(folder)
    if not common_folder:
        return None
    work_tree = next(place for place in (folder, *folder.parents) if os.path.exists(place / ".git"))
    if work_tree != folder and is_within(resolved(os.path.expanduser("~")), [work_tree]):
        return None
    checkout = _checkout_at(work_tree)
    return checkout if checkout and checkout.common_folder == common_folder else None


def _local_remotes(checkout: Checkout) -> list[Path]:
    """Returns the git folder of each remote that is a path."""
    found = []
    for setting in git_list(checkout.work_tree, "config", "--null", "--get-regexp", r"^remote\..*\.url$"):
        remote = checkout.work_tree / setting.partition("\n")[2].removeprefix("file://")
        found += [resolved(place) for place in (remote, remote / ".git") if os.path.isfile(place / "HEAD")]
    return found

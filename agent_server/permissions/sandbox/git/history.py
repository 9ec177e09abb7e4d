"""Tells the content that people committed from the content that the agent did.

`git switch` may bring in another version of a hook, which is fine if a person wrote it. But a command can
make commits too, so those are remembered, from one session to the next, and vouch for nothing.
"""

import os
import re
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from agent_server.permissions.files.disk import changed_at
from agent_server.permissions.sandbox.git.run import run_git
from agent_server.permissions.sandbox.stored import ProjectRecord

# From `git log -z --raw --format=%H`: a commit's id, or the new mode, new blob and path of one of its files.
_LOG_ITEM = re.compile(r"(?P<commit>\w{40,})\0|:\d+ (?P<mode>\d+) \w+ (?P<blob>\w+) \w\0(?P<path>[^\0]*)\0")


class CommitHistory:
    """Of one checkout."""

    def __init__(self, work_tree: Path, git_folders: Collection[Path], record: ProjectRecord) -> None:
        self._work_tree = work_tree
        self._git_folders = git_folders
        self._record = record
        self._stamp: list[int] = []
        self._tips: list[str] | None = None

    def update(self, *, by_agent: bool, has_fetched: bool) -> None:
        """Looks for new commits. After a plain fetch, those of the remote branches are other people's."""
        stamp = self._refs_stamp()
        if stamp == self._stamp:
            return
        tips = (run_git(self._work_tree, "rev-list", "--no-walk", "--all") or "").split()
        if by_agent and tips != self._tips:
            revisions = "".join([*(f"{tip}\n" for tip in tips), *(f"^{tip}\n" for tip in self._tips or ())])
            fetched = ["--not", "--remotes"] if has_fetched else []
            new = run_git(
                self._work_tree, "rev-list", "--ignore-missing", "--stdin", *fetched, stdin=revisions
            )
            self._record.add(commits=(new or "").split())
        self._stamp, self._tips = stamp, tips

    def committed_versions(self, paths: Collection[Path]) -> set[tuple[Path, int, str]]:
        """Returns each (path, mode, blob id) that one of these files has in a person's commit."""
        names = [path.relative_to(self._work_tree) for path in paths]
        options = [
            "-z",
            "--raw",
            "--format=%H",
            "--no-abbrev",
            "--no-renames",
            "--root",
            "-m",
            "--full-history",
        ]
        tips = "".join(f"{tip}\n" for tip in self._tips or ())
        log = run_git(self._work_tree, "log", *options, "--stdin", "--", *names, stdin=tips) if tips else ""

        versions = set()
        is_trusted = False
        agents_commits = self._record.read().commits
        for item in _LOG_ITEM.finditer(log or ""):
            if item["commit"]:
                is_trusted = item["commit"] not in agents_commits
            elif is_trusted:
                versions.add((self._work_tree / item["path"], int(item["mode"], 8), item["blob"]))
        return versions

    def _refs_stamp(self) -> list[int]:
        """Changes whenever a ref does, since git replaces a ref by renaming a file in its folder."""
        stamp = []
        for git_folder in self._git_folders:
            stamp += [changed_at(git_folder / name) for name in ("HEAD", "packed-refs", "reftable")]
            for folder, _, _ in os.walk(git_folder / "refs"):
                with suppress(OSError):
                    stamp.append(os.stat(folder).st_ctime_ns)
        return stamp

"""Tells the content that people committed from the content that the agent did.

`git switch` may bring in another version of a hook, which is fine if a person wrote it. But a command can
make commits too, so those are remembered, from one session to the next, and vouch for nothing.
"""

import os
import re
import tempfile
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from itertools import permutations
from pathlib import Path

from agent_server.permissions.files.disk import changed_at
from agent_server.permissions.sandbox.git.run import run_git
from agent_server.permissions.sandbox.stored import ProjectRecord

# From `git log -z --raw --format=%H`: a commit's id, or the new mode, new blob and path of one of its files.
_LOG_ITEM = re.compile(r"(?P<commit>\w{40,})\0|:\d+ (?P<mode>\d+) \w+ (?P<blob>\w+) \w\0(?P<path>[^\0]*)\0")
# `>>>>>>> 0539b27 (Fix the hook)`. The agent can choose the label, so only plain words are overlooked.
_CONFLICT_MARK = re.compile(r"(?m)^(?P<mark><{7}|>{7}) [\w ./-]+(?: \([\w .,:/#-]*\))?$")


class CommitHistory:
    """Of one checkout."""

    def __init__(self, work_tree: Path, git_folders: Collection[Path], record: ProjectRecord) -> None:
        self._work_tree = work_tree
        self._git_folders = git_folders
        self._record = record
        self._stamp: list[int] = []
        self.tips: list[str] | None = None
        """The commits that the refs named at the last update."""

    def update(self, *, may_be_agents: Callable[[], bool], has_fetched: bool) -> None:
        """Looks for new commits. After a plain fetch, those of the remote branches are other people's."""
        stamp = self._refs_stamp()
        if stamp == self._stamp:
            return
        tips = (run_git(self._work_tree, "rev-list", "--no-walk", "--all") or "").split()
        if tips != self.tips and may_be_agents():
            revisions = "".join([*(f"{tip}\n" for tip in tips), *(f"^{tip}\n" for tip in self.tips or ())])
            fetched = ["--not", "--remotes"] if has_fetched else []
            new = run_git(
                self._work_tree, "rev-list", "--ignore-missing", "--stdin", *fetched, stdin=revisions
            )
            self._record.add(commits=(new or "").split())
        self._stamp, self.tips = stamp, tips

    def committed_versions(self, paths: Collection[Path]) -> dict[Path, list[tuple[int, str]]]:
        """Returns each (mode, blob id) that these files have in people's commits, the newest first."""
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
        tips = "".join(f"{tip}\n" for tip in self.tips or ())
        log = run_git(self._work_tree, "log", *options, "--stdin", "--", *names, stdin=tips) if tips else ""

        versions = defaultdict(list)
        is_trusted = False
        agents_commits = self._record.read().commits
        for item in _LOG_ITEM.finditer(log or ""):
            if item["commit"]:
                is_trusted = item["commit"] not in agents_commits
            elif is_trusted:
                versions[self._work_tree / item["path"]].append((int(item["mode"], 8), item["blob"]))
        return versions

    def content_of(self, blob: str) -> bytes | None:
        content = run_git(self._work_tree, "cat-file", "blob", blob)
        return None if content is None else os.fsencode(content)

    def _refs_stamp(self) -> list[int]:
        """Changes whenever a ref does, since git replaces a ref by renaming a file in its folder."""
        stamp = []
        for git_folder in self._git_folders:
            stamp += [changed_at(git_folder / name) for name in ("HEAD", "packed-refs", "reftable")]
            for folder, _, _ in os.walk(git_folder / "refs"):
                with suppress(OSError):
                    stamp.append(os.stat(folder).st_ctime_ns)
        return stamp


def is_merge(result: bytes, ours: bytes, others: Sequence[bytes]) -> bool:
    """Whether git gives `result` when it merges into `ours` the change from one of the others to another.

    It may hold conflicts. A rebase shows their two sides the other way round.
    """
    wanted = _CONFLICT_MARK.sub(r"\g<mark>", os.fsdecode(result))
    has_conflicts = wanted != os.fsdecode(result)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "ours").write_bytes(ours)
        for number, content in enumerate(others):
            (folder / str(number)).write_bytes(content)
        for base, theirs in permutations(map(str, range(len(others))), 2):
            orders = [("ours", base, theirs)]
            if has_conflicts:
                orders.append((theirs, base, "ours"))
            for files in orders:
                merged = run_git(folder, "merge-file", "--stdout", *files, may_fail=has_conflicts)
                if merged and _CONFLICT_MARK.sub(r"\g<mark>", merged) == wanted:
                    return True
    return False

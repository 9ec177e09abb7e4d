"""Notices that git has moved to another commit and left behind files which the sandbox kept from changing.

git reports success then. A command whose text shows such a move is not run, but a script can make one too.
"""

import os
import re
import shlex
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from agent_server.permissions.sandbox.git.checkouts import Checkout
from agent_server.permissions.sandbox.git.config import read_plain_file
from agent_server.permissions.sandbox.git.run import run_git
from agent_server.permissions.sandbox.versions import FileCopy

# A line of HEAD's reflog. A commit or a soft reset moves HEAD too, but is not meant to change the files.
_MOVE = re.compile(rb"(?m)^(?P<old>[0-9a-f]{40,}) (?P<new>[0-9a-f]{40,}) [^\t\n]*\t(?!commit|reset)")
# From `git diff-tree -z`.
_CHANGE = re.compile(
    r":(?P<old_mode>\d+) (?P<mode>\d+) (?P<old_blob>\w+) (?P<blob>\w+) (?P<kind>\w)\0(?P<name>[^\0]*)\0"
)


class HeadMoves:
    """Follows one checkout from the start of one command."""

    def __init__(self, checkout: Checkout) -> None:
        self._work_tree = checkout.work_tree
        self._reflog = checkout.git_folder / "logs/HEAD"
        self._start = 0
        with suppress(OSError):
            self._start = self._reflog.stat().st_size

    def left_behind(self, fixed: Collection[Path]) -> tuple[list[Path], str]:
        """Returns the files that the moves so far did not update, and a command that does."""
        reflog = read_plain_file(self._reflog) or b""
        moves = list(_MOVE.finditer(reflog[self._start :]))
        if not moves:
            return [], ""
        commits = moves[0]["old"].decode(), moves[-1]["new"].decode()
        changes = run_git(self._work_tree, "diff-tree", "-r", "-z", "--ignore-submodules", *commits)

        paths, steps = [], []
        for change in _CHANGE.finditer(changes or ""):
            path = self._work_tree / change["name"]
            if any(place in fixed for place in (path, *path.parents)) and (cure := self._cure(path, change)):
                paths.append(path)
                steps += cure
        return paths, " && ".join(map(shlex.join, [["cd", str(self._work_tree)], *steps]))

    def _cure(self, path: Path, change: re.Match[str]) -> list[list[str]]:
        """Returns the commands that make the change without losing anything, or none if it needs none."""
        name = change["name"]
        check_out = ["git", "checkout", "HEAD", "--", name]
        try:
            present = FileCopy.read(path, os.lstat(path))
        except OSError:
            return [check_out] if change["kind"] == "A" else []
        if present.is_among([(int(change["old_mode"], 8), change["old_blob"])]):
            return [["rm", "--", name] if change["kind"] == "D" else check_out]
        if change["kind"] == "A" and not present.is_among([(int(change["mode"], 8), change["blob"])]):
            # The new commit tracks the name of one of the user's own files, such as their .env.
            return [["mv", "--backup=numbered", "--", name, f"{name}.bak"], check_out]
        return []

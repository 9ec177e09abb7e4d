"""Keeps git working beside files that it may not open or replace.

- An untracked one is added to git's excludes, or `git add -A` would fail on it.
- A tracked one is marked skip-worktree while the command runs, or `git diff` would.
- A command that would rewrite one is not run, since git would change the other files and report success.
"""

import os
import re
import shlex
import subprocess
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from agent_server.paths import opaque_name, xdg_folder
from agent_server.permissions.sandbox.git.checkouts import Checkout, Checkouts
from agent_server.permissions.sandbox.git.config import read_plain_file
from agent_server.permissions.sandbox.git.run import git_argv, git_environment, git_list, run_git
from agent_server.permissions.sandbox.git.use import parts_with_folders, revision_ranges
from eco.command.parse import Command, Part
from eco.private_files import write_private
from tools.paths import is_within, resolved
from tools.process.mounts import SandboxPlan

# Unmarks its arguments once its input ends, as it also does if we are killed. It tries for five minutes,
# since a git that was killed too may have left the index locked until the user notices.
_UNMARK_AT_THE_END = """
read -r _
for _ in $(seq 300); do
  {git} ls-files -z -- "$@" | {git} update-index --no-skip-worktree -z --stdin && break
  [ -e .git ] || break
  sleep 1
done
"""
_UNMARKING_SECONDS = 3
_GLOB_CHARACTER = re.compile(r"[\\*?\[ ]")


class Excludes:
    """Gives each repository's git a longer list of excludes, through settings in the environment."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._users_file = cache(_users_excludes_file)
        self._written: dict[Path, bytes] = {}

    def variables(
        self, hidden: Iterable[Path], checkouts: Checkouts, folders: Sequence[Path]
    ) -> dict[str, str]:
        # A working folder that is in no repository may become one in the course of the command.
        unborn = [folder for folder in folders if not checkouts.holding(folder)]
        git_folders = {folder: folder / ".git" for folder in unborn}
        git_folders |= {checkout.work_tree: checkout.git_folder for checkout in checkouts.all}
        innermost_first = sorted((f"{work_tree}/" for work_tree in git_folders), key=len, reverse=True)

        patterns = defaultdict(list)
        for path in map(str, hidden):
            work_tree = next((start for start in innermost_first if path.startswith(start)), None)
            if work_tree and "\n" not in path:
                patterns[work_tree].append("/" + path.removeprefix(work_tree))

        variables = {}
        count = os.environ.get("GIT_CONFIG_COUNT", "")
        for number, work_tree in enumerate(patterns, int(count) if count.isdecimal() else 0):
            git_folder = _escape(str(git_folders[Path(work_tree)]))
            variables[f"GIT_CONFIG_KEY_{number}"] = f"includeIf.gitdir:{git_folder}.path"
            variables[f"GIT_CONFIG_VALUE_{number}"] = str(
                self._settings_for(Path(work_tree), patterns[work_tree])
            )
            variables["GIT_CONFIG_COUNT"] = str(number + 1)
        return variables

    def _settings_for(self, work_tree: Path, patterns: list[str]) -> Path:
        settings = self._folder / f"{opaque_name(str(work_tree))}.gitconfig"
        excludes = settings.with_suffix(".gitignore")
        users = read_plain_file(self._users_file(work_tree)) or b""
        self._write(excludes, users + os.fsencode(_escape("\n".join(["", *patterns, ""]))))
        quoted = re.sub(r'[\\"]', r"\\\g<0>", str(excludes))
        self._write(settings, os.fsencode(f'[core]\n\texcludesFile = "{quoted}"\n'))
        return settings

    def _write(self, path: Path, content: bytes) -> None:
        if self._written.get(path) != content:
            write_private(path, content)
            self._written[path] = content


@contextmanager
def skipped_by_git(checkout: Checkout, hidden: Sequence[Path]) -> Iterator[None]:
    """Has git take the tracked files at or below these paths for unchanged, until the block ends."""
    listed = git_list(checkout.work_tree, "ls-files", "-z", "-t", "--", *hidden)
    names = [entry.removeprefix("H ") for entry in listed if entry.startswith("H ")]  # The user's own have S.
    if not names:
        yield
        return
    unmarking = subprocess.Popen(
        ["/bin/sh", "-c", _UNMARK_AT_THE_END.format(git=shlex.join(git_argv())), "sh", *names],
        cwd=checkout.work_tree,
        env=git_environment() | {"PATH": os.defpath},
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    try:
        run_git(checkout.work_tree, "update-index", "--skip-worktree", "--", *names)
        yield
    finally:
        with suppress(subprocess.TimeoutExpired):
            unmarking.communicate(timeout=_UNMARKING_SECONDS)


def fixed_file_in_the_way(
    command: Command, cwd: Path, checkouts: Checkouts, plan: SandboxPlan
) -> Path | None:
    """Returns a hidden or read-only file that git would rewrite, as far as the command's text shows."""
    makes_a_checkout = command.runs("git", "clone", "init", "worktree")
    for part, folder in parts_with_folders(command, cwd):
        if makes_a_checkout and not os.path.exists(folder):
            continue
        checkout = checkouts.holding(folder)
        if checkout in checkouts.users and (path := _fixed_file_rewritten_by(part, checkout, plan)):
            return path
    return None


def _fixed_file_rewritten_by(part: Part, checkout: Checkout, plan: SandboxPlan) -> Path | None:
    fixed = {path for path in (*plan.hidden, *plan.read_only) if is_within(path, [checkout.work_tree])}
    fixed.discard(checkout.git_folder / "hooks")
    if not fixed:
        return None
    for revisions in revision_ranges(part):
        options = ["--name-only", "-z", "--no-renames", "--ignore-submodules"]
        for name in git_list(checkout.work_tree, "diff", *options, *revisions, "--"):
            path = checkout.work_tree / name
            if not fixed.isdisjoint((path, *path.parents)):
                return path
    return None


def _users_excludes_file(work_tree: Path) -> Path:
    named = git_list(work_tree, "config", "--null", "--path", "core.excludesFile")
    default = xdg_folder("XDG_CONFIG_HOME", ".config").with_name("git") / "ignore"
    path = work_tree / named[0] if named else default
    # In the project, a command could make it a link to a hidden file, and our copy would show that.
    return path if is_within(path, [work_tree]) else resolved(path)


def _escape(pattern: str) -> str:
    return _GLOB_CHARACTER.sub(r"\\\g<0>", pattern)

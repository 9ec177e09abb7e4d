"""Runs git outside the sandbox, in such a way that it starts no program that a repository names."""

import os
import subprocess
from pathlib import Path

from tools.process.spawn import find_program, running

_TIMEOUT_SECONDS = 30
_OPTIONS = ["--no-replace-objects", "--literal-pathspecs"]
_OPTIONS += ["-c", "core.fsmonitor=", "-c", "core.hooksPath=/dev/null", "-c", "log.showSignature=false"]


def git_argv(*arguments: str | Path) -> list[str]:
    return [find_program("git") or "git", *_OPTIONS, *map(str, arguments)]


def git_environment() -> dict[str, str]:
    kept = ("HOME", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL")
    inherited = {name: os.environ[name] for name in kept if name in os.environ}
    return inherited | {"GIT_ALLOW_PROTOCOL": "", "GIT_GRAFT_FILE": os.devnull}


def run_git(folder: Path, *arguments: str | Path, stdin: str = "", may_fail: bool = False) -> str | None:
    """Returns what git printed, or None if it failed. With `may_fail`, its exit code does not count."""
    try:
        with running(git_argv(*arguments), cwd=folder, env=git_environment(), stdin=subprocess.PIPE) as git:
            output, _ = git.communicate(os.fsencode(stdin), timeout=_TIMEOUT_SECONDS)
    except (OSError, ValueError, subprocess.TimeoutExpired):
        return None
    return None if git.returncode and not may_fail else os.fsdecode(output)


def git_list(folder: Path, *arguments: str | Path) -> list[str]:
    """Returns the NUL-separated items that git prints, or none if it fails."""
    return (run_git(folder, *arguments) or "").split("\0")[:-1]

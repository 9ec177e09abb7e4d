"""Keeps commands safe on bash 3.2, which is all that macOS ships.

A newer bash is used wherever one is installed. Otherwise the model is told, and a command that bash 3.2 would
read differently from the permission check is refused.
"""

import os
import re
import shutil
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path

# Those of Homebrew and MacPorts. An editor that is started from the Dock has none of them on its PATH.
_PACKAGE_FOLDERS = ("/opt/homebrew/bin", "/usr/local/bin", "/opt/local/bin")
# Each bash holds its version as text, for `what` to show.
_VERSION_MARK = re.compile(rb"@\(#\)Bash version (\d+)\.")
_MACOS_SHELLS = ("/bin/bash", "/bin/sh")
_NOTE = (
    "This is bash 3.2: no mapfile, declare -A, |&, &>> or ${x,,}. Put no heredoc inside $(...); "
    "commit with git commit -F - <<'EOF'"
)


def choose_bash() -> str:
    """Return the program to start: `bash`, unless PATH leads that to 3.2 and a newer one is installed."""
    return _choose_bash(os.environ.get("PATH", os.defpath))


def note_for_model() -> str:
    """Return what the model must know if commands run on bash 3.2, or else nothing."""
    return _NOTE if _is_old_program(choose_bash()) else ""


def refusal(command: str) -> str | None:
    """Return why bash 3.2 must not be given a command, or None if it may run."""
    for script in _scripts_for_old_bash(command):
        from eco.command.syntax.old_bash import find_misreading  # Most machines never need it.

        if misreading := find_misreading(script):
            return f"The command was not run, because bash 3.2 would misread {misreading}."
    return None


def _scripts_for_old_bash(command: str) -> Iterator[str]:
    """Yield the texts that bash 3.2 would read: the command, and what it hands to `bash -c` or `sh -c`."""
    if _is_old_program(choose_bash()):
        yield command
    if "sh" in command and (_is_old_program("bash") or sys.platform == "darwin"):
        from eco.command.parse import parse_command  # The parser is slow to load.

        for part in parse_command(command).parts:
            if part.script and _is_old_program(part.words[-len(part.argv)].text):
                yield part.script


@cache
def _choose_bash(path_variable: str) -> str:
    if not _is_old_program("bash"):
        return "bash"
    for folder in (*path_variable.split(os.pathsep), *_PACKAGE_FOLDERS):
        bash = shutil.which("bash", path=folder) if os.path.isabs(folder) else None
        if bash and not _is_old_file(bash):
            return bash
    return "bash"


def _is_old_program(name: str) -> bool:
    """Say whether a program's name or path leads to a bash before version 4."""
    path = _find_on_path(name, os.environ.get("PATH", os.defpath))
    return path is not None and _is_old_file(path)


@cache
def _find_on_path(name: str, path_variable: str) -> str | None:
    return shutil.which(name, path=path_variable)


@cache
def _is_old_file(path: str) -> bool:
    """Say whether a file is a bash before version 4. It is not run, as a command may have put it there."""
    if sys.platform == "darwin" and os.path.realpath(path) in _MACOS_SHELLS:
        return True
    try:
        version = _VERSION_MARK.search(Path(path).read_bytes())
    except OSError:
        return False
    return version is not None and int(version[1]) < 4

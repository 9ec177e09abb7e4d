"""The folders in which a command's parts may run."""

import os
from pathlib import Path

from eco.command.parse import Command

_MAX_DIRECTORIES = 32


def directories(command: Command, cwd: Path) -> list[Path] | None:
    """Every directory that a part might run in, or None if that cannot be told."""
    found = {cwd: None}
    for part in command.parts:
        if part.program in ("cd", "pushd", "popd"):
            target = part.words[-1]
            if (
                len(part.words) != 2
                or part.looped
                or not target.literal
                or target.text.startswith(("-", "+"))
                or (os.environ.get("CDPATH") and not target.text.startswith(("/", "./", "../")))
            ):
                return None
            # Bash takes `link/..` by its text, and failing that by where the link leads.
            ways = (os.path.normpath, os.path.realpath)
            found |= {Path(way(folder / target.text)): None for folder in found for way in ways}
            if len(found) > _MAX_DIRECTORIES:
                return None
    return list(found)

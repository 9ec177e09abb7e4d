"""Recognises commands that read saved output."""

import os
from pathlib import Path

from eco.command.parse import Command, Word
from eco.tee import FOLDER_VARIABLE
from eco.text.pattern import Pattern

_SAVED = Pattern(rf'"?\$(?:{FOLDER_VARIABLE}|\{{{FOLDER_VARIABLE}\}})"?/(\d+|\*)"?')  # $ECO/7, "${ECO}"/*


def files_named(command: Command, folder: Path, cwd: Path) -> list[Path]:
    """Return the real path of each file in the command that might be one of the saved outputs in `folder`."""
    words: list[Word] = []
    for part in command.parts:
        words += part.words[1:]
        words += [redirect.target for redirect in part.redirects]
    paths = [_path_if_numbered(word, folder, cwd) for word in words]
    return [Path(os.path.realpath(path)) for path in paths if path]


def _path_if_numbered(word: Word, folder: Path, cwd: Path) -> Path | None:
    """Return the file that a word names, if it is under `$ECO` or has a number for a name."""
    if word.literal:
        name = word.text.rpartition("/")[2]
        return cwd / word.text if name.isdigit() else None
    saved = _SAVED.fullmatch(word.source)
    return folder / saved[1] if saved else None

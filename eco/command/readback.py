"""Recognises commands that read saved output."""

import os
from pathlib import Path

from eco.command.parse import Command, Word
from eco.tee import VARIABLE
from eco.text.pattern import Pattern

_SAVED = Pattern(rf'"?\$(?:{VARIABLE}|\{{{VARIABLE}\}})"?/(\d+|\*)"?')  # $ECO/7, "${ECO}"/*


def _named_file(word: Word, folder: Path, cwd: Path) -> Path | None:
    """The file that a word names, if it might be a saved output: those have numbers for names."""
    if not word.literal:
        saved = _SAVED.fullmatch(word.source)
        return Path(os.path.realpath(folder / saved[1])) if saved else None
    return Path(os.path.realpath(cwd / word.text)) if word.text.rpartition("/")[2].isdigit() else None


def files_named(command: Command, folder: Path, cwd: Path) -> list[Path]:
    words = [
        word for part in command.parts for word in (*part.words[1:], *(r.target for r in part.redirects))
    ]
    return [file for word in words if (file := _named_file(word, folder, cwd))]

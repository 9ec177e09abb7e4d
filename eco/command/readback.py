"""Recognises commands that read saved output."""

import os
from pathlib import Path

from eco.command.parse import Command, Part, Word
from eco.tee import VARIABLE
from eco.text.pattern import Pattern

_SAVED = Pattern(rf'"?\$(?:{VARIABLE}|\{{{VARIABLE}\}})"?/(\d+|\*)"?')
# For each reader, the options that neither run, write nor open anything.
_PLAIN_OPTIONS = {
    "cat": Pattern(r"-[nbsvAET]+"),
    "head": Pattern(r"-[nc]?-?\d*"),
    "tail": Pattern(r"-[nc]?\+?\d*"),
    "nl": Pattern(r"-ba"),
    "wc": Pattern(r"-[lwcm]+"),
    "sed": Pattern(r"-n"),
    "grep": Pattern(r"-[inFvcwxoaHPE]*[ABCm]?\d*"),
    "rg": Pattern(r"-[inFvcwxoaHPN]*[ABCm]?\d*"),
}
_TAKES_COUNT = {"head": "nc", "tail": "nc", "grep": "ABCm", "rg": "ABCm"}
_TAKES_SCRIPT = {"sed", "grep", "rg"}
_COUNT = Pattern(r"[+-]?\d+")
_PRINT_RANGES = Pattern(r"(?:(?:\d+|\$)(?:,(?:\+?\d+|\$))?p;? ?)+")


def named_file(word: Word, folder: Path, cwd: Path) -> Path | None:
    """The file that a word names, if it might be a saved output: those have numbers for names."""
    if not word.literal:
        saved = _SAVED.fullmatch(word.source)
        return Path(os.path.realpath(folder / saved[1])) if saved else None
    return Path(os.path.realpath(cwd / word.text)) if word.text.rpartition("/")[2].isdigit() else None


def files_named(command: Command, folder: Path, cwd: Path) -> list[Path]:
    words = [
        word for part in command.parts for word in (*part.words[1:], *(r.target for r in part.redirects))
    ]
    return [file for word in words if (file := named_file(word, folder, cwd))]


def plain_read_operands(part: Part) -> list[Word] | None:
    """The files that this part reads, if reading is all that it can do."""
    if not part.words or part.assignments or (program := part.words[0].text) not in _PLAIN_OPTIONS:
        return None
    operands, scripts, words = [], [], iter(part.words[1:])
    for word in words:
        if not word.text.startswith("-") or word.text == "-":
            operands.append(word)
        elif word.text == "-e" and program in _TAKES_SCRIPT:
            scripts.append(next(words, word))
        elif not _PLAIN_OPTIONS[program].fullmatch(word.text) or (
            word.text[-1] in _TAKES_COUNT.get(program, "") and not _COUNT.fullmatch(next(words, word).text)
        ):
            return None
    if program not in _TAKES_SCRIPT:
        return operands
    if not scripts:
        scripts, operands = operands[:1], operands[1:]
    plain = all(word.literal and (program != "sed" or _PRINT_RANGES.fullmatch(word.text)) for word in scripts)
    return operands if scripts and plain else None

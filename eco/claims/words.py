"""Compares a rewritten line with the output by their words, since a filter may change all else."""

import string
from collections.abc import Sequence

from eco.marks import Note, Text, pieces_of
from eco.text.pattern import Pattern

_WORD = Pattern(r"[^\W_]++")
_SIGNS = (string.punctuation + "\t\r").encode()
_SPACE_FOR_EACH_SIGN = bytes.maketrans(_SIGNS, b" " * len(_SIGNS))


def words_in(text: str) -> list[str]:
    """Return the runs of letters and digits, in lower case."""
    if text.isascii() and text.isprintable():  # The same answer, several times faster.
        return _spaced(text.lower()).decode().split()
    return _WORD.findall(text.lower())


def quoted_in(text: Text) -> str:
    """Return all that the text presents as the output's own: everything but eco's words in its marks."""
    if isinstance(text, str):
        return text
    quoted = []
    for piece in pieces_of(text):
        if isinstance(piece, str):
            quoted.append(piece)
        elif isinstance(piece, Note):
            quoted.append(f" {piece.quoted} ")
        else:
            quoted.append(" ")
    return "".join(quoted)


def is_stretch_of(text: str, line: str) -> bool:
    """Tell whether `text` is some neighbouring words of `line`, whatever signs stand between them.

    This is the usual kind of rewriting, and the test is much quicker than comparing word by word.
    """
    return b" %s " % _spaced(text).strip() in _spaced(f" {line} ")


def spaced_lines(lines: Sequence[str]) -> list[bytes]:
    """Return the lines as `is_stretch_of` compares them, with a space for each sign and at each end."""
    return _spaced(" " + " \n ".join(lines) + " ").split(b"\n")


def _spaced(text: str) -> bytes:
    return text.encode().translate(_SPACE_FOR_EACH_SIGN)

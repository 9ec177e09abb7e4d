"""Compares a rewritten line with the output by their words, since a filter may change all else."""

from eco.marks import Note, Text, pieces_of
from eco.text.pattern import Pattern

_WORD = Pattern(r"[^\W_]++")
_SPACE_FOR_EACH_SIGN = bytes(byte if byte > 127 or chr(byte).isalnum() else ord(" ") for byte in range(256))


def words_in(text: str) -> list[str]:
    """Return the runs of letters and digits, in lower case."""
    if text.isascii():  # The same answer, several times faster.
        return text.lower().encode().translate(_SPACE_FOR_EACH_SIGN).decode().split()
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
    stretch = text.encode().translate(_SPACE_FOR_EACH_SIGN).strip()
    return b" %s " % stretch in b" %s " % line.encode().translate(_SPACE_FOR_EACH_SIGN)

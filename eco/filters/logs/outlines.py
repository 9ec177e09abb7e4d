"""A line's outline is what is left without digits and hex letters, so times, counts and ids do not show.

It takes one pass over the whole text, and leaves the slow work to be done once for each outline.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import TypeAlias

Groups: TypeAlias = dict[bytes, list[int]]
"""The positions of the texts that have each outline."""

# Parts the JSON members that no space parts. Output never holds NUL.
_JOINT = "\0 "
# Lines handled at once. So few stay in the processor's cache, which halves the time.
_BATCH = 256


def by_outline(lines: Sequence[str]) -> Groups:
    groups = defaultdict(list)
    for start in range(0, len(lines), _BATCH):
        batch = outline_of("\n".join(lines[start : start + _BATCH])).split(b"\n")
        for position, outline in enumerate(batch, start):
            groups[outline].append(position)
    return groups


def outline_of(text: str) -> bytes:
    return _jointed(text).encode().translate(None, b"0123456789abcdef")


def columns_of(texts: Sequence[str]) -> list[str]:
    """For texts with as many words each: the words at each place, parted by spaces."""
    width = len(words_of(texts[0]))
    batches = (words_of(" ".join(texts[start : start + _BATCH])) for start in range(0, len(texts), _BATCH))
    pieces = [[" ".join(words[place::width]) for place in range(width)] for words in batches]
    return list(map(" ".join, zip(*pieces, strict=True)))


def words_of(text: str) -> list[str]:
    """Texts with one outline have the same number of words, as has the outline."""
    return _jointed(text).replace("\n", " \n ").split(" ")


def words_of_outline(outline: bytes) -> list[str]:
    return outline.decode().replace("\n", " \n ").split(" ")


def text_of(words: Iterable[str]) -> str:
    return " ".join(words).replace(" \n ", "\n").replace(_JOINT, "")


def _jointed(text: str) -> str:
    return text.replace(',"', f',{_JOINT}"') if '"' in text else text

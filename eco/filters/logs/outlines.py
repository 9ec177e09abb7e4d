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


def outlines(lines: Sequence[str]) -> list[bytes]:
    return _jointed("\n".join(lines)).encode().translate(None, b"0123456789abcdef").split(b"\n")


def words_of(text: str) -> list[str]:
    """Texts with one outline have the same number of words, as has the outline."""
    return _jointed(text).replace("\n", " \n ").split(" ")


def words_of_outline(outline: bytes) -> list[str]:
    return outline.decode().replace("\n", " \n ").split(" ")


def text_of(words: Iterable[str]) -> str:
    return " ".join(words).replace(" \n ", "\n").replace(_JOINT, "")


def _jointed(text: str) -> str:
    return text.replace(',"', f',{_JOINT}"') if '"' in text else text


def grouped(keys: Iterable[bytes]) -> Groups:
    groups = defaultdict(list)
    for position, key in enumerate(keys):
        groups[key].append(position)
    return groups

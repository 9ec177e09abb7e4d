"""A line's outline is what is left without digits and hex letters, so times, counts and ids do not show.

It takes one pass over the whole text, and leaves the slow work to be done once for each outline.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import TypeAlias

Groups: TypeAlias = dict[bytes, list[int]]
"""The positions of the texts that have each outline."""


def outline(text: str) -> bytes:
    return text.encode().translate(None, b"0123456789abcdef")


def outlines(lines: Sequence[str]) -> list[bytes]:
    return outline("\n".join(lines)).split(b"\n")


def grouped(keys: Iterable[bytes]) -> Groups:
    groups = defaultdict(list)
    for position, key in enumerate(keys):
        groups[key].append(position)
    return groups

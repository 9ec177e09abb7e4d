"""A line's outline is what is left without digits and hex letters, so times, counts and ids do not show.

It takes one pass over the whole text, and leaves the slow work to be done once for each outline.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import TypeAlias

import regex

from eco.text.pattern import Pattern

Groups: TypeAlias = dict[bytes, list[int]]
"""The positions of the texts that have each outline."""

# Parts the JSON members that no space parts. Output never holds NUL.
_JOINT = "\0 "
# Lines handled at once. So few stay in the processor's cache, which halves the time.
_BATCH = 256
# The work on each outline is slow, and this bounds it.
MOST_OUTLINE_BYTES = 400_000
_LONG_LOG_LINES = 3000
_SAMPLE_LINES = 500
_LEAST_NAMES = 100
_MOST_LABELS = 4
_KEY = Pattern(r"^.{0,40}[=\"/:_](?=[^=\"/:_]{3})")


def by_outline(lines: Sequence[str]) -> Groups:
    """Empty if the lines are too varied to be worth sorting."""
    groups: Groups = defaultdict(list)
    names = _name_patterns(lines) if len(lines) > _LONG_LOG_LINES else []
    size = known = 0
    for start in range(0, len(lines), _BATCH):
        text = _outline_of("\n".join(lines[start : start + _BATCH]))
        if names:
            text = _without(names, text.decode()).encode()
        batch = text.split(b"\n")
        for position, outline in enumerate(batch, start):
            groups[outline].append(position)
        size += (len(groups) - known) * len(text) // len(batch)
        known = len(groups)
        if size > MOST_OUTLINE_BYTES:
            return {}
    return groups


def outlines_of(records: Sequence[str]) -> list[bytes]:
    return _outline_of("\0\0".join(records)).split(b"\0\0")


def _outline_of(text: str) -> bytes:
    return _jointed(text).encode().translate(None, b"0123456789abcdef")


def _name_patterns(lines: Sequence[str]) -> list[Pattern]:
    """Random names and ids would give each line an outline of its own. A label gives them away."""
    sample = [line[:1000] for line in lines[:: len(lines) // _SAMPLE_LINES | 1]]
    pairs = {
        pair
        for line in set(_outline_of("\n".join(sample)).split(b"\n"))
        for pair in pairwise(line.decode().split(" "))
    }
    labels = Counter(key[0] if (key := _KEY.match(word)) else f"{before} " for before, word in pairs)
    return [
        Pattern(rf"{regex.escape(label)}(?<=(?<![^ \n]).{{{len(label)}}})\K[^ \n]++")
        for label, count in labels.most_common(_MOST_LABELS)
        if count >= _LEAST_NAMES and label != " "
    ]


def _without(names: Sequence[Pattern], text: str) -> str:
    for name in names:
        text = name.sub("", text)
    return text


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
    return " ".join(words).replace(" \n ", "\n").replace(_JOINT, "").replace("\0", "")


def _jointed(text: str) -> str:
    return text.replace(',"', f',{_JOINT}"') if '"' in text and "," in text else text

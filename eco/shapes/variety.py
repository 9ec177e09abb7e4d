"""Tells items of one kind from those of another, so that a cut keeps one of each."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence

from eco.text.pattern import Pattern

_LONGEST = 2000
_NUMBER = Pattern(r"0x[0-9a-f]+|\d+")
_VALUE = Pattern(r"""0x[0-9a-f]+|\d+|'[^']*+'|"[^"]*+"|`[^`]*+`|‘[^’‘]*+’""")
_WORD = Pattern(r"\w+")


def without_numbers(text: str) -> str:
    return _NUMBER.sub("0", text[:_LONGEST])


def without_values(text: str) -> str:
    """What is left of a message when its numbers and quoted strings are taken out."""
    return _VALUE.sub("0", text[:_LONGEST])


def unusual(lines: Sequence[str], most: int) -> list[int]:
    """The indices of up to `most` lines of kinds that are rare here, by their punctuation or first word."""
    found: dict[int, int] = {}
    texts = [line[:200].strip() for line in lines]
    for kinds in (
        [_WORD.sub("", text) for text in texts],
        [without_numbers(text.partition(" ")[0]) for text in texts],
    ):
        counts = Counter(kinds)
        if len(counts) * 4 <= len(lines):  # Among lines that all differ, none stands out.
            first = {kind: at for at, kind in reversed(list(enumerate(kinds)))}
            found |= {at: counts[kind] for kind, at in first.items()}
    return sorted(found, key=lambda at: (found[at], at))[:most]


def occurrences(kinds: Iterable[Hashable]) -> list[int]:
    """For each item, how many of its kind came before it."""
    seen: Counter[Hashable] = Counter()
    counts = []
    for kind in kinds:
        counts.append(seen[kind])
        seen[kind] += 1
    return counts

"""Orders items so that one of each kind comes before a second of any."""

from collections import Counter
from collections.abc import Hashable, Iterable

from eco.text.pattern import Pattern

_LONGEST = 2000
_NUMBER = Pattern(r"0x[0-9a-f]+|\d+")
_QUOTED = Pattern(r"""'[^']*+'|"[^"]*+"|`[^`]*+`|‘[^’‘]*+’""")


def without_numbers(text: str) -> str:
    return _NUMBER.sub("0", text[:_LONGEST])


def without_values(text: str) -> str:
    """What is left of a message when its numbers and quoted strings are taken out."""
    return _QUOTED.sub("''", without_numbers(text))


def occurrences(kinds: Iterable[Hashable]) -> list[int]:
    """For each item, how many of its kind came before it."""
    seen: Counter[Hashable] = Counter()
    counts = []
    for kind in kinds:
        counts.append(seen[kind])
        seen[kind] += 1
    return counts

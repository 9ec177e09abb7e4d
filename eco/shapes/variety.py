"""Tells items of one kind from those of another, so that a cut keeps one of each."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence

from eco.budget import Budget
from eco.text.pattern import Pattern

_LONGEST = 2000
_MOST_NAMES_CHARACTERS = 15_000
_NAME = Pattern(
    r"""(?x) (?<![\w/]) (?![\da-f]++\b)     # not in a path, and no hash
    [^\W\d]{2} (?:\w*[^\W\d])?              # `open_file` of open_file12
    """
)
_NUMBER = Pattern(r"0x[0-9a-f]+|\d+")
_VALUE = Pattern(r"""0x[0-9a-f]+|\d+|'[^']*+'|"[^"]*+"|`[^`]*+`|‘[^’‘]*+’""")


def without_numbers(text: str) -> str:
    return _NUMBER.sub("0", text[:_LONGEST])


def without_values(text: str) -> str:
    """What is left of a message when its numbers and quoted strings are taken out."""
    return _VALUE.sub("0", text[:_LONGEST])


def is_list_of_names(lines: Sequence[str], budget: Budget) -> bool:
    """Whether most lines bring a name of their own, so that no sample could stand for the rest."""
    most = budget.limit(_MOST_NAMES_CHARACTERS, floor=0)
    if len(lines) > most or sum(map(len, lines)) > most:
        return False
    return len(set(_NAME.findall("\n".join(lines)))) * 2 > len(lines)


def unusual(most: int, *kinds: Sequence[Hashable]) -> set[int]:
    """The first item of each of the `most` rarest kinds. Each of `kinds` classifies the same items."""
    counts: dict[int, int] = {}
    for classes in kinds:
        sizes = Counter(classes)
        if len(sizes) * 4 <= len(classes):  # Among items that all differ, none stands out.
            counts |= {at: sizes[classes[at]] for at, seen in enumerate(occurrences(classes)) if not seen}
    return set(sorted(counts, key=lambda at: (counts[at], at))[:most])


def occurrences(kinds: Iterable[Hashable]) -> list[int]:
    """For each item, how many of its kind came before it."""
    seen: Counter[Hashable] = Counter()
    counts = []
    for kind in kinds:
        counts.append(seen[kind])
        seen[kind] += 1
    return counts

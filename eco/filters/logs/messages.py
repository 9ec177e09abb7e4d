"""Which outlines are one message, with only a name, a path or a choice of words changed."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import chain, pairwise
from typing import TypeVar

from msgspec import Struct

from eco.filters.logs.words import FEW, are_values, has_digit
from eco.text.severity import Severity

_Item = TypeVar("_Item")

# With more words than this in one place, the place holds a name and not the message.
_VOCABULARY = 12
_ERROR_VOCABULARY = 50
_RARE_WORDS = 5
_METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE")


class Group(Struct, frozen=True):
    """Records with one outline."""

    words: list[str]
    """The words of the outline."""
    example: list[str]
    positions: list[int]


def messages(groups: list[Group], severity: Severity) -> Iterator[list[int]]:
    """The positions of each message's records. The groups have the same number of words."""
    pending = [groups]
    while pending:
        groups = pending.pop()
        if keys := len(groups) > 1 and _telling_words(groups, severity):
            pending += parted(groups, keys)
        else:
            yield sorted(chain.from_iterable(group.positions for group in groups))


def parted(items: Iterable[_Item], keys: Iterable[Hashable]) -> Iterable[list[_Item]]:
    parts = defaultdict(list)
    for item, key in zip(items, keys, strict=True):
        parts[key].append(item)
    return parts.values()


def _telling_words(groups: list[Group], severity: Severity) -> Sequence[str | None]:
    """For each group, the word that best tells messages apart. Empty if they are one message."""
    columns = list(zip(*(group.words for group in groups), strict=True))
    sizes = {place: size for place, words in enumerate(columns) if (size := len(set(words))) > 1}
    if severity:
        sizes = {place: size for place, size in sizes.items() if not _holds_values(groups, place)}
    places = sorted(sizes, key=sizes.__getitem__)
    example = groups[0].example
    few = [place for place in places if sizes[place] <= _vocabulary(example[place], severity)]
    for place in few:
        if severity or not _is_choice(groups, place):
            return columns[place]
    prose = [place for place in sizes if not has_digit(example[place]) and "/" not in example[place]]
    phrase = next((pair for pair in pairwise(prose) if pair[1] - pair[0] == 1), None)
    if phrase or len(prose) * 2 > sum(map(bool, groups[0].words)):
        return columns[min(phrase or prose, key=sizes.__getitem__)]
    for place in places:
        if place not in few and (notable := _notable(columns[place], groups)):
            return [word if word in notable else None for word in columns[place]]
    return ()


def _holds_values(groups: list[Group], place: int) -> bool:
    """A request's route looks like a path, but says what failed."""
    is_route = groups[0].example[place - 1].endswith(_METHODS)
    return not is_route and are_values([group.example[place] for group in groups[:FEW]])


def _vocabulary(word: str, severity: Severity) -> int:
    return _ERROR_VOCABULARY if severity is Severity.ERROR and "/" not in word else _VOCABULARY


def _is_choice(groups: list[Group], place: int) -> bool:
    """Whether the place holds a few common words, which the template can list."""
    counts = _counts([group.example[place] for group in groups], groups)
    common = min(counts.values()) >= max(counts.total() / 50, 3)
    return len(counts) <= FEW and common and not has_digit("".join(counts))


def _notable(words: Sequence[str], groups: list[Group]) -> set[str]:
    """Among many words, those much more or much less common than the rest."""
    counts = _counts(words, groups)
    total = counts.total()
    rare = {word for word, count in counts.items() if count <= 2 and total >= 10 * len(counts)}
    common = {word for word, count in counts.items() if count >= max(total / 8, 10)}
    return common | rare if len(rare) <= _RARE_WORDS else common


def _counts(words: Sequence[str], groups: list[Group]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for word, group in zip(words, groups, strict=True):
        counts[word] += len(group.positions)
    return counts

"""Sorts records into templates: first by their words, then by the values that matter."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import chain, pairwise
from typing import TypeVar

from msgspec import Struct

from eco.filters.logs.fields import FEW, Field, describe
from eco.filters.logs.outlines import Groups, columns_of, text_of, words_of, words_of_outline
from eco.filters.logs.records import record_severity
from eco.severity import Severity
from eco.shapes.log import Template

_Item = TypeVar("_Item")

# With more words than this in one place, the place holds a name or a path and not the message.
_VOCABULARY = {Severity.ROUTINE: 12, Severity.WARNING: 12, Severity.ERROR: 24}


class _Group(Struct, frozen=True):
    """Records with one outline."""

    words: list[str]
    """The words of the outline."""
    example: list[str]
    positions: list[int]


def templates_of(records: Sequence[str], groups: Groups) -> list[Template]:
    kinds = defaultdict(list)
    for key, positions in groups.items():
        first = records[positions[0]]
        group = _Group(words_of_outline(key), words_of(first), positions)
        kinds[len(group.words), record_severity(first)].append(group)
    templates = []
    for (_, severity), alike in kinds.items():
        found = [
            variant
            for cluster in _clusters(alike, severity)
            for variant in _variants(records, cluster, severity)
        ]
        found.sort(key=lambda variant: variant[1][0])
        templates += [Template(*variant, rank) for rank, variant in enumerate(found)]
    return templates


def _clusters(groups: list[_Group], severity: Severity) -> Iterator[list[int]]:
    """The positions of each set of records that share a message."""
    pending = [groups]
    while pending:
        groups = pending.pop()
        place = _telling_place(groups, severity) if len(groups) > 1 else None
        if place is None:
            yield sorted(chain.from_iterable(group.positions for group in groups))
        else:
            pending += _split(groups, (group.words[place] for group in groups))


def _telling_place(groups: list[_Group], severity: Severity) -> int | None:
    """The place whose word best tells these messages apart, or None if they are one message."""
    columns = enumerate(zip(*(group.words for group in groups), strict=True))
    varying = {place: size for place, words in columns if (size := len(set(words))) > 1}
    places = sorted(varying, key=varying.__getitem__)
    for place in places:
        if varying[place] <= _VOCABULARY[severity] and (severity or not _is_choice(groups, place)):
            return place
    phrases = [pair for pair in pairwise(varying) if pair[1] - pair[0] == 1]
    if phrases or len(varying) * 2 > sum(map(bool, groups[0].words)):
        return min(phrases[0] if phrases else places, key=varying.__getitem__)
    return None


def _is_choice(groups: list[_Group], place: int) -> bool:
    """Whether the place holds a few common words, which the template can list."""
    counts: Counter[str] = Counter()
    for group in groups:
        counts[group.example[place]] += len(group.positions)
    common = min(counts.values()) >= max(counts.total() / 50, 3)
    return len(counts) <= FEW and common and not any(map(str.isdigit, "".join(counts)))


def _variants(
    records: Sequence[str], positions: list[int], severity: Severity
) -> Iterator[tuple[str, list[int], Severity]]:
    """One message's records, parted by status codes and other telling values."""
    if len(positions) == 1:
        yield records[positions[0]], positions, severity
        return
    columns = columns_of(list(map(records.__getitem__, positions)))
    fields = list(map(Field, columns, ["", *words_of(records[positions[0]])]))
    telling = [keys for field in fields if (keys := field.telling_values(severity))]
    if not telling:
        yield text_of(describe(fields, severity)), positions, severity
        return
    for rows in _split(range(len(positions)), zip(*telling, strict=True)):
        own = record_severity(records[positions[rows[0]]])
        yield (
            text_of(describe([field.only(rows) for field in fields], own)),
            [positions[r] for r in rows],
            own,
        )


def _split(items: Iterable[_Item], keys: Iterable[Hashable]) -> Iterable[list[_Item]]:
    parts = defaultdict(list)
    for item, key in zip(items, keys, strict=True):
        parts[key].append(item)
    return parts.values()

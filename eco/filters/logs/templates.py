"""Sorts records into templates: first by their words, then by the values that matter."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from operator import itemgetter

from msgspec.structs import replace

from eco.filters.logs.fields import MOST_RANGED, Field, describe
from eco.filters.logs.messages import Group, messages, parted
from eco.filters.logs.outlines import Groups, columns_of, text_of, words_of, words_of_outline
from eco.filters.logs.records import record_severities
from eco.shapes.log import Template
from eco.text.severity import Severity


def templates_of(records: Sequence[str], groups: Groups) -> list[Template]:
    firsts = [records[positions[0]] for positions in groups.values()]
    kinds = defaultdict(list)
    for (outline, positions), first, severity in zip(
        groups.items(), firsts, record_severities(firsts), strict=True
    ):
        words = words_of_outline(outline)
        kinds[len(words), severity].append(Group(words, words_of(first), positions))
    templates = []
    for (_, severity), alike in kinds.items():
        found = [
            one for message in messages(alike, severity) for one in _variants(records, message, severity)
        ]
        found.sort(key=lambda template: template.positions[0])
        templates += [replace(template, variant=rank) for rank, template in enumerate(found)]
    return templates


def _variants(records: Sequence[str], positions: list[int], severity: Severity) -> Iterator[Template]:
    """One message's records, parted by status codes and other telling values."""
    if len(positions) == 1:
        yield Template(records[positions[0]], positions, severity)
        return
    texts = list(map(records.__getitem__, positions))
    fields = _fields(texts)
    telling = [values for field in fields if (values := field.telling_values(severity))]
    if not telling:
        yield _merged(fields, positions, severity)
        return
    parts = list(parted(range(len(texts)), zip(*telling, strict=True) if telling[1:] else telling[0]))
    for rows, own in zip(parts, record_severities([texts[rows[0]] for rows in parts]), strict=True):
        if len(rows) == 1:
            yield Template(texts[rows[0]], [positions[rows[0]]], own)
            continue
        pick = itemgetter(*rows)
        is_bulk = len(rows) > MOST_RANGED and not own
        narrowed = [field.only(rows) for field in fields] if is_bulk else _fields(pick(texts))
        yield _merged(narrowed, list(pick(positions)), own)


def _fields(texts: Sequence[str]) -> list[Field]:
    return list(map(Field, columns_of(texts), ["", *words_of(texts[0])]))


def _merged(fields: Sequence[Field], positions: list[int], severity: Severity) -> Template:
    text = text_of(describe(fields, severity))
    # The first record may say `0 errors` where the text says `{0|3} errors`.
    return Template(text, positions, severity or record_severities([text])[0])

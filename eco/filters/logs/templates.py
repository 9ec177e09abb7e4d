"""Sorts records into templates: first by their words, then by the values that matter."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from eco.filters.logs.fields import Field, describe
from eco.filters.logs.messages import Group, messages, parted
from eco.filters.logs.outlines import Groups, columns_of, text_of, words_of, words_of_outline
from eco.filters.logs.records import record_severity
from eco.severity import Severity
from eco.shapes.log import Template


def templates_of(records: Sequence[str], groups: Groups) -> list[Template]:
    kinds = defaultdict(list)
    for outline, positions in groups.items():
        first = records[positions[0]]
        group = Group(words_of_outline(outline), words_of(first), positions)
        kinds[len(group.words), record_severity(first)].append(group)
    templates = []
    for (_, severity), alike in kinds.items():
        found = [
            one for message in messages(alike, severity) for one in _variants(records, message, severity)
        ]
        for rank, (positions, text) in enumerate(sorted(found)):
            # The text counts too: the first record may say `0 errors` where the text says `{0|3} errors`.
            own = max(map(record_severity, {text, records[positions[0]]}))
            templates.append(Template(text, positions, own, rank))
    return templates


def _variants(
    records: Sequence[str], positions: list[int], severity: Severity
) -> Iterator[tuple[list[int], str]]:
    """One message's records, parted by status codes and other telling values, each part with its text."""
    if len(positions) == 1:
        yield positions, records[positions[0]]
        return
    columns = columns_of(list(map(records.__getitem__, positions)))
    fields = list(map(Field, columns, ["", *words_of(records[positions[0]])]))
    telling = [values for field in fields if (values := field.telling_values(severity))]
    if not telling:
        yield positions, text_of(describe(fields, severity))
        return
    for rows in parted(range(len(positions)), zip(*telling, strict=True)):
        part = list(map(positions.__getitem__, rows))
        first = records[part[0]]
        shown = describe([field.only(rows) for field in fields], record_severity(first)) if rows[1:] else None
        yield part, text_of(shown) if shown else first

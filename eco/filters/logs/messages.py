"""Turns groups of like records into messages: records that say the same thing, and so can be shown as one."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise

from eco.filters.logs.fields import Fields
from eco.filters.logs.openings import record_severity, time_of
from eco.filters.logs.records import Records
from eco.shapes.log import Message
from eco.similarity.alike import FEW
from eco.text.severity import Severity

# All of these are judgements, checked against the recorded outputs.
_MOST_LISTED_IN_TROUBLE = 100  # Up to so many records of an error each have their subject listed.
_MOST_LISTED_ROUTINE = 40
_MOST_COMPARED_WHOLE = 1000  # Of more tracebacks than this, the last line says enough.
_FREQUENT = 16  # A message that comes more often than this may be a step of a cycle.
_RARE_TRANSITION = 2  # One message that follows another more often than this does so as a rule.
_MOST_BREAKS = 16  # A log with more odd pairs than this has no cycle to speak of.


def messages_in(lines: Sequence[str], records: Records) -> list[Message]:
    """Return the messages of all the groups."""
    commonest = max(map(len, records.groups))
    return [message for group in records.groups for message in _split(group, lines, records, commonest)]


def _split(group: list[int], lines: Sequence[str], records: Records, commonest: int) -> Iterator[Message]:
    """Split one group by its codes, its states and its rare values."""

    def severity_at(at: int) -> Severity:
        return record_severity(records.lines_of(at, lines))

    if len(group) == 1:
        yield Message(group, severity_at(group[0]))
        return
    fields = Fields(_texts_of(group, lines, records))
    for rows in fields.kinds(in_trouble=bool(severity_at(group[0]))):
        is_whole_group = len(rows) == len(group)
        positions = group if is_whole_group else list(map(group.__getitem__, rows))
        severity = severity_at(positions[0])
        if severity and not is_whole_group:  # Trouble is looked at more closely, on its own.
            yield from _split(positions, lines, records, commonest)
            continue
        extremes = fields.extremes(rows) if len(rows) > FEW else ()
        yield Message(
            positions,
            severity,
            subjects=fields.subjects(_rows_to_list(rows, severity, commonest)),
            extremes=[(group[row], name, value) for row, name, value in extremes],
            until=time_of(lines[positions[-1]], lines[positions[0]]),
        )


def _texts_of(group: list[int], lines: Sequence[str], records: Records) -> list[str]:
    """Return each record of the group as one line."""
    if group[0] not in records.ends:
        return list(map(lines.__getitem__, group))
    details = slice(-1, None) if len(group) > _MOST_COMPARED_WHOLE else slice(1, None)
    return [" ".join([lines[at], *records.lines_of(at, lines)[details]]) for at in group]


def _rows_to_list(rows: list[int], severity: Severity, commonest: int) -> list[int]:
    """Return the rows whose subjects are worth naming. Those of the log's everyday messages are not."""
    if severity:
        return rows if len(rows) <= _MOST_LISTED_IN_TROUBLE else rows[:FEW]
    return rows if len(rows) <= min(commonest / 2, _MOST_LISTED_ROUTINE) else []


def cycle_breaks(groups: Sequence[list[int]]) -> list[int]:
    """Return the records at which a log departs from its usual cycle of messages.

    A worker logs "start", "fetch", "done" 500 times, and once "start", "done". Folding by message would hide
    that, so both records of the odd pair are kept. `groups` holds the positions of each kind of record.
    The list is empty if the log has no steady cycle. A record that is in two odd pairs is listed twice.
    """
    kind_at: dict[int, int] = {}
    for kind, positions in enumerate(groups):
        if len(positions) > _FREQUENT:
            kind_at.update(dict.fromkeys(positions, kind))
    neighbours = list(pairwise(sorted(kind_at)))
    transitions = Counter((kind_at[one], kind_at[other]) for one, other in neighbours)

    # It is a cycle only if no kind usually follows itself, and none has two usual successors.
    successors: dict[int, int] = {}
    for (kind, following), count in transitions.items():
        if count > _RARE_TRANSITION:
            if kind == following or kind in successors:
                return []
            successors[kind] = following

    breaks = [pair for pair in neighbours if successors.get(kind_at[pair[0]]) != kind_at[pair[1]]]
    if len(breaks) > _MOST_BREAKS:
        return []
    return [at for pair in breaks for at in pair]

"""Logs of any format."""

import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from math import inf

from eco.command.intent import Intent
from eco.command.reads import files_read, is_log
from eco.filters.logs.fields import Fields, time_of
from eco.filters.logs.records import Records, is_dated_rows, looks_like_log, read_records, record_severity
from eco.filters.traces import fold_traces
from eco.recogniser import Claim, Output, Recogniser
from eco.shapes.log import Log, Message
from eco.similarity.alike import FEW
from eco.text import MAX_SHOWN_CHARACTERS

_LEAST_LINES = 30
_LEAST_READ_CHARACTERS = 3000
# What a program prints itself may be its results, whatever it looks like.
_LEAST_PRINTED_CHARACTERS = 7000
_LEAST_HIT_CHARACTERS = 12_000
_MOST_INFORMATION = 0.1
_BULK_LINES = 10_000
_MOST_LISTED = 100
_MOST_LISTED_ROUTINE = 40
_MOST_MESSAGES = 1000
_MOST_MESSAGES_OF_FAILURE = 30
_QUERIES = ("jq", "yq", "awk", "psql", "mysql", "mariadb", "sqlite3", "duckdb", "git", "ls", "stat", "find")
_FORMAT_OPTIONS = ("--query", "--template", "--jq")
_LOG_READERS = {"logs", "log", "journalctl", "dmesg", "logcat"}


def _recognise(output: Output) -> Iterable[Claim]:
    timestamped = output.intent is Intent.LOG_FOLDER
    if not _is_long(output) or not looks_like_log(output.lines, timestamped=timestamped):
        return ()
    return _folded(
        output, read_records(output.lines, _most_messages(output), timestamped=timestamped), most_share=0.4
    )


def _recognise_bulk(output: Output) -> Iterable[Claim]:
    return _recognise(output) if len(output.lines) >= _BULK_LINES or output.intent is Intent.SEARCH else ()


def _recognise_untimed(output: Output) -> Iterable[Claim]:
    """A few messages many times: in a `*.log` file, printed by tests, or with only a counter changing."""
    lines = output.lines
    if len(lines) < _LEAST_LINES or " " not in "".join(lines[:FEW]):
        return ()
    if any(map(is_log, files_read(output.command))):
        is_repetitive = _is_long(output)
    elif "test_runner" in output.claimed_by and not output.exit_code:
        is_repetitive = sum(map(len, lines)) >= _LEAST_READ_CHARACTERS
    else:
        text = "\n".join(lines).encode() if len(lines) <= output.budget.most_lines else b""
        is_long = len(text) >= _LEAST_READ_CHARACTERS and not _is_query(output, "grep")
        is_repetitive = is_long and len(zlib.compress(text)) <= _MOST_INFORMATION * len(text)
    records = (
        read_records(lines, _most_messages(output), timestamped=False, each_line=True)
        if is_repetitive
        else None
    )
    return _folded(output, records, most_share=0.15)


def _is_query(output: Output, *also: str) -> bool:
    return any(part.program in (*_QUERIES, *also) and part.prints for part in output.command.parts)


def _is_long(output: Output) -> bool:
    """A query's rows, and a program's dated rows, are data until they are too many to show."""
    command, lines = output.command, output.lines
    words = [word for part in command.parts for word in part.argv]
    is_read = output.intent is Intent.LOG_FOLDER or any(
        word in _LOG_READERS or is_log(word) for word in words
    )
    least = output.budget.limit(_LEAST_READ_CHARACTERS if is_read else _LEAST_PRINTED_CHARACTERS, floor=2000)
    if _is_query(output) or any(word.startswith(_FORMAT_OPTIONS) for word in words):
        least = MAX_SHOWN_CHARACTERS
    elif output.intent is Intent.SEARCH:
        least = _LEAST_HIT_CHARACTERS
    elif not is_read and not output.exit_code and is_dated_rows(lines):
        least = MAX_SHOWN_CHARACTERS
    return len(lines) >= _LEAST_LINES and sum(map(len, lines[:least])) >= least


def _most_messages(output: Output) -> int:
    """If the command failed, the reason matters more than a list of all that it logged."""
    return _MOST_MESSAGES_OF_FAILURE if output.exit_code else _MOST_MESSAGES


def _folded(output: Output, records: Records | None, most_share: float) -> Iterator[Claim]:
    """Only if the messages are few for the number of records."""
    lines = output.lines
    if output.has_gaps:  # A count of records would leave out those in the gaps.
        return
    total = sum(map(len, records.groups)) if records else 0
    most = min(total * most_share, _most_messages(output))
    if not records or total < _LEAST_LINES or len(records.groups) > most:
        return
    commonest = max(map(len, records.groups))
    messages = [
        message for group in records.groups for message in _messages(lines, group, records, commonest)
    ]
    if len(messages) <= most:
        landmarks = [*records.headings, *_out_of_turn(records.groups, total)]
        yield Claim(records.span, Log(lines, records.span, messages, records.ends, landmarks, fold_traces))


def _out_of_turn(groups: Sequence[list[int]], total: int) -> list[int]:
    """Where common messages follow each other in a fixed order, the records that break it."""
    if total > _BULK_LINES:
        return []
    common = sorted((at, kind) for kind, group in enumerate(groups) if len(group) > 2 * FEW for at in group)
    steps = [(before, kind) for (_, before), (_, kind) in pairwise(common)]
    uses = Counter(steps)
    rare = [at for at, step in enumerate(steps) if uses[step] <= 2]
    usual = [step for step, count in uses.items() if count > 2]
    is_cycle = len(usual) == len(dict(usual)) and all(before != after for before, after in usual)
    if not is_cycle or len(rare) > 2 * FEW:
        return []
    return [common[at + after][0] for at in rare for after in (0, 1)]


def _messages(lines: Sequence[str], group: list[int], records: Records, commonest: int) -> Iterator[Message]:
    def record(at: int) -> Sequence[str]:
        return lines[at : records.ends.get(at, at + 1)]

    if len(group) == 1:
        yield Message(group, record_severity(record(group[0])))
        return
    texts = list(map(lines.__getitem__, group))
    if group[0] in records.ends:  # Of a great many tracebacks, the last line says enough.
        skipped = -1 if len(group) > _MOST_MESSAGES else 1
        texts = [" ".join([lines[at], *record(at)[skipped:]]) for at in group]
    fields = Fields(texts)
    for rows in fields.kinds(in_trouble=bool(record_severity(record(group[0])))):
        positions = group if len(rows) == len(group) else list(map(group.__getitem__, rows))
        severity = record_severity(record(positions[0]))
        if severity and len(positions) < len(group):  # Trouble is looked at more closely, on its own.
            yield from _messages(lines, positions, records, commonest)
            continue
        if severity:
            listed = rows if len(rows) <= _MOST_LISTED else rows[:FEW]
        else:
            listed = rows if len(rows) <= min(commonest / 2, _MOST_LISTED_ROUTINE) else []
        yield Message(
            positions,
            severity,
            fields.subjects(listed),
            [(group[row], name, value) for row, name, value in fields.extremes(rows)]
            if len(rows) > FEW
            else (),
            time_of(lines[positions[-1]], lines[positions[0]]),
        )


_INTENTS = (Intent.OTHER, Intent.SEARCH, Intent.LOG_FOLDER)
RECOGNISERS = (Recogniser("log-dedup", _recognise, intents=_INTENTS),)
# Offered the output early, this spares every other filter a scan of a very long log.
BULK = (Recogniser("log-dedup", _recognise_bulk, intents=_INTENTS, most_lines=inf),)
# For what is left at the end, since such a file may as well hold a build's or a test run's output.
UNTIMED = Recogniser("log-dedup", _recognise_untimed, intents=(Intent.OTHER,))

"""Logs of any format, shown as one real record of each message.

    10:00:01 INFO charged invoice 711
    10:00:02 ERROR card declined for 712        10:00:02 ERROR card declined for 712 [first of 13 alike ...]
    ... 218 more lines                    ->    10:01:43 INFO charged invoice 930 [last of 207 alike]

This module decides whether an output is a log and long enough to fold. `records` finds its records and
groups those that are alike, and `messages` splits each group into messages by what `fields` finds in it.
"""

import zlib
from collections.abc import Iterable, Iterator
from math import inf

from eco.command.intent import Intent
from eco.command.reads import files_read, is_log
from eco.filters.logs.messages import cycle_breaks, messages_in
from eco.filters.logs.openings import is_dated_rows, looks_like_log
from eco.filters.logs.records import Records, read_records
from eco.filters.traces import fold_traces
from eco.recogniser import Claim, Output, Recogniser
from eco.shapes.log import Log
from eco.similarity.alike import FEW
from eco.text import MAX_SHOWN_CHARACTERS

# All of these are judgements, checked against the recorded outputs.
_LEAST_LINES = 30
_LEAST_READ_CHARACTERS = 3000
_LEAST_PRINTED_CHARACTERS = 7000  # What a program prints itself may be its results, whatever it looks like.
_LEAST_HIT_CHARACTERS = 12_000
_BULK_LINES = 10_000
_MOST_COMPRESSED_SHARE = 0.1  # Text that zlib shrinks this much has little more than a counter in it.
_MOST_MESSAGES = 1000
_MOST_MESSAGES_OF_FAILURE = 30  # Then the reason matters more than a list of all that was logged.
_MOST_MESSAGES_PER_RECORD = 0.4
_MOST_MESSAGES_PER_PLAIN_LINE = 0.15

_QUERIES = ("jq", "yq", "awk", "psql", "mysql", "mariadb", "sqlite3", "duckdb", "git", "ls", "stat", "find")
_FORMAT_OPTIONS = ("--query", "--template", "--jq")
_LOG_READERS = {"logs", "log", "journalctl", "dmesg", "logcat"}


def _recognise(output: Output) -> Iterable[Claim]:
    """Claim a log whose records open with a time or a level."""
    timestamped = output.intent is Intent.LOG_FOLDER
    if output.has_gaps:  # A count of records would leave out those in the gaps.
        return ()
    if not _is_long(output) or not looks_like_log(output.lines, timestamped=timestamped):
        return ()
    records = read_records(output.lines, _most_messages(output), timestamped=timestamped)
    return _claims(output, records, _MOST_MESSAGES_PER_RECORD)


def _recognise_bulk(output: Output) -> Iterable[Claim]:
    if len(output.lines) >= _BULK_LINES or output.intent is Intent.SEARCH:
        return _recognise(output)
    return ()


def _recognise_untimed(output: Output) -> Iterable[Claim]:
    """Claim a few messages that come many times, with no time or level to show that they are a log."""
    has_messages = " " in "".join(output.lines[:FEW])
    if output.has_gaps or len(output.lines) < _LEAST_LINES or not has_messages:
        return ()
    if not _is_repetitive(output):
        return ()
    records = read_records(output.lines, _most_messages(output), timestamped=False, each_line=True)
    return _claims(output, records, _MOST_MESSAGES_PER_PLAIN_LINE)


def _is_repetitive(output: Output) -> bool:
    """Tell whether plain lines are in a `*.log` file, printed by passing tests, or nearly all the same."""
    if any(map(is_log, files_read(output.command))):
        return _is_long(output)
    if "test_runner" in output.claimed_by and not output.exit_code:
        return sum(map(len, output.lines)) >= _LEAST_READ_CHARACTERS
    if len(output.lines) > output.budget.most_lines or _runs_any(output, *_QUERIES, "grep"):
        return False
    text = "\n".join(output.lines).encode()
    if len(text) < _LEAST_READ_CHARACTERS:
        return False
    return len(zlib.compress(text)) <= _MOST_COMPRESSED_SHARE * len(text)


def _runs_any(output: Output, *programs: str) -> bool:
    return any(part.program in programs and part.prints for part in output.command.parts)


def _is_long(output: Output) -> bool:
    least = _least_characters(output)
    return len(output.lines) >= _LEAST_LINES and sum(map(len, output.lines[:least])) >= least


def _least_characters(output: Output) -> int:
    """Return the size from which to fold. Rows that were asked for are data until they cannot be shown."""
    words = [word for part in output.command.parts for word in part.argv]
    if _runs_any(output, *_QUERIES) or any(word.startswith(_FORMAT_OPTIONS) for word in words):
        return MAX_SHOWN_CHARACTERS
    if output.intent is Intent.SEARCH:
        return _LEAST_HIT_CHARACTERS
    if output.intent is Intent.LOG_FOLDER or any(word in _LOG_READERS or is_log(word) for word in words):
        return output.budget.limit(_LEAST_READ_CHARACTERS, floor=2000)
    if not output.exit_code and is_dated_rows(output.lines):
        return MAX_SHOWN_CHARACTERS
    return output.budget.limit(_LEAST_PRINTED_CHARACTERS, floor=2000)


def _most_messages(output: Output) -> int:
    return _MOST_MESSAGES_OF_FAILURE if output.exit_code else _MOST_MESSAGES


def _claims(output: Output, records: Records | None, most_per_record: float) -> Iterator[Claim]:
    """Claim the records, provided that their messages are few for their number."""
    if not records:
        return
    total = sum(map(len, records.groups))
    most = min(total * most_per_record, _most_messages(output))
    if total < _LEAST_LINES or len(records.groups) > most:
        return
    messages = messages_in(output.lines, records)
    if len(messages) > most:
        return
    landmarks = records.headings
    if total <= _BULK_LINES:
        landmarks = [*landmarks, *cycle_breaks(records.groups)]
    yield Claim(records.span, Log(output.lines, records.span, messages, records.ends, landmarks, fold_traces))


_INTENTS = (Intent.OTHER, Intent.SEARCH, Intent.LOG_FOLDER)
RECOGNISERS = (Recogniser("log-dedup", _recognise, intents=_INTENTS),)
# Offered the output early, this spares every other filter a scan of a very long log.
BULK = (Recogniser("log-dedup", _recognise_bulk, intents=_INTENTS, most_lines=inf),)
# For what is left at the end, since such a file may as well hold a build's or a test run's output.
UNTIMED = Recogniser("log-dedup", _recognise_untimed, intents=(Intent.OTHER,))

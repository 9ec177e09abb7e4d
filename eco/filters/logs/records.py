"""Finds a log's records, and groups those that are alike.

A record is a line that opens like a log line, and the lines that continue it, such as a traceback. Records
are alike if their openings have one pattern and severity, they come from one file or service, their further
lines have the same patterns, and no heading stands between them.
"""

from bisect import bisect
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from functools import partial
from itertools import chain, pairwise

from msgspec import Struct

from eco.filters.logs.openings import opens_record, record_severity
from eco.recogniser import MAX_PARSED_LINES
from eco.similarity.alike import Ignore, group_by, in_batches, merge_groups, patterns_of, rough_groups
from eco.text.headings import is_heading
from eco.text.pattern import Pattern
from eco.text.severity import severities_of

# All of these are judgements, checked against the recorded outputs.
_MOST_HEADINGS = 100
_BANNER_LINES = 3
_BANNER_WORDS = 3
_MOST_LINES_BY_ORIGIN = 100_000  # Past this, finding each line's origin would take too long.

_BUILD_TOOL = Pattern(r"\[INFO\] (?:BUILD [SF]|--- \S+:|Scanning for projects)")
# The file or service that a line names first: `app.log:2026-03-01`, `api-1  | `, `[pod/api] `.
_ORIGIN = Pattern(r"[A-Za-z./][\w./-]*+(?=:(?:\d++:)?\[?\d\d| ++\| )|\[[A-Za-z][\w./-]*+\](?= )")


class Records(Struct, frozen=True):
    span: range
    """The lines from the first record to the opening line of the last."""
    groups: list[list[int]]
    """The opening lines of records that are alike."""
    ends: dict[int, int]
    """Where each record of several lines ends."""
    headings: list[int]

    def lines_of(self, record: int, lines: Sequence[str]) -> Sequence[str]:
        return lines[record : self.ends.get(record, record + 1)]


def read_records(
    lines: Sequence[str], most: int, *, timestamped: bool, each_line: bool = False
) -> Records | None:
    """Return None if there are more than `most` kinds of record, or this is a build tool's report.

    With `each_line`, every line that is not indented opens a record.
    """
    opens = _is_plain_message if each_line else partial(opens_record, timestamped=timestamped)
    openers, others = _sorted_roughly(lines, opens)
    firsts = [lines[group[0]] for group in openers]
    if not openers or any(map(_BUILD_TOOL.match, firsts)):
        return None
    groups = merge_groups(openers, zip(patterns_of(firsts), severities_of(firsts), strict=True))
    if len(groups) > most:
        return None
    if len(lines) <= _MOST_LINES_BY_ORIGIN and any(map(_origin_of, firsts)):
        groups = _split_by(groups, lambda at: _origin_of(lines[at]))
    span = range(openers[0][0], max(group[-1] for group in openers) + 1)
    if sum(map(len, groups)) == len(span):
        return Records(span, groups, {}, [])

    ends, headings = _between_records(lines, sorted(chain.from_iterable(groups)), others)
    patterns = _pattern_of_each(lines, others)
    details = {at: tuple(patterns[at + 1 : end]) for at, end in ends.items()}
    groups = _split_by(groups, details.get)
    if headings:
        groups = _split_by(groups, partial(bisect, headings))
    return Records(span, groups, ends, headings)


def _sorted_roughly(
    lines: Sequence[str], opens: Callable[[str], bool]
) -> tuple[list[list[int]], list[list[int]]]:
    """Return the rough groups of lines that open a record, and those of the other lines."""
    # So many requests name too many paths to sort by. Their status is told apart later.
    is_access_log = " HTTP/" in lines[len(lines) // 2] and len(lines) > MAX_PARSED_LINES
    openers, others = [], []
    for group in rough_groups(in_batches(lines), Ignore.WORDS if is_access_log else Ignore.NUMBERS):
        if opens(lines[group[0]]):
            openers.append(group)
        else:
            others.append(group)
    return openers, others


def _is_plain_message(line: str) -> bool:
    return bool(line[:1].strip()) and not is_heading(line)


def _origin_of(line: str) -> str:
    found = _ORIGIN.match(line)
    return found[0] if found else ""


def _split_by(groups: list[list[int]], key: Callable[[int], Hashable]) -> list[list[int]]:
    return [part for group in groups for part in group_by(group, map(key, group))]


def _pattern_of_each(lines: Sequence[str], groups: list[list[int]]) -> list[str]:
    """Return, for every line, its pattern if it is in one of the groups, and otherwise nothing."""
    patterns = [""] * len(lines)
    for group, pattern in zip(groups, patterns_of([lines[group[0]] for group in groups]), strict=True):
        for at in group:
            patterns[at] = pattern
    return patterns


def _between_records(
    lines: Sequence[str], openers: list[int], others: list[list[int]]
) -> tuple[dict[int, int], list[int]]:
    """Return where each record of several lines ends, and the headings.

    A ruled line just above a record is a heading, and so are a few plain lines that never come again. Any
    other line continues the record above it.
    """
    uses = Counter(lines[at] for group in others if len(group) <= _MOST_HEADINGS for at in group)
    ends: dict[int, int] = {}
    headings: list[int] = []
    stretches = [(start, stop) for start, stop in pairwise(openers) if stop - start > 1]
    are_rare = len(stretches) * 10 <= len(openers)
    for start, stop in stretches:
        while not lines[stop - 1].strip():
            stop -= 1
        if len(headings) < _MOST_HEADINGS:
            between = [at for at in range(start + 1, stop) if lines[at].strip()]
            if any(uses[lines[at]] == 1 for at in between) and _is_banner(lines[start:stop], are_rare):
                headings += between
                continue
            if is_heading(lines[stop - 1]):
                stop -= 1
                headings.append(stop)
        if any(map(str.strip, lines[start + 1 : stop])):
            ends[start] = stop
    return ends, headings


def _is_banner(record: Sequence[str], are_rare: bool) -> bool:
    """Tell whether the lines after the first are no part of it, as is likely if they are short, or rare."""
    rest = [line for line in record[1:] if line.strip()]
    if len(rest) > _BANNER_LINES or any(line[0].isspace() for line in rest):
        return False
    if len(" ".join(rest).split()) <= _BANNER_WORDS:
        return True
    return are_rare and not record_severity(record)

"""Finds a log's records: each is a line that opens like a log line, and the lines that continue it."""

from bisect import bisect
from collections import Counter
from collections.abc import Sequence
from functools import partial
from itertools import chain, pairwise

from msgspec import Struct

from eco.recogniser import MAX_PARSED_LINES
from eco.similarity.alike import (
    Ignore,
    group_by,
    in_batches,
    merge_groups,
    patterns_of,
    rough_groups,
)
from eco.text.headings import is_heading
from eco.text.pattern import Pattern
from eco.text.severity import Severity, severities_of, severity_of

_SAMPLES = 40
_OPENING_CHARACTERS = 300
_MOST_HEADINGS = 100
_BANNER_LINES = 3

_LEVEL = r"(?:TRACE|DEBUG|DBG|INFO|INF|NOTICE|WARN(?:ING)?|WRN|ERROR|ERR|SEVERE|CRITICAL|FATAL|PANIC)"
_METHOD = r"(?:GET|POST|PUT|PATCH|DELETE|HEAD|OPTIONS)"
_TIME = r"""
    (?: \d{2,4}[-/.]\d\d[-/.]\d{2,4}[T\ _]                         # 2026-03-01T
      | \d\d-\d\d\  | [IWEF]\d{4}\                                 # 03-01 in logcat, I0301 in glog
      | \d\d?[\ /-][A-Z][a-z]{2}[\ /-]\d{4}[\ :]                   # 01/Mar/2026:
      | (?:[A-Z][a-z]{2},?\ ){1,2}\ ?\d\d?,?\ (?:\d{4}\ )?         # Sun Mar  1
    )?
    \d\d?:\d\d:\d\d (?:[.,:]\d++)?+ (?:Z|\ ?[+-]\d\d:?\d\d)?+      # 10:00:00.120Z
"""
_SOURCE = r"""
    (?: [\w./-]++:(?:\d++:)?                                       # app.log:12: from grep
      | [\w.-]++\ ++\|\  | \[[\w./-]++\]\                          # api-1  | and [pod/api]
      | \d++:[A-Z]\  | [A-Z],\                                     # 1:M in Redis, I, in Ruby
      | \ *+\d++[\ \t]                                             # a counter
    )??
"""
_MESSAGE = rf"""
    (?: (?<!\S) \p{{L}}++:?\ ++\p{{L}}{{2,}}+ (?![\w-]|\.\w)       # two plain words
      | [\p{{Han}}\p{{Hiragana}}]{{4}} | {_METHOD}\ ++"?/ | \b{_LEVEL}\b
    )
"""
_TIMESTAMPED = Pattern(
    rf"""(?x) {_SOURCE} (?:
        \[?{_LEVEL}\]?:?\ ++ \[?{_TIME}                            # INFO 10:00:00
      | \[?{_TIME} [\s|,;\]]++ \[?(?i:{_LEVEL}|log)\b              # 10:00:00 INFO
      | \[?{_TIME} [\]:]?+\ (?!\|)(?!\ \S++\ \ ) .*? {_MESSAGE}    # With only values, it is a row of data.
      | \S++\ \S++\ \S++\ \[{_TIME}\]                              # 10.0.0.1 - - [01/Mar/2026:10:00:00]
      | \[\ *+\d++\.\d{{6}}\]\                                     # [  12.345678] in dmesg
      | (?:time|ts|t|timestamp)="?\d                               # logfmt
      | \{{ (?=.*?"(?:@?timestamp|time|ts|t|asctime)":) (?=.*?"(?:level|levelname|severity|msg|message)":)
    )"""
)
_UNTIMED = Pattern(
    rf"""(?x) {_SOURCE} (?:
        \[?{_LEVEL}[\]:\ \[] | \[(?i:{_LEVEL})\ *+\] | (?:info|debug|warn):\  | (?:level|lvl)=
      | \{{ .*? "(?:level|levelname|severity)":\ ? (?:"(?i:{_LEVEL})"|[1-6]0\b)
      | {_METHOD}\ /\S*+\ \d{{3}}\                                 # GET /cart 200 3ms
      | (?i: \W{{0,2}} (?:train\w*+:?\ )? (?:epoch|step|iter(?:ation)?|batch)\b \W{{1,8}}\d .*?loss )
      | \{{'loss':
    )"""
)
_DATE = Pattern(r"\d{4}-\d\d-\d\d")
_DETAIL = Pattern(r" (?:DETAIL|HINT|STATEMENT|CONTEXT|QUERY):  ")
_BUILD_TOOL = Pattern(r"\[INFO\] (?:BUILD [SF]|--- \S+:|Scanning for projects)")
# The file or service that a line names first: `app.log:2026-03-01`, `api-1  | `, `[pod/api] `.
_ORIGIN = Pattern(r"[A-Za-z./][\w./-]*+(?=:(?:\d++:)?\[?\d\d| ++\| )|\[[A-Za-z][\w./-]*+\](?= )")
_STATED_LEVEL = Pattern(rf"\b({_LEVEL})\b|(?:level\"?[=:] ?\"?|\[)((?i:{_LEVEL}))\b")
_CODED_SEVERITY = Pattern(
    rf"""(?x)
      (?: HTTP/[\d.]++"?\  | status(?:_?[cC]ode)?"?[=:\ ]\ ?"? | {_METHOD}\ /\S*+\ (?:->\ )? )
      (?:(?<error>5)|4)\d\d\b                                      # HTTP/1.1" 503
    | "level":\ ? (?:(?<error>[56])|4)0\b                          # pino
    | ^ (?:(?<error>[EF])|W)\d{{4}}\                               # glog
    """
)


class Records(Struct, frozen=True):
    span: range
    """The lines from the first record to the opening line of the last."""
    groups: list[list[int]]
    """The opening lines of records that are alike, and come under one heading."""
    ends: dict[int, int]
    """Where each record of several lines ends."""
    headings: list[int]


def looks_like_log(lines: Sequence[str], *, timestamped: bool) -> bool:
    sample = [line for line in lines[:: len(lines) // _SAMPLES | 1] if line[:1].strip()]
    return sum(_opens(line, timestamped) for line in sample) * 4 > len(sample)


def is_dated_rows(lines: Sequence[str]) -> bool:
    """Whether lines open with a date and state no level, as a query's rows do."""
    starts = [line[:_OPENING_CHARACTERS] for line in lines[:: len(lines) // _SAMPLES | 1]]
    return any(map(_DATE.match, starts)) and not any(map(_STATED_LEVEL.search, starts))


def is_mostly_records(sample: Sequence[str]) -> bool:
    """A very long log is folded only then, since records of many lines are slow to sort."""
    return sum(_opens(line, timestamped=False) for line in sample) * 3 > len(sample) * 2


def read_records(
    lines: Sequence[str], most: int, *, timestamped: bool, each_line: bool = False
) -> Records | None:
    """None past `most` messages. With `each_line`, every line that is not indented opens a record."""
    openers: list[list[int]] = []
    others: list[list[int]] = []
    # So many requests name too many paths to sort by. Their status is told apart later.
    is_access_log = " HTTP/" in lines[len(lines) // 2] and len(lines) > MAX_PARSED_LINES
    for group in rough_groups(in_batches(lines), Ignore.WORDS if is_access_log else Ignore.NUMBERS):
        line = lines[group[0]]
        opens = bool(line[:1].strip()) and not is_heading(line) if each_line else _opens(line, timestamped)
        (openers if opens else others).append(group)
    firsts = [lines[group[0]] for group in openers]
    if not openers or any(map(_BUILD_TOOL.match, firsts)):
        return None
    span = range(openers[0][0], max(group[-1] for group in openers) + 1)
    groups = merge_groups(openers, zip(patterns_of(firsts), severities_of(firsts), strict=True))
    if len(groups) > most:
        return None
    if len(lines) <= 5 * MAX_PARSED_LINES and any(map(_origin, firsts)):
        groups = [part for group in groups for part in group_by(group, (_origin(lines[at]) for at in group))]
    if sum(map(len, groups)) == len(span):
        return Records(span, groups, {}, [])
    ends, headings = _between_records(lines, sorted(chain.from_iterable(groups)), others)
    shapes = [""] * len(lines)
    for group, shape in zip(others, patterns_of([lines[group[0]] for group in others]), strict=True):
        for at in group:
            shapes[at] = shape
    details = {at: tuple(shapes[at + 1 : end]) for at, end in ends.items()}
    groups = [part for group in groups for part in group_by(group, map(details.get, group))]
    if headings:
        groups = [part for group in groups for part in group_by(group, map(partial(bisect, headings), group))]
    return Records(span, groups, ends, headings)


def _between_records(
    lines: Sequence[str], openers: list[int], others: list[list[int]]
) -> tuple[dict[int, int], list[int]]:
    """A ruled line just above a record is a heading, and so are a few plain lines that never come again."""
    uses = Counter(lines[at] for group in others if len(group) <= _MOST_HEADINGS for at in group)
    ends: dict[int, int] = {}
    headings: list[int] = []
    gaps = [pair for pair in pairwise(openers) if pair[1] - pair[0] > 1]
    are_rare = len(gaps) * 10 <= len(openers)
    for start, stop in gaps:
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
        if stop - start > 1 and (lines[start + 1].strip() or stop - start > 2):
            ends[start] = stop
    return ends, headings


def _is_banner(record: Sequence[str], are_rare: bool) -> bool:
    """Whether the lines after the first are no part of it, as is likely if they are short, or rare."""
    rest = [line for line in record[1:] if line.strip()]
    if len(rest) > _BANNER_LINES or any(line[0].isspace() for line in rest):
        return False
    return len(" ".join(rest).split()) <= 3 or (are_rare and not record_severity(record))


def _opens(line: str, timestamped: bool) -> bool:
    start = line[:_OPENING_CHARACTERS]
    found = _TIMESTAMPED.match(start) or (not timestamped and _UNTIMED.match(start))
    return bool(found) and not _DETAIL.search(start)


def _origin(line: str) -> str:
    return found[0] if (found := _ORIGIN.match(line)) else ""


def record_severity(record: Sequence[str]) -> Severity:
    """By status code or words. A line that calls itself less than an error is at most a warning."""
    opening = record[0][: 5 * _OPENING_CHARACTERS]
    first, *rest = severities_of(record)
    if first is Severity.ERROR and (level := _STATED_LEVEL.search(opening[:_OPENING_CHARACTERS])):
        first = max(severity_of(level[level.lastindex or 0].upper()), Severity.WARNING)
    if coded := _CODED_SEVERITY.search(opening):
        first = max(first, Severity.ERROR if coded["error"] else Severity.WARNING)
    return max([first, *rest])

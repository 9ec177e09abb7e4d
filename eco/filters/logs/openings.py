"""How a log's record opens, and what its opening line says of its time and severity."""

from collections.abc import Sequence

from eco.text.pattern import Pattern
from eco.text.severity import Severity, severities_of, severity_of

_SAMPLED_LINES = 40  # Enough to tell a log from anything else. A judgement.
_OPENING_CHARACTERS = 300  # A time and a level come within so many. It bounds the work on a long line.
_CODE_CHARACTERS = 1500  # A status code may come later, after a long URL.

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
_STATED_LEVEL = Pattern(rf"\b({_LEVEL})\b|(?:level\"?[=:] ?\"?|\[)((?i:{_LEVEL}))\b")
_CODED_SEVERITY = Pattern(
    rf"""(?x)
      (?: HTTP/[\d.]++"?\  | status(?:_?[cC]ode)?"?[=:\ ]\ ?"? | {_METHOD}\ /\S*+\ (?:->\ )? )
      (?:(?<error>5)|4)\d\d\b                                      # HTTP/1.1" 503
    | "level":\ ? (?:(?<error>[56])|4)0\b                          # pino
    | ^ (?:(?<error>[EF])|W)\d{{4}}\                               # glog
    """
)
_MOMENT = Pattern(
    r"""(?x) (?<date> \d{4}-\d\d-\d\d[T\ ] | \d\d/\w{3}/\d{4}: | [A-Z][a-z]{2}\ ++\d\d?\  )?
    (?<!\d) (?<clock> \d\d?:\d\d:\d\d )                            # 01/Mar/2026:10:00:00
    """
)


def opens_record(line: str, *, timestamped: bool) -> bool:
    """Tell whether a line opens a record. With `timestamped`, a level alone is not enough."""
    start = line[:_OPENING_CHARACTERS]
    if not _TIMESTAMPED.match(start) and (timestamped or not _UNTIMED.match(start)):
        return False
    return not _DETAIL.search(start)  # PostgreSQL gives a record's details a time of their own.


def looks_like_log(lines: Sequence[str], *, timestamped: bool) -> bool:
    """Tell whether over a quarter of the lines that are not indented open a record."""
    sample = [line for line in _sample_of(lines) if line[:1].strip()]
    return sum(opens_record(line, timestamped=timestamped) for line in sample) * 4 > len(sample)


def is_mostly_records(sample: Sequence[str]) -> bool:
    """Tell whether over two thirds of the lines open a record. A very long log is folded only then."""
    return sum(opens_record(line, timestamped=False) for line in sample) * 3 > len(sample) * 2


def is_dated_rows(lines: Sequence[str]) -> bool:
    """Tell whether lines open with a date and state no level, as a query's rows do."""
    starts = [line[:_OPENING_CHARACTERS] for line in _sample_of(lines)]
    return any(map(_DATE.match, starts)) and not any(map(_STATED_LEVEL.search, starts))


def _sample_of(lines: Sequence[str]) -> Sequence[str]:
    return lines[:: len(lines) // _SAMPLED_LINES | 1]


def record_severity(record: Sequence[str]) -> Severity:
    """Return the worst that a record's lines report, by their words or by a status code."""
    first, *rest = severities_of(record)
    level = _STATED_LEVEL.search(record[0][:_OPENING_CHARACTERS])
    if first is Severity.ERROR and level:  # A line that calls itself less than an error is at most a warning.
        stated = severity_of(level[level.lastindex or 0].upper())
        first = max(stated, Severity.WARNING)
    if coded := _CODED_SEVERITY.search(record[0][:_CODE_CHARACTERS]):
        first = max(first, Severity.ERROR if coded["error"] else Severity.WARNING)
    return max([first, *rest])


def time_of(last: str, first: str) -> str:
    """Return the time in the record `last`, with its date unless `first` has the same."""
    end, start = _MOMENT.search(last[:_OPENING_CHARACTERS]), _MOMENT.search(first[:_OPENING_CHARACTERS])
    if not end:
        return ""
    return end["clock"] if start and start["date"] == end["date"] else end[0]

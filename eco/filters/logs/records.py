"""Finds a log's records: each is a line that opens like a log line, and the lines that continue it."""

from collections.abc import Sequence
from itertools import chain, filterfalse, pairwise

from msgspec import Struct

from eco.filters.logs.outlines import MOST_OUTLINE_BYTES, Groups, by_outline, outlines_of
from eco.text.pattern import Pattern
from eco.text.severity import Severity, severity_of, suspects

_SAMPLES = 40
_CODED_CHARACTERS = 2000
_OPENING_CHARACTERS = 300

_LEVEL = r"(?:TRACE|DEBUG|DBG|INFO|INF|NOTICE|WARN(?:ING)?|WRN|ERROR|ERR|SEVERE|CRITICAL|FATAL|PANIC)"
_DATE = (
    r"(?:\d{2,4}[-/.]\d\d[-/.]\d{2,4}[T _]|\d\d-\d\d |[IWEF]\d{4} |\d\d?[ /-][A-Z][a-z]{2}[ /-]\d{4}[ :]"
    r"|(?:[A-Z][a-z]{2},? ){1,2} ?\d\d?,? (?:\d{4} )?)"
)
_TIME = rf"{_DATE}?\d\d?:\d\d:\d\d(?:[.,:]\d++)?+(?:Z| ?[+-]\d\d:?\d\d)?+"
# What grep, Compose, kubectl, Redis and Ruby put first.
_SOURCE = r"(?:[\w./-]++:(?:\d++:)?|[\w.-]++ ++\| |\[[\w./-]++\] |\d++:[A-Z] |[A-Z], )??"
_TIMESTAMPED = Pattern(
    rf"{_SOURCE}(?:"
    # A time that is followed by a column separator or by figures alone opens a row of data.
    rf"(?:\[?{_LEVEL}\]?:? ++)?\[?{_TIME}"
    rf"(?:[\s|,;\]]++\[?(?i:{_LEVEL}|log)\b|[\]:]?+ (?!\|)(?! \S++  ).*?[A-Za-z]{{2}})"
    rf"|\S++ \S++ \S++ \[{_TIME}\]|\[ *+\d++\.\d{{6}}\] |(?:time|ts|t|timestamp)=\"?\d"
    r"|\{(?=.*?\"(?:@?timestamp|time|ts|t|asctime)\":)(?=.*?\"(?:level|levelname|severity|msg|message)\":)"
    r")"
)
_UNTIMED = Pattern(
    rf"{_SOURCE}(?:\[?{_LEVEL}[\]: \[]|\[(?i:{_LEVEL}) *+\]|(?:info|debug|warn): |(?:level|lvl)="
    r"|\{.*?\"(?:level|levelname|severity)\": ?(?:\"(?i:" + _LEVEL + r")\"|[1-6]0\b)"
    r"|(?:GET|POST|PUT|PATCH|DELETE|HEAD|OPTIONS) /\S*+ \d{3} "
    r"|(?i:\W{0,2}(?:train\w*+:? )?(?:epoch|step|iter(?:ation)?|batch)\b\W{1,8}\d.*?loss|\{'loss': ))"
)
_DETAIL = Pattern(r" (?:DETAIL|HINT|STATEMENT|CONTEXT|QUERY):  ")
_BUILD_TOOL = Pattern(r"\[INFO\] (?:BUILD [SF]|--- \S+:|Scanning for projects)")
_STATED_LEVEL = Pattern(rf"\b({_LEVEL})\b|(?:level\"?[=:] ?\"?|\[)((?i:{_LEVEL}))\b")
_CODED_SEVERITY = Pattern(
    r"(?:HTTP/[\d.]++\"? |status(?:_?[cC]ode)?\"?[=: ] ?\"?|(?:GET|POST|PUT|PATCH|DELETE) /\S*+ (?:-> )?)"
    r"(?:(?<error>5)|4)\d\d\b|\"level\": ?(?:(?<error>[56])|4)0\b|^(?:(?<error>[EF])|W)\d{4} "
)


class Records(Struct, frozen=True):
    span: range
    """The lines from the first record to the opening line of the last."""
    texts: Sequence[str]
    """One for each line: the record that it opens, or "" if it opens none."""
    groups: Groups


def read_records(lines: Sequence[str], *, timestamped: bool) -> Records | None:
    """None unless the lines are mostly a log."""

    def opens(line: str) -> bool:
        start = line[:_OPENING_CHARACTERS]
        found = _TIMESTAMPED.match(start) or (not timestamped and _UNTIMED.match(start))
        return bool(found) and not _DETAIL.search(start)

    sample = [line for line in lines[:: len(lines) // _SAMPLES | 1] if line[:1].strip()]
    if sum(map(opens, sample)) * 4 <= len(sample):
        return None
    groups = by_outline(lines)
    openers = {outline: found for outline, found in groups.items() if opens(lines[found[0]])}
    if not openers or any(_BUILD_TOOL.match(lines[found[0]]) for found in openers.values()):
        return None
    span = range(
        min(found[0] for found in openers.values()), max(found[-1] for found in openers.values()) + 1
    )
    texts = list(lines[: span.stop])
    texts[: span.start] = [""] * span.start
    if sum(map(len, openers.values())) < len(span):
        openers = _join_continuations(texts, openers)
    return Records(span, texts, openers) if sum(map(len, openers)) <= 5 * MOST_OUTLINE_BYTES else None


def _join_continuations(texts: list[str], groups: Groups) -> Groups:
    """Moves each continuation into its record, which then has another outline."""
    joined = {}
    for start, stop in pairwise(sorted(chain.from_iterable(groups.values()))):
        if stop - start > 1:
            joined[start] = texts[start] = "\n".join(texts[start:stop])
            texts[start + 1 : stop] = [""] * (stop - start - 1)
    regrouped = {
        outline: kept
        for outline, found in groups.items()
        if (kept := list(filterfalse(joined.__contains__, found)))
    }
    for start, outline in zip(joined, outlines_of(list(joined.values())), strict=True):
        regrouped.setdefault(outline, []).append(start)
    return regrouped


def record_severities(records: Sequence[str]) -> list[Severity]:
    """By status code or words. A line that calls itself less than an error is at most a warning."""
    severities = list(map(_coded_severity, records))
    lines = "\n".join(records).split("\n")
    owners = [at for at, record in enumerate(records) for _ in range(record.count("\n") + 1)]
    for index in suspects(lines):
        severities[owners[index]] = max(severities[owners[index]], _worded_severity(lines[index]))
    return severities


def _coded_severity(record: str) -> Severity:
    coded = _CODED_SEVERITY.search(record, endpos=_CODED_CHARACTERS)
    return Severity.ROUTINE if not coded else Severity.ERROR if coded["error"] else Severity.WARNING


def _worded_severity(line: str) -> Severity:
    severity = severity_of(line)
    if severity is Severity.ERROR and (level := _STATED_LEVEL.search(line[:_OPENING_CHARACTERS])):
        return max(severity_of(level[level.lastindex or 0].upper()), Severity.WARNING)
    return severity

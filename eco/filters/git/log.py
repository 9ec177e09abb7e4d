"""The default form of `git log`, as a line for each commit."""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from eco.command.intent import Intent
from eco.recogniser import Claim, Output, Rendering
from eco.text import counted
from eco.text.pattern import Pattern

MOST_COMMITS = 100
MOST_COMMITS_IN_DETAIL = 10

_HEADER = Pattern(
    r"commit (?<hash>[0-9a-f]{7,64})(?<refs> \(.*\))?\n(?:Merge: (?<parents>.*)\n)?"
    r"Author: (?<author>[^<\n]*) <.*>\nDate: +(?<date>.*)"
)
_DATE = Pattern(r"\w{3} (\w{3}) (\d\d?) (\d\d:\d\d):\d\d (\d{4})( [+-]\d{4})$")
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_NOTABLE = ("BREAKING", "This reverts commit")


class _Commit(Struct, frozen=True):
    indices: range
    fields: dict[str, str]
    subject: str
    body: list[str]


def recognise_log(output: Output) -> Iterator[Claim]:
    commits = list(_commits(output.lines))
    if len(commits) < 2:
        return
    searches_messages = "--grep" in output.command.text
    in_detail = len(commits) <= output.budget.limit(MOST_COMMITS_IN_DETAIL, floor=3) or searches_messages
    most = output.budget.limit(MOST_COMMITS, floor=30)
    # With one `git log`, all that stands between two commits belongs to the first.
    one_log = sum(part.runs("git", "log") for part in output.command.parts) == 1
    if len(commits) > most + 2 and one_log and output.intent is not Intent.DIFF:
        note = f"{len(commits) - most - 1} more commits"
        middle = range(commits[most].indices.start, commits[-1].indices.start)
        yield Claim(middle, Rendering([f"[+{note}]"], [note]))
        del commits[most:-1]
    for commit in commits:
        yield Claim(commit.indices, _rendering(commit, in_detail=in_detail))


def _commits(lines: Sequence[str]) -> Iterator[_Commit]:
    for start, line in enumerate(lines):
        if line.startswith("commit ") and (header := _HEADER.match("\n".join(lines[start : start + 4]))):
            first = end = start + header[0].count("\n") + 2
            while end < len(lines) and lines[end].startswith("    "):
                end += 1
            if end > first and not lines[first - 1]:
                subject, *body = (line[4:] for line in lines[first:end])
                end += end < len(lines) and not lines[end]
                yield _Commit(range(start, end), header.groupdict(""), subject, list(filter(str.strip, body)))


def _rendering(commit: _Commit, *, in_detail: bool) -> Rendering:
    fields = commit.fields
    date = _date(fields["date"], with_time=in_detail)
    line = f"{fields['hash'][:7]}{fields['refs']} {date} {fields['author']}: {commit.subject}"
    if fields["parents"]:
        line += f" (Merge: {fields['parents']})"
    body = [text for text in commit.body if in_detail or any(word in text for word in _NOTABLE)]
    omitted = ["full hashes, addresses and exact times"]
    if hidden := len(commit.body) - len(body):
        line += f" [+{counted(hidden, 'line')}]"
        omitted.append("message bodies")
    return Rendering([line, *(f"  {text}" for text in body)], omitted)


def _date(text: str, *, with_time: bool) -> str:
    """Any form but the default was asked for."""
    if not (found := _DATE.match(text)) or found[1] not in _MONTHS:
        return text
    month, day, time, year, zone = found.groups()
    date = f"{year}-{_MONTHS.index(month) + 1:02}-{day:0>2}"
    return f"{date} {time}{zone.removesuffix(' +0000')}" if with_time else date

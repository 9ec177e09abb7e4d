"""The default form of `git log`, as a line for each commit.

commit 3f29240c81d5e0b7a9c4d2e6f8a1b3c5d7e9f0a2
Author: Ann <ann@example.com>                       3f29240 2027-01-02 05:13 Ann: Round the total
Date:   Sat Jan 2 05:13:47 2027 +0000

    Round the total
"""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from eco.command.intent import Intent
from eco.command.parse import Part
from eco.marks import Gap, Text
from eco.recogniser import Claim, Output, Rendering
from eco.text.pattern import Pattern

# All of these are judgements.
_MOST_COMMITS = 100
_MOST_COMMITS_IN_DETAIL = 10
_MOST_CHOSEN_COMMITS_IN_DETAIL = 30

_MOST_HEADER_LINES = 4
_SHORT_HASH_DIGITS = 7  # As git abbreviates them.
_MESSAGE_INDENT = "    "

_HEADER = Pattern(
    r"commit (?<hash>[0-9a-f]{7,64})(?<refs> \(.*\))?\n(?:Merge: (?<parents>.*)\n)?"
    r"Author: (?<author>[^<\n]*) <.*>\nDate: +(?<date>.*)"
)
# Sat Jan 2 05:13:47 2027 +0100
_DATE = Pattern(r"\w{3} (\w{3}) (\d\d?) (\d\d:\d\d):\d\d (\d{4})( [+-]\d{4})$")
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
# A count, a range or a search: `-12`, `main..topic`, `--since`, `-S`
_CHOICE = Pattern(r"-n?\d*|.*\.\..*|--(?:max-count|since|after|author)\b.*|-[SG].*")
_NOTABLE_IN_BODY = ("BREAKING", "This reverts commit")


class _Commit(Struct, frozen=True):
    indices: range
    fields: dict[str, str]
    subject: str
    body: list[str]


def recognise_log(output: Output) -> Iterator[Claim]:
    """Claim each commit. Of too many, the newest and the oldest stay."""
    commits = list(_commits(output.lines))
    if len(commits) < 2:
        return
    logs = [part for part in output.command.parts if part.runs("git", "log", "show")]
    with_bodies = _wants_bodies(output, logs, len(commits))
    most = output.budget.limit(_MOST_COMMITS, floor=30)
    middle = commits[most:-1]
    # Only after a single `git log` with no patches is all that stands between two commits part of the first.
    if len(middle) > 1 and len(logs) == 1 and output.intent is not Intent.DIFF:
        indices = range(middle[0].indices.start, commits[-1].indices.start)
        yield Claim(indices, Rendering.of_gap(Gap(len(middle), "more commit")))
        del commits[most:-1]
    with_time = len(commits) <= _MOST_COMMITS_IN_DETAIL
    for commit in commits:
        yield Claim(commit.indices, _rendering(commit, with_body=with_bodies, with_time=with_time))


def _wants_bodies(output: Output, logs: Sequence[Part], count: int) -> bool:
    """Tell whether to show whole messages: if they were searched, or the commits are few or were picked."""
    if "--grep" in output.command.text:
        return True
    were_chosen = any(_CHOICE.fullmatch(word) for part in logs for word in part.argv)
    most = _MOST_CHOSEN_COMMITS_IN_DETAIL if were_chosen else _MOST_COMMITS_IN_DETAIL
    return count <= output.budget.limit(most, floor=3)


def _commits(lines: Sequence[str]) -> Iterator[_Commit]:
    for start, line in enumerate(lines):
        if line.startswith("commit ") and (commit := _commit_at(lines, start)):
            yield commit


def _commit_at(lines: Sequence[str], start: int) -> _Commit | None:
    """Read a header, a blank line, the indented message, and the blank line after it if there is one."""
    header = _HEADER.match("\n".join(lines[start : start + _MOST_HEADER_LINES]))
    if not header:
        return None
    blank = start + header[0].count("\n") + 1
    end = blank + 1
    while end < len(lines) and lines[end].startswith(_MESSAGE_INDENT):
        end += 1
    message = [line.removeprefix(_MESSAGE_INDENT) for line in lines[blank + 1 : end]]
    if not message or lines[blank]:
        return None
    if end < len(lines) and not lines[end]:
        end += 1
    body = [line for line in message[1:] if line.strip()]
    return _Commit(range(start, end), header.groupdict(""), message[0], body)


def _rendering(commit: _Commit, *, with_body: bool, with_time: bool) -> Rendering:
    fields = commit.fields
    date = _short_date(fields["date"], with_time=with_time)
    line = (
        f"{fields['hash'][:_SHORT_HASH_DIGITS]}{fields['refs']} {date} {fields['author']}: {commit.subject}"
    )
    if fields["parents"]:
        line += f" (Merge: {fields['parents']})"
    body = commit.body if with_body else list(filter(_is_notable, commit.body))
    omitted = ["full hashes, addresses and exact times"]
    first: Text = line
    if hidden := len(commit.body) - len(body):
        first = (line, " ", Gap(hidden, "line"))
        omitted.append("message bodies")
    return Rendering([first, *(f"  {text}" for text in body)], omitted)


def _is_notable(line: str) -> bool:
    return any(words in line for words in _NOTABLE_IN_BODY)


def _short_date(text: str, *, with_time: bool) -> str:
    """Return git's default form of date as 2027-01-02. Any other form was asked for, and stays."""
    found = _DATE.match(text)
    if not found or found[1] not in _MONTHS:
        return text
    month, day, time, year, zone = found.groups()
    date = f"{year}-{_MONTHS.index(month) + 1:02}-{day:0>2}"
    if not with_time:
        return date
    return f"{date} {time}{zone.removesuffix(' +0000')}"

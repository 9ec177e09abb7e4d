"""The default form of `git log`, as a line for each commit."""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from eco.command.intent import Intent
from eco.marks import Gap, Text
from eco.recogniser import Claim, Output, Rendering
from eco.text.pattern import Pattern

MOST_COMMITS = 100
MOST_COMMITS_IN_DETAIL = 10
MOST_CHOSEN_COMMITS_IN_DETAIL = 30

_HEADER = Pattern(
    r"commit (?<hash>[0-9a-f]{7,64})(?<refs> \(.*\))?\n(?:Merge: (?<parents>.*)\n)?"
    r"Author: (?<author>[^<\n]*) <.*>\nDate: +(?<date>.*)"
)
# Sat Jan 2 05:13:47 2027 +0100
_DATE = Pattern(r"\w{3} (\w{3}) (\d\d?) (\d\d:\d\d):\d\d (\d{4})( [+-]\d{4})$")
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
# A count, a range or a search: `-12`, `main..topic`, `--since`, `-S`
_CHOICE = Pattern(r"-n?\d*|.*\.\..*|--(?:max-count|since|after|author)\b.*|-[SG].*")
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
    logs = [part for part in output.command.parts if part.runs("git", "log", "show")]
    chosen = any(_CHOICE.fullmatch(word) for part in logs for word in part.argv)
    few = output.budget.limit(MOST_CHOSEN_COMMITS_IN_DETAIL if chosen else MOST_COMMITS_IN_DETAIL, floor=3)
    in_detail = len(commits) <= few or "--grep" in output.command.text
    most = output.budget.limit(MOST_COMMITS, floor=30)
    # With one `git log`, all that stands between two commits belongs to the first.
    if len(commits) > most + 2 and len(logs) == 1 and output.intent is not Intent.DIFF:
        gap = Gap(len(commits) - most - 1, "more commit")
        middle = range(commits[most].indices.start, commits[-1].indices.start)
        yield Claim(middle, Rendering.of_gap(gap))
        del commits[most:-1]
    for commit in commits:
        yield Claim(
            commit.indices,
            _rendering(commit, with_body=in_detail, with_time=len(commits) <= MOST_COMMITS_IN_DETAIL),
        )


def _commits(lines: Sequence[str]) -> Iterator[_Commit]:
    for start, line in enumerate(lines):
        if line.startswith("commit ") and (header := _HEADER.match("\n".join(lines[start : start + 4]))):
            first = end = start + header[0].count("\n") + 2
            while end < len(lines) and lines[end].startswith("    "):
                end += 1
            if end > first and not lines[first - 1]:
                subject, *body = (line[4:] for line in lines[first:end])
                if end < len(lines) and not lines[end]:
                    end += 1
                yield _Commit(range(start, end), header.groupdict(""), subject, list(filter(str.strip, body)))


def _rendering(commit: _Commit, *, with_body: bool, with_time: bool) -> Rendering:
    fields = commit.fields
    date = _date(fields["date"], with_time=with_time)
    line = f"{fields['hash'][:7]}{fields['refs']} {date} {fields['author']}: {commit.subject}"
    if fields["parents"]:
        line += f" (Merge: {fields['parents']})"
    body = [text for text in commit.body if with_body or any(word in text for word in _NOTABLE)]
    omitted = ["full hashes, addresses and exact times"]
    first: Text = line
    if hidden := len(commit.body) - len(body):
        first = (line, " ", Gap(hidden, "line"))
        omitted.append("message bodies")
    return Rendering([first, *(f"  {text}" for text in body)], omitted)


def _date(text: str, *, with_time: bool) -> str:
    """Any form but the default was asked for."""
    if not (found := _DATE.match(text)) or found[1] not in _MONTHS:
        return text
    month, day, time, year, zone = found.groups()
    date = f"{year}-{_MONTHS.index(month) + 1:02}-{day:0>2}"
    return f"{date} {time}{zone.removesuffix(' +0000')}" if with_time else date

"""Columns that hold the same value line after line, which are stated once."""

from collections.abc import Iterator
from itertools import groupby

from eco.marks import Note
from eco.recogniser import Claim, Output, Rendering
from eco.text.pattern import Pattern

_FEWEST_ROWS = 12
_LEAST_SHARE = 0.3
_MOST_ROWS = 400
# ^2c08493 (Dev One   2025-03-04 10:12:45 +0100  3) import warnings
_BLAMED = Pattern(
    r"""(?x) (?<commit> (?<hash>\^?[\da-f]{7,40}+) \ (?:\S++\ ++)? \( .*? \ \d{4}-\d\d-\d\d .*? )
    \ ++ (?<number>\d++) \) (?:\ |$) (?<text>.*)
    """
)


def blame(output: Output) -> Iterator[Claim]:
    """Each stretch of lines under its commit, which is spelled out the first time."""
    if not output.command.runs("git", "blame"):
        return
    found = [(at, match) for at, line in enumerate(output.lines) if (match := _BLAMED.match(line))]
    stated = set()
    for _, run in groupby(found, lambda row: (row[1]["commit"], int(row[1]["number"]) - row[0])):
        indices, matches = zip(*run, strict=True)
        first, last = matches[0], matches[-1]
        commit = first["hash"] if first["commit"] in stated else " ".join(first["commit"].split()) + ")"
        stated.add(first["commit"])
        numbers = first["number"] if first is last else f"{first['number']}-{last['number']}"
        yield Claim(
            indices, Rendering([Note(f"lines {numbers}: ", commit), *(match["text"] for match in matches)])
        )


def constant(output: Output) -> Iterator[Claim]:
    """Rows with no header, such as `stat -c` prints: their common form, and then what fills its blanks."""
    if not output.command.runs_any("stat", "find", "ps", "du", "file", "lsof", "identify"):
        return
    end = 0
    for _, run in groupby(map(str.split, output.lines), len):
        rows = list(run)
        start, end = end, end + len(rows)
        if not _FEWEST_ROWS <= len(rows) <= _MOST_ROWS:
            continue
        form = [column[0] if len(set(column)) == 1 else "" for column in zip(*rows, strict=True)]
        if not all(form) and len("".join(form)) >= _LEAST_SHARE * len(output.lines[start]):
            heading = Note(f"each of {len(rows)} lines is: ", " ".join(word or "*" for word in form))
            blanks = [
                " ".join(word for word, same in zip(row, form, strict=True) if not same) for row in rows
            ]
            yield Claim(range(start, end), Rendering([heading, *blanks]))

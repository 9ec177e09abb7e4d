"""Columns that hold the same value line after line, which are stated once."""

from collections.abc import Iterator
from itertools import groupby

from eco.marks import Note
from eco.recogniser import Claim, Output, Rendering
from eco.text.pattern import Match, Pattern

_PROGRAMS_THAT_PRINT_ROWS = ("stat", "find", "ps", "du", "file", "lsof", "identify")
# All of these are judgements.
_FEWEST_ROWS = 12
_MOST_ROWS = 400  # More are left to the selector, which needs whole rows to choose from.
_LEAST_CONSTANT_SHARE = 0.3  # Of a row's characters

# ^2c08493 (Dev One   2025-03-04 10:12:45 +0100  3) import warnings
_BLAMED_LINE = Pattern(
    r"""(?x)
    (?P<commit>
      (?P<hash> \^?[\da-f]{7,40}+ ) \ (?:\S++\ ++)?     # the hash, and perhaps the file's earlier name
      \( .*? \ \d{4}-\d\d-\d\d .*?                      # the author and the time
    )
    \ ++ (?P<number>\d++) \) (?:\ |$) (?P<text>.*)
    """
)


def recognise_blame(output: Output) -> Iterator[Claim]:
    """Put each stretch of `git blame`'s lines under its commit, which is spelled out the first time.

    [lines 3-4: ^2c08493 (Dev One 2025-03-04 10:12:45 +0100)]
    import os
    import warnings
    """
    if not output.command.runs("git", "blame"):
        return
    blamed = {at: match for at, line in enumerate(output.lines) if (match := _BLAMED_LINE.match(line))}
    spelled_out = set()
    for indices in _split_into_stretches(blamed):
        first, last = blamed[indices[0]], blamed[indices[-1]]
        commit = first["hash"]
        if first["commit"] not in spelled_out:
            spelled_out.add(first["commit"])
            commit = " ".join(first["commit"].split()) + ")"
        numbers = first["number"] if first is last else f"{first['number']}-{last['number']}"
        source = [blamed[at]["text"] for at in indices]
        yield Claim(indices, Rendering([Note(f"lines {numbers}: ", commit), *source]))


def _split_into_stretches(blamed: dict[int, Match]) -> Iterator[list[int]]:
    """Yield the indices of each run of lines that follow one another in the file, and share a commit."""

    def stretch_of(at: int) -> tuple[str, int]:
        # Within a run, the number in the file and the index in the output rise together.
        return blamed[at]["commit"], int(blamed[at]["number"]) - at

    for _, indices in groupby(blamed, stretch_of):
        yield list(indices)


def recognise_constant(output: Output) -> Iterator[Claim]:
    """Show rows with no header, such as `stat -c` prints, as their common form and what fills its blanks.

    [each of 20 lines is: -rw-r--r-- dev staff * *]
    120 a.txt
    64 b.txt
    """
    if not output.command.runs_any(*_PROGRAMS_THAT_PRINT_ROWS):
        return
    end = 0
    for width, run in groupby(map(str.split, output.lines), len):
        rows = list(run)
        start, end = end, end + len(rows)
        if not _FEWEST_ROWS <= len(rows) <= _MOST_ROWS:
            continue
        varying = [column for column in range(width) if any(row[column] != rows[0][column] for row in rows)]
        constant_characters = sum(len(word) for column, word in enumerate(rows[0]) if column not in varying)
        if not varying or constant_characters < _LEAST_CONSTANT_SHARE * len(output.lines[start]):
            continue
        form = " ".join("*" if column in varying else word for column, word in enumerate(rows[0]))
        blanks = [" ".join(row[column] for column in varying) for row in rows]
        yield Claim(range(start, end), Rendering([Note(f"each of {len(rows)} lines is: ", form), *blanks]))

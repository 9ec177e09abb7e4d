"""`git blame`, which repeats a commit on line after line. It is stated once."""

from collections.abc import Iterator
from itertools import groupby

from eco.marks import Note
from eco.recogniser import Claim, Output, Rendering
from eco.text.pattern import Match, Pattern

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

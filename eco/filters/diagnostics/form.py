"""The description of one way to print diagnostics."""

from collections.abc import Callable, Sequence

from msgspec import Struct

from eco.shapes.diagnostics import Problem
from eco.text.pattern import Match, Pattern

PATH = (
    r"(?:/[^\n:()]*+"  # An absolute path may hold spaces.
    r"|[^\s:()\[\"']++)"  # Any other may not, or it would take in the prefix of a log line.
    r"(?<=[^\s.]\.[A-Za-z][\w+]{0,9}|file|/\w+)"  # It ends like a.py, Makefile or bin/run.
)
"""A pattern for a file's name, as a tool prints it."""


class ReadProblems(Struct, frozen=True):
    """What was read from a header and the lines below it."""

    problems: list[Problem]
    lines_taken: int = 0
    """How many of the lines below the header belonged to it."""


class DiagnosticFormat(Struct, frozen=True):
    cues: tuple[str, ...]
    """The pattern runs only on text that holds one of these."""
    pattern: Pattern
    """Matches the header: the whole lines that open a diagnostic."""
    read: Callable[[Match, Sequence[str]], ReadProblems]
    """Is given the header, and the lines below it as far as the next header."""

"""The description of one way to print diagnostics."""

from collections.abc import Callable, Sequence

from msgspec import Struct

from eco.shapes.diagnostics import Problem
from eco.text.pattern import Match, Pattern

PATH = r"(?:/[^\n:()]*+|[^\s:()\[\"']++)(?<=[^\s.]\.[A-Za-z][\w+]{0,9}|file|/\w+)"
"""A file's name as a tool prints it. Only an absolute one may hold spaces, as a log line's prefix does."""


class DiagnosticFormat(Struct, frozen=True):
    cues: tuple[str, ...]
    pattern: Pattern
    """Matches the whole lines that open a diagnostic."""
    read: Callable[[Match, Sequence[str]], tuple[list[Problem], int]]
    """Given the header and the lines up to the next one: the problems, and how many lines they took."""

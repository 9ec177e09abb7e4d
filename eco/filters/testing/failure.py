"""Picks the message, the failing statement and the places out of the lines of one failure."""

from collections.abc import Iterable, Sequence

from eco.filters.traces import IN_A_TEST
from eco.recogniser import Rendering
from eco.shapes.test_report import FailedTest
from eco.text.pattern import Pattern

_READ_CHARACTERS = 400  # A place is looked for only in the start of a long line. A judgement.

_LIBRARY = Pattern(
    r"""(?x)
      (?:site|dist)-packages/ | /lib/python\d | <frozen\b
    | node_modules/ | \bnode: | /rustc/ | /gems/ | /lib/ruby/
    | \bat\ (?:java|jdk|sun|org\.(?:junit|opentest4j|assertj|hamcrest|mockito|apache\.maven|gradle))\b
    """
)
_PLACE = Pattern(
    r"""(?x)
    (?<![\w./@-]) (?P<path> [\w./@-]++ ) (?<=\.[a-z]{1,6})     # a path with an extension
    (?: : | ",\ line\  | \( ) (?P<line> \d+ )                  # a.js:12, "a.py", line 12 or a.cpp(12)
    """
)
_FRAME_OR_SOURCE = Pattern(
    r"""(?x) \s*+ (?:
        at\ | File\ " | Traceback\ | ❯\  # frames of the JVM, Node, Python and Vitest
      | \#\ \S+:\d | \d+:\ \S            # frames of RSpec and Rust
      | .*[( ]node:\w | async\ Promise   # Node's own frames in TAP
      | >?\ *+\d++\ ?\|                  # > 12 | expect(total).toBe(3)
    )"""
)


def failure_of(name: str, heading: str, lines: Sequence[str], folded: Rendering) -> FailedTest:
    """Return the failure that a runner told of in `lines`. `folded` is those lines with traces folded."""
    if not lines:
        return FailedTest(name, heading)
    message = message_in(lines)
    source = [line for line in lines if line.lstrip().startswith("> ") and "|" in line]
    innermost_first = lines
    if any(line.startswith('  File "') for line in lines):
        # Python indents source by four spaces, and prints the innermost frame last.
        message = [line for line in message if not line[:4].isspace()]
        source = [line for line in lines if line[:4].isspace()] + source
        innermost_first = lines[::-1]
    statements = [line for line in source if line.strip("~^ ")]
    return FailedTest(
        name,
        heading,
        folded.lines,
        message=tuple(message),
        statement=statements[-1] if statements else "",
        places=places_in(innermost_first),
        omitted=folded.omitted,
    )


def message_in(lines: Sequence[str]) -> list[str]:
    """Return the lines that are neither frames nor quoted source."""
    return [line for line in lines if not _FRAME_OR_SOURCE.match(line)]


def is_in_library(place: str) -> bool:
    """Tell whether a frame or a `file:line` lies in installed code other than a test."""
    return bool(_LIBRARY.search(place)) and not IN_A_TEST.search(place)


def places_in(lines: Iterable[str]) -> tuple[str, ...]:
    """Return the first `file:line` of each line that has one, unless it is in a library."""
    places = []
    for line in lines:
        start = line[:_READ_CHARACTERS]
        if not is_in_library(start) and (place := _PLACE.search(start)):
            places.append(f"{place['path']}:{place['line']}")
    return tuple(places)

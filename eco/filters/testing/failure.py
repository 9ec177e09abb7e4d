"""One failure, from the lines that a runner printed about it."""

from collections.abc import Iterable, Sequence

from eco.filters.traces import IN_A_TEST
from eco.recogniser import Rendering
from eco.shapes.test_report import FailedTest
from eco.text.pattern import Pattern

_LIBRARY = Pattern(
    r"""(?x)
      (?:site|dist)-packages/ | /lib/python\d | <frozen\b
    | node_modules/ | \bnode: | /rustc/ | /gems/ | /lib/ruby/
    | \bat\ (?:java|jdk|sun|org\.(?:junit|opentest4j|assertj|hamcrest|mockito|apache\.maven|gradle))\b
    """
)
# `src/a.js:12`, `"src/a.py", line 12` or `a.cpp(12)`
_PLACE = Pattern(r"(?<![\w./@-])([\w./@-]++)(?<=\.[a-z]{1,6})(?::|\", line |\()(\d+)")
_FRAME_OR_SOURCE = Pattern(
    r"""(?x) \s*+ (?:
        at\ | File\ " | Traceback\ | ❯\  # frames of the JVM, Node, Python and Vitest
      | \#\ \S+:\d | \d+:\ \S            # frames of RSpec and Rust
      | .*[( ]node:\w | async\ Promise   # Node's own frames in TAP
      | >?\ *+\d++\ ?\|                  # > 12 | expect(total).toBe(3)
    )"""
)


def failure_of(name: str, heading: str, lines: Sequence[str], folded: Rendering) -> FailedTest:
    """`folded` is `lines` with their stack traces folded."""
    if not lines:
        return FailedTest(name, heading)
    python = any(line.startswith('  File "') for line in lines)
    source = [line for line in lines if line[:4].isspace()] if python else []
    message = [
        line for line in lines if not (_FRAME_OR_SOURCE.match(line) or (python and line[:4].isspace()))
    ]
    source += [line for line in lines if line.lstrip().startswith("> ") and "|" in line]
    statement = next((line for line in reversed(source) if line.strip("~^ ")), "")
    places = places_in(reversed(lines) if python else lines)
    return FailedTest(name, heading, folded.lines, tuple(message), statement, places, omitted=folded.omitted)


def is_in_library(place: str) -> bool:
    """Tell whether a frame or a `file:line` lies in installed code other than a test."""
    return bool(_LIBRARY.search(place)) and not IN_A_TEST.search(place)


def places_in(lines: Iterable[str]) -> tuple[str, ...]:
    """Each `file:line` that is not in a library."""
    found = (_PLACE.search(line[:400]) for line in lines if not is_in_library(line[:400]))
    return tuple(f"{place[1]}:{place[2]}" for place in found if place)

"""One failure, from the lines that a runner printed about it."""

from collections.abc import Iterable, Sequence

from eco.budget import Budget
from eco.filters.traces import fold_traces
from eco.shapes.test_report import Failure
from eco.text.pattern import Pattern

LIBRARY = Pattern(
    r"(?:site|dist)-packages/|/lib/python\d|<frozen |node_modules/|\bnode:|/rustc/|/gems/|/lib/ruby/"
    r"|\bat (?:java|jdk|sun|org\.(?:junit|opentest4j|assertj|hamcrest|mockito|apache\.maven|gradle))\b"
)
_PLACE = Pattern(r"(?<![\w./@-])([\w./@-]++)(?<=\.[a-z]{1,6})(?::|\", line |\()(\d+)")
_WHERE = Pattern(r"\s*+(?:at |File \"|Traceback |# \S+:\d|❯ |>? *+\d++ ?\||\d+: \S)")


def failure_of(name: str, heading: str, lines: Sequence[str], budget: Budget) -> Failure:
    if not lines:
        return Failure(name, heading)
    python = any(line.startswith('  File "') for line in lines)
    message = [line for line in lines if not _WHERE.match(line) and not (python and line[:4].isspace())]
    folded = fold_traces(lines, budget)
    places = places_in(reversed(lines) if python else lines)
    return Failure(name, heading, folded.lines, tuple(message), places, omitted=folded.omitted)


def places_in(lines: Iterable[str]) -> tuple[str, ...]:
    found = (_PLACE.search(line[:400]) for line in lines if not LIBRARY.search(line[:400]))
    return tuple(f"{place[1]}:{place[2]}" for place in found if place)

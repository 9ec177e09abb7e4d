"""A program that tries the same thing again and again. Its first and last tries stay.

    could not connect to db, retrying in 1s (attempt 1/30)
    [+28 more tries]
    could not connect to db, retrying in 60s (attempt 30/30)

Tries are the same if their lines differ only in numbers. Another status code is another outcome.
"""

from collections.abc import Hashable, Iterator, Sequence

from eco.command.intent import Intent
from eco.filters.listings.search import is_searched
from eco.marks import Gap
from eco.recogniser import Claim, Output, Recogniser, Rendering
from eco.shapes.repeats import find_repeats
from eco.similarity.alike import Ignore, pattern_of
from eco.text.pattern import Pattern

_LEAST_TRIES = 4  # Of fewer, only one could go, and the mark would cost as much.
_LONGEST_TRY = 20  # Lines, of which a stack is one: enough for a chain of four exceptions.
_CUES = ("etry", "etries", "ttempt", "rying again", "aiting for", "econnect")
_TRIES_AGAIN = Pattern(
    r"(?i)(?<![\w/.-])(?:retry(?:ing)?|retries|attempt|trying again|waiting for|reconnecting)\b"
)
# status=503, HTTP 429, exit code 7: unlike a counter, a delay or a time, these say what happened.
_OUTCOME = Pattern(r"(?i)(?:status|code|errno|error|HTTP(?:/[\d.]++)?)\W{1,3}(\d++)|\b([45]\d\d) [A-Z]")
# job 17, order #4711: with another subject it is another thing that is tried.
_SUBJECT = Pattern(
    r"(?i)\b(?:id|job|task|order|item|user|row|record|message|file|shard|node|host)[ =#:_-]{0,2}\d++"
)


def _recognise(output: Output) -> Iterator[Claim]:
    for between, gap in find_tries_between(output.lines):
        size = len(between) // gap.count
        is_exact = all(output.lines[at] == output.lines[at - size] for at in between)
        if not is_exact and not is_searched(output):  # Exact copies are left to `repeats`, which says so.
            yield Claim(between, Rendering.of_gap(gap))


def find_tries_between(items: Sequence[Hashable]) -> Iterator[tuple[range, Gap]]:
    """Yield the lines between each first try and its last, and the mark that stands for them.

    The items are lines. Any that is not a string, such as a whole stack, has to come again exactly.
    """
    lines = {at: item for at, item in enumerate(items) if isinstance(item, str)}
    cued = [at for at, line in lines.items() if any(map(line.__contains__, _CUES))]
    tries = {at for at in cued if _TRIES_AGAIN.search(lines[at])}
    if len(tries) < _LEAST_TRIES:
        return
    nearby = {near for at in tries for near in range(at - _LONGEST_TRY, at + _LONGEST_TRY + 1)}
    kinds = [str(at) for at in range(len(items))]  # Far from any try, nothing is like anything else.
    for at in nearby.intersection(range(len(items))):
        kinds[at] = _kind_of(lines[at]) if at in lines else f"#{hash(items[at])}"
    for repeat in find_repeats(kinds, _LONGEST_TRY):
        size = len(repeat.block)
        between = repeat.indices[size:-size]
        if len(between) >= size * (_LEAST_TRIES - 2) and not tries.isdisjoint(between):
            yield between, Gap(len(between) // size, "more try")


def _kind_of(line: str) -> str:
    if not line.strip():
        return ""
    return f"{pattern_of(line, Ignore.NUMBERS)} {_OUTCOME.findall(line)} {_SUBJECT.findall(line)}"


RECOGNISER = Recogniser("repeats", _recognise, _CUES, intents=(Intent.OTHER,))

"""Lines and blocks that repeat exactly."""

from collections.abc import Iterator

from eco.command.intent import Intent
from eco.marks import written
from eco.recogniser import Claim, Output, Recogniser
from eco.shapes.repeats import find_repeats

_LEAST_FOLDED_CHARACTERS = 100  # Less is not worth a mark. A judgement.
# These two bound the time taken.
_MOST_DISTINCT_LINES = 2000
_MOST_LINES = 200_000


def _recognise(output: Output) -> Iterator[Claim]:
    lines = output.lines
    most = min(len(lines) - 4, _MOST_DISTINCT_LINES)
    # The start alone often shows that too few lines repeat, without a look at all of them.
    if len(set(lines[: 2 * most])) > most or len(set(lines)) > most:
        return
    for repeat in find_repeats(lines):
        copies = len(repeat.indices) // len(repeat.block) - 1
        if copies * sum(len(written(line)) + 1 for line in repeat.block) >= _LEAST_FOLDED_CHARACTERS:
            yield Claim(repeat.indices, repeat)


RECOGNISER = Recogniser("repeats", _recognise, intents=(Intent.OTHER,), most_lines=_MOST_LINES)

"""What Gradle prints that takes more than one line to recognise."""

from collections.abc import Iterator

from eco.recogniser import Claim, Output, Rendering
from eco.text.pattern import Pattern

CUES = ("> Task :", "Welcome to Gradle ")

_LONGEST_WELCOME = 20
_WELCOME = Pattern(
    r"Welcome to Gradle \S+!\n\n(?:Here are the highlights.*\n(?: .*\n)++\n)?For more details see \S+\n\n?"
)
# Whether the tests ran is worth knowing.
_QUIET_TASK = Pattern(r"> Task :\S++(?<![tT]est)(?: NO-SOURCE| UP-TO-DATE| FROM-CACHE)?$")


def recognise_gradle(output: Output) -> Iterator[Claim]:
    """A task's line stays if it heads that task's output, or is the last thing printed."""
    lines = output.lines
    for at, line in enumerate(lines[:-1]):
        if line.startswith("> Task :"):
            if (not lines[at + 1] or lines[at + 1].startswith("> Task :")) and _QUIET_TASK.match(line):
                yield Claim(range(at, at + 1 + (not lines[at + 1])), Rendering())
        elif line.startswith("Welcome to Gradle ") and (
            found := _WELCOME.match("\n".join(lines[at : at + _LONGEST_WELCOME]))
        ):
            yield Claim(range(at, at + found[0].count("\n")), Rendering())

"""The contract between a filter and the rest of eco. A filter never saves, guards or counts."""

from collections.abc import Callable, Iterable, Sequence
from typing import Protocol

from msgspec import Struct

from eco.budget import Budget
from eco.command.intent import Intent
from eco.command.parse import Command
from eco.marks import Gap, Text

MAX_PARSED_LINES = 20_000
MAX_PARSED_CHARACTERS = 80 * MAX_PARSED_LINES


class Output(Struct, frozen=True):
    lines: Sequence[str]
    """The normalised lines that no earlier filter claimed: stdout, then stderr."""
    command: Command
    exit_code: int
    intent: Intent = Intent.OTHER
    budget: Budget = Budget()
    claimed_by: tuple[str, ...] = ()
    """The filters that took the other lines."""
    has_gaps: bool = False
    """The output was very long, and some of `lines` are marks that stand for stretches of it."""


class Rendering(Struct, frozen=True):
    """Text for the model. It is also the simplest Shape."""

    lines: Sequence[Text] = ()
    omitted: Sequence[str] = ()
    """What was left out beyond ceremony, such as "41 passing tests". Any entry makes eco save and cite
    the full output."""
    origins: Sequence[Sequence[int]] = ()
    """For each of `lines`, indices into `Output.lines` among which its sources are. Without this they are
    looked for in the whole claim, which is too slow for a filter that takes megabytes."""

    @staticmethod
    def of_gap(gap: Gap) -> "Rendering":
        """Return the rendering that is only this mark."""
        return Rendering([gap], [gap.summary])

    def render(self, budget: Budget) -> "Rendering":
        return self


class Shape(Protocol):
    def render(self, budget: Budget) -> Rendering: ...


class Claim(Struct, frozen=True):
    """`shape` replaces these lines, at the place of the first. Lines that nobody claims stay."""

    indices: Sequence[int]
    """Ascending indices into `Output.lines`; they need not be adjacent."""
    shape: Shape


class Recogniser(Struct, frozen=True):
    name: str
    """The filter's name in results and statistics; recognisers of one family share it."""
    recognise: Callable[[Output], Iterable[Claim]]
    cues: tuple[str, ...] = ()
    """If given, it runs only when the text holds one, so most calls never compile its patterns."""
    intents: tuple[Intent, ...] = (Intent.OTHER, Intent.DIFF)
    most_lines: float = MAX_PARSED_LINES
    """It is not offered more. Only a filter whose work on each line is slight raises this."""
    names_its_lines: bool = False
    """It drops only lines that it knows word for word, such as stock advice that speaks of errors."""

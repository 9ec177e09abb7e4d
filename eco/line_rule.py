"""The one form of a line rule, built in or from the settings file."""

from functools import cached_property

from msgspec import Struct

from eco.command.parse import Command
from eco.command.wrappers import unwrap
from eco.text.pattern import Pattern


class LineRule(Struct, frozen=True, forbid_unknown_fields=True, dict=True):
    name: str
    commands: tuple[str, ...] = ()
    """Each a program and perhaps its subcommand. If given, the command must run one."""
    cues: tuple[str, ...] = ()
    """If given, the output must hold one."""
    drop: tuple[str, ...] = ()
    """Patterns for lines to remove, matched from the start of the line."""
    keep: tuple[str, ...] = ()
    """Patterns for lines to leave alone, found anywhere in the line."""
    trim: tuple[str, ...] = ()
    """Patterns for text to remove from the lines that stay."""
    keep_last: bool = False
    label: str = "lines"
    """What the mark calls the dropped lines."""

    def __post_init__(self) -> None:
        if problem := self.problem():
            raise ValueError(f"rule {self.name!r}: {problem}")

    def problem(self) -> str | None:
        if not self.name.strip():
            return "it needs a name"
        if not self.commands and not self.cues:
            return "it has no scope: give `commands` or `cues`"
        if not self.drop and not self.trim:
            return "it has nothing to do: give `drop` or `trim`"
        if not all((*self.cues, *self.drop, *self.keep, *self.trim)):
            return "an empty cue or pattern would match everything"
        for command in self.commands:
            if len(command.split()) not in (1, 2):
                return f"{command!r} is not a program, or a program and its subcommand"
        import regex  # Slow to import, and most settings have no rules.

        for source in (*self.drop, *self.keep, *self.trim):
            try:
                regex.compile(source)
                regex.compile(_any_of((source,)).source)
            except regex.error as error:
                return f"bad regular expression {source!r}: {error}"
        return None

    def covers(self, command: Command) -> bool:
        return not self.commands or any(command.runs(*unwrap(entry.split())) for entry in self.commands)

    @cached_property
    def dropped(self) -> Pattern:
        return _any_of(self.drop)

    @cached_property
    def kept(self) -> Pattern:
        return _any_of(self.keep)

    @cached_property
    def trimmed(self) -> Pattern:
        return _any_of(self.trim)


def _any_of(sources: tuple[str, ...]) -> Pattern:
    # `(?|` numbers each alternative's groups from 1, so that back-references hold.
    return Pattern("(?|" + "|".join(f"(?:{source})" for source in sources) + ")")

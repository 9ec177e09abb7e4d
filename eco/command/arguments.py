"""The options and operands of the text tools, which decide what such a command asks for."""

from msgspec import Struct

from eco.command.parse import Part
from eco.command.programs import options_with_value, usual_name


class Arguments(Struct, frozen=True):
    tool: str
    """The program's usual name: `grep` for `egrep`."""
    options: dict[str, list[str]]
    """Each option with its values. `-nA3` is `-n` and `-A`."""
    operands: list[str]

    def has(self, *names: str) -> bool:
        return any(name in self.options for name in names)

    def values(self, *names: str) -> list[str]:
        return [value for name in names for value in self.options.get(name, ())]


def tool_of(part: Part) -> str:
    return usual_name(part.program)


def arguments_of(part: Part) -> Arguments:
    tool = tool_of(part)
    valued = options_with_value(tool)
    options: dict[str, list[str]] = {}
    operands: list[str] = []
    words = iter(part.argv[1:])
    if tool == "tar" and part.argv[1:] and part.argv[1].isalpha():  # `tar xzOf` needs no dash.
        options = {f"-{letter}": [] for letter in next(words)}
    for word in words:
        if word == "--":
            operands += words
        elif word.startswith("--"):
            name, _, value = word.partition("=")
            options.setdefault(name, []).append(next(words, "") if word in valued else value)
        elif word.startswith("-"):
            for end, letter in enumerate(word[1:], 2):
                values = options.setdefault(f"-{letter}", [])
                if f"-{letter}" in valued:
                    values.append(word[end:] or next(words, ""))
                    break
        else:
            operands.append(word)
    return Arguments(tool, options, operands)

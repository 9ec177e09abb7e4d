"""The options and operands of the text tools, which decide what such a command asks for."""

from collections.abc import Iterator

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
        """Say whether any of these options is given."""
        return any(name in self.options for name in names)

    def values(self, *names: str) -> list[str]:
        """Return all the values that these options are given."""
        return [value for name in names for value in self.options.get(name, ())]


def tool_of(part: Part) -> str:
    """Return the usual name of a part's program: `grep` for `egrep`."""
    return usual_name(part.program)


def arguments_of(part: Part) -> Arguments:
    """Sort a part's arguments into options and operands, as GNU programs do. No option is refused."""
    tool = tool_of(part)
    with_value = options_with_value(tool)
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
            if word in with_value:
                value = next(words, "")
            options.setdefault(name, []).append(value)
        elif word.startswith("-"):
            _add_short_options(word, words, with_value, options)
        else:
            operands.append(word)
    return Arguments(tool, options, operands)


def _add_short_options(
    word: str, later_words: Iterator[str], with_value: list[str], options: dict[str, list[str]]
) -> None:
    """Add each letter of a word such as `-nA3`. A value is the rest of the word, or else the next word."""
    for index in range(1, len(word)):
        option = f"-{word[index]}"
        values = options.setdefault(option, [])
        if option in with_value:
            values.append(word[index + 1 :] or next(later_words, ""))
            return

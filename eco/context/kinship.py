"""How closely two calls are related, which decides what the result of one may borrow from the other's."""

from enum import IntEnum
from functools import lru_cache

from msgspec import Struct

from eco.command.intent import adds_nothing
from eco.command.parse import parse_command
from eco.context.facts import files_shown
from eco.context.receipt import Action, Receipt


class Kinship(IntEnum):
    NONE = 0
    SAME_PROGRAM = 1
    """`pytest tests/a.py` and `pytest tests/b.py`."""
    SAME_SOURCE = 2
    """The same file or command: `cat a.py` and a Read of a.py, or `make` and `make | tail`."""


class TextOrigin(Struct, frozen=True):
    """Where the text of a result came from."""

    call: tuple[str, str]
    """The tool and its subject."""
    files: tuple[str, ...]
    """Each starts with a slash, so that one path can end with another only at the start of a name."""
    commands: frozenset[tuple[str, ...]] = frozenset()
    """The words of each part that prints something of its own."""
    programs: frozenset[str] = frozenset()


@lru_cache(maxsize=256)  # Each new result is compared with the same hundred earlier ones.
def origin_of(receipt: Receipt) -> TextOrigin:
    call = receipt.tool, receipt.subject
    paths = [receipt.subject] if receipt.action is Action.WRITE else files_shown(receipt)
    files = tuple("/" + path.removeprefix("/") for path in paths)
    if receipt.action is not Action.RUN:
        return TextOrigin(call, files)
    parts = [part for part in parse_command(receipt.subject).parts if part.prints and not adds_nothing(part)]
    commands = frozenset(part.argv for part in parts)
    programs = frozenset(part.program for part in parts)
    return TextOrigin(call, files, commands, programs)


def kinship(one: TextOrigin, other: TextOrigin) -> Kinship:
    if one.call == other.call or one.commands & other.commands or share_a_file(one, other):
        return Kinship.SAME_SOURCE
    if one.programs & other.programs:
        return Kinship.SAME_PROGRAM
    return Kinship.NONE


def share_a_file(one: TextOrigin, other: TextOrigin) -> bool:
    """Tell whether some file's text is in both. A command's folder is unknown, so a.py matches /app/a.py."""
    for file in one.files:
        for other_file in other.files:
            if file.endswith(other_file) or other_file.endswith(file):
                return True
    return False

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


class _Origin(Struct, frozen=True):
    """Where the text of a result came from."""

    files: tuple[str, ...]
    commands: frozenset[tuple[str, ...]]
    programs: frozenset[str]


def kinship(one: Receipt, other: Receipt) -> Kinship:
    if (one.tool, one.subject) == (other.tool, other.subject) or show_same_file(one, other):
        return Kinship.SAME_SOURCE
    if _origin(one).commands & _origin(other).commands:
        return Kinship.SAME_SOURCE
    if _origin(one).programs & _origin(other).programs:
        return Kinship.SAME_PROGRAM
    return Kinship.NONE


def show_same_file(one: Receipt, other: Receipt) -> bool:
    """Tell whether some file's text is in both. A receipt has no folder, so `a.py` matches `/app/a.py`."""
    for file in _origin(one).files:
        for other_file in _origin(other).files:
            if file.endswith(other_file) or other_file.endswith(file):
                return True
    return False


@lru_cache(maxsize=256)  # Each new result is compared with the same hundred earlier ones.
def _origin(receipt: Receipt) -> _Origin:
    paths = [receipt.subject] if receipt.action is Action.WRITE else files_shown(receipt)
    # With a slash in front, one path can end with another only at the start of a name.
    files = tuple("/" + path.removeprefix("/") for path in paths)
    if receipt.action is not Action.RUN:
        return _Origin(files, frozenset(), frozenset())
    parts = [part for part in parse_command(receipt.subject).parts if part.prints and not adds_nothing(part)]
    commands = frozenset(part.argv for part in parts)
    programs = frozenset(part.program for part in parts)
    return _Origin(files, commands, programs)

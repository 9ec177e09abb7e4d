"""Stretches of lines that one search or listing printed."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TypeVar

_COMPLAINTS = ("grep: ", "egrep: ", "rg: ", "find: ", "ls: ", "xargs: ", "Binary file ")

Item = TypeVar("Item")


def is_complaint(line: str) -> bool:
    return line.startswith(_COMPLAINTS)


def runs(lines: Sequence[str], items: Iterable[Item | None]) -> Iterator[dict[int, Item]]:
    """Neighbouring items by index, given one or None a line. A tool's complaints do not end a run."""
    run: dict[int, Item] = {}
    for index, (line, item) in enumerate(zip(lines, items, strict=True)):
        if is_complaint(line):
            continue
        if item is not None:
            run[index] = item
        elif run:
            yield run
            run = {}
    if run:
        yield run

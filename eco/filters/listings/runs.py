"""Stretches of lines that one search or listing printed."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TypeVar

_COMPLAINTS = ("grep: ", "egrep: ", "rg: ", "find: ", "ls: ", "xargs: ", "Binary file ")

Item = TypeVar("Item")


def is_complaint(line: str) -> bool:
    """Tell whether the line is a search tool's own remark, such as `grep: a.py: Permission denied`."""
    return line.startswith(_COMPLAINTS)


def runs(lines: Sequence[str], items: Iterable[Item | None]) -> Iterator[dict[int, Item]]:
    """Yield each stretch of neighbouring items, as a dict from line index to item.

    `items` has one for each line, or None where the line is no result. A tool's complaint ends no stretch.
    """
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

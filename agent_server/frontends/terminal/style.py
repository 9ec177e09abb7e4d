"""Colours. All text from a model, a command or a file goes through `paint` on its way to the terminal."""

import os
import re
from enum import StrEnum
from typing import TextIO

from protocol.describe import printable

_COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*m")


class Ink(StrEnum):
    """SGR parameters. They name the terminal's own palette, so they suit light and dark themes alike."""

    PLAIN = ""
    BOLD = "1"
    DIM = "2"
    ITALIC = "3"
    RED = "31"
    GREEN = "32"
    YELLOW = "33"
    BLUE = "34"
    MAGENTA = "35"
    CYAN = "36"


def paint(text: str, *inks: Ink) -> str:
    """Return the text in those inks, with its own control characters spelled out, as in `\\x1b`."""
    text = printable(text)
    parameters = ";".join(ink for ink in inks if ink)
    if not (text and parameters):
        return text
    return f"\x1b[{parameters}m{text}\x1b[0m"


def without_colour(painted: str) -> str:
    return _COLOUR_CODE.sub("", painted)


def is_dumb_terminal() -> bool:
    """Whether the terminal understands no escape codes, as in Emacs's shell."""
    return os.environ.get("TERM", "").lower() in ("dumb", "unknown")


def wants_colour(stream: TextIO) -> bool:
    return stream.isatty() and not os.environ.get("NO_COLOR") and not is_dumb_terminal()

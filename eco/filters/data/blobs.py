"""Base64 and minified text."""

from collections.abc import Iterator
from itertools import groupby

from eco.marks import Gap
from eco.recogniser import Claim, Output, Rendering
from eco.shapes.blobs import LONG_LINE, fold_line
from eco.text import MAX_SHOWN_CHARACTERS
from eco.text.pattern import Pattern

_CHARACTERS_PER_SPACE = 25
_CHARACTERS_PER_STATEMENT = 300
_FEWEST_SYMBOLS = 16
_WRAPPED_WIDTHS = (60, 64, 76)
_FEWEST_WRAPPED = 40
_BASE64 = Pattern(r"(?=.*[g-z])(?=.*[G-Z])[A-Za-z0-9+/]++")
# Longer than keys and access tokens are.
_LONG_ENCODED = Pattern(r"(?<![A-Za-z0-9+/])[A-Za-z0-9+/]{3000}")


def recognise(output: Output) -> Iterator[Claim]:
    for at, line in enumerate(output.lines):
        if len(line) > LONG_LINE and _is_blob(line):
            yield Claim([at], Rendering([fold_line(line, ("error", "exception"))], ["part of a long line"]))
    at = 0
    for width, group in groupby(output.lines, len):
        lines = list(group)
        if width in _WRAPPED_WIDTHS and len(lines) >= _FEWEST_WRAPPED and all(map(_BASE64.fullmatch, lines)):
            gap = Gap(len(lines) - 1, "line", " of base64")
            yield Claim(range(at, at + len(lines)), Rendering([lines[0], gap], [gap.summary]))
        at += len(lines)


def _is_blob(line: str) -> bool:
    """Encoded bytes or minified code. Prose, a row of data, a URL or a token is meant to be read."""
    if line.count(" ") * _CHARACTERS_PER_SPACE >= len(line) or len(set(line)) < _FEWEST_SYMBOLS:
        return False
    if len(line) > MAX_SHOWN_CHARACTERS:
        return True
    is_code = min(line.count("{"), line.count(";")) * _CHARACTERS_PER_STATEMENT > len(line)
    return is_code or ("://" not in line and bool(_LONG_ENCODED.search(line)))

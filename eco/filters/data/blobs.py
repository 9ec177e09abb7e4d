"""Base64 and minified code, which nobody reads. Prose, a row of data, a URL or a token is left whole."""

from collections.abc import Iterator
from itertools import groupby

from eco.marks import Gap
from eco.recogniser import Claim, Output, Rendering
from eco.shapes.blobs import LONG_LINE, fold_line
from eco.text import MAX_SHOWN_CHARACTERS
from eco.text.pattern import Pattern
from eco.text.severity import GRAVE_STEMS

_WRAPPED_WIDTHS = (60, 64, 76)  # Those of Ruby, of PEM, and of MIME and the base64 command.
# These are judgements.
_CHARACTERS_PER_SPACE = 25  # Text that is meant to be read has a space at least this often.
_CHARACTERS_PER_STATEMENT = 300  # Minified code has a brace and a semicolon at least this often.
_FEWEST_DIFFERENT_CHARACTERS = 16  # With fewer it is a line of progress, or of digits.
_FEWEST_WRAPPED_LINES = 40  # More than a certificate has.

_BASE64 = Pattern(r"(?=.*[g-z])(?=.*[G-Z])[A-Za-z0-9+/]++")  # The letters past F tell it from a hash.
_LONG_BASE64 = Pattern(r"(?<![A-Za-z0-9+/])[A-Za-z0-9+/]{3000}")  # Longer than keys and access tokens are.


def recognise_long_lines(output: Output) -> Iterator[Claim]:
    """Cut each blob to its ends, and to any places where it speaks of an error."""
    for at, line in enumerate(output.lines):
        if len(line) > LONG_LINE and _is_blob(line):
            yield Claim([at], Rendering([fold_line(line, GRAVE_STEMS)], ["part of a long line"]))


def recognise_wrapped_base64(output: Output) -> Iterator[Claim]:
    """Cut many lines of base64 to the first."""
    end = 0
    for width, group in groupby(output.lines, len):
        lines = list(group)
        start, end = end, end + len(lines)
        might_be = width in _WRAPPED_WIDTHS and len(lines) >= _FEWEST_WRAPPED_LINES
        if might_be and all(map(_BASE64.fullmatch, lines)):
            gap = Gap(len(lines) - 1, "line", " of base64")
            yield Claim(range(start, end), Rendering([lines[0], gap], [gap.summary]))


def _is_blob(line: str) -> bool:
    if line.count(" ") * _CHARACTERS_PER_SPACE >= len(line):
        return False
    if len(set(line)) < _FEWEST_DIFFERENT_CHARACTERS:
        return False
    if len(line) > MAX_SHOWN_CHARACTERS:
        return True  # It could not be shown whole in any case.
    statements = min(line.count("{"), line.count(";"))
    if statements * _CHARACTERS_PER_STATEMENT > len(line):
        return True
    return "://" not in line and bool(_LONG_BASE64.search(line))

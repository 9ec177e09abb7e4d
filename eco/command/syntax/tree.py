"""Runs tree-sitter-bash, in linear time and without crashing.

The grammar takes quadratic time over some scripts, such as `a=( a=( a=( ...`. So a long script is tried
first, with a count of how often the parser goes back to read it. If that is too often, only its opening is
parsed, and since the tree then does not cover the text, the script is not understood.
"""

import re
from functools import cache
from typing import NamedTuple

from tree_sitter import Language, Node, Parser

from eco.command.syntax.heredocs import Heredoc, without_heredocs
from eco.command.syntax.misreads import is_read_alike

# These are judgements. Pipes are counted apart, as a long pipeline is slow without being read again.
MAX_PIPES = 2000
_SHORT_BYTES = 4096  # Up to this, even quadratic time is short.
_CHUNK_BYTES = 1024
_MAX_READINGS = 100  # Of the whole text.
# As in `{é` or `{1..2é`. The grammar gives that character to C's isdigit, which may crash on it.
_WIDE_AFTER_BRACE = re.compile(rb"(?P<brace>\{[0-9.]*+)(?P<wide>[\x80-\xff]++)")


class ParsedScript(NamedTuple):
    root: Node
    source: bytes
    """The text that the tree is of, which lacks the heredocs."""
    heredocs: list[Heredoc]
    understood: bool
    """Whether the tree shows all that bash would run."""


def parse_script(text: str) -> ParsedScript:
    """Parse a script without its heredocs or, if what looked like one was none, as it is written."""
    bodiless = without_heredocs(text)
    source, heredocs = bodiless.source, bodiless.heredocs
    root = _parse(source)
    if not bodiless.is_confirmed_by(root):
        source, heredocs = text.encode(), []
        root = _parse(source)
    return ParsedScript(root, source, heredocs, is_read_alike(root, source))


@cache
def _load_grammar() -> Language:
    import tree_sitter_bash  # It loads importlib.resources, which a server can start without.

    return Language(tree_sitter_bash.language())


def _parse(source: bytes) -> Node:
    """Return the tree of a script, or of just its opening if the whole would take too long."""
    masked = _WIDE_AFTER_BRACE.sub(lambda found: found["brace"] + b"_" * len(found["wide"]), source)
    if _is_too_slow(masked):
        source = source[:_SHORT_BYTES].decode(errors="ignore").encode()
    buffer = bytearray(masked[: len(source)])
    root = Parser(_load_grammar()).parse(buffer).root_node
    buffer[:] = source  # Nodes take their text from this buffer, so they show what was written.
    return root


def _is_too_slow(source: bytes) -> bool:
    """Say whether parsing the whole of a script would take more than linear time."""
    if len(source) <= _SHORT_BYTES:
        return False
    if source.count(b"|") > MAX_PIPES:
        return True
    reads_left = _MAX_READINGS * len(source) // _CHUNK_BYTES

    def read_chunk(offset: int, _point: object) -> bytes:
        nonlocal reads_left
        reads_left -= 1
        if reads_left < 0:
            return b""  # The parser takes this for the end of the text, and stops.
        return source[offset : offset + _CHUNK_BYTES]

    Parser(_load_grammar()).parse(read_chunk)
    return reads_left <= 0

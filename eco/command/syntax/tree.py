"""Runs tree-sitter-bash, in linear time."""

import itertools
import re
from functools import cache
from typing import NamedTuple

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from eco.command.syntax.heredocs import Heredoc, without_heredocs
from eco.command.syntax.misreads import is_read_alike

MAX_PIPES = 2000
_SHORT_BYTES = 4096
_CHUNK_BYTES = 1024
_MAX_READINGS = 100
# As in `{é` or `{1..2é`. The grammar gives that character to C's isdigit, which may crash on it.
_WIDE_AFTER_BRACE = re.compile(rb"(\{[0-9.]*+)([\x80-\xff]++)")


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
def _bash() -> Language:
    return Language(tree_sitter_bash.language())


def _parse(source: bytes) -> Node:
    """Only the opening of a script that the grammar would take quadratic time over."""
    masked = _WIDE_AFTER_BRACE.sub(lambda found: found[1] + b"_" * len(found[2]), source)
    if len(source) > _SHORT_BYTES and (source.count(b"|") > MAX_PIPES or not _is_read_few_times(masked)):
        source = source[:_SHORT_BYTES].decode(errors="ignore").encode()
    text = bytearray(masked[: len(source)])
    root = Parser(_bash()).parse(text).root_node
    text[:] = source  # Nodes take their text from this buffer, so they show what was written.
    return root


def _is_read_few_times(source: bytes) -> bool:
    reads, most = itertools.count(), _MAX_READINGS * len(source) // _CHUNK_BYTES
    Parser(_bash()).parse(lambda at, _: source[at : at + _CHUNK_BYTES] if next(reads) < most else b"")
    return next(reads) < most

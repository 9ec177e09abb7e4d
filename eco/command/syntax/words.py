"""The words of a command, with their quotes removed."""

from msgspec import Struct
from tree_sitter import Node

from eco.text.pattern import Pattern

_ESCAPE = Pattern(r"(?s)\\(.)")
# In double quotes, a backslash escapes only these four characters. Before a line break, both vanish.
_QUOTED_ESCAPE = Pattern(r'\\(?:\n|([$`"\\]))')
_EXPANDS = Pattern(r"[*?\[{~$`]")


class Word(Struct, frozen=True):
    """Quotes are removed. If not `literal`, bash will expand `text` further."""

    text: str
    literal: bool = True
    source: str = ""
    """As it was written."""


def words_of(nodes: list[Node]) -> list[Word]:
    """Make a word of each run of nodes that touch. The grammar splits some words, such as `$dir/$name.c`."""
    runs: list[list[Node]] = []
    for node in nodes:
        if runs and runs[-1][-1].end_byte == node.start_byte:
            runs[-1].append(node)
        else:
            runs.append([node])
    return [_join_pieces(run) for run in runs]


def _join_pieces(nodes: list[Node]) -> Word:
    """Make one word of pieces such as `--name=` and `"a b"`. It is literal if all of them are."""
    pieces = [_unquote(node) for node in nodes]
    source = "".join(piece.source for piece in pieces)
    expanding = [piece.text for piece in pieces if not piece.literal]
    if "," not in source and ".." not in source:  # Bash leaves other braces alone, as in `-I{}`.
        expanding = [text for text in expanding if text not in ("{", "}")]
    return Word("".join(piece.text for piece in pieces), not expanding, source)


def _unquote(node: Node) -> Word:
    """Remove the quotes and escapes of bare or quoted text. An expansion such as `$name` stays as written."""
    source = text_of(node)
    match node.type:
        case "word" | "number" | "variable_name":
            unprotected = _ESCAPE.sub("", source)  # An escaped character cannot expand.
            return Word(_ESCAPE.sub(r"\1", source), not _EXPANDS.search(unprotected), source)
        case "raw_string":  # In single quotes
            return Word(source[1:-1], True, source)
        case "string":  # In double quotes
            literal = all(child.type == "string_content" for child in node.named_children)
            return Word(_QUOTED_ESCAPE.sub(r"\1", source[1:-1]), literal, source)
        case "command_name" | "concatenation":
            return _join_pieces(node.children)
    return Word(source, False, source)


def text_of(node: Node) -> str:
    return (node.text or b"").decode()

"""The words of a command, with their quotes removed."""

from msgspec import Struct
from tree_sitter import Node

from eco.text.pattern import Pattern

_ESCAPE = Pattern(r"(?s)\\(.)")
_QUOTED_ESCAPE = Pattern(r'\\(?:\n|([$`"\\]))')
_GLOB = Pattern(r"[*?\[{~$`]")


class Word(Struct, frozen=True):
    """Quotes are removed. If not `literal`, bash will expand `text` further."""

    text: str
    literal: bool = True
    source: str = ""
    """As it was written."""


def words_of(nodes: list[Node]) -> list[Word]:
    """The grammar splits some words, such as `$dir/$name.c`, in two."""
    touching: list[list[Node]] = []
    for node in nodes:
        if not touching or touching[-1][-1].end_byte != node.start_byte:
            touching.append([])
        touching[-1].append(node)
    return list(map(_joined, touching))


def _joined(nodes: list[Node]) -> Word:
    pieces = list(map(_word, nodes))
    source = "".join(piece.source for piece in pieces)
    lists = "," in source or ".." in source  # Other braces, as in `-I{}`, stay as they are.
    literal = all(piece.literal or (piece.text in ("{", "}") and not lists) for piece in pieces)
    return Word("".join(piece.text for piece in pieces), literal, source)


def _word(node: Node) -> Word:
    source = text_of(node)
    match node.type:
        case "word" | "number" | "variable_name":
            return Word(_ESCAPE.sub(r"\1", source), not _GLOB.search(_ESCAPE.sub("", source)), source)
        case "raw_string":
            return Word(source[1:-1], True, source)
        case "string":
            literal = all(child.type == "string_content" for child in node.named_children)
            return Word(_QUOTED_ESCAPE.sub(r"\1", source[1:-1]), literal, source)
        case "command_name" | "concatenation":
            return _joined(node.children)
    return Word(source, False, source)


def text_of(node: Node) -> str:
    return (node.text or b"").decode()

"""Whether bash reads a script as tree-sitter-bash did, and can run nothing that the tree does not show.

The grammar is made for highlighting. It skips characters, splits words and ends heredocs where bash
does not, so only what is known to be read alike passes.
"""

from itertools import pairwise

from tree_sitter import Node

from eco.text.pattern import Pattern

REDIRECTS = {"file_redirect", "heredoc_redirect", "herestring_redirect"}

_PARAMETER = r"(?:\w+|[@*?#$!])"
_ELEMENT = r"\w+\[(?:\d+|[@*])\]"  # list[0], list[@]
_SLICE = r"\w+(?::\d+){1,2}"  # name:0:7
_SAFE_TEXT = r"""(?:[^\\$`'"(){}\n]|\$\w+)*+"""
_WITH_OPERATOR = rf"\w+(?::?[-+?]|[#%/^,]){_SAFE_TEXT}"  # name:-default, name%.py
# Arithmetic on a variable, a subscript, `${!x}` and `${x@P}` all run code held in a value.
EXPANSION = rf"\$\{{(?:#?{_PARAMETER}|#?{_ELEMENT}|{_SLICE}|{_WITH_OPERATOR})\}}"
PLAIN_DOLLAR = r"\$(?![({\[]|\\\n)"  # One that opens no substitution, expansion or arithmetic.
_WORD = r"""(?:[^ \t\n\\$`'"|&;()<>]|\\[^\n])++"""  # Anything special in it is escaped: a\ b
_SUM = r"[\d +*/%-]"
# These are judged by their whole text.
_TOKENS = {
    "word": Pattern(rf"{_WORD}\$?|\$"),
    "number": Pattern(r"-?\w+"),
    "variable_name": Pattern(r"[A-Za-z_][A-Za-z_0-9]*"),
    "file_descriptor": Pattern(r"[0-9]{1,4}"),
    "test_operator": Pattern(r"-\w+"),
    "extglob_pattern": Pattern(_WORD),
    "brace_expression": Pattern(r"\{\d+\.\.\d+\}"),
    "raw_string": Pattern(r"'[^']*'"),
    "ansi_c_string": Pattern(r"\$'(?:[^\\']|\\[^\n])*+'"),
    "simple_expansion": Pattern(rf"\s*\${_PARAMETER}"),
    "expansion": Pattern(rf"\s*{EXPANSION}"),
    "arithmetic_expansion": Pattern(rf"\s*\$\(\((?:{_SUM}|\({_SUM}*\))*+\)\)"),  # $((2 * (3 + 4)))
    "comment": Pattern(r"#[^\n]*"),
}
_WORDS = {"concatenation", "string", "raw_string"}
_JOINED = {"concatenation", "command_name", "variable_assignment"}
_ONE_LINE = {
    *("command", "declaration_command", "unset_command", "variable_assignments", "negated_command"),
    *("redirected_statement", "file_redirect", "herestring_redirect"),
    *("test_command", "unary_expression", "binary_expression"),
}
_COMPOUND = {
    *("program", "list", "pipeline", "subshell", "compound_statement", "do_group", "for_statement"),
    *("while_statement", "if_statement", "elif_clause", "else_clause", "case_statement", "case_item"),
    *("command_substitution", "process_substitution", "array"),
}
# White space, which may hold escaped line ends but is not made of them alone.
_BLANKS = Pattern(r"(?:\\\n)*+[ \t](?:[ \t]|\\\n)*+")
_LINES = Pattern(r"(?:\\\n)*+[ \t\n](?:[ \t\n]|\\\n)*+")
_QUOTED_TEXT = Pattern(rf"""(?:[^\\$`"]|\\[\s\S]|{PLAIN_DOLLAR})*+""")
_ARITHMETIC_TEST = Pattern(r"\s-(?:eq|ne|[lg][te]|v|R)\b")
_ENDS_WORD = b" \t\n;&|()<>"


def is_read_alike(root: Node, source: bytes) -> bool:
    edges = source[: root.start_byte] + source[root.end_byte :]
    if root.has_error or b"\0" in source or edges.strip(b" \t\n"):
        return False
    check, pending = _Check(source), [root]
    while pending:
        node = pending.pop()
        if not check.holds(node):
            return False
        if node.type not in _TOKENS:
            pending += (child for child in node.named_children if child.type != "string_content")
    return True


class _Check:
    def __init__(self, source: bytes) -> None:
        self._source = source

    def holds(self, node: Node) -> bool:
        kind, children = node.type, node.children
        if kind in _TOKENS:
            starts_word = not node.start_byte or self._source[node.start_byte - 1] in b" \t\n;&|("
            return bool(_TOKENS[kind].fullmatch(self._text(node))) and (kind != "comment" or starts_word)
        if kind == "string":
            return self._string(node)
        if not children:
            return kind == "program" and not self._text(node).strip(" \t\n")
        if self._between(node.start_byte, children[0].start_byte).strip(" \t\n"):
            return False
        if self._between(children[-1].end_byte, node.end_byte).strip(" \t\n"):
            return False
        if kind in _JOINED:
            return all(left.end_byte == right.start_byte for left, right in pairwise(children))
        if kind in _ONE_LINE or kind in _COMPOUND:
            return self._separated(children, _BLANKS if kind in _ONE_LINE else _LINES) and self._form(node)
        return False

    def _form(self, node: Node) -> bool:
        match node.type, node.children[0].type:
            case "compound_statement", opening:
                return opening == "{"
            case "test_command", "[":  # The grammar takes `[ a > f ]` for a comparison; bash writes to f.
                return {"<", ">"}.isdisjoint(self._text(node)) and "-v" not in self._text(node).split()
            case "test_command", _:
                return not _ARITHMETIC_TEST.search(self._text(node))
            case "array", _:
                return "[" not in self._text(node)
            case "binary_expression", _:
                return node.children[1].type not in ("|", "&")
            case "command_substitution", opening if opening != "$(":
                # Bash ends backticks at the next one, quoted or not, and takes a level of escapes off.
                return opening == "`" and {"`", "\\", "#"}.isdisjoint(self._text(node).strip()[1:-1])
            case "command_substitution" | "subshell", _:
                return not self._text(node).lstrip(" \t$").startswith("((")
        return True

    def _separated(self, nodes: list[Node], space: Pattern) -> bool:
        for left, right in pairwise(nodes):
            if gap := self._between(left.end_byte, right.start_byte):
                if not space.fullmatch(gap):
                    return False
            elif not self._may_touch(left, right):
                return False
        return True

    def _may_touch(self, left: Node, right: Node) -> bool:
        last, first = self._source[left.end_byte - 1], self._source[right.start_byte]
        if right.type in REDIRECTS and first in b"<>":  # `{name}>f` opens a descriptor and sets a variable.
            return last != ord("}") or left.type == "compound_statement"
        if left.type in _WORDS and right.type in ("word", "concatenation"):  # One word, which it split.
            return first == ord("\\") or (last == ord("$") and chr(first).isalpha())
        if not left.is_named and (last in _ENDS_WORD or left.type == "`"):
            return True
        return right.type == "`" or (not right.is_named and first in _ENDS_WORD)

    def _string(self, node: Node) -> bool:
        """What lies between its expansions must be plain text."""
        inner = [child for child in node.named_children if child.type != "string_content"]
        starts = [node.start_byte + 1, *(child.end_byte for child in inner)]
        ends = [*(child.start_byte for child in inner), node.end_byte - 1]
        texts = list(map(self._between, starts, ends))
        return self._source[node.start_byte] == ord('"') and all(map(_QUOTED_TEXT.fullmatch, texts))

    def _text(self, node: Node) -> str:
        return self._between(node.start_byte, node.end_byte)

    def _between(self, start: int, end: int) -> str:
        return self._source[start:end].decode(errors="replace")

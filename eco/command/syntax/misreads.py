"""Whether bash reads a script as tree-sitter-bash did, and can run nothing that the tree does not show.

The grammar is made for highlighting. It skips characters, splits words and ends heredocs where bash does not:

    [ a > f ]       the grammar sees a comparison; bash writes to the file f
    echo $((x))     the grammar sees a number; bash runs any code that the value of x holds

So this is an allow list. Every node must be of a known kind, its text must have a known form, and nothing but
white space may lie between nodes. The tests compare the outcome with real bash on generated scripts.
"""

from itertools import pairwise

from tree_sitter import Node

from eco.text.pattern import Pattern

REDIRECTS = {"file_redirect", "heredoc_redirect", "herestring_redirect"}

_PARAMETER = r"(?:\w+|[@*?#$!])"  # name, 1, @
_ELEMENT = r"\w+\[(?:\d+|[@*])\]"  # list[0], list[@]
_SLICE = r"\w+(?::\d+){1,2}"  # name:0:7
_TEXT_AND_VARIABLES = r"""(?:[^\\$`'"(){}\n]|\$\w+)*+"""
_WITH_OPERATOR = rf"\w+(?::?[-+?]|[#%/^,]){_TEXT_AND_VARIABLES}"  # name:-default, name%.py
# Left out are arithmetic on a variable, other subscripts, `${!x}` and `${x@P}`: all run code held in a value.
EXPANSION = rf"\$\{{(?:#?{_PARAMETER}|#?{_ELEMENT}|{_SLICE}|{_WITH_OPERATOR})\}}"
PLAIN_DOLLAR = r"\$(?![({\[]|\\\n)"  # One that opens no substitution, expansion or arithmetic.
_WORD = r"""(?:[^ \t\n\\$`'"|&;()<>]|\\[^\n])++"""  # Anything special in it is escaped: a\ b
_SUM = r"[\d +*/%-]"  # A character of arithmetic on numbers alone.
# Nodes of these kinds are judged by their whole text.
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
_WORD_PIECES = {"concatenation", "string", "raw_string"}
# The children of these must touch.
_JOINED = {"concatenation", "command_name", "variable_assignment"}
# The children of these may have blanks between them.
_ONE_LINE = {
    "binary_expression",
    "command",
    "declaration_command",
    "file_redirect",
    "herestring_redirect",
    "negated_command",
    "redirected_statement",
    "test_command",
    "unary_expression",
    "unset_command",
    "variable_assignments",
}
# The children of these may also have line ends between them.
_MANY_LINES = {
    "array",
    "case_item",
    "case_statement",
    "command_substitution",
    "compound_statement",
    "do_group",
    "elif_clause",
    "else_clause",
    "for_statement",
    "if_statement",
    "list",
    "pipeline",
    "process_substitution",
    "program",
    "subshell",
    "while_statement",
}
# White space, which may hold escaped line ends but is not made of them alone.
_BLANKS = Pattern(r"(?:\\\n)*+[ \t](?:[ \t]|\\\n)*+")
_LINES = Pattern(r"(?:\\\n)*+[ \t\n](?:[ \t\n]|\\\n)*+")
_QUOTED_TEXT = Pattern(rf"""(?:[^\\$`"]|\\[\s\S]|{PLAIN_DOLLAR})*+""")
# In `[[ ]]` these evaluate their operands, as arithmetic or as a variable's name.
_EVALUATING_TEST = Pattern(r"\s-(?:eq|ne|[lg][te]|v|R)\b")
_WHITE_SPACE = " \t\n"
_ENDS_WORD = b" \t\n;&|()<>"
_COMES_BEFORE_COMMENT = b" \t\n;&|("


def is_read_alike(root: Node, source: bytes) -> bool:
    """Say whether bash would read the source just as the tree shows it."""
    outside_tree = source[: root.start_byte] + source[root.end_byte :]
    if root.has_error or b"\0" in source or outside_tree.strip(_WHITE_SPACE.encode()):
        return False
    check = _NodeCheck(source)
    pending = [root]
    while pending:
        node = pending.pop()
        if not check.passes(node):
            return False
        if node.type not in _TOKENS:
            pending += (child for child in node.named_children if child.type != "string_content")
    return True


class _NodeCheck:
    """Judges one node at a time: its own text and the gaps between its children, but not the children."""

    def __init__(self, source: bytes) -> None:
        self._source = source

    def passes(self, node: Node) -> bool:
        kind, children = node.type, node.children
        if kind in _TOKENS:
            return self._is_sound_token(node)
        if kind == "string":
            return self._is_sound_string(node)
        if not children:
            return kind == "program" and not self._text(node).strip(_WHITE_SPACE)

        before = self._between(node.start_byte, children[0].start_byte)
        after = self._between(children[-1].end_byte, node.end_byte)
        if (before + after).strip(_WHITE_SPACE):  # The grammar has skipped something.
            return False

        if kind in _JOINED:
            return all(left.end_byte == right.start_byte for left, right in pairwise(children))
        if kind in _ONE_LINE:
            return self._are_separated(children, _BLANKS) and self._has_known_form(node)
        if kind in _MANY_LINES:
            return self._are_separated(children, _LINES) and self._has_known_form(node)
        return False

    def _is_sound_token(self, node: Node) -> bool:
        """Say whether a token's text is what bash too would take for such a token."""
        if not _TOKENS[node.type].fullmatch(self._text(node)):
            return False
        if node.type == "comment" and node.start_byte > 0:  # In `a#b`, bash sees no comment.
            return self._source[node.start_byte - 1] in _COMES_BEFORE_COMMENT
        return True

    def _is_sound_string(self, node: Node) -> bool:
        """Say whether all that lies between the expansions of a string in double quotes is plain text."""
        if self._source[node.start_byte] != ord('"'):
            return False
        start = node.start_byte + 1
        for child in node.named_children:
            if child.type != "string_content":
                if not _QUOTED_TEXT.fullmatch(self._between(start, child.start_byte)):
                    return False
                start = child.end_byte
        return bool(_QUOTED_TEXT.fullmatch(self._between(start, node.end_byte - 1)))

    def _has_known_form(self, node: Node) -> bool:
        """Rule out the forms of a construct that run hidden code, or that bash takes for something else."""
        match node.type, node.children[0].type:
            case "compound_statement", opening:  # The other kind is `((x))`, which is arithmetic.
                return opening == "{"
            case "test_command", "[":  # To bash, `>` is a redirection here. `-v` evaluates a name.
                text = self._text(node)
                return "<" not in text and ">" not in text and "-v" not in text.split()
            case "test_command", _:
                return not _EVALUATING_TEST.search(self._text(node))
            case "array", _:  # The subscript in `a=([x]=1)` is arithmetic.
                return "[" not in self._text(node)
            case "binary_expression", _:  # To bash, `[ a | b ]` is a pipeline.
                return node.children[1].type not in ("|", "&")
            case "command_substitution", opening if opening != "$(":
                # Bash ends backticks at the next one, quoted or not, and takes a level of escapes off.
                inside = self._text(node).strip()[1:-1]
                return opening == "`" and not any(character in inside for character in "`\\#")
            case "command_substitution" | "subshell", _:  # Bash may take `((` for arithmetic.
                return not self._text(node).lstrip(" \t$").startswith("((")
        return True

    def _are_separated(self, nodes: list[Node], space: Pattern) -> bool:
        """Say whether each two neighbours have only that kind of space between them, or need none."""
        for left, right in pairwise(nodes):
            gap = self._between(left.end_byte, right.start_byte)
            if gap and not space.fullmatch(gap):
                return False
            if not gap and not self._may_touch(left, right):
                return False
        return True

    def _may_touch(self, left: Node, right: Node) -> bool:
        """Say whether two nodes with no space between them are still read as the tree shows."""
        last, first = self._source[left.end_byte - 1], self._source[right.start_byte]
        if right.type in REDIRECTS and first in b"<>":
            # `a>f` is fine, but `{name}>f` opens a descriptor and sets a variable.
            return last != ord("}") or left.type == "compound_statement"
        if left.type in _WORD_PIECES and right.type in ("word", "concatenation"):
            # The grammar splits `"a"\b` and `$dir/$name.c` in two, and `words_of` joins them again.
            return first == ord("\\") or (last == ord("$") and chr(first).isalpha())

        # Otherwise one of them must be punctuation that ends a word for bash too, as in `a;b` and `(a)`.
        if left.type == "`" or right.type == "`":
            return True
        if not left.is_named and last in _ENDS_WORD:
            return True
        return not right.is_named and first in _ENDS_WORD

    def _text(self, node: Node) -> str:
        return self._between(node.start_byte, node.end_byte)

    def _between(self, start: int, end: int) -> str:
        return self._source[start:end].decode(errors="replace")

"""Takes heredocs out of a script before it is parsed.

tree-sitter-bash ends them at lines where bash does not, and fails on `<<EOF 2>&1 | tail`. So each opening
becomes `<&0`, and each body an empty comment:

    cat <<EOF | tail          cat <&0 | tail
    some text           ->    #
    EOF

The openings are found by a pattern, which knows no quoting. The tree then shows whether each was a heredoc.
"""

from msgspec import Struct
from tree_sitter import Node

from eco.command.syntax.misreads import EXPANSION, PLAIN_DOLLAR
from eco.text.pattern import Pattern

STAND_IN = "<&"

_OPENING = Pattern(
    r"""(?x)
    (?<!<) << (?<dash>-?) [ \t]*+             # << or <<-, but not <<<
    (?<as_written>
        ' (?<delimiter>[\w .-]+) '            # 'EOF'
      | " (?<delimiter>[\w .-]+) "            # "EOF"
      | \\? (?<delimiter>\w[\w.-]*+)          # \EOF or EOF
    )
    (?= [ \t\n;&|<>)] )
    """
)
# The body of an unquoted heredoc with plain text, escapes and variables only.
_RUNS_NOTHING = Pattern(rf"(?:[^\\$`]++|\\[\s\S]|{EXPANSION}|{PLAIN_DOLLAR})*+")


class Heredoc(Struct, frozen=True):
    body: str
    is_quoted: bool
    """Its delimiter is in quotes, so bash expands nothing in the body."""
    stand_in_at: int
    comment_at: int
    """The offsets of what replaces its opening and its body."""


class ScriptWithoutHeredocs(Struct, frozen=True):
    source: bytes
    heredocs: list[Heredoc]

    def is_confirmed_by(self, root: Node) -> bool:
        """Say whether the tree has each replacement. If not, that `<<EOF` stood in a string or comment."""
        for heredoc in self.heredocs:
            opening = root.descendant_for_byte_range(heredoc.stand_in_at, heredoc.stand_in_at + len(STAND_IN))
            if not opening or opening.type != STAND_IN:
                return False
            body = root.descendant_for_byte_range(heredoc.comment_at, heredoc.comment_at + 1)
            if not body or body.type != "comment":
                return False
        return True


def without_heredocs(text: str) -> ScriptWithoutHeredocs:
    """Replace each heredoc. From the first that is unfinished or may run code, the text stays as it is."""
    source = bytearray()
    heredocs = []
    copied_until = 0
    while opening := _OPENING.search(text, copied_until):
        body_start = text.find("\n", opening.end()) + 1
        rest_of_line = text[opening.end() : body_start]
        # The body starts after the line's own end, not after one that is escaped or in a substitution.
        if not body_start or any(mark in rest_of_line for mark in ("\\\n", "(", ")", "`")):
            break
        is_quoted = opening["as_written"] != opening["delimiter"]
        end = _find_end(text, body_start, opening["delimiter"], bool(opening["dash"]), is_quoted)
        if end is None:
            break

        source += text[copied_until : opening.start()].encode()
        stand_in_at = len(source)
        source += f"{STAND_IN}0{rest_of_line}#".encode()
        body = text[body_start : text.rfind("\n", 0, end) + 1]
        heredocs.append(Heredoc(body, is_quoted, stand_in_at, len(source) - 1))
        copied_until = end
    return ScriptWithoutHeredocs(bytes(source) + text[copied_until:].encode(), heredocs)


def _find_end(text: str, body_start: int, delimiter: str, strips_tabs: bool, is_quoted: bool) -> int | None:
    """Return where the line that closes a heredoc ends.

    Return None if there is no such line, if bash might close it elsewhere, or if the body may run code.
    """
    line_start = body_start
    while line_start <= len(text):
        line_end = text.find("\n", line_start)
        if line_end < 0:
            line_end = len(text)
        line = text[line_start:line_end]
        if strips_tabs:
            line = line.lstrip("\t")

        if line == delimiter:
            if is_quoted:
                return line_end
            is_joined_to_last_line = text[line_start - 2 : line_start] == "\\\n"
            if is_joined_to_last_line or not _RUNS_NOTHING.fullmatch(text, body_start, line_start):
                return None
            return line_end
        if line.startswith(delimiter) and ")" in line:  # Inside `$(...)`, bash also ends it at `EOF)`.
            return None
        if not is_quoted and line.endswith("\\") and delimiter.startswith(line[:-1]):
            return None  # The delimiter may be split over two lines.
        line_start = line_end + 1
    return None

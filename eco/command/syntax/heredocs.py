"""Takes heredocs out of a script before it is parsed.

tree-sitter-bash ends them at lines where bash does not, and fails on `<<EOF 2>&1 | tail`.
Each becomes `<&0` and its body an empty comment; the tree then shows whether it was a heredoc at all.
"""

from msgspec import Struct
from tree_sitter import Node

from eco.command.syntax.misreads import EXPANSION, PLAIN_DOLLAR
from eco.text.pattern import Pattern

STAND_IN = "<&"

_OPENING = Pattern(
    r"""(?x)
    (?<!<) << (-?) [ \t]*+                                       # << or <<-, but not <<<
    ( (?| '([\w .-]+)' | "([\w .-]+)" | \\?(\w[\w.-]*+) ) )      # 'EOF', "EOF", \EOF or EOF
    (?= [ \t\n;&|<>)] )
    """
)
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
        is_quoted = opening[2] != opening[3]
        end = _end_of_body(text, body_start, opening[3], bool(opening[1]), quoted=is_quoted)
        if end is None:
            break

        source += text[copied_until : opening.start()].encode()
        stand_in_at = len(source)
        source += f"{STAND_IN}0{rest_of_line}#".encode()
        body = text[body_start : text.rfind("\n", 0, end) + 1]
        heredocs.append(Heredoc(body, is_quoted, stand_in_at, len(source) - 1))
        copied_until = end
    return ScriptWithoutHeredocs(bytes(source) + text[copied_until:].encode(), heredocs)


def _end_of_body(text: str, start: int, delimiter: str, strips_tabs: bool, *, quoted: bool) -> int | None:
    at = start
    while at <= len(text):
        end = text.find("\n", at)
        end = len(text) if end < 0 else end
        line = text[at:end].lstrip("\t" if strips_tabs else "")
        continued = not quoted and text[at - 2 : at] == "\\\n"
        if line == delimiter and not continued:
            return end if quoted or _RUNS_NOTHING.fullmatch(text, start, at) else None
        # Bash also ends it at `EOF)`, and at a delimiter that is split over lines.
        is_start = not quoted and line.endswith("\\") and delimiter.startswith(line[:-1])
        if line == delimiter or is_start or (line.startswith(delimiter) and ")" in line):
            return None
        at = end + 1
    return None

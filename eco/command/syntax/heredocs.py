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


class ScriptWithoutHeredocs(Struct, frozen=True):
    source: bytes
    places: list[tuple[int, int]]
    """The offsets of each heredoc's stand-in and comment."""

    def is_confirmed_by(self, root: Node) -> bool:
        for stand_in, comment in self.places:
            opening = root.descendant_for_byte_range(stand_in, stand_in + len(STAND_IN))
            body = root.descendant_for_byte_range(comment, comment + 1)
            if not opening or not body or (opening.type, body.type) != (STAND_IN, "comment"):
                return False
        return True


def without_heredocs(text: str) -> ScriptWithoutHeredocs:
    """From the first that is unfinished or may run code, the text stays as it is."""
    source, places, at = bytearray(), [], 0
    while opening := _OPENING.search(text, at):
        body = text.find("\n", opening.end()) + 1
        rest_of_line = text[opening.end() : body]
        end = _end_of_body(text, body, opening[3], bool(opening[1]), quoted=opening[2] != opening[3])
        # The body starts after the line's own end, not after one that is escaped or in a substitution.
        if not body or end is None or any(mark in rest_of_line for mark in ("\\\n", "(", ")", "`")):
            break
        source += text[at : opening.start()].encode()
        stand_in = len(source)
        source += f"{STAND_IN}0{rest_of_line}#".encode()
        places.append((stand_in, len(source) - 1))
        at = end
    return ScriptWithoutHeredocs(bytes(source) + text[at:].encode(), places)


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

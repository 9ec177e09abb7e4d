"""What bash 3.2, which macOS ships, would read differently from the parser and from a newer bash.

Bash 3.2 does not parse the inside of `$(...)` to find its end. It counts quotes and brackets instead:

    git commit -m "$(cat <<'EOF'
    1) `make clean` is gone          <- this `)` ends the substitution, and so `make clean` is run
    EOF
    )"

It also lacks some syntax. Most of that fails with a clear error, and only the rest is looked for here.
"""

from collections.abc import Iterator

from tree_sitter import Node

from eco.command.syntax.tree import parse_script
from eco.command.syntax.words import text_of
from eco.text.pattern import Pattern

_HEREDOC = (
    "a heredoc inside $(...) whose text holds a lone quote or bracket, or the like. Give the heredoc to the "
    "program itself, as in `git commit -F - <<'EOF'`, or first store it with `IFS= read -rd '' text <<'EOF'` "
    'and then use "$text"'
)
_COMMENT = "a comment inside $(...) that holds a quote or a bracket. Leave the comment out"
_ESCAPED_SPACE = "a `#` after an escaped space inside $(...). Put the word in quotes"
_CASE = "a `case` inside $(...). Open each pattern with a bracket: `case $x in (a) ...`"
_BRACES = 'quoted braces inside "$(...)". First store the output, as in `x=$(...)`, and then use "$x"'
_SEQUENCE = "a sequence with a step or leading zeros, such as {01..10}. Use `seq`"
_NEWER_OPERATORS = {
    "|&": "`|&`. Write `2>&1 |`",
    "&>>": "`&>> FILE`. Write `>> FILE 2>&1`",
    ";&": "`;&` in a `case`. Repeat the commands instead",
    ";;&": "`;;&` in a `case`. Use `if` instead",
}

# Text in which counting quotes and brackets comes out even, whether or not a `#` is taken for a comment.
_BALANCED = Pattern(
    r"""(?x)
    (?(DEFINE) (?<inside> [^'"`()\\$\#{\n]*+ ) )
    (?: [^'"`()\\$]
      | \$ (?! ['"({\[] )
      | \\ \w
      | \( (?&inside) \) | ' (?&inside) ' | " (?&inside) " | ` (?&inside) `
    )*+
    """
)
_BRACE_LIST = Pattern(r"(?<!\$)\{[^{},.]*+(?:\.[^{},.]++)*+(?:,|\.\.)")  # The start of {a,b} or {1..3}
_NEWER_SEQUENCE = Pattern(r"\{(?:-?0\d+\.\.-?\d+|-?\d+\.\.-?0\d+|-?\w+\.\.-?\w+\.\.-?\d+)\}")
_SUBSTITUTION_OPENINGS = ("$(", "<(", ">(")


def find_misreading(text: str) -> str | None:
    """Return what bash 3.2 would misread in a script and how to write it instead, or None if nothing."""
    script = parse_script(text)
    bodies = {heredoc.comment_at: heredoc.body for heredoc in script.heredocs}
    for node, outermost in _walk(script.root):
        if node.type in _NEWER_OPERATORS:
            return _NEWER_OPERATORS[node.type]
        if node.type in ("brace_expression", "concatenation") and _has_newer_sequence(node):
            return _SEQUENCE
        if outermost and (misreading := _find_in_substitution(node, outermost, bodies)):
            return misreading
    return None


def _find_in_substitution(node: Node, substitution: Node, bodies: dict[int, str]) -> str | None:
    """Check one node of a `$(...)`. `bodies` holds each heredoc's text, by the comment that stands for it."""
    if node.type == "comment" and node.start_byte in bodies:
        body = bodies[node.start_byte]
        return _HEREDOC if _BRACE_LIST.search(body) or not _BALANCED.fullmatch(body) else None
    if node.type == "heredoc_start":  # One that runs code, which the parser has left in place.
        return _HEREDOC
    if node.type == "comment" and not _BALANCED.fullmatch(text_of(node)):
        return _COMMENT
    if node.type == "word" and " #" in text_of(node):  # a\ #b
        return _ESCAPED_SPACE
    if node.type == "case_item" and node.children[0].type != "(":
        return _CASE
    # Brace expansion takes the inner string's opening quote for the end of the outer string.
    is_in_string = substitution.parent is not None and substitution.parent.type == "string"
    if node.type in ("string", "raw_string") and is_in_string:
        text = text_of(node)
        if '"' in text and _BRACE_LIST.search(text):
            return _BRACES
    return None


def _has_newer_sequence(word: Node) -> bool:
    """Say whether a word holds an unquoted `{01..10}` or `{0..10..2}`."""
    unquoted = (text_of(child) for child in word.children if "string" not in child.type)
    return bool(_NEWER_SEQUENCE.search("".join(unquoted)))


def _walk(root: Node) -> Iterator[tuple[Node, Node | None]]:
    """Yield each node of a tree, with the outermost `$(...)` or `<(...)` around it."""
    pending: list[tuple[Node, Node | None]] = [(root, None)]
    while pending:
        node, substitution = pending.pop()
        yield node, substitution
        if not substitution and node.children and node.children[0].type in _SUBSTITUTION_OPENINGS:
            substitution = node
        pending += [(child, substitution) for child in node.children]

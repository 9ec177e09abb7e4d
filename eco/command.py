"""A shell command, parsed once into the programs it runs. Filters and permissions share the parse."""

from functools import cache, lru_cache

import tree_sitter_bash
from msgspec import Struct
from msgspec.structs import replace
from tree_sitter import Language, Node, Parser

from eco.pattern import Pattern
from eco.wrappers import unwrap

MAX_DEPTH = 200

_SHELLS = {"bash", "sh", "zsh", "dash"}
_INCIDENTAL = {"cd", "echo", "printf", "export", "set", "source", "."}
_PROGRAM_NAME = Pattern(r"[\w.+-]{1,24}")
_SIMPLE = {"command", "declaration_command", "unset_command"}
_SUBSTITUTIONS = {"command_substitution", "process_substitution"}
_REDIRECTS = {"file_redirect", "heredoc_redirect", "herestring_redirect"}
# Anything else (arithmetic, functions, `[[ ]]`, `${x@P}`) can run code that no part shows.
_TRANSPARENT = {
    *("program", "list", "subshell", "compound_statement", "negated_command", "comment"),
    *("case_statement", "case_item", "extglob_pattern", "brace_expression"),
    *("unary_expression", "binary_expression", "test_operator"),
    *("if_statement", "elif_clause", "else_clause", "while_statement", "do_group"),
    *("command_name", "word", "number", "string", "string_content", "raw_string", "ansi_c_string"),
    *("concatenation", "simple_expansion", "expansion", "variable_name", "special_variable_name"),
    *("file_descriptor", "heredoc_start", "heredoc_content", "heredoc_end", "variable_assignments"),
}
_PLAIN_EXPANSION = Pattern(r"\$\{\w+\}")
_HIDDEN_CODE = Pattern(r"`|\$[({\[]")
# The grammar splits words at the first three, and bash does not. Builtins run code in a subscript.
_MISREAD = Pattern(r"\S\\\n|[\r\v\f]|(?:^|\s)\\[ \t]|\w\[[^\]\[\n]*(?:\$\(|`)")
_ESCAPE = Pattern(r"(?s)\\(.)")
_QUOTED_ESCAPE = Pattern(r'\\(?:\n|([$`"\\]))')
_GLOB = Pattern(r"[*?\[{~$`]")


class Word(Struct, frozen=True):
    """Quotes are removed. If not `literal`, bash will expand `text` further."""

    text: str
    literal: bool = True


class Redirect(Struct, frozen=True):
    """A redirection to or from a file."""

    operator: str
    target: Word
    descriptor: str = ""

    @property
    def writes(self) -> bool:
        return ">" in self.operator

    @property
    def takes_stdout(self) -> bool:
        return self.writes and self.descriptor in ("", "1") and not self.target.text.startswith("/dev/std")


class Part(Struct, frozen=True):
    """One simple command."""

    words: tuple[Word, ...] = ()
    assignments: tuple[str, ...] = ()
    redirects: tuple[Redirect, ...] = ()
    argv: tuple[str, ...] = ()
    """The words less wrappers such as `timeout 5` and `uv run`; the first is a bare program name."""
    fed: bool = False
    """Its input is another part's output, or a heredoc."""
    piped: bool = False
    """Its output goes to another part."""
    substituted: bool = False
    """It stands in `$(...)`, backticks or `<(...)`."""

    @property
    def program(self) -> str:
        return self.argv[0] if self.argv else ""

    @property
    def operands(self) -> list[str]:
        return [argument for argument in self.argv[1:] if not argument.startswith("-")]

    @property
    def prints(self) -> bool:
        """Whether its stdout is in the result, perhaps by way of a pipe."""
        return bool(self.argv) and not self.substituted and not any(r.takes_stdout for r in self.redirects)

    def runs(self, program: str, *subcommands: str) -> bool:
        """`runs("git", "diff", "show")` holds for `git -C x diff` and for `git show`."""
        return self.program == program and (not subcommands or self.subcommand in subcommands)

    @property
    def subcommand(self) -> str:
        arguments = iter(self.argv[1:])
        for argument in arguments:
            if argument in ("-C", "-c", "--git-dir", "--work-tree", "--prefix", "--directory"):
                next(arguments, None)
            elif not argument.startswith(("-", "+")):
                return argument
        return ""


class Command(Struct, frozen=True):
    text: str
    parts: tuple[Part, ...]
    understood: bool
    """False if it may run something that `parts` does not show."""

    def runs(self, program: str, *subcommands: str) -> bool:
        return any(part.runs(program, *subcommands) for part in self.parts)

    def runs_any(self, *programs: str) -> bool:
        return any(part.program in programs for part in self.parts)

    @property
    def main_program(self) -> str:
        """The name to file it under in statistics."""
        names = [part.program for part in self.parts if part.prints and not part.fed] or [""]
        name = next((name for name in names if name not in _INCIDENTAL), names[0])
        return name if _PROGRAM_NAME.fullmatch(name) else "other"


@lru_cache(maxsize=16)
def parse_command(text: str) -> Command:
    walk = _Walk()
    walk.script(text, Part(), 0)
    return Command(text, tuple(walk.parts), walk.understood)


@cache
def _bash() -> Language:
    return Language(tree_sitter_bash.language())


class _Walk:
    """Collects parts. `around` holds what enclosing pipes and redirections give each part inside them."""

    def __init__(self) -> None:
        self.parts: list[Part] = []
        self.understood = True

    def script(self, text: str, around: Part, depth: int) -> None:
        root = Parser(_bash()).parse(text.encode()).root_node
        self.understood &= not root.has_error and not _MISREAD.search(text)
        self.visit(root, around, depth)

    def visit(self, node: Node, around: Part, depth: int) -> None:
        depth += 1
        if depth > MAX_DEPTH:
            self.understood = False
        elif node.type in _SIMPLE:
            self.simple(node, around, depth)
        elif node.type == "redirected_statement":
            self.redirected(node, around, depth)
        elif node.type == "variable_assignment":
            self.parts.append(replace(around, assignments=(_text(node),)))
            self.children(node, around, depth)
        elif node.type == "for_statement":
            self.parts.append(Part(assignments=(f"{_text(node.named_children[0])}=",)))
            self.children(node, around, depth)
        elif node.type == "test_command" and not _text(node).startswith("[["):
            # The grammar takes `[ a > f ]` for a comparison; bash writes to f.
            self.understood &= not {"<", ">"} & set(_text(node))
            self.parts.append(replace(around, words=(Word("["),), argv=("[",)))
            self.children(node, around, depth)
        elif node.type == "pipeline":
            stages = node.named_children
            for index, stage in enumerate(stages):
                self.visit(stage, _as_stage(around, index > 0, index < len(stages) - 1), depth)
        elif node.type in _SUBSTITUTIONS:
            # Backticks nest by escaping, which the grammar does not follow.
            self.understood &= not (_text(node).startswith("`") and "\\" in _text(node))
            self.children(node, Part(substituted=True), depth)
        elif node.type in _REDIRECTS:
            self.parts.append(self.redirect(node, around, depth))
        else:
            self.understood &= _is_transparent(node)
            self.children(node, around, depth)

    def children(self, node: Node, around: Part, depth: int) -> None:
        for child in node.named_children:
            self.visit(child, around, depth)

    def simple(self, node: Node, around: Part, depth: int) -> None:
        position = len(self.parts)
        words = [] if node.type == "command" else [Word(_text(node.children[0]))]
        assignments = []
        for child in node.named_children:
            if child.type in _REDIRECTS:
                around = self.redirect(child, around, depth)
            elif child.type == "variable_assignment":
                assignments.append(_text(child))
                self.children(child, around, depth)
            else:
                words.append(_word(child))
                self.visit(child, around, depth)
        words += around.words
        argv = unwrap([word.text for word in words])
        part = replace(around, words=tuple(words), assignments=tuple(assignments), argv=argv)
        self.parts.insert(position, part)
        if part.program in _SHELLS and len(argv) > 2 and argv[1].startswith("-") and argv[1].endswith("c"):
            self.script(argv[2], replace(around, words=()), depth)

    def redirected(self, node: Node, around: Part, depth: int) -> None:
        body = node.child_by_field_name("body")
        before, target = len(self.parts), around
        for child in node.named_children:
            if child != body:
                target = self.redirect(child, target, depth)
        later = self.parts[before:]
        del self.parts[before:]
        # The grammar hangs `a && b > f` on the whole list; bash gives the redirection to `b` alone.
        while body and body.type in ("list", "pipeline"):
            *earlier, last = body.named_children
            in_pipe = body.type == "pipeline"
            for index, child in enumerate(earlier):
                self.visit(child, _as_stage(target, index > 0, True, bare=True) if in_pipe else around, depth)
            body, target = last, _as_stage(target, in_pipe, False)
        if body:
            self.visit(body, target, depth)
        if len(self.parts) == before or not body:
            self.parts.append(target)
        self.parts += later

    def redirect(self, node: Node, part: Part, depth: int) -> Part:
        """`part` with this redirection applied."""
        if node.type == "file_redirect":
            self.children(node, Part(), depth)
            return _with_file_redirect(node, part)
        quoted = False
        for child in node.named_children:
            if child.type in _REDIRECTS:
                part = self.redirect(child, part, depth)
            elif child.type == "heredoc_start":
                quoted = any(quote in _text(child) for quote in "'\"\\")
            elif child.type == "heredoc_body":
                self.understood &= quoted or not _HIDDEN_CODE.search(_text(child))
                self.children(child, Part(), depth)
            else:  # What follows `<<EOF` on its line is parsed as part of the heredoc.
                self.visit(child, Part(fed=child.type == "pipeline"), depth)
        extra = tuple(map(_word, node.children_by_field_name("argument")))
        return replace(part, fed=True, words=part.words + extra)


def _as_stage(around: Part, fed: bool, piped: bool, *, bare: bool = False) -> Part:
    words = () if bare else around.words
    return replace(around, words=words, fed=around.fed or fed, piped=around.piped or piped)


def _with_file_redirect(node: Node, part: Part) -> Part:
    operator = next(child.type for child in node.children if not child.is_named)
    destinations = [_word(child) for child in node.children_by_field_name("destination")]
    if operator.endswith("-") or not destinations:
        return replace(part, words=part.words + tuple(destinations))
    target, *arguments = destinations  # In `a > f b`, `b` is an argument of `a`.
    part = replace(part, words=part.words + tuple(arguments))
    if operator.endswith("&") and (target.text.isdigit() or target.text == "-"):
        return part
    descriptor = node.child_by_field_name("descriptor")
    redirect = Redirect(operator, target, _text(descriptor) if descriptor else "")
    return replace(part, redirects=(*part.redirects, redirect))


def _is_transparent(node: Node) -> bool:
    if node.type == "expansion":
        return bool(_PLAIN_EXPANSION.fullmatch(_text(node)))
    if node.type == "compound_statement":
        return _text(node).startswith("{")
    if node.type in ("word", "string_content"):
        return not _HIDDEN_CODE.search(_ESCAPE.sub("", _text(node)))
    return node.type in _TRANSPARENT


def _word(node: Node) -> Word:
    text = _text(node)
    match node.type:
        case "word" | "number" | "variable_name":
            return Word(_ESCAPE.sub(r"\1", text), not _GLOB.search(text))
        case "raw_string":
            return Word(text[1:-1])
        case "string":
            literal = all(child.type == "string_content" for child in node.named_children)
            return Word(_QUOTED_ESCAPE.sub(r"\1", text[1:-1]), literal)
        case "command_name" | "concatenation":
            pieces = [_word(child) for child in node.children]
            return Word("".join(piece.text for piece in pieces), all(piece.literal for piece in pieces))
    return Word(text, literal=False)


def _text(node: Node) -> str:
    return (node.text or b"").decode()

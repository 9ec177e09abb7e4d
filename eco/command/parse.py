"""A shell command, parsed once into the programs it runs. Filters and permissions share the parse."""

from functools import lru_cache

from msgspec import Struct
from msgspec.structs import replace
from tree_sitter import Node

from eco.command.programs import Role, role_of
from eco.command.syntax.heredocs import STAND_IN, Heredoc
from eco.command.syntax.misreads import REDIRECTS
from eco.command.syntax.parts import Part as Part
from eco.command.syntax.parts import Redirect
from eco.command.syntax.tree import parse_script
from eco.command.syntax.words import Word as Word
from eco.command.syntax.words import text_of, words_of
from eco.command.wrappers import unwrap
from eco.text.pattern import Pattern

MAX_DEPTH = 200
MAX_REDIRECTS = 16

_PROGRAM_NAME = Pattern(r"[\w.+-]{1,24}")
_SIMPLE = {"command", "declaration_command", "unset_command"}
_SUBSTITUTIONS = {"command_substitution", "process_substitution"}
# The grammar takes one of these for a program's name where it has missed a construct.
_RESERVED = {"!", "{", "}", "[[", "]]", "if", "then", "else", "elif", "fi", "case", "esac", "for", "select"}
_RESERVED |= {"while", "until", "do", "done", "coproc", "function"}
# Builtins that take a variable's name run the code in its subscript, however it was quoted.
_TAKES_NAMES = {"read", "let", "unset", "declare", "typeset", "local", "export", "readonly"}
_CODE_IN_SUBSCRIPT = Pattern(r"\w\[[^\]\[]*(?:\$\(|`)")  # a[$(code)]
_SCRIPT_OPTION = Pattern(r"-[a-zA-Z]*c[a-zA-Z]*")
_DESCRIPTOR = Pattern(r"[0-9]+|-")


class Command(Struct, frozen=True):
    text: str
    parts: tuple[Part, ...]
    understood: bool
    """False if it may run something that `parts` does not show."""
    heredocs: tuple[Heredoc, ...] = ()

    def runs(self, program: str, *subcommands: str) -> bool:
        return any(part.runs(program, *subcommands) for part in self.parts)

    def runs_any(self, *programs: str) -> bool:
        return any(part.program in programs for part in self.parts)

    @property
    def main_program(self) -> str:
        """The name to file it under in statistics."""
        names = [part.program for part in self.parts if part.prints and not part.fed] or [""]
        name = next((name for name in names if role_of(name) not in (Role.SILENT, Role.ECHO)), names[0])
        return name if _PROGRAM_NAME.fullmatch(name) else "other"


@lru_cache(maxsize=16)
def parse_command(text: str) -> Command:
    walk = _Walk()
    walk.script(text, Part(), 0)
    return Command(text, tuple(walk.parts), walk.understood, tuple(walk.heredocs))


class _Walk:
    """Collects parts. `around` holds what enclosing pipes and redirections give each part inside them."""

    def __init__(self) -> None:
        self.parts: list[Part] = []
        self.heredocs: list[Heredoc] = []
        self.understood = True

    def script(self, text: str, around: Part, depth: int) -> None:
        script = parse_script(text)
        self.understood &= script.understood
        self.heredocs += script.heredocs
        self.visit(script.root, around, depth)

    def visit(self, node: Node, around: Part, depth: int) -> None:
        depth += 1
        if depth > MAX_DEPTH:
            self.understood = False
        elif node.type in _SIMPLE:
            self.simple(node, around, depth)
        elif node.type == "redirected_statement":
            self.redirected(node, around, depth)
        elif node.type == "variable_assignment":
            self.understood &= not _CODE_IN_SUBSCRIPT.search(text_of(node))
            self.parts.append(replace(around, assignments=(text_of(node),)))
            self.children(node, around, depth)
        elif node.type in ("for_statement", "while_statement"):
            if variable := node.child_by_field_name("variable"):
                values = [text_of(value) for value in node.children_by_field_name("value")] or [""]
                self.parts.append(Part(assignments=tuple(f"{text_of(variable)}={value}" for value in values)))
            self.children(node, replace(around, looped=True), depth)
        elif node.type == "test_command":
            bracket = node.children[0].type
            self.parts.append(replace(around, words=(Word(bracket),), argv=(bracket,)))
            self.children(node, around, depth)
        elif node.type == "list":
            for child in _flattened(node):
                self.visit(child, around, depth)
        elif node.type == "pipeline":
            stages = node.named_children
            for index, stage in enumerate(stages):
                self.visit(stage, _as_stage(around, index > 0, index < len(stages) - 1), depth)
        elif node.type in _SUBSTITUTIONS:
            self.children(node, Part(substituted=True), depth)
        elif node.type in REDIRECTS:
            self.parts.append(_with_argv(self.redirect(node, around, depth)))
        else:
            self.children(node, around, depth)

    def children(self, node: Node, around: Part, depth: int) -> None:
        for child in node.named_children:
            self.visit(child, around, depth)

    def simple(self, node: Node, around: Part, depth: int) -> None:
        position = len(self.parts)
        words = [] if node.type == "command" else [Word(text_of(node.children[0]))]
        arguments = []
        assignments = []
        for child in node.named_children:
            if child.type in REDIRECTS:
                around = self.redirect(child, around, depth)
            elif child.type == "variable_assignment":
                if node.type == "command":
                    assignments.append(text_of(child))
                else:  # To `export`, it is an argument.
                    arguments.append(child)
                self.children(child, around, depth)
            else:
                arguments.append(child)
                self.visit(child, around, depth)
        words += words_of(arguments)
        part = _with_argv(replace(around, words=(*words, *around.words), assignments=tuple(assignments)))
        argv = part.argv
        self.parts.insert(position, part)
        self.understood &= part.program not in _RESERVED
        self.understood &= not (part.program in ("printf", "test") and "-v" in argv)
        if part.program in _TAKES_NAMES:
            self.understood &= not any(map(_CODE_IN_SUBSCRIPT.search, (*argv, *assignments)))
        if part.script and any(map(_SCRIPT_OPTION.fullmatch, argv[1 : argv.index(part.script, 1)])):
            self.script(part.script, replace(around, words=()), depth)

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
            in_pipe = body.type == "pipeline"
            *earlier, last = body.named_children if in_pipe else _flattened(body)
            for index, child in enumerate(earlier):
                self.visit(child, _as_stage(around, index > 0, True) if in_pipe else around, depth)
            body, target = last, _as_stage(target, in_pipe, False)
        if target.words and not (body and body.type in (*_SIMPLE, "redirected_statement")):
            self.understood = False  # Words after the redirection, and no command to give them to.
            later.append(_with_argv(target))
            target = replace(target, words=())
        if body:
            self.visit(body, target, depth)
        if len(self.parts) == before or not body:
            self.parts.append(_with_argv(target))
        self.parts += later

    def redirect(self, node: Node, part: Part, depth: int) -> Part:
        """`part` with this redirection applied."""
        if len(part.redirects) >= MAX_REDIRECTS:  # Each part inside a group carries a copy of them.
            self.understood = False
            return part
        if node.type == "file_redirect":
            self.children(node, Part(), depth)
            return _with_file_redirect(node, part)
        for child in node.named_children:
            if child.type in REDIRECTS:
                part = self.redirect(child, part, depth)
            else:  # What follows `<<EOF` on its line is parsed as part of the heredoc.
                self.visit(child, Part(fed=child.type == "pipeline", looped=part.looped), depth)
        extra = tuple(words_of(node.children_by_field_name("argument")))
        return replace(part, fed=True, words=part.words + extra)


def _flattened(chain: Node) -> list[Node]:
    """The grammar nests `a && b && c` one level for each link."""
    later: list[Node] = []
    while chain.type == "list":
        chain, *rest = chain.named_children
        later += reversed(rest)
    return [chain, *reversed(later)]


def _with_argv(part: Part) -> Part:
    return replace(part, argv=unwrap([word.text for word in part.words]))


def _as_stage(around: Part, fed: bool, piped: bool) -> Part:
    return replace(around, fed=around.fed or fed, piped=around.piped or piped)


def _with_file_redirect(node: Node, part: Part) -> Part:
    operator = next(child.type for child in node.children if not child.is_named)
    destinations = words_of(node.children_by_field_name("destination"))
    if operator.endswith("-") or not destinations:
        return replace(part, words=part.words + tuple(destinations))
    target, *arguments = destinations  # In `a > f b`, `b` is an argument of `a`.
    part = replace(part, words=part.words + tuple(arguments))
    if operator.endswith("&") and _DESCRIPTOR.fullmatch(target.text):
        return replace(part, fed=part.fed or operator == STAND_IN)
    descriptor = node.child_by_field_name("descriptor")
    redirect = Redirect(operator, target, text_of(descriptor) if descriptor else "")
    return replace(part, redirects=(*part.redirects, redirect))

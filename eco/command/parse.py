"""A shell command, parsed once into the programs that it runs. Filters and permissions share the parse.

The syntax tree is walked from the top, and each simple command in it becomes a part:

    cd src && timeout 60 pytest -q 2> log | tail -n "$(nproc)"

    cd src
    pytest -q       piped, with a redirection to `log`; `timeout 60` is among its words, but not in `argv`
    tail -n ...     fed
    nproc           substituted

The text of a `bash -c` is parsed too, and its parts follow that of the shell.
"""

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

# A command past either limit is not understood. The first keeps the walk within Python's recursion limit.
MAX_DEPTH = 200
# Each part inside a group carries a copy of the group's redirections. A judgement: more than people write.
MAX_REDIRECTS = 16

_PROGRAM_NAME = Pattern(r"[\w.+-]{1,24}")
_SIMPLE_COMMANDS = {"command", "declaration_command", "unset_command"}
_CHAINS = {"list", "pipeline"}
_PIPES = {"|", "|&"}
_SUBSTITUTIONS = {"command_substitution", "process_substitution"}
# The grammar takes one of these for a program's name where it has missed a construct.
_RESERVED_WORDS = "! { } [[ ]] if then else elif fi case esac for select while until do done coproc function"
# Builtins that take a variable's name run the code in its subscript, however it was quoted.
_TAKES_NAMES = {"read", "let", "unset", "declare", "typeset", "local", "export", "readonly"}
_CODE_IN_SUBSCRIPT = Pattern(r"\w\[[^\]\[]*(?:\$\(|`)")  # a[$(code)]
_SCRIPT_OPTION = Pattern(r"-[a-zA-Z]*c[a-zA-Z]*")  # -c, -ec
_DESCRIPTOR = Pattern(r"[0-9]+|-")


class Command(Struct, frozen=True):
    text: str
    parts: tuple[Part, ...]
    understood: bool
    """False if it may run something that `parts` does not show."""
    heredocs: tuple[Heredoc, ...] = ()

    def runs(self, program: str, *subcommands: str) -> bool:
        """Say whether any part runs the program, with one of the subcommands if some are given."""
        return any(part.runs(program, *subcommands) for part in self.parts)

    def runs_any(self, *programs: str) -> bool:
        return any(part.program in programs for part in self.parts)

    @property
    def main_program(self) -> str:
        """The name to file the command under in statistics: `make` for `cd src && make | tail`."""
        printing = [part.program for part in self.parts if part.prints and not part.fed]
        notable = [name for name in printing if role_of(name) not in (Role.SILENT, Role.ECHO)]
        candidates = notable or printing
        # Statistics hold no arguments, so a name that could be one is left out.
        if candidates and _PROGRAM_NAME.fullmatch(candidates[0]):
            return candidates[0]
        return "other"


@lru_cache(maxsize=16)
def parse_command(text: str) -> Command:
    """Parse any text. What cannot be parsed gives a command that is not `understood`, never an error."""
    collector = _PartCollector()
    collector.add_script(text, Part(), depth=0)
    return Command(text, tuple(collector.parts), collector.understood, tuple(collector.heredocs))


class _PartCollector:
    """Walks a tree and collects its parts.

    Each method takes `around`, a part with no program of its own. It holds what the enclosing pipes, loops
    and redirections give to every part inside them, and each new part starts as a copy of it.
    """

    def __init__(self) -> None:
        self.parts: list[Part] = []
        self.heredocs: list[Heredoc] = []
        self.understood = True

    def add_script(self, text: str, around: Part, depth: int) -> None:
        script = parse_script(text)
        if not script.understood:
            self.understood = False
        self.heredocs += script.heredocs
        self._visit(script.root, around, depth)

    def _visit(self, node: Node, around: Part, depth: int) -> None:
        """Add the parts of any node."""
        depth += 1
        if depth > MAX_DEPTH:
            self.understood = False
        elif node.type in _SIMPLE_COMMANDS:
            self._visit_simple_command(node, around, depth)
        elif node.type in _CHAINS or _redirects_a_chain(node):
            self._visit_chain(node, around, depth)
        elif node.type == "redirected_statement":
            self._visit_redirected(node, around, depth)
        elif node.type == "variable_assignment":
            if _CODE_IN_SUBSCRIPT.search(text_of(node)):
                self.understood = False
            self.parts.append(replace(around, assignments=(text_of(node),)))
            self._visit_children(node, around, depth)
        elif node.type in ("for_statement", "while_statement"):
            self._visit_loop(node, around, depth)
        elif node.type == "test_command":
            bracket = node.children[0].type  # `[` or `[[`
            self.parts.append(replace(around, words=(Word(bracket),), argv=(bracket,)))
            self._visit_children(node, around, depth)
        elif node.type in _SUBSTITUTIONS:
            self._visit_children(node, Part(substituted=True), depth)
        elif node.type in REDIRECTS:  # One with no command, as in `$(< file)`.
            self.parts.append(_with_argv(self._apply_redirect(node, around, depth)))
        else:
            self._visit_children(node, around, depth)

    def _visit_children(self, node: Node, around: Part, depth: int) -> None:
        for child in node.named_children:
            self._visit(child, around, depth)

    def _visit_chain(self, chain: Node, around: Part, depth: int) -> None:
        """Add the parts of `a | b && c`. The chain may itself be a stage of a pipeline, inside a group."""
        links = _flatten(chain)
        pipes = {at for at, link in enumerate(links) if link.type in _PIPES}
        for at, link in enumerate(links):
            stage = replace(around, fed=around.fed or at - 1 in pipes, piped=around.piped or at + 1 in pipes)
            if link.type == "redirected_statement":
                self._visit_redirected(link, stage, depth + 1)
            elif link.is_named:
                self._visit(link, stage, depth)

    def _visit_loop(self, node: Node, around: Part, depth: int) -> None:
        """Add a loop's parts. `for x in a b` also counts as the assignments `x=a` and `x=b`."""
        if variable := node.child_by_field_name("variable"):
            values = [text_of(value) for value in node.children_by_field_name("value")] or [""]
            self.parts.append(Part(assignments=tuple(f"{text_of(variable)}={value}" for value in values)))
        self._visit_children(node, replace(around, looped=True), depth)

    def _visit_simple_command(self, node: Node, around: Part, depth: int) -> None:
        """Add the part for a program and its arguments, and after it the parts of their substitutions."""
        position = len(self.parts)
        arguments = []
        assignments = []
        for child in node.named_children:
            if child.type in REDIRECTS:
                around = self._apply_redirect(child, around, depth)
            elif child.type == "variable_assignment":
                if node.type == "command":
                    assignments.append(text_of(child))
                else:  # To `export`, it is an argument.
                    arguments.append(child)
                self._visit_children(child, around, depth)
            else:
                arguments.append(child)
                self._visit(child, around, depth)

        words = words_of(arguments)
        if node.type != "command":  # To the grammar, `export` and `unset` are keywords and not words.
            words.insert(0, Word(text_of(node.children[0])))
        words += around.words  # Those that follow a redirection, as `b` does in `a > f b`.
        part = _with_argv(replace(around, words=tuple(words), assignments=tuple(assignments)))
        self.parts.insert(position, part)

        if _may_run_unseen_code(part):
            self.understood = False
        if script := _inline_script(part):
            self.add_script(script, replace(around, words=()), depth)

    def _visit_redirected(self, node: Node, around: Part, depth: int) -> None:
        """Add the parts of a statement with redirections, and after them any parts in their targets."""
        body = node.child_by_field_name("body")
        start = len(self.parts)
        redirected = around
        for child in node.named_children:
            if child != body:
                redirected = self._apply_redirect(child, redirected, depth)
        parts_in_targets = self.parts[start:]
        del self.parts[start:]

        while body and body.type in _CHAINS:  # `_flatten` has given the commands before its last.
            body = body.children[-1]

        takes_words = body and (body.type in _SIMPLE_COMMANDS or body.type == "redirected_statement")
        if redirected.words and not takes_words:  # As in `{ a; } > f b`. They may be a command.
            self.understood = False
            parts_in_targets.append(_with_argv(redirected))
            redirected = replace(redirected, words=())
        if body:
            self._visit(body, redirected, depth)
        if not body or len(self.parts) == start:  # With no command, `> f` still writes the file.
            self.parts.append(_with_argv(redirected))
        self.parts += parts_in_targets

    def _apply_redirect(self, node: Node, part: Part, depth: int) -> Part:
        """Return the part with one more redirection. Commands inside the redirection are added as parts."""
        if len(part.redirects) >= MAX_REDIRECTS:
            self.understood = False
            return part
        if node.type == "file_redirect":
            self._visit_children(node, Part(), depth)
            return _with_file_redirect(node, part)

        # A heredoc or herestring. The grammar makes whatever follows `<<EOF` on its line a child of it.
        for child in node.named_children:
            if child.type in REDIRECTS:
                part = self._apply_redirect(child, part, depth)
            else:
                self._visit(child, Part(fed=child.type == "pipeline", looped=part.looped), depth)
        later_arguments = tuple(words_of(node.children_by_field_name("argument")))
        return replace(part, fed=True, words=part.words + later_arguments)


def _may_run_unseen_code(part: Part) -> bool:
    """Say whether a simple command is one that the grammar misread, or one that runs code in a name."""
    if part.program in _RESERVED_WORDS.split():
        return True
    if part.program in ("printf", "test"):  # `-v` takes a variable's name, subscript and all.
        return "-v" in part.argv
    if part.program in _TAKES_NAMES:
        return any(_CODE_IN_SUBSCRIPT.search(text) for text in part.argv + part.assignments)
    return False


def _inline_script(part: Part) -> str | None:
    """Return the text that a part such as `bash -ec TEXT` runs, or None for any other part."""
    script = part.script
    if not script:
        return None
    options = part.argv[1 : part.argv.index(script, 1)]
    return script if any(map(_SCRIPT_OPTION.fullmatch, options)) else None


def _redirects_a_chain(node: Node) -> bool:
    body = node.child_by_field_name("body") if node.type == "redirected_statement" else None
    return body is not None and body.type in _CHAINS


def _flatten(chain: Node) -> list[Node]:
    """Return a chain's commands and the operators between them, in order.

    The grammar's nesting cannot be trusted: it reads `a | b | c && d` as `a | { b | c && d; }`. It also hangs
    the redirection of `a && b > f` on the whole chain, so that statement is returned in the place of `b`.
    """
    from_the_right = []
    pending = [chain]
    while pending:
        node = pending.pop()
        if node.type in _CHAINS:
            pending += node.children
        elif node.type != "comment":
            from_the_right.append(node)
            body = node.child_by_field_name("body") if _redirects_a_chain(node) else None
            while body and body.type in _CHAINS:
                *earlier, body = body.children
                pending += earlier
    return from_the_right[::-1]


def _with_argv(part: Part) -> Part:
    return replace(part, argv=unwrap([word.text for word in part.words]))


def _with_file_redirect(node: Node, part: Part) -> Part:
    """Return the part with a redirection such as `> f` added. One that names no file adds none."""
    operator = next(child.type for child in node.children if not child.is_named)
    # The grammar takes all the words up to the next operator. In `a > f b`, `b` is an argument of `a`.
    words = words_of(node.children_by_field_name("destination"))
    closes_descriptor = operator.endswith("-")  # >&-
    if closes_descriptor or not words:
        return replace(part, words=part.words + tuple(words))

    target, *arguments = words
    part = replace(part, words=part.words + tuple(arguments))
    copies_descriptor = operator.endswith("&") and _DESCRIPTOR.fullmatch(target.text)  # 2>&1
    if copies_descriptor:
        stands_for_heredoc = operator == STAND_IN
        return replace(part, fed=part.fed or stands_for_heredoc)

    descriptor = node.child_by_field_name("descriptor")
    redirect = Redirect(operator, target, text_of(descriptor) if descriptor else "")
    return replace(part, redirects=(*part.redirects, redirect))

"""Splits a script into the steps that its shell takes one after another.

    cd a && make | tail; (cd b; ls)    ->    `cd a`,  && `make | tail`,  ; `(cd b; ls)`

The tree's own nesting cannot be used for this: the grammar hangs the `| c` of `a && b 2>&1 | c` on `a && b`.
So the operators that stand outside all brackets are collected, and the text is cut at them.
"""

from typing import NamedTuple

from tree_sitter import Node

from eco.command.syntax.tree import parse_script

_OPERATORS = {"&&", "||", ";", "&"}
# These only join or extend commands. Any other node, such as a subshell or a loop, is part of one step.
_JOINING = {"list", "pipeline", "redirected_statement"}


class ShellStep(NamedTuple):
    operator: str
    """What comes before it: `&&`, `||`, `&`, or `;`, which also stands for the start of a line."""
    text: str


def split_steps(text: str) -> list[ShellStep]:
    """Return the steps of a script that the parser understands. Heredocs lose their bodies."""
    script = parse_script(text)
    steps = []
    operator = ";"
    for statement in script.root.children:
        if statement.type in _OPERATORS:
            operator = statement.type
            continue
        start = statement.start_byte
        for token in _operators_in(statement):
            steps.append(ShellStep(operator, script.source[start : token.start_byte].decode()))
            operator, start = token.type, token.end_byte
        steps.append(ShellStep(operator, script.source[start : statement.end_byte].decode()))
        operator = ";"
    return steps


def _operators_in(statement: Node) -> list[Node]:
    """Return the `&&` and `||` of a statement that stand outside all brackets, from left to right."""
    operators = []
    pending = [statement]
    while pending:
        node = pending.pop()
        if node.type in _OPERATORS:
            operators.append(node)
        elif node.type in _JOINING:
            pending += reversed(node.children)
    return operators

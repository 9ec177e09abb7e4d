"""A permission question on the terminal: what is shown, and what the keys mean."""

import os
import termios
from contextlib import suppress
from pathlib import Path

import msgspec

from agent_server.frontends.terminal.calls import paint_diff
from agent_server.frontends.terminal.style import Ink, paint
from protocol.commands import Allow, Deny
from protocol.describe import one_line
from protocol.events import PermissionQuestion
from protocol.messages import ToolUse
from tools.builtin import subject_of
from tools.files.preview import proposed_diff

NEEDS_SDK = "it needs an SDK frontend"
"""The answer to a hook's or an MCP server's question, which no terminal can serve."""


def paint_question(question: PermissionQuestion, cwd: Path) -> list[str]:
    """Return the reason and the whole call: a change to a file as a diff, and any other as its arguments."""
    call = question.call
    heading = paint(f"{call.name} needs permission: {' '.join(question.reason.split())}", Ink.BOLD)
    name = subject_of(call.name, call.input)
    if diff := proposed_diff(call.name, call.input, os.path.join(cwd, os.path.expanduser(name))):
        return [heading, paint(f"  {one_line(name, len(name))}"), *paint_diff(diff)]
    return [heading, *_paint_arguments(call)]


def _paint_arguments(call: ToolUse) -> list[str]:
    lines = []
    for name, value in call.input.items():
        text = value if isinstance(value, str) else msgspec.json.encode(value).decode()
        if "\n" not in text:
            lines.append(paint(f"  {name}: {text}"))
            continue
        lines.append(paint(f"  {name}:"))
        if name == "diff":
            lines += paint_diff(text.split("\n"))
        else:
            lines += (paint(f"    {line}") for line in text.split("\n"))
    return lines


def choices_for(question: PermissionQuestion) -> str:
    """Return the line that asks. It gives the rules whole, since "always" stores them."""
    choices = "Allow? [y]es, [n]o"
    if rules := question.suggested_rules:
        choices += f", [a]lways {' '.join(', '.join(rules).split())}"
    return choices


def decision_for(typed: str, question: PermissionQuestion) -> Allow | Deny | None:
    """Return what the typed word decides, or None if it is none of the choices."""
    word = typed.strip().lower()
    if word in ("y", "yes"):
        return Allow()
    if word in ("n", "no"):
        return Deny()
    if word in ("a", "always") and question.suggested_rules:
        return Allow(allow_rules=question.suggested_rules, lasting=True)
    return None


def is_covered(question: PermissionQuestion, allowed_rules: set[str]) -> bool:
    """Whether an "always" has already settled a question that was waiting behind it."""
    return bool(question.suggested_rules) and allowed_rules.issuperset(question.suggested_rules)


def discard_typeahead() -> None:
    """Keys that were typed before a question showed were not meant for it."""
    with suppress(termios.error):
        termios.tcflush(0, termios.TCIFLUSH)

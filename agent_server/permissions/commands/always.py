"""The rules that a question offers for "always allow"."""

import re
from collections.abc import Sequence

from agent_server.permissions.commands.parts import allowable_words
from agent_server.permissions.commands.patterns import OPERANDS, exact_command_rule
from eco.command.parse import Command, Part

# "Always allow" goes beyond the very command only for these.
_GIT_READS = {"blame", "diff", "log", "ls-files", "rev-parse", "show", "status"}
_CHECKERS = [("pytest",), ("mypy",), ("cargo", "test"), ("go", "test"), ("go", "vet"), ("npm", "test")]
_PLAIN_WORD = re.compile(r"[\w./:=,+-]+")
_MAY_TAKE_VALUE = re.compile(r"-(?![qsvx]+$)[^=]+")  # `-k`, but not `-xq` or `--tb=short`


def rules_for_always(command: Command, parts: Sequence[Part]) -> tuple[str, ...]:
    """Rules that also cover the harmless variants of each part, or else a rule for this very command."""
    patterns = list(map(_widened, parts))
    if patterns and all(patterns):
        return tuple(dict.fromkeys(f"Bash({pattern})" for pattern in patterns))
    return (exact_command_rule(command.text),)


def _widened(part: Part) -> str | None:
    words = allowable_words(part)
    if len(words) > 1 and words[0] == "git" and words[1] in _GIT_READS and "--output" not in " ".join(words):
        return f"git {words[1]}:*"
    checker = next((name for name in _CHECKERS if part.argv[: len(name)] == name), None)
    if not checker or not all(map(_PLAIN_WORD.fullmatch, words)):
        return None
    # Other tests may follow, but no other options: those fix, update and delete.
    fewest = len(words) - len(part.argv) + len(checker)
    while len(words) > fewest and not words[-1].startswith("-") and not _MAY_TAKE_VALUE.fullmatch(words[-2]):
        words.pop()
    return " ".join(words) + OPERANDS

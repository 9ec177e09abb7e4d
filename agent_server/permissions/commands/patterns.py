"""The commands that a rule such as `Bash(git log:*)` covers. A pattern takes one of these forms:

    npm test                    exactly these words
    git log:*                   these words, then any arguments; `git log *` is the same
    pytest -q:operands          these words, then any arguments that are not options
    git commit:usual-options    these words, then the arguments that routines.py lists for them
    git * --dry-run             a glob over all the words

A deny rule takes every meaning that its writer may have had, and an allow rule only the narrowest.
"""

import os
import re
import shlex
from collections.abc import Container, Sequence
from posixpath import basename

from agent_server.permissions.commands.parts import allowable_words, unexpanded_words
from agent_server.permissions.commands.routines import Routine, are_usual, routine_named
from eco.command.parse import Part

OPERANDS = ":operands"
USUAL_OPTIONS = ":usual-options"

_ENDING = re.compile(rf"(?::\*| \*|(?<!\\)(?:{OPERANDS}|{USUAL_OPTIONS}))\Z")
_HOME = re.compile(r"(?<!\S)(?:~|\$HOME|\$\{HOME\})(?![^/\s])")  # The start of `~/bin` or `$HOME/bin`.
_GLOB_SYNTAX = re.compile(r"[*?\[{(\\]")
_GLOB_SYNTAX_BUT_STAR = re.compile(r"[?\[\]{}()]|\\(?!\*)")
_START_OF_EXPANSION = re.compile(r"[$`{~(]")


def exact_command_rule(command: str) -> str:
    """Build the rule that covers just this text, with whatever would be a pattern in it escaped."""
    escaped = command.strip().replace("*", r"\*")
    for ending in (OPERANDS, USUAL_OPTIONS):
        escaped = escaped.replace(ending, rf"\{ending}")
    return f"Bash({escaped})"


def matches(text: str, glob: str) -> bool:
    """Say whether a glob, in which `/` is not special, matches all of the text."""
    if not _GLOB_SYNTAX.search(glob):
        return text == glob
    from wcmatch import fnmatch  # It is slow to load, and most rules need none of it.

    flags = fnmatch.CASE | fnmatch.DOTMATCH | fnmatch.BRACE | fnmatch.EXTMATCH
    return fnmatch.fnmatch(text, glob, flags=flags)


class CommandPattern:
    """The text between a rule's parentheses. Raises ValueError for one that cannot be used."""

    def __init__(self, text: str, *, denies: bool) -> None:
        if denies and re.search(r":\*[,|\s]", text):
            raise ValueError("`:*` ends a rule; write one rule for each command")
        self._text = text
        start = _ENDING.sub("", text)
        self._ending = text.removeprefix(start)
        """What may follow the words: `:*`, ` *`, `:operands`, `:usual-options` or nothing."""
        self._words = _split_words(_expand_home(start) if denies else start)
        self._has_star = "*" in start.replace(r"\*", "")
        self.routine = routine_named(self._words) if self._ending == USUAL_OPTIONS else None
        if self._ending == USUAL_OPTIONS and (denies or self._has_star or not self.routine):
            raise ValueError(f"`{USUAL_OPTIONS}` is for allowing commands such as `git commit` and `pytest`")

        self._globs = []
        if self._has_star:  # Only `*` is a wildcard.
            self._globs.append(_GLOB_SYNTAX_BUT_STAR.sub(r"\\\g<0>", start))
        if denies and (self._has_star or _GLOB_SYNTAX_BUT_STAR.search(start)):  # Its writer may mean more.
            self._globs.append(_expand_home(start))
        if self._ending:
            self._globs += [f"{glob} *" for glob in self._globs]

    def is_exactly(self, command: str) -> bool:
        """Say whether the pattern is the whole text of the command."""
        return exact_command_rule(command) == f"Bash({self._text})"

    def allows(self, part: Part) -> bool:
        """Say whether an allow rule covers a part that needs one."""
        words = allowable_words(part)
        if self.routine:
            return self._allows_routine(part, words, self.routine)

        unexpanded = unexpanded_words(part)
        # Even git's reading commands write a file when given this option.
        writes_file = words[0] == "git" and any(word.startswith("--output") for word in words)
        names_subcommand = len(self._words) > 1
        if writes_file and names_subcommand and "--output" not in self._text:
            return False

        if self._ending == OPERANDS:
            for word in words[len(self._words) :]:
                # `@FILE` takes further options from that file.
                if not word or word.startswith(("-", "@")) or word in unexpanded:
                    return False

        # `rm '$x'` is not `rm $x`, and `$x` may have changed. For these, only `is_exactly` will do.
        has_wildcard = self._ending or self._has_star
        if not has_wildcard and any(word in unexpanded for word in words):
            return False
        return self._covers(words)

    def _allows_routine(self, part: Part, words: Sequence[str], routine: Routine) -> bool:
        """Say whether a part is the rule's words, followed by usual arguments only."""
        argument_count = len(words) - len(self._words)
        if not self._covers(words) or argument_count >= len(part.words):
            return False
        return are_usual(part.words[len(part.words) - argument_count :], routine)

    def denies(self, words: Sequence[str]) -> bool:
        """Say whether a deny rule covers one way of reading a part."""
        if not words or not self._words:
            return False
        words = [_expand_home(word) for word in words]
        if words[0] == basename(self._words[0]):  # A rule against `/bin/rm` covers `rm`.
            words[0] = self._words[0]
        # `npm run test:*` may also mean `npm run test:unit`.
        if self._ending == ":*" and " ".join(words).startswith(self._text.removesuffix("*")):
            return True
        return self._covers(words)

    def denies_line(self, command: str) -> bool:
        """Say whether a deny rule covers a whole command, as `curl * | sh` does, which spans two parts."""
        if self.is_exactly(command):
            return True
        has_operator = any(operator in self._text for operator in "|;&>")
        return has_operator and self.denies(command.split())

    def may_deny(self, words: Sequence[str], unexpanded: Container[str]) -> bool:
        """Say whether a deny rule could cover the words once bash has expanded them.

        Under a rule against `git push`, that holds for `git $verb` and `git p*`, but not for `git log-$x`.
        """
        for expected, word in zip(self._words, words, strict=False):
            if word in unexpanded:
                expansion = _START_OF_EXPANSION.search(word)
                glob = f"{word[: expansion.start()]}*" if expansion else word
                return matches(expected, glob)
            if word != expected:
                return False
        return False

    def is_named_in(self, text: str) -> bool:
        """Say whether each of the pattern's plain words stands somewhere in the text."""
        words = [word for word in self._words if "*" not in word]
        if not words:
            return False
        return all(re.search(rf"(?<![\w-]){re.escape(word)}(?![\w-])", text) for word in words)

    def _covers(self, words: Sequence[str]) -> bool:
        """Compare word by word, and failing that as a glob."""
        compared = words[: len(self._words)] if self._ending else words
        if self._words and not self._has_star and self._words == list(compared):
            return True
        return any(matches(" ".join(words), glob) for glob in self._globs)


def _expand_home(text: str) -> str:
    return _HOME.sub(lambda _: os.path.expanduser("~"), text)


def _split_words(pattern: str) -> list[str]:
    """Split as a shell would, or at spaces if a quote is left open."""
    try:
        return shlex.split(pattern)
    except ValueError:
        return pattern.split()

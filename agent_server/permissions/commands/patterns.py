"""The commands that a rule such as `Bash(git log:*)` covers."""

import os
import re
import shlex
from collections.abc import Container, Sequence
from posixpath import basename

OPERANDS = ":operands"
"""Ends a pattern that takes further arguments, but no further options."""

_ENDING = re.compile(rf"(?::\*| \*|(?<!\\){OPERANDS})\Z")
_HOME = re.compile(r"(?<!\S)(?:~|\$HOME|\$\{HOME\})(?![^/\s])")  # The start of `~/bin` or `$HOME/bin`.
_GLOB_BEYOND_STAR = re.compile(r"[?\[\]{}()]|\\(?!\*)")


def exact_command_rule(command: str) -> str:
    return "Bash({})".format(command.strip().replace("*", r"\*").replace(OPERANDS, rf"\{OPERANDS}"))


def matches(text: str, pattern: str) -> bool:
    """Whether a glob, in which `/` is not special, matches all of the text."""
    if not re.search(r"[*?\[{(\\]", pattern):
        return text == pattern
    from wcmatch import fnmatch  # Slow to load, and most rules need none of it.

    flags = fnmatch.CASE | fnmatch.DOTMATCH | fnmatch.BRACE | fnmatch.EXTMATCH
    return fnmatch.fnmatch(text, pattern, flags=flags)


class CommandPattern:
    """Raises ValueError for a pattern that cannot be used."""

    def __init__(self, text: str, *, denies: bool) -> None:
        if denies and re.search(r":\*[,|\s]", text):
            raise ValueError("`:*` ends a rule; write one rule for each command")
        self._text = text
        start = _ENDING.sub("", text)
        self._ending = text.removeprefix(start)
        self._words = _words_of(_with_home(start) if denies else start)
        self._has_star = "*" in start.replace(r"\*", "")
        globs = [_GLOB_BEYOND_STAR.sub(r"\\\g<0>", start)] if self._has_star else []
        if denies and (self._has_star or _GLOB_BEYOND_STAR.search(start)):
            globs.append(_with_home(start))
        self._globs = [*globs, *(f"{glob} *" for glob in globs if self._ending)]

    def is_exactly(self, command: str) -> bool:
        return exact_command_rule(command) == f"Bash({self._text})"

    def allows(self, words: Sequence[str], unexpanded: Container[str]) -> bool:
        """`unexpanded` holds the words that bash may turn into anything."""
        # Even git's reading commands write a file when given this option.
        writes = words[0] == "git" and any(word.startswith("--output") for word in words)
        if writes and self._words[1:] and "--output" not in self._text:
            return False
        further = words[len(self._words) :]
        if self._ending == OPERANDS and any(word[:1] in "-@" or word in unexpanded for word in further):
            return False
        # `rm '$x'` is not `rm $x`, and `$x` may have changed. For these, only `is_exactly` will do.
        if not (self._ending or self._has_star) and any(word in unexpanded for word in words):
            return False
        return self._covers(words)

    def denies(self, words: Sequence[str]) -> bool:
        if not (words and self._words):
            return False
        words = list(map(_with_home, words))
        if words[0] == basename(self._words[0]):  # `/bin/rm` is `rm`, however it is reached.
            words[0] = self._words[0]
        # `npm run test:*` may also mean `npm run test:unit`.
        is_longer_name = self._ending == ":*" and " ".join(words).startswith(self._text.removesuffix("*"))
        return is_longer_name or self._covers(words)

    def denies_line(self, command: str) -> bool:
        """A pattern with an operator in it, such as `curl * | sh`, is about more than one part."""
        has_operator = not {"|", ";", "&", ">"}.isdisjoint(self._text)
        return self.is_exactly(command) or (has_operator and self.denies(command.split()))

    def may_deny(self, words: Sequence[str], unexpanded: Container[str]) -> bool:
        """Whether it could, once bash has expanded them: `git $verb` may be `git push`."""
        for expected, word in zip(self._words, words, strict=False):
            if word in unexpanded:
                lead, *variable = re.split(r"[$`{~(]", word, maxsplit=1)
                return matches(expected, f"{lead}*" if variable else lead)
            if word != expected:
                break
        return False

    def is_named_in(self, command: str) -> bool:
        """Whether each of its words stands somewhere in the text."""
        words = [word for word in self._words if "*" not in word]
        return bool(words) and all(re.search(rf"(?<![\w-]){re.escape(w)}(?![\w-])", command) for w in words)

    def _covers(self, words: Sequence[str]) -> bool:
        compared = words[: len(self._words)] if self._ending else words
        is_same = bool(self._words) and not self._has_star and self._words == list(compared)
        return is_same or any(matches(" ".join(words), glob) for glob in self._globs)


def _with_home(text: str) -> str:
    return _HOME.sub(lambda _: os.path.expanduser("~"), text)


def _words_of(pattern: str) -> list[str]:
    try:
        return shlex.split(pattern)
    except ValueError:
        return pattern.split()

"""What bash makes of a word, worked out without running it.

    src/*.{py,md}   ->  src/a.py  src/b.py  src/notes.md
    ~/notes         ->  /home/me/notes
    $name           ->  None: it cannot be told

Only braces, globs, and a start of `~`, `$HOME` or `$ECO` are expanded. Whatever is in doubt gives None.
"""

import os
import re
from pathlib import Path

from eco import FOLDER_VARIABLE
from eco.command.parse import Word

WILDCARD = re.compile(r"[*?\[]")

# Judgements that keep a check quick. A word past either counts as one that cannot be told.
_MAX_MATCHES = 10_000
_MAX_ALTERNATIVES = 100
_MAX_PATH_CHARACTERS = 4096  # Linux's PATH_MAX
_LEADING_VARIABLE = re.compile(
    r"""
    (?: ~ | "? \$ (?: (?P<bare>\w+) | \{ (?P<braced>\w+) \} ) "? )   # ~, $HOME or "${ECO}"
    (?= / | \Z )
    """,
    re.VERBOSE,
)
_NAME_WITHOUT_DOLLAR = re.compile(r"(?<![$\w])(?<!\$\{)[A-Z]+\b")  # `HOME` in `HOME=/`, but not in `$HOME`
_UNSUPPORTED_SYNTAX = re.compile(r"[$`'\\~()]")
_GLOB_OR_BRACE_SYNTAX = re.compile(r"[*?\[{},]")


class WordExpander:
    """Expands the words of one command."""

    def __init__(self, command_text: str, saved_outputs: Path) -> None:
        values = {"HOME": os.path.expanduser("~"), FOLDER_VARIABLE: str(saved_outputs)}
        # The command may give another value to a variable whose bare name it holds.
        maybe_assigned = _NAME_WITHOUT_DOLLAR.findall(command_text)
        self._values = {name: value for name, value in values.items() if name not in maybe_assigned}

    def expand(self, word: Word, folder: Path) -> list[str] | None:
        """Return the words that bash would make of one word in a folder, or None if that cannot be told."""
        if not could_be_path(word.text):
            return None
        if word.literal:
            return [word.text]

        start, rest = "", word.source
        if variable := _LEADING_VARIABLE.match(rest):
            start = self._values.get(variable["bare"] or variable["braced"] or "HOME", "")
            if not start:
                return None
            rest = rest[variable.end() :]
            if variable[0].count('"') == 1:  # The quote that opened before the variable is still open.
                rest = f'"{rest}'

        # The quotes are about to be dropped, which would turn a quoted `*` into a wildcard.
        quoted_text = "".join(rest.split('"')[1::2])
        if _UNSUPPORTED_SYNTAX.search(rest) or _GLOB_OR_BRACE_SYNTAX.search(quoted_text):
            return None
        return _expand_braces_and_globs(start, rest.replace('"', ""), folder)


def could_be_path(text: str) -> bool:
    """Say whether the system would take the text as a path at all."""
    return len(text) <= _MAX_PATH_CHARACTERS and "\0" not in text


def _expand_braces_and_globs(start: str, pattern: str, folder: Path) -> list[str] | None:
    """Return the words for a pattern that follows the plain text `start`, or None if there are too many."""
    if "{" not in pattern and not WILDCARD.search(pattern):
        return [start + pattern]
    import bracex  # It is slow to load.

    try:
        alternatives = bracex.expand(pattern, limit=_MAX_ALTERNATIVES)
    except bracex.ExpansionLimitException:
        return None

    words: list[str] = []
    for alternative in filter(None, alternatives):
        matches = _match_files(start, alternative, folder, limit=_MAX_MATCHES - len(words))
        if matches is None:
            return None
        words += matches or [start + alternative]  # Bash leaves a glob that matches nothing as it is.
    return words


def _match_files(start: str, glob: str, folder: Path, limit: int) -> list[str] | None:
    """Return the files that a glob matches, going down one name at a time. Past the limit, return None."""
    from wcmatch import fnmatch  # It is slow to load.

    paths = [start]
    for piece in re.findall(r"[^/]+|/", glob):
        if WILDCARD.search(piece):
            matcher = fnmatch.compile(piece, flags=fnmatch.CASE)
            paths = [path + name for path in paths for name in matcher.filter(_list_names(folder / path))]
        else:
            paths = [path + piece for path in paths]
        if len(paths) > limit:
            return None
    return sorted(path for path in paths if os.path.lexists(folder / path))


def _list_names(folder: Path) -> list[str]:
    """Return the names that a glob is matched against. Before bash 5.2, `.*` matches `..` too."""
    try:
        return [".", "..", *os.listdir(folder)]
    except OSError:
        return []

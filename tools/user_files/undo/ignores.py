"""Which names git would ignore, by the rules of gitignore(5), in a repository or out of one.

Each folder's rules are a link in a chain that leads up to the top of its repository. The nearest
.gitignore that has a matching line decides, by the last such line. A tracked file is never ignored.
"""

import hashlib
import os
from codecs import BOM_UTF8
from collections.abc import Container
from functools import cached_property, lru_cache
from itertools import groupby
from typing import NamedTuple

import regex
from wcmatch import glob

from tools.user_files.undo.repository import Repository, find_top, read_regular

_GLOB_FLAGS = glob.GLOBSTAR | glob.DOTGLOB | glob.CASE | glob.FORCEUNIX
# A line such as *a*a*a*a*a*a*b can take for ever. The TimeoutError fails the snapshot, and nothing else.
_MATCH_SECONDS = 2


class IgnoreRules:
    """Those that hold in one folder, which has these names in it. Nothing is matched until it is asked."""

    def __init__(self, parent: "IgnoreRules | None", folder: bytes, names: Container[bytes]) -> None:
        self._parent = None if b".git" in names else parent
        self._folder = folder
        self._repository: Repository | None = parent._repository if parent else None
        self._text = b""
        if b".git" in names:
            self._repository = Repository(folder)
            self._text = self._repository.read_excludes() + b"\n"
        if b".gitignore" in names:
            self._text += read_regular(folder + b"/.gitignore").removeprefix(BOM_UTF8)
        self.fingerprint: bytes = self._parent.fingerprint if self._parent else b""
        """Differs whenever the rules do."""
        if self._text:
            self.fingerprint = hashlib.sha256(b"\0".join([self.fingerprint, folder, self._text])).digest()

    @cached_property
    def ignores_all(self) -> bool:
        """Whether the folder is itself ignored, and so is entered only for its tracked files."""
        return self._parent is not None and self._parent._matches(self._folder, is_folder=True)

    def ignores(self, path: bytes, *, is_folder: bool) -> bool:
        return self._matches(path, is_folder=is_folder) and not self.tracks(path)

    def tracks(self, path: bytes) -> bool:
        return self._repository is not None and self._repository.tracks(path)

    @cached_property
    def _files(self) -> list[tuple[bytes, bytes]]:
        """The folder and the text of each ignore file, the nearest first."""
        own = [(self._folder, self._text)] if self._text else []
        return own + (self._parent._files if self._parent else [])

    def _matches(self, path: bytes, *, is_folder: bool) -> bool:
        if self.ignores_all:
            return True
        name = _bytewise(os.path.basename(path))
        for folder, text in self._files:
            relative = _bytewise(path[len(folder) :].lstrip(b"/"))
            for run in _compiled(text, for_folders=is_folder):
                if run.matches(name, relative):
                    return run.ignores
        return False


def rules_above(root: bytes) -> IgnoreRules | None:
    """Returns the rules of the repository around a working folder, unless they ignore the whole of it."""
    top = find_top(root) or root
    parents = []
    folder = root
    while folder != top:
        folder = os.path.dirname(folder)
        parents.append(folder)
    rules = None
    for parent in reversed(parents):
        names = [name for name in (b".git", b".gitignore") if os.path.lexists(os.path.join(parent, name))]
        rules = IgnoreRules(rules, parent, names)
    return None if IgnoreRules(rules, root, ()).ignores_all else rules


class _Line(NamedTuple):
    ignores: bool
    """False after a leading `!`."""
    only_folders: bool
    is_path: bool
    """A slash ties it to its file's folder. Without one it matches a name at any depth."""
    pattern: str


class _Run(NamedTuple):
    """Neighbouring lines with the same effect, joined so that a name is matched once and not once a line."""

    ignores: bool
    names: "regex.Pattern[str]"
    paths: "regex.Pattern[str]"

    def matches(self, name: str, path: str) -> bool:
        by_name = self.names.match(name, timeout=_MATCH_SECONDS)
        return bool(by_name or self.paths.match(path, timeout=_MATCH_SECONDS))


@lru_cache(maxsize=512)
def _compiled(text: bytes, *, for_folders: bool) -> list[_Run]:
    """Returns an ignore file's runs, the last first."""
    lines = [line for line in map(_parse, _bytewise(text).split("\n")) if line]
    lines = [line for line in lines if for_folders or not line.only_folders]
    runs = []
    for ignores, group in groupby(reversed(lines), lambda line: line.ignores):
        run = list(group)
        names = [line.pattern for line in run if not line.is_path]
        paths = [line.pattern for line in run if line.is_path]
        runs.append(_Run(ignores, _any_of(names), _any_of(paths)))
    return runs


def _bytewise(data: bytes) -> str:
    """In git a `?` matches one byte, whatever the encoding."""
    return data.decode("latin-1")


def _parse(line: str) -> _Line | None:
    line = regex.sub(r"(?<!\\) +$", "", line.removesuffix("\r"))
    pattern = line.removeprefix("!").removesuffix("/")
    if not pattern.strip("/") or line.startswith("#"):
        return None
    return _Line(not line.startswith("!"), line.endswith("/"), "/" in pattern, pattern.removeprefix("/"))


def _any_of(patterns: list[str]) -> "regex.Pattern[str]":
    translated, _ = glob.translate(patterns, flags=_GLOB_FLAGS, limit=0)
    return regex.compile("|".join(translated) or "(?!)")

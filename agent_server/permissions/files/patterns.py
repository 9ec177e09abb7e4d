"""The paths that a rule such as `Read(.env)` or `Edit(src/**)` covers."""

import os
import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import accumulate
from pathlib import Path

import bracex
from wcmatch import glob

_FLAGS = glob.GLOBSTAR | glob.DOTGLOB | glob.EXTGLOB
_MAX_ALTERNATIVES = 1000
_VARIABLE = re.compile(r"(?<!\\)\$(?:(\w+)|\{(\w+)\})")  # $HOME, ${HOME}
_ESCAPED = re.compile(r"\\(.)")


class PathPattern:
    """As in .gitignore, from the project's root. `//` starts an absolute path and `~/` one from home.

    Raises ValueError for a pattern that cannot be used.
    """

    def __init__(self, text: str, root: Path, *, denies: bool) -> None:
        self.starts: set[Path] = set()
        """The file or folder that comes before each first wildcard."""
        paths, names = set(), set()
        for base, rest in _anchorings(text, root, denies):
            fixed, wild = _split_at_wildcard(rest)
            for start in _spellings(base, fixed, denies):
                self.starts.add(start)
                if start == Path("/") and (anywhere := re.fullmatch(r"\*\*/([^/]+)", wild)):
                    names.add(anywhere[1])  # The commonest rule, and a name is quick to match.
                else:
                    paths.add(f"{glob.escape(str(start)).rstrip('/')}/{wild}".rstrip("/") or "/")
        flags = _FLAGS | (glob.IGNORECASE if denies else glob.CASE)
        self._paths = glob.compile(list(paths), flags=flags, limit=0)
        self._names = glob.compile(list(names), flags=flags, limit=0)
        self._covers_folder = lru_cache(maxsize=4096)(self._covers_any_of)

    def covers(self, path: str) -> bool:
        """Whether it matches a normalised absolute path, or a folder above it."""
        folder, _, name = path.rpartition("/")
        return self._names.match(name) or self._paths.match(path) or self._covers_folder(folder)

    def _covers_any_of(self, folder: str) -> bool:
        names = folder.split("/")
        above = accumulate(f"{name}/" for name in names)
        return any(map(self._names.match, names)) or any(map(self._paths.match, above))


def _anchorings(text: str, root: Path, denies: bool) -> Iterator[tuple[Path, str]]:
    for reading in _readings(text) if denies else [text]:
        for alternative in _alternatives(reading):
            yield from _anchored(_expanded(alternative, denies), root, denies)


def _spellings(base: Path, rest: str, denies: bool) -> set[Path]:
    """With its links resolved, as written, or both. A link in the project must not widen what is allowed."""
    written, real = Path(os.path.normpath(base / rest)), Path(os.path.realpath(base / rest))
    if denies:
        return {written, real}
    return {real if base == Path("/") else written}


def _readings(text: str) -> set[str]:
    """What else its writer may have meant: a list, quotes, Windows' slashes, or plain brackets."""
    if text.startswith("!") and not text.startswith("!("):
        raise ValueError("`!` makes no exception here; deny only what is to be denied")
    listed = [] if re.search(r"[{(]", text) else re.split(r"[,|]", text)
    pieces = {piece.strip("\"' ").removesuffix(":*") for piece in (text, *listed)} - {""}
    return {
        reading
        for piece in pieces
        for reading in (
            piece,
            re.sub(r"\\(?![$\[\]{}()])", "/", piece),
            re.sub(r"(?<![\\$])[\[{(]", r"\\\g<0>", piece),
            re.sub(r"\*\*(?=[^/*])", "**/*", piece),  # `src/**.pem`
        )
    }


def _alternatives(text: str) -> list[str]:
    try:
        return bracex.expand(text, keep_escapes=True, limit=_MAX_ALTERNATIVES)
    except bracex.ExpansionLimitException:
        raise ValueError(f"its braces have over {_MAX_ALTERNATIVES} alternatives") from None


def _expanded(text: str, denies: bool) -> str:
    """With `~` and variables replaced by their values."""

    def value_of(variable: re.Match[str]) -> str:
        if value := os.environ.get(variable[1] or variable[2]):
            is_root = variable.start() == 0 and value.startswith("/")
            return f"/{glob.escape(value)}" if is_root else glob.escape(value)
        if denies:
            raise ValueError(rf"{variable[0]} is not set; write \$ for a dollar sign")
        return variable[0]

    if denies and re.search(r"(?<!\\)\$[({]", _VARIABLE.sub("", text)):
        raise ValueError("only $NAME and ${NAME} are expanded")
    home, slash, rest = _VARIABLE.sub(value_of, text).partition("/")
    if home.startswith("~") and (folder := os.path.expanduser(home)) != home:
        home = f"/{glob.escape(folder)}"
    elif home.startswith("~") and slash:
        raise ValueError(f"there is no home folder {home}")
    return home + slash + rest


def _anchored(text: str, root: Path, denies: bool) -> Iterator[tuple[Path, str]]:
    """Each folder that the pattern starts from, with the rest of it."""
    text = text.rstrip("/") or text
    if text.startswith(f"{root}/"):
        yield root, text.removeprefix(f"{root}/")
        return
    if not text.startswith("//"):
        yield root, text.lstrip("/")
    if text.startswith("//") or (denies and text.startswith(("/", "**/"))):
        yield Path("/"), text.lstrip("/")
    if "/" not in text:
        yield Path("/") if denies else root, f"**/{text}"


def _split_at_wildcard(pattern: str) -> tuple[str, str]:
    names = pattern.split("/")
    while names and names[-1] == "**":
        names.pop()
    wild = (at for at, name in enumerate(names) if glob.is_magic(_ESCAPED.sub("", name), flags=_FLAGS))
    first = next(wild, len(names))
    return _ESCAPED.sub(r"\1", "/".join(names[:first])), "/".join(names[first:])

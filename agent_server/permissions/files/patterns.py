"""The paths that a rule such as `Read(.env)` or `Edit(src/**)` covers."""

import os
import re
from collections.abc import Iterator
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
        patterns = []
        for reading in _readings(text) if denies else [text]:
            for alternative in _alternatives(reading):
                for base, rest in _anchored(_expanded(alternative, denies), root, denies):
                    fixed, wild = _split_at_wildcard(rest)
                    # A link in the project must not widen what is allowed.
                    ways = [os.path.realpath if denies or base == Path("/") else os.path.normpath]
                    for way in [*ways, os.path.normpath] if denies else ways:
                        self.starts.add(start := Path(way(base / fixed)))
                        patterns.append(f"{glob.escape(str(start)).rstrip('/')}/{wild}".rstrip("/"))
        flags = _FLAGS | (glob.IGNORECASE if denies else glob.CASE)
        inside = [f"{pattern}/**" for pattern in patterns]
        self.covers = glob.compile([*patterns, *inside], flags=flags, limit=0).match
        """Whether it matches an absolute path, or a folder above it."""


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

"""The paths that a rule such as `Read(.env)` or `Edit(src/**)` covers.

A pattern is turned into absolute globs. With the project in /p:

    pattern        as an allow rule     as a deny rule, also
    src/*.py       /p/src/*.py
    .env           /p/**/.env           /**/.env
    **/.env        /p/**/.env           /**/.env
    /p/src         /p/src
    /etc/hosts     /p/etc/hosts         /etc/hosts
    //etc/hosts    /etc/hosts
    ~/notes        /home/me/notes

A deny rule also ignores letter case, and takes every other meaning that its writer may have had.
"""

import os
import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import accumulate
from pathlib import Path

import bracex
from wcmatch import glob

_DISK_ROOT = Path("/")
_FLAGS = glob.GLOBSTAR | glob.DOTGLOB | glob.EXTGLOB
_MAX_ALTERNATIVES = 1000  # wcmatch's own limit
_VARIABLE = re.compile(r"(?<!\\)\$(?:(?P<bare>\w+)|\{(?P<braced>\w+)\})")  # $HOME, ${HOME}
_OTHER_EXPANSION = re.compile(r"(?<!\\)\$[({]")  # $(pwd), ${HOME:-/}
_ESCAPED = re.compile(r"\\(.)")
_NAME_AT_ANY_DEPTH = re.compile(r"\*\*/(?P<name>[^/]+)")  # **/.env
_WINDOWS_SLASH = re.compile(r"\\(?![$\[\]{}()])")  # A backslash that escapes no special character.
_OPENING_BRACKET = re.compile(r"(?<![\\$])[\[{(]")
_STARS_JOINED_TO_A_NAME = re.compile(r"\*\*(?=[^/*])")  # **.pem


class PathPattern:
    """A pattern as in .gitignore, from the project's root. Raises ValueError for one that cannot be used."""

    def __init__(self, text: str, project: Path, *, denies: bool) -> None:
        self.starts: set[Path] = set()
        """The file or folder that comes before each glob's first wildcard."""
        path_globs, name_globs = set(), set()
        for start, rest in _make_absolute(text, project, denies):
            self.starts.add(start)
            anywhere = _NAME_AT_ANY_DEPTH.fullmatch(rest)
            # The commonest rule, and a name is quicker to match than a path.
            if start == _DISK_ROOT and anywhere:
                name_globs.add(anywhere["name"])
            else:
                whole = f"{glob.escape(str(start)).rstrip('/')}/{rest}"
                path_globs.add(whole.rstrip("/") or "/")

        flags = _FLAGS | (glob.IGNORECASE if denies else glob.CASE)
        self._paths = glob.compile(list(path_globs), flags=flags, limit=0)
        self._names = glob.compile(list(name_globs), flags=flags, limit=0)
        # A search asks about many files of one folder.
        self._covers_folder = lru_cache(maxsize=4096)(self._matches_folder_or_above)

    def covers(self, path: str) -> bool:
        """Say whether the pattern matches a normalised absolute path, or a folder above it."""
        folder, _, name = path.rpartition("/")
        return self._names.match(name) or self._paths.match(path) or self._covers_folder(folder)

    def _matches_folder_or_above(self, folder: str) -> bool:
        names = folder.split("/")
        if any(map(self._names.match, names)):
            return True
        folders_from_root = accumulate(f"{name}/" for name in names)  # /, /p/, /p/src/
        return any(map(self._paths.match, folders_from_root))


def _make_absolute(text: str, project: Path, denies: bool) -> Iterator[tuple[Path, str]]:
    """Yield each glob that a pattern stands for, as a start without wildcards and the rest."""
    meanings = _list_meanings(text) if denies else {text}
    alternatives = [alternative for meaning in meanings for alternative in _expand_braces(meaning)]
    for alternative in alternatives:
        expanded = _expand_home(_expand_variables(alternative, denies))
        for base, relative in _anchor(expanded, project, denies):
            fixed, rest = _split_at_wildcard(relative)
            for start in _spell_start(base, fixed, denies):
                yield start, rest


def _list_meanings(text: str) -> set[str]:
    """Return a deny rule's pattern, and each other pattern that its writer may have meant by it."""
    if text.startswith("!") and not text.startswith("!("):
        raise ValueError("`!` makes no exception here; deny only what is to be denied")
    pieces = [text]
    if "{" not in text and "(" not in text:
        pieces += re.split(r"[,|]", text)  # A list: `.env, *.pem`

    meanings = set()
    for piece in pieces:
        piece = piece.strip("\"' ").removesuffix(":*")  # In quotes, or ended like a rule for Bash.
        if piece:
            meanings.add(piece)
            meanings.add(_WINDOWS_SLASH.sub("/", piece))
            meanings.add(_OPENING_BRACKET.sub(r"\\\g<0>", piece))  # Part of a name: `app/[id]`
            meanings.add(_STARS_JOINED_TO_A_NAME.sub("**/*", piece))
    return meanings


def _expand_braces(text: str) -> list[str]:
    try:
        return bracex.expand(text, keep_escapes=True, limit=_MAX_ALTERNATIVES)
    except bracex.ExpansionLimitException:
        raise ValueError(f"its braces have over {_MAX_ALTERNATIVES} alternatives") from None


def _expand_variables(text: str, denies: bool) -> str:
    """Replace each `$NAME` with its value. A deny rule must not quietly cover nothing, so there it raises."""

    def value_of(variable: re.Match[str]) -> str:
        value = os.environ.get(variable["bare"] or variable["braced"])
        if not value and denies:
            raise ValueError(rf"{variable[0]} is not set; write \$ for a dollar sign")
        if not value:
            return variable[0]
        if variable.start() == 0 and value.startswith("/"):
            return f"/{glob.escape(value)}"  # An absolute pattern starts with two slashes.
        return glob.escape(value)

    if denies and _OTHER_EXPANSION.search(_VARIABLE.sub("", text)):
        raise ValueError("only $NAME and ${NAME} are expanded")
    return _VARIABLE.sub(value_of, text)


def _expand_home(text: str) -> str:
    """Turn a pattern that starts with `~` or `~user` into an absolute one."""
    first, slash, rest = text.partition("/")
    if not first.startswith("~"):
        return text
    home = os.path.expanduser(first)
    if home != first:
        return f"/{glob.escape(home)}{slash}{rest}"
    if slash:
        raise ValueError(f"there is no home folder {first}")
    return text  # A file's name, such as `~draft.docx`.


def _anchor(text: str, project: Path, denies: bool) -> Iterator[tuple[Path, str]]:
    """Yield each folder that a pattern starts from, with the pattern from there."""
    if text.strip("/"):  # `build/` means `build`, whether that is a folder or a file.
        text = text.rstrip("/")
    # Only a path below the project's counts as absolute: in the project /app, `/app` is its folder app.
    if text.startswith(f"{project}/"):
        yield project, text.removeprefix(f"{project}/")
        return
    if text.startswith("//"):
        yield _DISK_ROOT, text.lstrip("/")
        return

    yield project, text.lstrip("/")
    if denies and text.startswith(("/", "**/")):
        yield _DISK_ROOT, text.lstrip("/")
    if "/" not in text:  # A bare name matches at any depth.
        base = _DISK_ROOT if denies else project
        yield base, f"**/{text}"


def _split_at_wildcard(pattern: str) -> tuple[str, str]:
    """Split `src/app/*.py` into `src/app` and `*.py`. A last `**` is dropped: a folder covers its files."""
    names = pattern.split("/")
    while names and names[-1] == "**":
        names.pop()
    fixed = []
    for name in names:
        if glob.is_magic(_ESCAPED.sub("", name), flags=_FLAGS):
            break
        fixed.append(name)
    return _ESCAPED.sub(r"\1", "/".join(fixed)), "/".join(names[len(fixed) :])


def _spell_start(base: Path, fixed: str, denies: bool) -> set[Path]:
    """Return a glob's start as it is written, with its links resolved, or both."""
    written = Path(os.path.normpath(base / fixed))
    real = Path(os.path.realpath(base / fixed))
    if denies:
        return {written, real}
    if base == _DISK_ROOT:  # The user named it, as macOS's /tmp, which is a link.
        return {real}
    return {written}  # A link in the project must not widen what is allowed.

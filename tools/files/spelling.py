"""Names that look the same and are not, such as macOS's screenshots, with U+202F before AM and PM."""

import os
import unicodedata
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from tools.context import ToolContext
from tools.paths import resolved

_CURLY_APOSTROPHE = "\u2019"
_CURLY_QUOTES = str.maketrans("\u2018\u201c\u201d", '\'""')
# Unicode's categories of invisible characters and of dashes, and what a person types for them.
_TYPED_FOR = {"Cf": "", "Pd": "-"}


def name_meant(text: str, context: ToolContext) -> Path:
    """Returns the absolute path that a file tool's argument means, with its symlinks left as they are."""
    return as_spelt_on_disk(context.name_of(text))


def path_meant(text: str, context: ToolContext) -> Path:
    """Returns the same path with its symlinks resolved."""
    return resolved(name_meant(text, context))


def as_spelt_on_disk(path: Path) -> Path:
    """Returns the path with each missing part replaced by its lookalike, if it has exactly one."""
    if os.path.lexists(path):
        return path
    found = Path(path.anchor)
    for part in path.parts[1:]:
        others = _neighbours_like(found / part, plain_spelling)
        found = others[0] if len(others) == 1 else found / part
    return found


def lookalikes_of(path: Path) -> list[Path]:
    """Returns the neighbours that a missing file's name may mean. Some are too unlike to use unasked."""
    return _neighbours_like(path, _loose_spelling)


def _neighbours_like(path: Path, spell: Callable[[str], str]) -> list[Path]:
    with suppress(OSError):
        if not os.path.lexists(path):
            wanted = spell(path.name)
            return [path.parent / name for name in sorted(os.listdir(path.parent)) if spell(name) == wanted]
    return []


def _loose_spelling(name: str) -> str:
    """Returns the plain spelling, with ligatures, wide letters, dashes and quotes as a keyboard has them."""
    plain = unicodedata.normalize("NFKC", plain_spelling(name)).translate(_CURLY_QUOTES)
    return "".join(_TYPED_FOR.get(unicodedata.category(character), character) for character in plain)


def plain_spelling(name: str) -> str:
    """Returns a name in one Unicode form, with one kind of space and of apostrophe."""
    if name.isascii():
        return name
    composed = unicodedata.normalize("NFC", name).replace(_CURLY_APOSTROPHE, "'")
    return "".join(" " if unicodedata.category(character) == "Zs" else character for character in composed)

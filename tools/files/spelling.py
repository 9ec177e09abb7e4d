"""Names that look the same and are not, such as macOS's screenshots, with U+202F before AM and PM."""

import os
import unicodedata
from contextlib import suppress
from pathlib import Path

from tools.context import ToolContext
from tools.paths import resolved

_CURLY_APOSTROPHE = "\u2019"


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
        others = lookalikes_of(found / part)
        found = others[0] if len(others) == 1 else found / part
    return found


def lookalikes_of(path: Path) -> list[Path]:
    """Returns a missing file's neighbours whose names differ only in Unicode form, spaces or apostrophes."""
    with suppress(OSError):
        if not os.path.lexists(path):
            wanted = _plain(path.name)
            return [path.parent / name for name in sorted(os.listdir(path.parent)) if _plain(name) == wanted]
    return []


def _plain(name: str) -> str:
    if name.isascii():
        return name
    composed = unicodedata.normalize("NFC", name).replace(_CURLY_APOSTROPHE, "'")
    return "".join(" " if unicodedata.category(character) == "Zs" else character for character in composed)

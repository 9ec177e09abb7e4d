"""AGENTS.md and CLAUDE.md, with the files that they import."""

import os
import re
from collections.abc import Container, Iterator
from pathlib import Path

from agent_server.instructions.source import Source, find

MAX_IMPORT_DEPTH = 5
MAX_FILES = 20
"""For one instruction file and all that it imports."""

_NAMES = ("AGENTS.md", "CLAUDE.md")
_CODE = re.compile(
    r"""
      ^ [ \t]* (```|~~~) .*? (?: ^ [ \t]* \1 | \Z )    # a fenced block
    | ` [^`\n]* `                                      # `@types/node`
    """,
    re.VERBOSE | re.MULTILINE | re.DOTALL,
)
_IMPORT = re.compile(r"(?<![^\s(])@((?:\\ |\S)+)")  # See @docs/style\ guide.md.
_PUNCTUATION = ".,;:!?)"


def instructions_in(folder: Path, source: Source, known: Container[Path] = ()) -> dict[Path, str]:
    """The folder's instruction file and then its imports, less those whose real path is in `known`."""
    found: dict[Path, str] = {}
    tried: set[Path] = set()

    def add(path: Path, depth: int) -> None:
        target = Path(os.path.realpath(path))
        if target in tried or target in known:
            return
        tried.add(target)
        if depth > MAX_IMPORT_DEPTH or len(found) >= MAX_FILES:
            source.warn(f"Skipped {path}: imports stop at {MAX_IMPORT_DEPTH} levels and {MAX_FILES} files.")
        elif text := source.read(path):
            found[target] = text
            for imported in _imports(text, target.parent):
                add(imported, depth + 1)

    if path := next(filter(None, (find(folder, name) for name in _NAMES)), None):
        add(path, 0)
    return found


def _imports(text: str, folder: Path) -> Iterator[Path]:
    """An `@word` that names no file, such as a user's handle, is ordinary text."""
    for written in _IMPORT.findall(_CODE.sub("", text)):
        path = folder / os.path.expanduser(written.replace("\\ ", " ").rstrip(_PUNCTUATION))
        if os.path.isfile(path):
            yield path

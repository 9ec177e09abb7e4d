"""AGENTS.md and CLAUDE.md, with the files that they import."""

import os
import re
from collections.abc import Container, Iterator
from pathlib import Path

from agent_server.instructions.source import Source, find

# Both are judgements.
MAX_IMPORT_DEPTH = 5
MAX_FILES = 20
"""For one folder's instruction files and all that they import."""

_CODE = re.compile(
    r"""
      ^ [ \t]* (```|~~~) .*? (?: ^ [ \t]* \1 | \Z )    # a fenced block
    | ` [^`\n]* `                                      # `@types/node`
    """,
    re.VERBOSE | re.MULTILINE | re.DOTALL,
)
_IMPORT = re.compile(r"(?<![^\s(])@((?:\\ |\S)+)")  # See @docs/style\ guide.md.
_PUNCTUATION = ".,;:!?)"


def project_files(folder: Path) -> list[Path]:
    """Return the instruction files of one of a repository's folders."""
    main = find(folder, "AGENTS.md") or find(folder, "CLAUDE.md")
    files = [main, find(folder, ".claude", "CLAUDE.md"), find(folder, "CLAUDE.local.md")]
    return [file for file in files if file]


def user_files(settings_folder: Path, home: Path) -> list[Path]:
    """Return the instruction files that the user has written for every project."""
    main = find(settings_folder, "AGENTS.md") or find(settings_folder, "CLAUDE.md")
    files = [main, find(home, ".claude", "CLAUDE.md")]
    return [file for file in files if file]


def read_with_imports(files: list[Path], source: Source, known: Container[Path] = ()) -> dict[Path, str]:
    """Return the text of each file and then of its imports, by real path. Those in `known` are left out."""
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

    for path in files:
        add(path, 0)
    return found


def _imports(text: str, folder: Path) -> Iterator[Path]:
    """Yield the files that a text imports with `@path`. An `@word` that names no file is ordinary text."""
    for written in _IMPORT.findall(_CODE.sub("", text)):
        path = folder / os.path.expanduser(written.replace("\\ ", " ").rstrip(_PUNCTUATION))
        if os.path.isfile(path):
            yield path

"""The files that a recursive search, such as `grep -r x src` or `rg x`, would open."""

import os
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from msgspec import Struct

from agent_server.permissions.commands.patterns import matches
from agent_server.permissions.commands.plain_reads import Reading
from agent_server.permissions.files.disk import listed_by, walk
from tools.paths import resolved

# A judgement: checking this many takes a few seconds.
MAX_SEARCHED_ENTRIES = 200_000
# ripgrep's options that decide which files are searched.
_RG_FILE_OPTIONS = "-g -t -T -u --glob --iglob --type --type-not --hidden --no-ignore --max-depth"


class SearchedFiles(Struct, frozen=True):
    files: list[str]
    """Those whose content is searched."""
    is_whole: bool
    """False if there may be others."""
    is_too_large: bool = False


def list_searches(reading: Reading) -> Iterator[SearchedFiles]:
    """Yield the files that a command searches, for each folder that it is given."""
    if not (reading.descends and reading.shows_content):
        return
    for operand in reading.operands:
        root = resolved(reading.folder / operand)
        if not os.path.isdir(root):
            continue
        if reading.program == "rg":
            yield _list_for_ripgrep(reading, operand, root)
        else:
            yield _list_for_grep(reading, root)


def _list_for_ripgrep(reading: Reading, operand: str, root: Path) -> SearchedFiles:
    """Ask ripgrep itself which files it would search under `operand`, whose real path is `root`."""
    argv = ["rg", "--no-config", "--files", "--null"]
    for option, value in reading.options:
        if option in _RG_FILE_OPTIONS.split():
            argv += [option, value] if value else [option]
    names = listed_by([*argv, "--", operand], reading.folder)
    if names is None:
        return SearchedFiles([], is_whole=False)
    files = [f"{root}/{name.removeprefix(operand).lstrip('/')}" for name in names]
    # The user's own config may widen the search.
    return SearchedFiles(files, is_whole=not os.environ.get("RIPGREP_CONFIG_PATH"))


def _list_for_grep(reading: Reading, root: Path) -> SearchedFiles:
    """Walk a folder as grep would, under its `--include`, `--exclude` and `--exclude-dir` options."""
    excluded_folders = reading.values_of("--exclude-dir")
    filters = [(option, glob) for option, glob in reading.options if option in ("--include", "--exclude")]
    follows_links = reading.has("-R")

    def enters(folder: os.DirEntry[str]) -> bool:
        return not any(_grep_glob_matches(folder.name, glob) for glob in excluded_folders)

    entries = walk(root, enters)
    files, is_whole = [], True
    for entry in islice(entries, MAX_SEARCHED_ENTRIES):
        if entry.is_symlink() and follows_links:
            if _passes_filters(entry.name, filters):
                files += [entry.path, os.path.realpath(entry.path)]
                is_whole = False  # It may lead out of the working folders.
            elif os.path.isdir(entry.path):
                is_whole = False
        elif entry.is_file(follow_symlinks=False) and _passes_filters(entry.name, filters):
            files.append(entry.path)
    return SearchedFiles(files, is_whole, is_too_large=next(entries, None) is not None)


def _passes_filters(name: str, filters: Sequence[tuple[str, str]]) -> bool:
    """Say whether grep searches a file of this name.

    The last filter that matches decides. If none does, the file is searched unless the first is `--include`.
    """
    for option, glob in reversed(filters):
        if _grep_glob_matches(name, glob):
            return option == "--include"
    return not filters or filters[0][0] == "--exclude"


def _grep_glob_matches(name: str, glob: str) -> bool:
    """Match a name against one of grep's globs, in which braces and parentheses are plain characters."""
    return matches(name, re.sub(r"[{(]", r"\\\g<0>", glob))

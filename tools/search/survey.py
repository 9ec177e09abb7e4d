"""Counts the matches in a folder's plain files, and finds the files that are not plain.

A plain file is text with no NUL byte, reached by no link. ripgrep passes over the others without a word, so
finding them takes a survey: list all files, search with a count of zero for each plain one, and compare.

A survey costs twice what the search alone does, so it is kept. A later search takes one pass, in which
ripgrep skips the files known not to be plain and passes over nothing else, so it finds new files too.
"""

import os
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from tools.search.ripgrep import Ripgrep
from tools.search.scope import Scope, option_to_skip

# Files with these endings never count as plain, so that one glob can skip all of a kind.
MEDIA_OR_COMPILED = tuple(b".png .jpg .jpeg .gif .webp .ico .woff .woff2 .pyc .class .jar .o .a .so".split())
# Each skipped file is an argument, and a glob to compile. A judgement: past this, a survey is as quick.
_MAX_SKIPPED_FILES = 500


class SurveyedFiles(NamedTuple):
    plain: frozenset[bytes]
    others: frozenset[bytes]
    """Those that need a look of their own: links, files with a NUL, and files newer than the survey."""
    with_secret_names: frozenset[bytes]


class FolderSurvey:
    """One search of one folder. `walk` holds ripgrep's options that decide which files are covered."""

    def __init__(self, scope: Scope, walk: Sequence[str], ripgrep: Ripgrep) -> None:
        self._scope = scope
        self._walk = walk
        self._ripgrep = ripgrep
        self._kept = _place_for_survey(scope.folder, os.stat(scope.folder).st_ctime_ns, tuple(walk))
        self._has_listed = False
        self.files = self._kept.files

    def count_in_plain_files(self, matching: Sequence[str]) -> dict[bytes, int]:
        """Return the number of matches in each plain file that has any. `matching` gives the pattern."""
        skips = _options_to_skip(self.files.others)
        if not self.files.plain or len(skips) > _MAX_SKIPPED_FILES:
            return self._count_with_survey(matching)

        counts = self._ripgrep.counts(["--binary", "--follow", *matching, *self._walk, *skips], ["."])
        if any(map(self._scope.is_link, counts.keys() & self.files.plain)):  # A link has replaced a file.
            return self._count_with_survey(matching)
        if counts.keys() - self.files.plain:
            self.add_new_files()
        return {name: count for name, count in counts.items() if name in self.files.plain}

    def add_new_files(self) -> None:
        """Bring `files` up to date with the files that have come and gone since the survey."""
        if not self._has_listed:
            names = self._list_files()
            plain = self.files.plain & names
            secret_names = self.files.with_secret_names | self._scope.with_secret_names(names - plain)
            self._keep(SurveyedFiles(plain, names - plain, secret_names))

    def _count_with_survey(self, matching: Sequence[str]) -> dict[bytes, int]:
        names = self._list_files()
        counts = self._ripgrep.counts(["--include-zero", *matching, *self._walk], ["."])
        plain = frozenset(name for name in names.intersection(counts) if not name.endswith(MEDIA_OR_COMPILED))
        self._keep(SurveyedFiles(plain, names - plain, self._scope.with_secret_names(names)))
        return {name: counts[name] for name in plain if counts[name]}

    def _list_files(self) -> frozenset[bytes]:
        self._has_listed = True
        return frozenset(self._ripgrep.names(["--files", "--follow", *self._walk], ["."]))

    def _keep(self, files: SurveyedFiles) -> None:
        self.files = self._kept.files = files


class _KeptSurvey:
    """Searches run side by side, so each works on the value that it took, and replaces it whole."""

    files = SurveyedFiles(frozenset(), frozenset(), frozenset())


@lru_cache(maxsize=8)
def _place_for_survey(folder: Path, changed_at: int, walk: tuple[str, ...]) -> _KeptSurvey:
    """Return the same place for the same search, until a file comes or goes in the folder itself."""
    return _KeptSurvey()


def _options_to_skip(names: frozenset[bytes]) -> list[str]:
    """Return options that keep ripgrep out of these files. Images and the like go by their endings."""
    options = set()
    for name in names:
        if name.endswith(MEDIA_OR_COMPILED):
            options.add(f"--glob=!*.{name.rpartition(b'.')[2].decode()}")
        else:
            options.add(option_to_skip(name))
    return sorted(options)

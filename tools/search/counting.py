"""The first half of a Grep: how many matches each file has, and which files that cannot be said of.

ripgrep alone would pass over a source file with a stray NUL, and would say nothing of a file in an encoding
that it cannot read. Here each such file is either searched again as text, or named in a note.
"""

import os
import re
from collections.abc import Iterable, Sequence

from anyio.from_thread import check_cancelled

from tools.search.paging import Page
from tools.search.ripgrep import Ripgrep
from tools.search.scope import Scope
from tools.search.survey import MEDIA_OR_COMPILED, FolderSurvey
from tools.user_files.encoding import SNIFFED_BYTES, is_binary, is_other_unicode

# As in Read, bytes that are not UTF-8 become U+FFFD, which `.` then matches. It slows ripgrep down.
DECODING = "--encoding=utf-8"
# A judgement: room for most programs, but not for disk images and models' weights.
MAX_BINARY_BYTES = 16 << 20
_UNICODE_CLASS = re.compile(r"\\[wp]")


class MatchCounter:
    """`matching` holds ripgrep's options for the pattern, and `walk` those that choose the files."""

    def __init__(self, scope: Scope, ripgrep: Ripgrep, matching: Sequence[str], walk: Sequence[str]) -> None:
        self._scope = scope
        self._ripgrep = ripgrep
        self._matching = matching
        self._walk = walk
        self._binaries: list[bytes] = []
        self._other_unicode: list[bytes] = []

    def count(self, pattern: str, page: Page) -> dict[bytes, int]:
        """Return the number of matches in each text file that has any. Other files are noted on the page."""
        found: dict[bytes, int] = {}
        others = {os.fsencode(self._scope.target)}
        if not self._scope.is_one_file:
            found, others = self._count_in_folder()

        # Images and compiled code are many and rarely wanted, so they are opened only if no text matches.
        media = {name for name in others if name.endswith(MEDIA_OR_COMPILED)}
        found |= self._count_in_texts(others - media)
        if not found:
            found = self._count_in_texts(media)

        self._note(page, "Binary files that match", self._find_in_binaries(self._binaries))
        self._note(page, "UTF-32, or UTF-16 without a BOM, so not searched", self._other_unicode)
        if not pattern.isascii() or (not found and _UNICODE_CLASS.search(pattern)):
            self._note(page, "Not UTF-8, so only ASCII can be found in them", self._find_invalid_utf8())
        return found

    def _count_in_folder(self) -> tuple[dict[bytes, int], set[bytes]]:
        """Return the matches in the plain files, and the names of the other files."""
        survey = FolderSurvey(self._scope, self._walk, self._ripgrep)
        counts = survey.count_in_plain_files(self._matching)
        found = self._keep_visible(counts)
        if not found:  # "Nothing" is said only with an up-to-date list of what was not searched.
            survey.add_new_files()
        self._scope.withhold(survey.files.with_secret_names, maybe_links=survey.files.others)
        return found, set(survey.files.others)

    def _count_in_texts(self, names: Iterable[bytes]) -> dict[bytes, int]:
        """Count the matches in those files that start like text, and set the others aside for the notes."""
        texts = []
        for name in filter(self._may_open, names):
            check_cancelled()
            try:
                with open(self._scope.on_disk(name), "rb", buffering=0) as file:
                    head = file.read(SNIFFED_BYTES)
            except OSError:
                continue
            if is_other_unicode(head):
                self._other_unicode.append(name)
            elif not is_binary(head):
                texts.append(name)
            elif self._is_small(name):
                self._binaries.append(name)
        return self._keep_visible(self._ripgrep.counts(["--text", *self._matching], texts))

    def _find_in_binaries(self, names: Sequence[bytes]) -> Iterable[bytes]:
        """Return those of the files whose raw bytes match."""
        matching = [option for option in self._matching if option is not DECODING]
        return self._ripgrep.counts(["--text", "--max-count=1", *matching], names)

    def _find_invalid_utf8(self) -> Iterable[bytes]:
        """Return the files in which decoding leaves a U+FFFD, such as those in Latin-1."""
        options = ["--follow", "--max-count=1", DECODING, "--regexp=\ufffd", *self._walk]
        return filter(self._may_open, self._ripgrep.counts(options, [self._scope.target]))

    def _may_open(self, name: bytes) -> bool:
        return self._scope.may_list(name) and name not in self._scope.withheld

    def _is_small(self, name: bytes) -> bool:
        """Say whether a binary file is worth searching. One that the call names always is."""
        try:
            return self._scope.is_one_file or os.path.getsize(self._scope.on_disk(name)) <= MAX_BINARY_BYTES
        except OSError:
            return False

    def _keep_visible(self, counts: dict[bytes, int]) -> dict[bytes, int]:
        """Drop the files that the globs do not match, and those that are denied or secret."""
        listed = filter(self._scope.may_list, counts)
        return {name: counts[name] for name in self._scope.without_secrets(listed)}

    def _note(self, page: Page, title: str, names: Iterable[bytes]) -> None:
        page.note(title, [self._scope.shown(name) for name in self._scope.without_secrets(names)])

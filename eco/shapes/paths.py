"""Makes long paths shorter, in two ways that a reader can undo.

The folder that the project's files share is named once, as `(in /home/dev/shop/)`, and left off each.
And where `/usr/lib/orm/db.py` has been shown in full, a second mention is just `db.py`.
"""

import posixpath
from collections import Counter
from collections.abc import Iterable

from eco.shapes.folders import common_folder

_FOLDER_PAYS_CHARACTERS = 36  # About what the heading costs to print and to read. A judgement.


class Paths:
    """Shortens the paths of one rendering. Ask for them in the order in which they are shown."""

    def __init__(self, paths: Iterable[str], own: Iterable[str]) -> None:
        """`paths` are all that will be shown, and `own` those of them that are the project's."""
        self._files_named = Counter(map(posixpath.basename, set(paths)))
        self._shown: set[str] = set()
        self._folder = _find_common_folder(set(own))

    @property
    def heading(self) -> list[str]:
        """The line that names the common folder, if there is one."""
        return [f"(in {self._folder})"] if self._folder else []

    def shorten(self, path: str) -> str:
        """Return only the file's name if the path has been shown and the name leaves no doubt."""
        name = posixpath.basename(path)
        # A short relative path is not worth shortening, and a name with no dot does not look like a file's.
        may_stand_alone = path.startswith(("/", "../")) and "." in name and self._files_named[name] == 1
        if path in self._shown and may_stand_alone:
            return name
        self._shown.add(path)
        return self.relative(path)

    def relative(self, path: str) -> str:
        """Return the path without the folder that the heading names."""
        return path.removeprefix(self._folder)


def _find_common_folder(paths: set[str]) -> str:
    """Return the folder above all the absolute paths, or "" if naming it once would save too little.

    Each file keeps the folder that it is directly in, so that it can still be recognised.
    """
    folders = [posixpath.dirname(path) for path in paths if path.startswith("/")]
    above = common_folder(folders).removesuffix("/")
    saved_characters = len(above) * (len(folders) - 1)
    return f"{above}/" if saved_characters > _FOLDER_PAYS_CHARACTERS else ""

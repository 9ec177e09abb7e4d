"""Long paths made shorter, in ways that a reader can undo."""

import posixpath
from collections import Counter
from collections.abc import Iterable

_FOLDER_PAYS_CHARACTERS = 36


class Paths:
    """Shortens the paths of one rendering. Ask in the order in which they are shown."""

    def __init__(self, paths: Iterable[str], own: Iterable[str]) -> None:
        self._namesakes = Counter(map(posixpath.basename, set(paths)))
        self._said: set[str] = set()
        # Each file keeps the folder that it is in, so that it can still be recognised.
        folders = [posixpath.dirname(path) for path in set(own) if path.startswith("/")]
        folder = posixpath.commonprefix(folders).rpartition("/")[0] + "/"
        self._folder = folder if (len(folder) - 1) * (len(folders) - 1) > _FOLDER_PAYS_CHARACTERS else ""

    @property
    def heading(self) -> list[str]:
        """The line that names the common folder, if that pays."""
        return [f"(in {self._folder})"] if self._folder else []

    def shorten(self, path: str) -> str:
        """Only the file's name, once its path has been said."""
        name = posixpath.basename(path)
        if (
            path in self._said
            and path.startswith(("/", "../"))
            and self._namesakes[name] == 1
            and "." in name
        ):
            return name
        self._said.add(path)
        return self.relative(path)

    def relative(self, path: str) -> str:
        return path.removeprefix(self._folder)

"""Paths said in full once, so that later mentions can be short and still be resolved."""

import posixpath
from collections import Counter
from collections.abc import Iterable

_FOLDER_PAYS_CHARACTERS = 36


class Paths:
    """Shortens the paths of one rendering. Ask in the order in which they are shown."""

    def __init__(self, paths: Iterable[str], own: Iterable[str]) -> None:
        self._namesakes = Counter(map(posixpath.basename, set(paths)))
        self._said: set[str] = set()
        absolute = sorted({path for path in own if path.startswith("/")})
        folder = posixpath.commonprefix(absolute).rpartition("/")[0] + "/"
        self._folder = folder if (len(folder) - 1) * (len(absolute) - 1) > _FOLDER_PAYS_CHARACTERS else ""

    @property
    def heading(self) -> list[str]:
        """The line that names the common folder, if that pays."""
        return [f"(in {self._folder})"] if self._folder else []

    def shorten(self, path: str) -> str:
        name = posixpath.basename(path)
        if path in self._said and self._namesakes[name] == 1 and "." in name:
            return name
        return self.say(path)

    def say(self, path: str) -> str:
        """In full, but for the common folder."""
        self._said.add(path)
        return path.removeprefix(self._folder)

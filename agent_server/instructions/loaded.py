"""The instructions and skills of one session."""

import os
from collections.abc import Callable, Collection, Iterable, Iterator
from pathlib import Path

from msgspec import Struct

from agent_server.instructions.agents_md import project_files, read_with_imports, user_files
from agent_server.instructions.skills import Skill, skills_in
from agent_server.instructions.source import Source, folders_from_root

# What lies in these was written for another project's agents.
_DEPENDENCY_FOLDERS = {"node_modules", "site-packages"}


class Instructions(Struct):
    files: dict[Path, str] = {}
    """For the system prompt: the user's, then the repository's from its root down to the project folder."""
    skills: dict[str, Skill] = {}
    repository: Source | None = None
    _by_folder: dict[Path, dict[Path, str]] = {}

    def limit_skills(self, names: Collection[str]) -> None:
        """Keep only the named skills. Commands all stay."""
        wanted = {name.lower() for name in names}
        self.skills = {
            name: skill for name, skill in self.skills.items() if name in wanted or not skill.has_folder
        }

    def for_paths(self, paths: Iterable[Path]) -> dict[Path, str]:
        """Return the instruction files of the subfolders that hold these real paths, outermost first."""
        found: dict[Path, str] = {}
        source = self.repository
        if not source or not source.bounds:
            return found
        for path in paths:
            for folder in _folders_down_to(path, source.bounds):
                if folder not in self._by_folder:
                    self._by_folder[folder] = read_with_imports(project_files(folder), source, self.files)
                found |= self._by_folder[folder]
        return found


def _folders_down_to(path: Path, root: Path) -> Iterator[Path]:
    """Yield each folder from the root down to the path, stopping at one that holds dependencies."""
    if not path.is_relative_to(root):
        return
    folder = root
    yield folder
    for name in path.relative_to(root).parts:
        if name in _DEPENDENCY_FOLDERS:
            return
        folder /= name
        yield folder


def load_instructions(
    cwd: Path,
    settings_folder: Path,
    authors: Collection[str],
    may_read: Callable[[Path], bool],
    warn: Callable[[str], None],
) -> Instructions:
    """Load the instruction files and skills of `authors`, which holds "user", "project" or both.

    Of two skills with one name, the nearer to `cwd` is used.
    """
    loaded = Instructions()
    warned = set()

    def warn_once(text: str) -> None:
        if text not in warned:
            warned.add(text)
            warn(text)

    def load(files: list[Path], skills_folder: Path, source: Source) -> None:
        loaded.files |= read_with_imports(files, source, loaded.files)
        loaded.skills |= {skill.name: skill for skill in skills_in(skills_folder, source)}

    if "user" in authors:
        home = Path(os.path.expanduser("~"))
        load(user_files(settings_folder, home), home, Source(None, may_read, warn_once))
    if "project" in authors:
        folders = folders_from_root(Path(os.path.realpath(cwd)))
        loaded.repository = Source(folders[0], may_read, warn_once)
        for folder in folders:
            load(project_files(folder), folder, loaded.repository)
    return loaded

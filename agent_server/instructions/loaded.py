"""The instructions and skills of one session."""

import os
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from pathlib import Path

from agent_server.instructions.agents_md import instructions_in
from agent_server.instructions.skills import Skill, skills_in
from agent_server.instructions.source import Source, folders_from_root

# What lies in these was written for another project's agents.
_DEPENDENCY_FOLDERS = {"node_modules", "site-packages"}


@dataclass
class Instructions:
    files: dict[Path, str] = field(default_factory=dict)
    """For the system prompt: the user's, then the repository's from its root down to the project folder."""
    skills: dict[str, Skill] = field(default_factory=dict)
    repository: Source | None = None
    _by_folder: dict[Path, dict[Path, str]] = field(default_factory=dict)

    def limit_skills(self, names: Collection[str]) -> None:
        wanted = {name.lower() for name in names}
        self.skills = {name: s for name, s in self.skills.items() if name in wanted or not s.has_folder}

    def for_paths(self, paths: Iterable[Path]) -> dict[Path, str]:
        """The instruction files of the subfolders that hold these real paths, outermost first."""
        found: dict[Path, str] = {}
        if not (source := self.repository) or not source.bounds:
            return found
        for path in paths:
            for folder in (*reversed(path.parents), path):
                if folder.is_relative_to(source.bounds):
                    if folder != source.bounds and folder.name in _DEPENDENCY_FOLDERS:
                        break
                    if folder not in self._by_folder:
                        self._by_folder[folder] = instructions_in(folder, source, self.files)
                    found |= self._by_folder[folder]
        return found


def load_instructions(
    cwd: Path,
    settings_folder: Path,
    authors: Collection[str],
    may_read: Callable[[Path], bool],
    warn: Callable[[str], None],
) -> Instructions:
    """`authors` holds "user", "project" or both. Of two skills with one name, the nearer to `cwd` is used."""
    loaded, warned = Instructions(), set()

    def warn_once(text: str) -> None:
        if text not in warned:
            warned.add(text)
            warn(text)

    def load(files_folder: Path, skills_folder: Path, source: Source) -> None:
        loaded.files |= instructions_in(files_folder, source, loaded.files)
        loaded.skills |= {skill.name: skill for skill in skills_in(skills_folder, source)}

    if "user" in authors:
        load(settings_folder, Path(os.path.expanduser("~")), Source(None, may_read, warn_once))
    if "project" in authors:
        folders = folders_from_root(Path(os.path.realpath(cwd)))
        loaded.repository = Source(folders[0], may_read, warn_once)
        for folder in folders:
            load(folder, folder, loaded.repository)
    return loaded

"""Skills (SKILL.md folders) and Markdown commands: named prompts, given to the model only when used."""

import os
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from msgspec import Struct

from agent_server.instructions.arguments import fill_arguments
from agent_server.instructions.front_matter import split_front_matter
from agent_server.instructions.source import Source, find, names_in

# These limits are judgements.
MAX_FILES = 500
"""Of each kind, in one folder."""
_MAX_COMMAND_DEPTH = 3
_DESCRIPTION_CHARACTERS = 1_024
_NAME = re.compile(r"\w[\w:.-]{0,63}")


class Skill(Struct, frozen=True):
    """A named prompt. A Markdown command is held as a skill that only the user can start."""

    name: str
    description: str
    argument_hint: str
    path: Path
    body: str
    for_model: bool
    for_user: bool
    argument_names: tuple[str, ...] = ()

    @property
    def has_folder(self) -> bool:
        return self.path.name.lower() == "skill.md"

    def prompt(self, arguments: str) -> str:
        """Return what the model is given for `/name arguments`."""
        body = self.body.replace("${CLAUDE_SKILL_DIR}", str(self.path.parent))
        text = fill_arguments(body, arguments, self.argument_names)
        if self.has_folder:
            return f"Use this skill, whose files are in {self.path.parent}:\n\n{text}"
        return text


def skills_in(folder: Path, source: Source) -> Iterator[Skill]:
    """Yield the skills and commands under a folder's `.agents` and `.claude`, warning of malformed ones."""
    for name, path in _files_in(folder, source):
        if (text := source.read(path)) is not None:
            try:
                yield _parse(name, path, text)
            except ValueError as error:
                source.warn(f"Skipped {path}: {' '.join(str(error).split())}.")


def _files_in(folder: Path, source: Source) -> Iterator[tuple[str, Path]]:
    """Yield the default name and the path of each skill and command."""
    for place in (".agents/skills", ".claude/skills", ".claude/commands"):
        if not (top := find(folder, *place.split("/"))):
            continue
        files = _command_files(top) if place.endswith("commands") else _skill_files(top)
        yield from islice(files, MAX_FILES)
        if next(files, None):
            source.warn(f"Skipped all but the first {MAX_FILES} in {top}.")


def _skill_files(top: Path) -> Iterator[tuple[str, Path]]:
    for name in names_in(top):
        if path := find(top / name, "SKILL.md"):
            yield name, path


def _command_files(folder: Path, *above: str) -> Iterator[tuple[str, Path]]:
    """Yield each command's name and path. `db/migrate.md` is the command `db:migrate`."""
    for path in map(folder.joinpath, names_in(folder)):
        if os.path.isdir(path):
            if len(above) < _MAX_COMMAND_DEPTH:
                yield from _command_files(path, *above, path.name)
        elif path.suffix.lower() == ".md" and not path.name.startswith("."):
            yield ":".join((*above, path.stem)), path


def _as_name(title: str) -> str:
    return "-".join(title.lower().split())


def _parse(name: str, path: Path, text: str) -> Skill:
    front, body = split_front_matter(text)
    is_skill = path.name.lower() == "skill.md"
    # A title such as "PDF & Word" cannot follow a slash, so then the folder's name serves.
    if is_skill and _NAME.fullmatch(_as_name(front.name)):
        name = front.name
    name = _as_name(name)
    if not _NAME.fullmatch(name):
        raise ValueError(f"{name[:80]!r} is not a name: one has up to 64 letters, digits and -_.:")
    if not body:
        raise ValueError("it has no text")
    description = front.description or body.partition("\n")[0].lstrip("# ")
    return Skill(
        name,
        " ".join(description.split())[:_DESCRIPTION_CHARACTERS],
        front.argument_hint.strip(),
        path,
        body,
        for_model=is_skill and not front.disable_model_invocation,
        for_user=front.user_invocable,
        argument_names=front.argument_names,
    )

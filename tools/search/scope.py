"""Which files a search covers."""

import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path

from tools.base import ToolError
from tools.context import ToolContext
from tools.files.disk import missing, shown


def locate(path: str | None, glob: str, context: ToolContext) -> tuple[Path, str]:
    """Where to search, and the glob from there. A glob that leads elsewhere moves the declared root."""
    if not glob.startswith(("/", "~/", "../")):
        return context.name_of(path or "."), glob
    folders = re.split(r"[*?\[{]", glob)[0].rpartition("/")[0] + "/"
    root = os.path.join(path or ".", os.path.expanduser(folders))
    return context.name_of(root), "./" + glob.removeprefix(folders)


class Scope:
    """Files go by the names that ripgrep prints when it is run in `folder`: `./src/a.py`."""

    def __init__(self, root: Path, globs: Sequence[str], context: ToolContext) -> None:
        if not root.exists():
            raise missing(root, context)
        if not (root.is_dir() or root.is_file()):
            raise ToolError(f"{shown(root, context)} is neither a folder nor a regular file.")
        if any(".." in glob.split("/") for glob in globs):
            raise ToolError("A glob can have `..` only at its start. Give the folder as path.")
        self.folder = root if root.is_dir() else root.parent
        self.target = "." if root.is_dir() else f"./{root.name}"
        self._context = context
        self._excluded = [glob for glob in globs if glob.startswith("!")]
        self._included = [glob for glob in globs if glob and not glob.startswith("!")]
        # ripgrep's own --glob would bring back the ignored files that it matches.
        self._matches = _matcher(self._included, f"{shown(root, context)}/") if self._included else bool

    def options(self, file_type: str | None = None) -> list[str]:
        """Without --follow, ripgrep enters no symlink."""
        options = ["--hidden", *(f"--glob={glob}" for glob in ("!.git", *self._excluded))]
        # Inside a repository, this option would also apply the .gitignore files above its root.
        if not any((folder / ".git").exists() for folder in (self.folder, *self.folder.parents)):
            options.append("--no-require-git")
        suffixes = [re.search(r"\.\w+\Z", glob, re.ASCII) for glob in self._included]
        if not file_type and suffixes and all(suffixes):
            # Only for speed: spares ripgrep the files that the globs would reject.
            options += [f"--type-add=wanted:*{suffix[0]}" for suffix in suffixes if suffix]
            options.append("--type=wanted")
        return options

    def covers(self, name: bytes) -> bool:
        relative = os.fsdecode(name[2:])
        return self._matches(relative) and self._context.may_read(self.folder / relative)

    def shown(self, name: bytes) -> str:
        return shown(self.folder / os.fsdecode(name), self._context).replace("\n", "\\n")


def _matcher(globs: Sequence[str], root_prefix: str) -> Callable[[str], bool]:
    """A glob with a slash starts at the root or the working directory. Any other matches at any depth."""
    # Deferred to keep start-up short.
    from wcmatch import glob as wildcards
    from wcmatch._wcparse import PatternLimitException

    anchored = [glob.removeprefix("./") if "/" in glob else f"**/{glob}" for glob in globs]
    anchored += [glob.removeprefix(root_prefix) for glob in anchored if glob.startswith(root_prefix)]
    # Brackets are also a common part of names, as in `app/[id]/page.tsx`.
    anchored += [glob.replace("[", "[[]") for glob in anchored if "[" in glob]
    try:
        return wildcards.compile(
            anchored, flags=wildcards.GLOBSTAR | wildcards.BRACE | wildcards.DOTGLOB
        ).match
    except PatternLimitException as error:
        raise ToolError("The glob's braces have too many alternatives.") from error

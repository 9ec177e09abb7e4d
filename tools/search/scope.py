"""Which files a search covers."""

import os
import re
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from pathlib import Path

from tools.base import ToolError
from tools.context import ToolContext
from tools.files.calls import missing, shown
from tools.search.ignoring import ignore_options

_WILDCARD = re.compile(r"[*?\[{]")
_GLOB_IN_LIST = re.compile(r"(?:\{[^{}]*\}|[^\s,])+")


def globs_in(text: str) -> list[str]:
    """`*.js, *.ts` is a list, but `my notes/*` is one glob."""
    parts = _GLOB_IN_LIST.findall(text)
    return parts if all(re.search(r"[*.!]", part) for part in parts) else [text]


def locate(path: str | None, globs: Sequence[str], context: ToolContext) -> tuple[Path, Sequence[str]]:
    """Where to search, and the globs from there. A lone glob that starts with folders moves the root."""
    root = context.name_of(path or ".")
    folders, slash, _ = _WILDCARD.split(globs[0])[0].rpartition("/") if len(globs) == 1 else ("", "", "")
    moved = root / os.path.expanduser(folders + slash)
    if slash and (globs[0].startswith(("/", "~/", "../")) or os.path.isdir(moved)):
        return moved, ["./" + (globs[0].removeprefix(folders + slash) or "**")]
    return root, globs


class Scope:
    """Files go by the names that ripgrep prints when it is run in `folder`: `./src/a.py`."""

    def __init__(self, named_root: Path, globs: Sequence[str], context: ToolContext) -> None:
        self.root = root = Path(os.path.realpath(named_root))
        if not root.exists():
            raise missing(root, context)
        if not (root.is_dir() or root.is_file()):
            raise ToolError(f"{shown(root, context)} is neither a folder nor a regular file.")
        if any(".." in glob.split("/") for glob in globs):
            raise ToolError("A glob can have `..` only at its start. Give the folder as path.")
        self.is_one_file = root.is_file()
        self.folder = root.parent if self.is_one_file else root
        self.target = f"./{root.name}" if self.is_one_file else "."
        self._named_root = named_root
        self._context = context
        self._excluded = [glob for glob in globs if glob.startswith("!")]
        self._included = [glob for glob in globs if glob and not glob.startswith("!")]
        # ripgrep's own --glob would bring back the ignored files that it matches.
        self._matches = _matcher(self._included, f"{shown(root, context)}/") if self._included else bool
        self.ignoring = [[]] if self.is_one_file else ignore_options(root, context.cwd.resolve())
        """ripgrep's options for the first try, and for a wider one if that finds nothing."""
        self._leads_out = cache(self._is_out_of_bounds)
        links = () if self.is_one_file else (entry for entry in os.scandir(root) if entry.is_symlink())
        self._unentered = [link.name for link in links if os.path.isdir(link) and self._leads_out(link.name)]
        """Links in the root to folders out of bounds, which may be vast. Deeper ones are only filtered."""

    def options(self, file_type: str | None = None) -> list[str]:
        unentered = ("!/" + re.sub(r"(\W)", r"\\\1", name, flags=re.ASCII) for name in self._unentered)
        options = ["--hidden", "--follow", *(f"--glob={g}" for g in ("!.git", *unentered, *self._excluded))]
        suffixes = [re.search(r"\.\w+\Z", glob, re.ASCII) for glob in self._included]
        if file_type:
            options += ["--type", file_type]
        elif suffixes and all(suffixes):
            # Only for speed: spares ripgrep the files that the globs would reject.
            options += [f"--type-add=wanted:*{suffix[0]}" for suffix in suffixes if suffix]
            options.append("--type=wanted")
        return options

    def may_list(self, name: bytes) -> bool:
        """Whether the globs match the file, and its name may be shown."""
        relative = os.fsdecode(name[2:])
        if not self._matches(relative) or self._leads_out(os.path.dirname(relative)):
            return False
        return self._context.may_read(self.path_of(name))

    def searchable(self, names: Iterable[bytes]) -> list[bytes]:
        """Those whose content may be shown."""
        listed = list(filter(self.may_list, names))
        withheld = self.withheld_among(listed)
        return [name for name in listed if name not in withheld]

    def withheld_among(self, names: Sequence[bytes]) -> set[bytes]:
        """The files whose content needs an approval of its own: secrets, and links out of bounds."""
        if self.is_one_file:
            return set()
        paths = {self.path_of(name): name for name in names}
        links = (os.fsdecode(name[2:]) for path, name in paths.items() if os.path.islink(path))
        outside = {b"./" + os.fsencode(link) for link in links if self._leads_out(link)}
        return outside | {paths[path] for path in self._context.secrets_among(paths)}

    def unentered_links(self) -> list[str]:
        return [self.shown(os.fsencode(name)) for name in self._unentered]

    def path_of(self, name: bytes) -> Path:
        """From the root as the call named it, so that a rule about any link on the way holds."""
        return self._named_root if self.is_one_file else self._named_root / os.fsdecode(name[2:])

    def shown(self, name: bytes) -> str:
        return shown(self.folder / os.fsdecode(name), self._context).replace("\n", "\\n")

    def _is_out_of_bounds(self, relative: str) -> bool:
        real = Path(os.path.realpath(self.folder / relative))
        return not real.is_relative_to(self.folder) and not self._context.reads_unasked(real)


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

"""Which files a search covers."""

import os
import re
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from itertools import accumulate, pairwise
from pathlib import Path

from eco.text import readable
from tools.base import ToolError
from tools.context import ToolContext
from tools.files.calls import missing, shown
from tools.search.ignoring import ignore_options

_WILDCARD = re.compile(r"[*?\[{]")
_GLOB_SYNTAX = re.compile(rb"[][*?{}\\ ]")
_GLOB_IN_LIST = re.compile(r"(?:\{[^{}]*\}|[^\s,])+")


def globs_in(text: str) -> list[str]:
    """`*.js, *.ts` is a list, but `my notes/*` is one glob."""
    parts = _GLOB_IN_LIST.findall(text)
    return parts if all(re.search(r"[*.!]", part) for part in parts) else [text]


def locate(path: str | None, globs: Sequence[str], context: ToolContext) -> tuple[Path, Sequence[str]]:
    """Where to search, and the globs from there. A lone glob that starts with folders moves the root."""
    root = context.name_of(path or ".")
    folders, slash, _ = _WILDCARD.split(globs[0])[0].rpartition("/") if len(globs) == 1 else ("", "", "")
    moved = context.name_of(os.path.join(path or "", os.path.expanduser(folders + slash)))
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
        self._prefix = os.path.join(bytes(self.folder), b"")
        self._cwd = os.path.join(bytes(context.cwd.resolve()), b"")
        self._excluded = [glob for glob in globs if glob.startswith("!")]
        self._included = [glob for glob in globs if glob and not glob.startswith("!")]
        # ripgrep's own --glob would bring back the ignored files that it matches.
        self._matches = _matcher(self._included, f"{shown(root, context)}/") if self._included else bool
        self.ignoring = [[]] if self.is_one_file else ignore_options(root, context.cwd.resolve())
        """ripgrep's options for the first try, and for a wider one if that finds nothing."""
        self._in_bounds = {b".": True}
        self.withheld: set[bytes] = set()
        """The secrets and the links out of bounds met so far. Each needs an approval of its own."""
        entries = () if self.is_one_file else os.scandir(self._prefix)
        links = (b"./" + entry.name for entry in entries if entry.is_symlink() and os.path.isdir(entry))
        self._unentered = list(filter(self._leads_out, links))
        """Links in the root to folders out of bounds, which may be vast. Deeper ones are only filtered."""

    def options(self, file_type: str | None = None) -> list[str]:
        unentered = ("!/" + os.fsdecode(_GLOB_SYNTAX.sub(rb"\\\g<0>", link[2:])) for link in self._unentered)
        options = ["--hidden", *(f"--glob={g}" for g in ("!.git", *unentered, *self._excluded))]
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
        matches = self.is_in_bounds(name) and self._matches(os.fsdecode(name[2:]))
        return matches and self._context.may_read(self.path_of(name))

    def is_in_bounds(self, name: bytes) -> bool:
        """Whether no folder on the way to it is a link out of bounds."""
        folder = name.rpartition(b"/")[0]
        if folder not in self._in_bounds:
            for outer, inner in pairwise(accumulate(folder.split(b"/"), lambda a, b: a + b"/" + b)):
                if inner not in self._in_bounds:
                    self._in_bounds[inner] = self._in_bounds[outer] and not self._leads_out(inner)
        return self._in_bounds[folder]

    def withhold(self, names: Iterable[bytes], maybe_links: Iterable[bytes]) -> None:
        """Finds the secrets and the links out of bounds. `names` are all files, so most get only a glance."""
        is_telling = cache(lambda base: self._context.has_secret_name(os.fsdecode(base)))
        suspects = {name for name in names if is_telling(name[name.rfind(b"/") + 1 :])}
        suspects.update(filter(self._is_link, maybe_links))
        paths = {self.path_of(n): n for n in suspects if self.may_list(n) and not self._leads_out(n)}
        self.withheld.update(paths[path] for path in self._context.secrets_among(paths))

    def without_secrets(self, names: Iterable[bytes]) -> list[bytes]:
        """Leave out the secret files, silently: naming one because it matched would tell what it holds."""
        paths = {self.path_of(name): name for name in names}
        secrets = set() if self.is_one_file else self._context.secrets_among(paths)
        return [name for path, name in paths.items() if path not in secrets]

    def withheld_names(self) -> list[str]:
        return [self.shown(name) for name in self.withheld if self._context.may_read(self.path_of(name))]

    def path_of(self, name: bytes) -> Path:
        """From the root as the call named it, so that a rule about any link on the way holds."""
        return self._named_root if self.is_one_file else self._named_root / os.fsdecode(name[2:])

    def on_disk(self, name: bytes) -> bytes:
        return self._prefix + name[2:]

    def shown(self, name: bytes) -> str:
        return readable(self.on_disk(name).removeprefix(self._cwd)).replace("\n", "\\n")

    def _is_link(self, name: bytes) -> bool:
        return os.path.islink(self.on_disk(name))

    def _leads_out(self, name: bytes) -> bool:
        """Whether it is a link out of bounds, which is then withheld."""
        if self._is_link(name):
            real = Path(os.path.realpath(self.path_of(name)))
            if not real.is_relative_to(self.folder) and not self._context.reads_unasked(real):
                self.withheld.add(name)
        return name in self.withheld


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

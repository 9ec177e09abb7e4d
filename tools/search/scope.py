"""Which files a search covers: its root, its globs, and what lies behind links or needs an approval."""

import os
import re
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from pathlib import Path

from eco.text import readable
from tools.base import ToolError
from tools.context import ToolContext
from tools.files.calls import missing, shown
from tools.files.spelling import plain_spelling
from tools.search.ignoring import ignore_options

# wcmatch's own limit on the patterns that braces may make.
_MAX_ALTERNATIVES = 1000
_WILDCARD = re.compile(r"[*?\[{]")
_GLOB_SYNTAX = re.compile(rb"[][*?{}\\ ]")
_GLOB_IN_LIST = re.compile(r"(?:\{[^{}]*\}|[^\s,])+")  # A comma in braces does not end one: *.{ts,tsx}
_SUFFIX = re.compile(r"\.\w+\Z", re.ASCII)


def split_globs(text: str) -> list[str]:
    """Split a list of globs. `*.js, *.ts` is a list, but `my notes/*` is one glob."""
    pieces = _GLOB_IN_LIST.findall(text)
    each_looks_like_a_glob = all(re.search(r"[*.!]", piece) for piece in pieces)
    return pieces if each_looks_like_a_glob else [text]


def locate(path: str | None, globs: Sequence[str], context: ToolContext) -> tuple[Path, Sequence[str]]:
    """Return where to search, and the globs from there.

    A lone glob that starts with folders moves the root: `src/app/*.py` is `./*.py` in `src/app`.
    """
    root = context.name_of(path or ".")
    if len(globs) != 1:
        return root, globs
    glob = globs[0]
    before_wildcards = _WILDCARD.split(glob)[0]
    folders = before_wildcards[: before_wildcards.rfind("/") + 1]
    if not folders:
        return root, globs

    moved = context.name_of(os.path.join(path or "", os.path.expanduser(folders)))
    if glob.startswith(("/", "~/", "../")) or os.path.isdir(moved):
        return moved, ["./" + (glob.removeprefix(folders) or "**")]
    return root, globs


def option_to_skip(name: bytes) -> str:
    """Return ripgrep's option for leaving out just this file or folder, such as `./a [1].bin`."""
    escaped = _GLOB_SYNTAX.sub(rb"\\\g<0>", name.removeprefix(b"./"))
    return f"--glob=!/{os.fsdecode(escaped)}"


class Scope:
    """Files go by the names that ripgrep prints when it is run in `folder`, such as `./src/a.py`.

    A link is out of bounds if it leads out of the folder, to somewhere that Read would ask about.
    """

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
        """What ripgrep is told to search."""
        self.ignoring = [[]] if self.is_one_file else ignore_options(root, context.cwd.resolve())
        """ripgrep's options for the first try, and for a wider one if that finds nothing."""
        self.withheld: set[bytes] = set()
        """The secrets and the links out of bounds met so far. Each needs an approval of its own."""

        self._named_root = named_root
        self._context = context
        self._folder_prefix = os.path.join(bytes(self.folder), b"")
        self._cwd_prefix = os.path.join(bytes(context.cwd.resolve()), b"")
        self._paths: dict[bytes, Path] = {}
        self._in_bounds = {b".": True}

        self._excluded = [glob for glob in globs if glob.startswith("!")]
        self._included = [glob for glob in globs if glob and not glob.startswith("!")]
        # ripgrep's own --glob would bring back the ignored files that it matches.
        self._matches_globs = _compile_globs(self._included, f"{shown(root, context)}/")
        self._skipped_links = [] if self.is_one_file else self._find_links_to_skip()

    def _find_links_to_skip(self) -> list[bytes]:
        """Return the root's links to folders out of bounds, which may be vast. Deeper ones are filtered."""
        with os.scandir(self._folder_prefix) as entries:
            links = [b"./" + entry.name for entry in entries if entry.is_symlink() and os.path.isdir(entry)]
        return [link for link in links if self._leads_out(link)]

    def options(self, file_type: str | None = None) -> list[str]:
        """Return ripgrep's options for which files to walk, but for those about ignore files."""
        options = ["--hidden", "--glob=!.git", *map(option_to_skip, self._skipped_links)]
        options += [f"--glob={glob}" for glob in self._excluded]
        if file_type:
            return [*options, "--type", file_type]

        # Only for speed: where each glob ends in a suffix, ripgrep is spared the files that have another.
        suffixes = [_SUFFIX.search(glob) for glob in self._included]
        if suffixes and all(suffixes):
            options += [f"--type-add=wanted:*{suffix[0]}" for suffix in suffixes if suffix]
            options.append("--type=wanted")
        return options

    def may_list(self, name: bytes) -> bool:
        """Say whether the globs match a file, and its name may be shown."""
        if not self._is_in_bounds(name.rpartition(b"/")[0]):
            return False
        return self._matches_globs(os.fsdecode(name[2:])) and self._context.may_read(self._path_of(name))

    def _is_in_bounds(self, folder: bytes) -> bool:
        """Say whether neither a folder nor any above it is a link out of bounds."""
        unknown = []
        while folder not in self._in_bounds:
            unknown.append(folder)
            folder = folder.rpartition(b"/")[0]
        is_in_bounds = self._in_bounds[folder]
        for inner in reversed(unknown):
            is_in_bounds = is_in_bounds and not self._leads_out(inner)
            self._in_bounds[inner] = is_in_bounds
        return is_in_bounds

    def with_secret_names(self, names: Iterable[bytes]) -> frozenset[bytes]:
        """Return the files whose own names are like those of secret files."""
        is_secret_name = cache(lambda own_name: self._context.has_secret_name(os.fsdecode(own_name)))
        return frozenset(name for name in names if is_secret_name(name.rpartition(b"/")[2]))

    def withhold(self, suspects: Iterable[bytes], maybe_links: Iterable[bytes]) -> None:
        """Add the secret files and the links out of bounds among these to `withheld`."""
        names = {*suspects, *filter(self.is_link, maybe_links)}
        inside = [name for name in names if self.may_list(name) and not self._leads_out(name)]
        self.withheld.update(set(inside).difference(self.without_secrets(inside)))

    def without_secrets(self, names: Iterable[bytes]) -> list[bytes]:
        """Leave out the secret files, silently: naming one because it matched would tell what it holds."""
        if self.is_one_file:  # The call names it, so it has been asked about.
            return list(names)
        by_path = {self._path_of(name): name for name in names}
        secrets = self._context.secrets_among(by_path)
        return [name for path, name in by_path.items() if path not in secrets]

    def withheld_names(self) -> list[str]:
        """Return what has been withheld as it is shown, less what a deny rule hides altogether."""
        return [self.shown(name) for name in self.withheld if self._context.may_read(self._path_of(name))]

    def _path_of(self, name: bytes) -> Path:
        """Return a file's path from the root as the call named it, so that a rule about a link holds."""
        if self.is_one_file:
            return self._named_root
        if name not in self._paths:
            self._paths[name] = self._named_root / os.fsdecode(name[2:])
        return self._paths[name]

    def on_disk(self, name: bytes) -> bytes:
        return self._folder_prefix + name[2:]

    def shown(self, name: bytes) -> str:
        """Return a file's name for the model: from the working directory, and on one line."""
        return readable(self.on_disk(name).removeprefix(self._cwd_prefix)).replace("\n", "\\n")

    def is_link(self, name: bytes) -> bool:
        return os.path.islink(self.on_disk(name))

    def _leads_out(self, name: bytes) -> bool:
        """Say whether a name is withheld, after adding it if it is a link out of bounds."""
        if self.is_link(name):
            target = Path(os.path.realpath(self._path_of(name)))
            if not target.is_relative_to(self.folder) and not self._context.reads_unasked(target):
                self.withheld.add(name)
        return name in self.withheld


def _compile_globs(globs: Sequence[str], root_prefix: str) -> Callable[[str], bool]:
    """Return a test of a path from the root. With no globs, every path passes.

    A glob without a slash matches at any depth. One with a slash starts at the root or, if it begins with
    `root_prefix`, at the working directory.
    """
    if not globs:
        return lambda path: True
    import bracex  # These are slow to load.
    from wcmatch import glob as wildcards

    anchored = [glob.removeprefix("./") if "/" in glob else f"**/{glob}" for glob in globs]
    anchored += [glob.removeprefix(root_prefix) for glob in anchored if glob.startswith(root_prefix)]
    # Brackets are also a common part of names, as in `app/[id]/page.tsx`.
    anchored += [glob.replace("[", "[[]") for glob in anchored if "[" in glob]

    alternatives: list[str] = []
    try:
        for glob in anchored:
            room = max(_MAX_ALTERNATIVES - len(alternatives), 1)
            alternatives += bracex.expand(glob, keep_escapes=True, limit=room)
    except bracex.ExpansionLimitException as error:
        raise ToolError("The glob's braces have too many alternatives.") from error
    # Nobody types the narrow space in the name of a macOS screenshot.
    patterns = [plain_spelling(glob) for glob in alternatives]
    compiled = wildcards.compile(patterns, flags=wildcards.GLOBSTAR | wildcards.DOTGLOB, limit=0)
    return lambda path: compiled.match(plain_spelling(path))

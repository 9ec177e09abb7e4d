"""Commands that can only read, such as `ls -l` and `grep -rn x src`, and the files that they read.

Only what is listed here counts. An option that writes, runs a program, follows links or takes its file
names from elsewhere is left out, and so is one that may do so on GNU or on BSD.
"""

import getopt
import os
import re
from collections.abc import Iterator, Sequence
from itertools import islice, takewhile
from pathlib import Path

from msgspec import Struct

from agent_server.permissions.commands.patterns import matches
from agent_server.permissions.files.disk import listed_by, walk
from eco.command.programs import usual_name
from tools.paths import resolved

_MAX_SEARCHED = 200_000
_SEARCH_OPTIONS = (
    "after-context= before-context= context= max-count= regexp= count files-with-matches files-without-match"
    " fixed-strings ignore-case invert-match line-number line-regexp only-matching quiet text word-regexp"
    " no-filename with-filename no-messages color="
)
# Each program's short and long options, as getopt takes them.
_OPTIONS = {
    "cat": ("AbeEnstTuv", "number"),
    "cmp": ("bls", ""),
    "comm": ("123", ""),
    "cut": ("b:c:d:f:s", ""),
    "diff": ("abBciNqsuwyU:", "brief"),
    "du": ("abchkmsd:", "max-depth="),
    "file": ("bi", ""),
    "grep": (
        "acEFhHiIlLnoPqrRsvwx0123456789A:B:C:e:m:",
        f"{_SEARCH_OPTIONS} recursive extended-regexp perl-regexp include= exclude= exclude-dir=",
    ),
    "head": ("qv0123456789c:n:", "bytes= lines="),
    "ls": ("1aAcCdFghiklnopRrsStuUvX", "all almost-all color= group-directories-first"),
    "md5sum": ("", ""),
    "nl": ("b:n:s:v:w:", ""),
    "od": ("abcdxvA:j:N:t:", ""),
    "pwd": ("LP", ""),
    "rg": (
        "acFHiIlnNoPqsSuUvwxA:B:C:e:g:m:M:t:T:",
        f"{_SEARCH_OPTIONS} files glob= iglob= type= type-not= hidden no-ignore max-depth= max-columns="
        " heading no-heading no-line-number multiline smart-case sort=",
    ),
    "sed": ("nEre:", ""),
    "sha256sum": ("", ""),
    "sort": ("bdfghnrsuVk:t:", ""),
    "stat": ("c:", "format="),
    "tac": ("", ""),
    "tail": ("qv0123456789c:n:", "bytes= lines="),
    "tr": ("cds", ""),
    "tree": ("adfFhisI:L:P:", "dirsfirst noreport"),
    "true": ("", ""),
    "uniq": ("cdiu", ""),
    "wc": ("clLmw", "bytes chars lines words"),
}
_SHOWS_NO_CONTENT = {"cd", "du", "echo", "find", "ls", "pwd", "stat", "tr", "tree", "true"}
_RG_FILE_OPTIONS = "-g -t -T -u --glob --iglob --type --type-not --hidden --no-ignore --max-depth"
_FIND_FLAGS = "( ) ! -a -and -o -or -not -empty -executable -print -print0 -prune -ls"
_FIND_TESTS = "-name -iname -path -ipath -regex -type -size -perm -mtime -mmin -maxdepth -mindepth -printf"
_SED_PRINTS = re.compile(
    r"""
    (?: (?: \d+ | \$ | /[^/\\\[\n]*/ )                  # 10, $, /start/
        (?: , (?: \+?\d+ | \$ | /[^/\\\[\n]*/ ) )?      # ,20
        [pq] (?: ;\ ? | \Z )
    )+
    """,
    re.VERBOSE,
)


class SearchedFiles(Struct, frozen=True):
    files: list[str]
    """Those whose content is searched."""
    is_whole: bool
    """False if there may be others."""
    is_too_large: bool = False


class Reading(Struct, frozen=True):
    """What one such command reads when it runs in `folder`."""

    program: str
    folder: Path
    operands: list[str]
    options: list[tuple[str, str]] = []

    @property
    def paths(self) -> list[Path]:
        return [self.folder / operand for operand in self.operands]

    @property
    def shows_content(self) -> bool:
        return self.program not in _SHOWS_NO_CONTENT and not self._has("--files")

    @property
    def descends(self) -> bool:
        """Whether it goes into the folders that it is given."""
        recursive = ("-R",) if self.program == "ls" else ("-r", "-R", "--recursive")
        always = self.program in ("du", "find", "rg", "tree")
        return always or (self.program in ("grep", "ls") and self._has(*recursive))

    def searches(self) -> Iterator[SearchedFiles]:
        """One for each folder whose content it searches."""
        for operand in self.operands if self.descends and self.shows_content else ():
            if os.path.isdir(root := resolved(self.folder / operand)):
                yield self._rg_search(operand, root) if self.program == "rg" else self._grep_search(root)

    def _rg_search(self, operand: str, root: Path) -> SearchedFiles:
        choosing = [option for option in self.options if option[0] in _RG_FILE_OPTIONS.split()]
        words = [word for option in choosing for word in option if word]
        names = listed_by(["rg", "--no-config", "--files", "--null", *words, "--", operand], self.folder)
        files = [f"{root}/{name.removeprefix(operand).lstrip('/')}" for name in names or ()]
        # The user's own config may widen the search.
        return SearchedFiles(files, is_whole=names is not None and not os.environ.get("RIPGREP_CONFIG_PATH"))

    def _grep_search(self, root: Path) -> SearchedFiles:
        skipped = [value for option, value in self.options if option == "--exclude-dir"]
        filters = [(option, value) for option, value in self.options if option in ("--include", "--exclude")]

        def is_searched(name: str) -> bool:
            """The last filter that matches decides. If none does, a first `--include` leaves the file out."""
            for option, glob in reversed(filters):
                if _grep_matches(name, glob):
                    return option == "--include"
            return not filters or filters[0][0] == "--exclude"

        entries = walk(root, lambda folder: not any(_grep_matches(folder.name, glob) for glob in skipped))
        files, links = [], []
        for entry in islice(entries, _MAX_SEARCHED):
            if entry.is_symlink() and self._has("-R"):
                links.append(entry.path)
            elif entry.is_file(follow_symlinks=False) and is_searched(entry.name):
                files.append(entry.path)
        followed = [link for link in links if is_searched(os.path.basename(link))]
        files += [*followed, *map(os.path.realpath, followed)]
        is_whole = not (followed or any(map(os.path.isdir, links)))
        return SearchedFiles(files, is_whole, is_too_large=next(entries, None) is not None)

    def _has(self, *names: str) -> bool:
        return any(option in names for option, _ in self.options)


def reading_of(argv: Sequence[str], folder: Path, *, fed: bool) -> Reading | None:
    """None unless reading is all that these words can do. `fed` says that its input is a pipe."""
    program, arguments = usual_name(argv[0]), list(argv[1:])
    if program == "echo":
        return Reading(program, folder, [])
    if program == "cd":
        return Reading(program, folder, arguments) if len(arguments) == 1 else None
    if program == "find":
        return _find(arguments, folder)
    if program not in _OPTIONS:
        return None
    short, long = _OPTIONS[program]
    # `--color` takes its value only after `=`.
    arguments = ["--color=auto" if word == "--color" and program != "rg" else word for word in arguments]
    # On BSD, the other programs take what follows their first operand for files.
    parse = getopt.gnu_getopt if program in ("grep", "rg", "ls") else getopt.getopt
    try:
        options, operands = parse(arguments, short, long.split())
    except getopt.GetoptError:
        return None
    spelled_out = {word.partition("=")[0] for word in arguments}
    if any(name.startswith("--") and name not in spelled_out for name, _ in options):
        return None  # getopt has completed it, and the program might complete it otherwise.
    return _with_operands(Reading(program, folder, operands, options), fed)


def _with_operands(given: Reading, fed: bool) -> Reading | None:
    """Leaves out the operands that are no files, and adds the folder that is implied."""
    program, operands = given.program, given.operands
    scripts = [value for option, value in given.options if option in ("-e", "--regexp")]
    if program in ("grep", "rg", "sed") and given.shows_content and not scripts:
        scripts, operands = operands[:1], operands[1:]
    if program == "sed" and not (scripts and all(map(_SED_PRINTS.fullmatch, scripts))):
        return None
    if program not in ("grep", "rg") and any(operand.startswith("-") for operand in operands):
        return None  # On GNU it may be an option.
    if program == "uniq" and len(operands) > 1:  # The second is its output.
        return None
    if program == "diff" and any(map(os.path.isdir, given.paths)):  # It would open what is in them.
        return None
    reads_its_input = program == "rg" and fed and given.shows_content
    if not operands and (given.descends or program == "ls") and not reads_its_input:
        operands = ["."]
    return Reading(program, given.folder, [] if program == "tr" else operands, given.options)


def _find(arguments: list[str], folder: Path) -> Reading | None:
    starts = list(takewhile(lambda word: not word.startswith(("-", "(", "!")), arguments))
    expression = iter(arguments[len(starts) :])
    for word in expression:
        if word in _FIND_TESTS.split():
            next(expression, None)
        elif word not in _FIND_FLAGS.split():
            return None
    return Reading("find", folder, starts or ["."])


def _grep_matches(name: str, glob: str) -> bool:
    """grep's globs have no braces and no groups."""
    return matches(name, re.sub(r"[{(]", r"\\\g<0>", glob))

"""Plain reads: commands that can only read, such as `ls -l` and `grep -rn x src`, and what they read.

Only what is listed here counts. An option that writes, runs a program, follows links or takes its file
names from elsewhere is left out, and so is one that may do so on GNU or on BSD.
"""

import getopt
import os
import re
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path

from msgspec import Struct

from eco.command.programs import usual_name

_SEARCH_OPTIONS = (
    "after-context= before-context= context= max-count= regexp= count files-with-matches files-without-match"
    " fixed-strings ignore-case invert-match line-number line-regexp only-matching quiet text word-regexp"
    " no-filename with-filename no-messages color="
)
# Each program's short and long options, as getopt takes them: `:` and `=` mark those that take a value.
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
    "sleep": ("", ""),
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
# These open no file. At most they show names.
_SHOWS_NO_CONTENT = {"cd", "du", "echo", "find", "ls", "pwd", "sleep", "stat", "tr", "tree", "true"}
_FIND_FLAGS = "( ) ! -a -and -o -or -not -empty -executable -print -print0 -prune -ls"
_FIND_TESTS_WITH_VALUE = (
    "-name -iname -path -ipath -regex -type -size -perm -mtime -mmin -maxdepth -mindepth -printf"
)
# A sed script that only prints lines or quits, such as `10,20p` or `/start/,/end/p;$q`.
_SED_PRINTS = re.compile(
    r"""
    (?: (?: \d+ | \$ | /[^/\\\[\n]*/ )                  # 10, $, /start/
        (?: , (?: \+?\d+ | \$ | /[^/\\\[\n]*/ ) )?      # ,20
        [pq] (?: ;\ ? | \Z )
    )+
    """,
    re.VERBOSE,
)


class Reading(Struct, frozen=True):
    """What one plain read opens when it runs in `folder`."""

    program: str
    folder: Path
    operands: list[str]
    """The files and folders that it reads. grep's pattern and sed's script are not among them."""
    options: list[tuple[str, str]] = []
    """Each option with its value, which is empty if it takes none."""

    @property
    def paths(self) -> list[Path]:
        return [self.folder / operand for operand in self.operands]

    @property
    def shows_content(self) -> bool:
        """Whether it may print what files hold, and not only their names."""
        return self.program not in _SHOWS_NO_CONTENT and not self.has("--files")

    @property
    def descends(self) -> bool:
        """Whether it goes into the folders that it is given."""
        if self.program == "grep":
            return self.has("-r", "-R", "--recursive")
        if self.program == "ls":
            return self.has("-R")
        return self.program in ("du", "find", "rg", "tree")

    def has(self, *names: str) -> bool:
        """Say whether any of these options is given."""
        return any(option in names for option, _ in self.options)

    def values_of(self, *names: str) -> list[str]:
        """Return the values given to these options, in order."""
        return [value for option, value in self.options if option in names]


def reading_of(argv: Sequence[str], folder: Path, *, fed: bool) -> Reading | None:
    """Return what a command reads, or None unless reading is all that it can do.

    `argv` is as the program gets it, with globs expanded. `fed` says that its input is a pipe.
    """
    program, arguments = usual_name(argv[0]), list(argv[1:])
    if program == "echo":
        return Reading(program, folder, [])
    if program == "cd":
        return Reading(program, folder, arguments) if len(arguments) == 1 else None
    if program == "find":
        return _parse_find(arguments, folder)

    parsed = _parse_options(program, arguments, folder)
    if parsed is None:
        return None
    files = _file_operands(parsed)
    if files is None:
        return None
    searches_its_input = program == "rg" and fed and parsed.shows_content
    if not files and (parsed.descends or program == "ls") and not searches_its_input:
        files = ["."]
    return Reading(program, folder, files, parsed.options)


def _parse_options(program: str, arguments: list[str], folder: Path) -> Reading | None:
    """Split arguments into options and operands. Return None for a program or option that is not listed."""
    if program not in _OPTIONS:
        return None
    short_options, long_options = _OPTIONS[program]
    if program != "rg":  # The others take the value of `--color` only after `=`, and not from the next word.
        arguments = ["--color=auto" if word == "--color" else word for word in arguments]
    # On BSD, the other programs take whatever follows their first operand for files.
    parse = getopt.gnu_getopt if program in ("grep", "rg", "ls") else getopt.getopt
    try:
        options, operands = parse(arguments, short_options, long_options.split())
    except getopt.GetoptError:
        return None

    # getopt completes `--rec` to an option that it knows. The program might complete it to another.
    written = {word.partition("=")[0] for word in arguments}
    if any(name.startswith("--") and name not in written for name, _ in options):
        return None
    return Reading(program, folder, operands, options)


def _file_operands(parsed: Reading) -> list[str] | None:
    """Return the operands that are files, or None if the operands make the program do more than read them."""
    program, operands = parsed.program, parsed.operands
    # Without `-e`, the first operand is the pattern or the script.
    scripts = parsed.values_of("-e", "--regexp")
    if program in ("grep", "rg", "sed") and parsed.shows_content and not scripts:
        scripts, operands = operands[:1], operands[1:]

    if program == "sed" and not (scripts and all(map(_SED_PRINTS.fullmatch, scripts))):
        return None
    if program not in ("grep", "rg") and any(operand.startswith("-") for operand in operands):
        return None  # On GNU it may be an option.
    if program == "uniq" and len(operands) > 1:
        return None  # The second is its output.
    if program == "diff" and any(map(os.path.isdir, parsed.paths)):
        return None  # It would open what is in them.
    if program in ("sleep", "tr"):
        return []  # Their operands are times and sets of characters.
    return operands


def _parse_find(arguments: list[str], folder: Path) -> Reading | None:
    """Return the folders that a `find` starts from, or None if it does more than test and print."""
    starts = list(takewhile(lambda word: not word.startswith(("-", "(", "!")), arguments))
    expression = iter(arguments[len(starts) :])
    for word in expression:
        if word in _FIND_TESTS_WITH_VALUE.split():
            next(expression, None)
        elif word not in _FIND_FLAGS.split():
            return None
    return Reading("find", folder, starts or ["."])

"""The one table of known programs: what each prints, and how its options are read."""

from enum import Enum, auto


class Role(Enum):
    """What a program does, as far as its output is concerned."""

    SILENT = auto()
    """Prints nothing when it works."""
    ECHO = auto()
    """Prints its arguments or its input."""
    READER = auto()
    """Prints the text of the files that it is given, or of its input."""
    DUMPER = auto()
    """Prints a file or a manual, whatever its arguments."""
    GREP = auto()
    """Prints the lines that match a pattern."""
    LISTER = auto()
    """Prints the names of files."""
    DIFFER = auto()
    """Prints how files differ."""
    CONSUMER = auto()
    """What it prints is its own, whatever it is fed."""
    SHELL = auto()
    """Runs the script after `-c`, in the syntax that eco parses."""
    TEXT_RUNNER = auto()
    """Hands an argument to a shell."""
    INTERPRETER = auto()
    """Runs a script in another language."""
    FORMATTER = auto()
    """Prints source code that it has laid out anew."""


_PROGRAMS = {
    Role.SILENT: "cd pushd popd true false : export unset set source . test [ [[ sleep wait"
    " mkdir rmdir touch rm cp mv ln chmod chown",
    Role.ECHO: "echo printf pwd tr tee",
    Role.READER: "cat head tail less more bat nl tac sed awk zcat bzcat xzcat zstdcat zless"
    " cut sort uniq rev fold expand column paste strings",
    Role.DUMPER: "od xxd hexdump iconv pygmentize highlight glow pdftotext envsubst lz4cat"
    " pr fmt col unexpand comm join ed ex man info pydoc perldoc",
    Role.GREP: "grep rg ag",
    Role.LISTER: "find fd ls tree locate",
    Role.DIFFER: "diff colordiff sdiff diff3 wdiff interdiff zdiff delta difft icdiff",
    Role.CONSUMER: "psql mysql sqlite3 jq wc patch curl pip base64",
    Role.SHELL: "sh bash zsh dash ash ksh",
    Role.TEXT_RUNNER: "fish ssh su eval watch parallel adb",
    Role.INTERPRETER: "python node ruby perl php deno bun tsx ts-node",
    Role.FORMATTER: "prettier biome dprint clang-format js-beautify",
}
_OTHER_NAMES = {
    "ag": "ack",
    "awk": "gawk mawk nawk",
    "bat": "batcat",
    "cat": "gcat",
    "fd": "fdfind",
    "find": "gfind",
    "grep": "egrep fgrep zgrep ggrep ugrep",
    "head": "ghead",
    "ls": "gls",
    "make": "gmake",
    "pytest": "py.test",
    "sed": "gsed",
    "tail": "gtail",
    "tar": "gtar bsdtar",
}
_GREP_COUNTS = "-A -B -C -m --after-context --before-context --context --max-count"
_OPTIONS_WITH_VALUE = {
    "ag": f"{_GREP_COUNTS} -G --ignore",
    "awk": "-F -v -f -i",
    "bat": "-r -l --line-range --language --style",
    "column": "-s -c -o",
    "cut": "-d -f -c -b",
    "fold": "-w",
    "git": "-S -G -L -n",
    "grep": f"{_GREP_COUNTS} -e -f -d -D --regexp --file --include --exclude --exclude-dir",
    "head": "-n -c --lines --bytes",
    "ls": "-I -w --ignore",
    "nl": "-b -w -s -v -n -i",
    "paste": "-d",
    "rg": f"{_GREP_COUNTS} -e -f -g -t -T -r -M -j -d -E --regexp --file --glob --iglob --type --type-not"
    " --replace --max-columns --max-depth --color --sort",
    "sed": "-e -f --expression --file",
    "sort": "-k -t -o -S -T",
    "tail": "-n -c -s --lines --bytes --pid",
    "uniq": "-f -s -w",
}
PRINTS_FILE_WITH = {
    "base64": ("-d", "--decode"),
    "bunzip2": ("-c", "--stdout"),
    "bzip2": ("-c", "--stdout"),
    "declare": ("-f",),
    "gunzip": ("-c", "--stdout"),
    "gzip": ("-c", "--stdout"),
    "tar": ("-O", "--to-stdout"),
    "unxz": ("-c", "--stdout"),
    "unzip": ("-p", "-c"),
    "xz": ("-c", "--stdout"),
    "zstd": ("-c", "--stdout"),
}
"""Programs that print a file when given one of these options."""

_ROLE_OF = {name: role for role, names in _PROGRAMS.items() for name in names.split()}
_USUAL_NAME = {other: name for name, others in _OTHER_NAMES.items() for other in others.split()}


def usual_name(program: str) -> str:
    """Return the name under which the tables know a program, such as `grep` for `egrep`."""
    return _USUAL_NAME.get(program, program)


def role_of(program: str) -> Role | None:
    return _ROLE_OF.get(usual_name(program))


def options_with_value(program: str) -> list[str]:
    """Return the options that take the next word as their value, so that it is no operand."""
    return _OPTIONS_WITH_VALUE.get(usual_name(program), "").split()

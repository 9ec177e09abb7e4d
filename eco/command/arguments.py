"""The options and operands of the text tools, which decide what such a command asks for."""

from msgspec import Struct

from eco.command.parse import Part

_ALIASES = {
    **dict.fromkeys(("egrep", "fgrep", "zgrep", "ggrep", "ugrep"), "grep"),
    **dict.fromkeys(("gawk", "mawk", "nawk"), "awk"),
    "gsed": "sed",
    "gcat": "cat",
    "ghead": "head",
    "gtail": "tail",
    "batcat": "bat",
    "gfind": "find",
    "fdfind": "fd",
    "gls": "ls",
    "ack": "ag",
}
_CONTEXT = "-A -B -C -m --after-context --before-context --context --max-count"
# The options that take a value.
_VALUED = {
    "awk": "-F -v -f -i",
    "bat": "-r -l --line-range --language --style",
    "column": "-s -c -o",
    "cut": "-d -f -c -b",
    "fold": "-w",
    "head": "-n -c --lines --bytes",
    "nl": "-b -w -s -v -n -i",
    "paste": "-d",
    "sed": "-e -f --expression --file",
    "sort": "-k -t -o -S -T",
    "tail": "-n -c -s --lines --bytes --pid",
    "uniq": "-f -s -w",
    "ls": "-I -w --ignore",
    "ag": f"{_CONTEXT} -G --ignore",
    "grep": f"{_CONTEXT} -e -f -d -D --regexp --file --include --exclude --exclude-dir",
    "rg": f"{_CONTEXT} -e -f -g -t -T -r -M -j -d -E --regexp --file --glob --iglob --type --type-not"
    " --replace --max-columns --max-depth --color --sort",
}


class Arguments(Struct, frozen=True):
    tool: str
    """The program's usual name: `grep` for `egrep`."""
    options: dict[str, list[str]]
    """Each option with its values. `-nA3` is `-n` and `-A`."""
    operands: list[str]

    def has(self, *names: str) -> bool:
        return any(name in self.options for name in names)

    def values(self, *names: str) -> list[str]:
        return [value for name in names for value in self.options.get(name, ())]


def tool_of(part: Part) -> str:
    return _ALIASES.get(part.program, part.program)


def arguments_of(part: Part) -> Arguments:
    tool = tool_of(part)
    valued = _VALUED.get(tool, "").split()
    options: dict[str, list[str]] = {}
    operands: list[str] = []
    words = iter(part.argv[1:])
    for word in words:
        if word == "--":
            operands += words
        elif word.startswith("--"):
            name, _, value = word.partition("=")
            options.setdefault(name, []).append(next(words, "") if word in valued else value)
        elif word.startswith("-"):
            for end, letter in enumerate(word[1:], 2):
                values = options.setdefault(f"-{letter}", [])
                if f"-{letter}" in valued:
                    values.append(word[end:] or next(words, ""))
                    break
        else:
            operands.append(word)
    return Arguments(tool, options, operands)

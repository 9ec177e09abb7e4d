"""What the searches and listings in a command ask for."""

from functools import lru_cache
from itertools import takewhile

from msgspec import Struct
from msgspec.structs import replace

from eco.command.arguments import arguments_of, tool_of
from eco.command.parse import Command, Part
from eco.command.programs import Role, role_of
from eco.text.pattern import Pattern

_EXEC = {"-exec", "-execdir", "-x", "-X", "--exec", "--exec-batch"}
_CONTEXT = ("-A", "-B", "-C", "--after-context", "--before-context", "--context", "--function-context")
_CONTEXT_AS_NUMBER = ("-1", "-2", "-3", "-4", "-5", "-6", "-7", "-8", "-9")
_NO_TEXT = ("-l", "--files-with-matches", "--files-without-match", "--files", "--name-only", "-c", "--count")
_NO_NAMES = ("--no-filename", "--heading", "--json")
_PATTERN_SYNTAX = Pattern(
    r"""(?x)
      \\.                     # \b
    | \[ [^\]]{0,200} \]      # [a-z]
    | \{ [\d,]* \}            # {2,3}
    | \(\? \w*                # (?i
    | \$ \{? \w+              # $name
    """
)
_WORD = Pattern(r"\w{2,}")
_FIXED_START = Pattern(r"[^*?\[{~$`]*")  # A path up to its first wildcard or variable.


class Search(Struct, frozen=True):
    tool: str
    paths: tuple[str, ...] = ()
    """Where it looks, as typed. Empty if the command does not say."""
    patterns: tuple[str, ...] = ()
    lists: bool = False
    """It prints the names of files, not their text."""
    named: bool = True
    """A hit may start with its file's name."""
    numbered: bool = False
    """Each hit has its line number."""
    context: bool = False
    """It also prints the lines around each hit."""

    @property
    def roots(self) -> tuple[str, ...]:
        """Every path that the search prints starts with one of these."""
        if not self.paths:
            return ("",)
        return tuple(_FIXED_START.findall(path)[0].rstrip("/") for path in self.paths)

    @property
    def words(self) -> list[str]:
        """The plain words in its patterns, in lower case."""
        words = []
        for pattern in self.patterns:
            words += _WORD.findall(_PATTERN_SYNTAX.sub(" ", pattern).lower())
        return words


def searches_in(command: Command) -> list[Search]:
    """Return the searches and listings whose results are in the command's output."""
    searches = [search_of(part) for part in command.parts if part.prints]
    return [search for search in searches if search]


def is_picked_by_grep(command: Command) -> bool:
    """Tell whether grep picks the lines from another program's output, so that each was asked for."""
    for part in command.parts:
        is_fed_grep = part.fed and role_of(part.program) is Role.GREP
        if is_fed_grep and not arguments_of(part).has("-v", "--invert-match"):
            return True
    return False


@lru_cache(maxsize=16)  # Each stage of one call asks again.
def search_of(part: Part) -> Search | None:
    """Return what a part looks for in the file system. A grep of another program's output is no search."""
    if part.runs("git", "ls-files"):
        return Search("git", lists=True)
    if part.runs("git", "grep"):
        grep = Part(argv=part.argv[part.argv.index("grep") :])
        return _anywhere(_grep(grep))
    if role_of(part.program) is Role.LISTER:
        return _listing(part)
    if role_of(part.program) is not Role.GREP:
        return None
    search = _grep(part)
    if by_xargs(part):
        return _anywhere(search)
    if part.fed and not search.paths:
        return None
    return search


def executed_by(find: Part) -> Part | None:
    """Return the command that `find -exec` or `fd -x` runs on each file."""
    for at, word in enumerate(find.argv):
        if word in _EXEC:
            return Part(argv=find.argv[at + 1 :])
    return None


def by_xargs(part: Part) -> bool:
    """Tell whether xargs runs the program, which then gets more operands than the command shows."""
    wrappers = part.words[: len(part.words) - len(part.argv)]
    return any(word.text.endswith("xargs") for word in wrappers)


def _anywhere(search: Search) -> Search:
    """Return the search without its operands, for when those do not say which paths it will print."""
    return replace(search, paths=())


def _listing(part: Part) -> Search | None:
    tool = tool_of(part)
    if tool in ("find", "fd") and (executed := executed_by(part)):
        search = search_of(executed)
        return _anywhere(search) if search else None
    if tool == "find":  # Its folders come before its first test, such as `-name`, `(` or `!`.
        folders = takewhile(lambda word: word[:1] not in "-(!", part.argv[1:])
        return Search(tool, tuple(folders), lists=True)
    if tool == "ls":
        return Search(tool, tuple(arguments_of(part).operands), lists=True)
    return Search(tool, lists=True)


def _grep(part: Part) -> Search:
    arguments = arguments_of(part)
    if arguments.has("-e", "--regexp", "-f", "--file", "--files"):
        patterns, paths = arguments.values("-e", "--regexp"), arguments.operands
    else:
        patterns, paths = arguments.operands[:1], arguments.operands[1:]
    # grep and rg give some letters different meanings.
    if arguments.tool == "grep":
        lists = arguments.has(*_NO_TEXT, "-L")
        named = not arguments.has(*_NO_NAMES, "-h")
    else:
        lists = arguments.has(*_NO_TEXT)
        named = not arguments.has(*_NO_NAMES, "-I")
    return Search(
        arguments.tool,
        tuple(paths),
        tuple(patterns),
        lists=lists,
        named=named,
        numbered=arguments.has("-n", "--line-number", "--vimgrep") or arguments.tool == "ag",
        context=arguments.has(*_CONTEXT, *_CONTEXT_AS_NUMBER),
    )

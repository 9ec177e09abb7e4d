"""What the searches and listings in a command ask for."""

from functools import lru_cache
from itertools import takewhile

from msgspec import Struct
from msgspec.structs import replace

from eco.command.arguments import Arguments, arguments_of, tool_of
from eco.command.parse import Command, Part
from eco.command.programs import Role, role_of
from eco.text.pattern import Pattern

_EXEC = {"-exec", "-execdir", "-x", "-X", "--exec", "--exec-batch"}
_CONTEXT = ("-A", "-B", "-C", "--after-context", "--before-context", "--context", "--function-context")
_NAMES_ONLY = ("-l", "--files-with-matches", "--files-without-match", "--files", "--name-only")
_SYNTAX = Pattern(
    r"""(?x)
      \\.                     # \b
    | \[ [^\]]{0,200} \]      # [a-z]
    | \{ [\d,]* \}            # {2,3}
    | \(\? \w*                # (?i
    | \$ \{? \w+              # $name
    """
)
_WORD = Pattern(r"\w{2,}")
_FIXED_START = Pattern(r"[^*?\[{~$`]*")


class Search(Struct, frozen=True):
    tool: str
    paths: tuple[str, ...] = ()
    """Where it looks, as typed; empty if the command does not say."""
    patterns: tuple[str, ...] = ()
    lists: bool = False
    """It prints names of files, not their text."""
    named: bool = True
    numbered: bool = False
    context: bool = False

    @property
    def roots(self) -> tuple[str, ...]:
        """Every path that it prints starts with one of these."""
        return tuple(_FIXED_START.findall(path)[0].rstrip("/") for path in self.paths) or ("",)

    @property
    def words(self) -> list[str]:
        """The plain words in its patterns, in lower case."""
        return [word for text in self.patterns for word in _WORD.findall(_SYNTAX.sub(" ", text).lower())]


def searches_in(command: Command) -> list[Search]:
    return [search for part in command.parts if part.prints and (search := search_of(part))]


def is_picked_by_grep(command: Command) -> bool:
    """Tell whether grep picks the lines from another program's output, so that each was asked for."""
    for part in command.parts:
        is_fed_grep = part.fed and role_of(part.program) is Role.GREP
        if is_fed_grep and not arguments_of(part).has("-v", "--invert-match"):
            return True
    return False


@lru_cache(maxsize=16)  # Each step of one call asks again.
def search_of(part: Part) -> Search | None:
    """None also for a grep that only sifts another program's output."""
    tool = tool_of(part)
    if part.runs("git", "ls-files"):
        return Search("git", lists=True)
    if part.runs("git", "grep"):
        return replace(_grep(arguments_of(Part(argv=part.argv[part.argv.index("grep") :]))), paths=())
    if tool in ("find", "fd") and (run := executed_by(part)):
        inner = search_of(run)
        return inner and replace(inner, paths=())
    if tool == "find":
        return Search(tool, tuple(takewhile(lambda word: word[:1] not in "-(!", part.argv[1:])), lists=True)
    if role_of(tool) is Role.LISTER:
        return Search(tool, tuple(arguments_of(part).operands) if tool == "ls" else (), lists=True)
    if role_of(tool) is not Role.GREP:
        return None
    search = _grep(arguments_of(part))
    if by_xargs(part):
        return replace(search, paths=())
    return search if search.paths or not part.fed else None


def executed_by(find: Part) -> Part | None:
    start = next((at for at, word in enumerate(find.argv, 1) if word in _EXEC), None)
    return Part(argv=find.argv[start:]) if start else None


def by_xargs(part: Part) -> bool:
    wrappers = part.words[: len(part.words) - len(part.argv)]
    return any(word.text.endswith("xargs") for word in wrappers)


def _grep(arguments: Arguments) -> Search:
    given = arguments.has("-e", "--regexp", "-f", "--file", "--files")
    patterns = arguments.values("-e", "--regexp") if given else arguments.operands[:1]
    grep = arguments.tool == "grep"
    return Search(
        arguments.tool,
        tuple(arguments.operands[0 if given else 1 :]),
        tuple(patterns),
        lists=arguments.has(*_NAMES_ONLY, "-c", "--count") or (grep and arguments.has("-L")),
        named=not arguments.has("-h" if grep else "-I", "--no-filename", "--heading", "--json"),
        numbered=arguments.has("-n", "--line-number", "--vimgrep") or arguments.tool == "ag",
        context=arguments.has(*_CONTEXT, *(f"-{digit}" for digit in range(1, 10))),
    )

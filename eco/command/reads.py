"""The files whose text a command prints, however it goes about it."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from posixpath import splitext

from eco.command.arguments import arguments_of, tool_of
from eco.command.parse import Command, Part, parse_command
from eco.command.programs import PRINTS_FILE_WITH, Role, role_of
from eco.command.searches import by_xargs, search_of
from eco.command.wrappers import unwrap
from eco.text.pattern import Pattern

UNNAMED = "?"
"""Stands for text that was asked for exactly, where no name says what it is."""

_MAX_NESTING = 4
_QUOTING_SUFFIXES = ("", ".txt", ".md", ".rst", ".out", ".err", ".snap", ".golden", ".expected")

_LOG_NAME = Pattern(
    r"""(?ix)
    (?! .* change[-_.]?log $ )                        # not CHANGE.LOG
    .* \.log (?: [.-][\d-]+ | \.?\* )? (?:\.gz)?      # app.log, app.log.1.gz, app.log*
    """
)
_SOURCE_URL = Pattern(  # https://example.org/main/app.py
    r"https?://[^?#]+/[^?#]+\.(?:py|[jt]sx?|go|rs|rb|java|[ch](?:pp)?|sh|md|ya?ml|toml|patch|diff)"
)
_READING_LINE = Pattern(
    r"""(?mx)
    (?: ^ | [;&] ) [ \t]*+
    ( (?:cat|head|tail|nl|sed|awk) [ ] [^<;&\n]{1,400}+ )   # cat app.py
    (?! < )                                                 # but not cat <<EOF
    """
)
_SCRIPT_READS = Pattern(r"\bopen\(|read_text\(|getsource|readFileSync|File\.read|file_get_contents")
_SCRIPT_PRINTS = Pattern(r"\b(?:print|puts|echo|console\.log|stdout\.write)")
_SCRIPT_DOES_MORE = Pattern(r"(?<!stdout)\.write|json\.load|JSON\.parse")


def is_log(path: str) -> bool:
    return bool(_LOG_NAME.fullmatch(path))


def may_quote_tools(path: str) -> bool:
    """Tell whether a file of this name may well hold what a tool printed, as a log or a manual does."""
    return is_log(path) or splitext(path)[1] in _QUOTING_SUFFIXES


def files_read(command: Command, nesting: int = 0) -> Iterator[str]:
    if nesting > _MAX_NESTING:
        yield UNNAMED
        return
    echoes = any(
        part.prints and role_of(part.program) is Role.ECHO and _expands(part) for part in command.parts
    )
    for at, part in enumerate(command.parts):
        if (part.prints and not _is_consumed(command.parts, at)) or (part.substituted and echoes):
            yield from _files_of(part)
            if role_of(part.program) is Role.INTERPRETER and _script_prints_file(part, command.text):
                yield UNNAMED
            for inner in _commands_within(part):
                yield from files_read(inner, nesting + 1)
    # The parse does not look into a script fed to a shell, and may have lost its way in other text.
    fed_shell = any(part.fed and _names_shell(part) for part in command.parts)
    if not nesting and (fed_shell or not command.understood):
        for line in _READING_LINE.findall(command.text):
            yield from files_read(parse_command(line), 1)


def edits_in_place(part: Part) -> bool:
    return tool_of(part) in ("sed", "awk", "perl") and arguments_of(part).has("-i", "--in-place")


def _files_of(part: Part) -> list[str]:
    inputs = [redirect.target.text for redirect in part.redirects if not redirect.writes]
    if not part.argv or role_of(part.program) is Role.ECHO:
        return inputs
    if _prints_unnamed_file(part):
        return [UNNAMED]
    if role_of(part.program) is not Role.READER or edits_in_place(part):
        return []
    arguments = arguments_of(part)
    files = arguments.operands
    if arguments.tool in ("sed", "awk") and not arguments.has("-e", "--expression", "-f", "--file"):
        files = files[1:]
    return files + inputs + ([UNNAMED] if by_xargs(part) else [])


def _prints_unnamed_file(part: Part) -> bool:
    if role_of(part.program) is Role.DUMPER or "--help" in part.argv:
        return True
    if part.runs("git", "show"):
        return any(":" in operand for operand in part.operands)
    if tool_of(part) in PRINTS_FILE_WITH:
        return arguments_of(part).has(*PRINTS_FILE_WITH[tool_of(part)])
    if part.program in ("curl", "wget"):
        return any(map(_SOURCE_URL.fullmatch, part.operands))
    if part.program in ("perl", "ruby"):
        sifts = arguments_of(part).has("-n", "-p") and not arguments_of(part).has("-i")
        return sifts and len(part.operands) > 1
    if search := search_of(part):  # `grep -n "" file` is `nl file`.
        saved = any(path.startswith(("$ECO/", "${ECO}/")) for path in search.paths)
        return not search.lists and (saved or not {"", "^", ".", ".*", "$"}.isdisjoint(search.patterns))
    if part.runs("dd"):
        return not any(operand.startswith("of=") for operand in part.operands)
    copies = part.runs("cp") and part.argv[-1] == "/dev/stdout"
    return copies or part.runs("git", "cat-file")


def _commands_within(part: Part) -> Iterator[Command]:
    """What `ssh host cat f`, `docker exec box sh -c 'cat f'` or `find -exec cat {} +` may run."""
    runs_nothing = role_of(part.program) in (Role.READER, Role.ECHO, Role.GREP) or part.runs("git")
    if runs_nothing or part.subcommand in ("install", "add"):
        return
    words = part.argv
    readers = (at for at, word in enumerate(words) if role_of(word.rpartition("bin/")[2]) is Role.READER)
    if start := next(readers, 0):
        inner = [*unwrap(words[start:]), *([UNNAMED] if part.runs("fd") else [])]
        yield Command("", (Part(argv=tuple(inner)),), understood=True)
    if _names_shell(part):
        yield from (parse_command(word) for word in words[1:] if " " in word)
    elif role_of(part.program) is not Role.INTERPRETER:
        yield from (
            parse_command(word) for flag, word in pairwise(words) if flag in ("-c", "--command", "--run")
        )


def _names_shell(part: Part) -> bool:
    return any(role_of(word.rpartition("/")[2]) in (Role.SHELL, Role.TEXT_RUNNER) for word in part.argv)


def _is_consumed(parts: Sequence[Part], at: int) -> bool:
    """Whether the pipe from this part ends in a file, or in a program that does not pass text on."""
    for part, after in pairwise(parts[at : at + 20]):
        if not (part.piped and after.fed):
            break
        consumes = role_of(after.program) in (Role.CONSUMER, Role.SHELL) and not by_xargs(after)
        if consumes or not after.prints:
            return True
    return False


def _script_prints_file(part: Part, text: str) -> bool:
    inline = part.fed or not {"-c", "-e", "-r"}.isdisjoint(part.argv)
    reads = inline and _SCRIPT_READS.search(text) and _SCRIPT_PRINTS.search(text)
    return bool(reads) and not _SCRIPT_DOES_MORE.search(text)


def _expands(part: Part) -> bool:
    return any(not word.literal and word.text != "$?" for word in part.words)

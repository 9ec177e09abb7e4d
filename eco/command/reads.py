"""The files whose text a command prints, however it goes about it.

    head -20 a.py b.py | nl             a.py, b.py
    ssh host 'cat a.py'                 a.py
    git show HEAD:a.py                  UNNAMED
    cat a.json | jq .name               none, since jq prints text of its own

Such text must stay exact, so where it is unclear whether a command reads a file, the answer is yes.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import pairwise
from posixpath import basename, splitext

from eco.command.arguments import arguments_of, tool_of
from eco.command.parse import Command, Part, parse_command
from eco.command.programs import PRINTS_FILE_WITH, Role, role_of
from eco.command.searches import Search, by_xargs, search_of
from eco.command.wrappers import unwrap
from eco.text.pattern import Pattern

UNNAMED = "?"
"""Stands for text that was asked for exactly, where no name says what it is."""

# Both bound the work on a contrived command. They are judgements.
_MOST_NESTING = 4
_MOST_PIPE_STAGES = 20

_MATCH_EVERY_LINE = ("", "^", ".", ".*", "$")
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


def edits_in_place(part: Part) -> bool:
    return tool_of(part) in ("sed", "awk", "perl") and arguments_of(part).has("-i", "--in-place")


@lru_cache(maxsize=16)  # The stages, the history and the search for instructions all ask about one call.
def files_read(command: Command) -> Sequence[str]:
    """Return each file whose text may be in the command's output, as typed or else as UNNAMED."""
    files = list(_files_read(command, nesting=0))
    # The parse does not look into a script fed to a shell, and may have lost its way in other text.
    feeds_shell = any(part.fed and _names_shell(part) for part in command.parts)
    if feeds_shell or not command.understood:
        for line in _READING_LINE.findall(command.text):
            files += _files_read(parse_command(line), nesting=1)
    return tuple(files)


def _files_read(command: Command, nesting: int) -> Iterator[str]:
    if nesting > _MOST_NESTING:
        yield UNNAMED
        return
    echoes_variables = any(map(_echoes_variable, command.parts))
    for at, part in enumerate(command.parts):
        is_printed = part.prints and not _is_consumed(command.parts, at)
        may_be_echoed = part.substituted and echoes_variables  # text=$(cat a.py); echo "$text"
        if not is_printed and not may_be_echoed:
            continue
        yield from _files_printed_by(part)
        if _script_prints_file(part, command.text):
            yield UNNAMED
        for inner in _commands_within(part):
            yield from _files_read(inner, nesting + 1)


def _echoes_variable(part: Part) -> bool:
    if not part.prints or role_of(part.program) is not Role.ECHO:
        return False
    return any(not word.literal and word.text != "$?" for word in part.words)


def _is_consumed(parts: Sequence[Part], at: int) -> bool:
    """Tell whether the pipe from the part at `at` ends in a file, or in a program that passes no text on."""
    for part, following in pairwise(parts[at : at + _MOST_PIPE_STAGES]):
        if not (part.piped and following.fed):
            return False
        if not following.prints:
            return True
        if role_of(following.program) in (Role.CONSUMER, Role.SHELL) and not by_xargs(following):
            return True
    return False


def _files_printed_by(part: Part) -> list[str]:
    redirected = [redirect.target.text for redirect in part.redirects if not redirect.writes]
    if not part.argv or role_of(part.program) is Role.ECHO:  # `$(< a.py)`, `tee < a.py`
        return redirected
    if _prints_unnamed_file(part):
        return [UNNAMED]
    if role_of(part.program) is not Role.READER or edits_in_place(part):
        return []
    arguments = arguments_of(part)
    operands = arguments.operands
    if arguments.tool in ("sed", "awk") and not arguments.has("-e", "--expression", "-f", "--file"):
        operands = operands[1:]  # The first is the script.
    files = operands + redirected
    if by_xargs(part):
        files.append(UNNAMED)
    return files


def _prints_unnamed_file(part: Part) -> bool:
    """Tell whether a part prints a file or manual in one of the ways whose operands are not looked into."""
    if role_of(part.program) is Role.DUMPER or "--help" in part.argv:
        return True
    if part.runs("git", "cat-file"):
        return True
    if part.runs("git", "show"):  # git show HEAD:a.py
        return any(":" in operand for operand in part.operands)
    if tool_of(part) in PRINTS_FILE_WITH:  # gzip -dc a.gz
        return arguments_of(part).has(*PRINTS_FILE_WITH[tool_of(part)])
    if part.program in ("curl", "wget"):
        return any(map(_SOURCE_URL.fullmatch, part.operands))
    if part.program in ("perl", "ruby"):  # perl -ne 'print if 5..9' a.py
        arguments = arguments_of(part)
        has_file = len(part.operands) > 1
        return has_file and arguments.has("-n", "-p") and not arguments.has("-i")
    if search := search_of(part):
        return _is_read_in_disguise(search)
    if part.runs("dd"):
        return not any(operand.startswith("of=") for operand in part.operands)
    return part.runs("cp") and part.argv[-1] == "/dev/stdout"


def _is_read_in_disguise(search: Search) -> bool:
    """Tell whether a search matches every line, as `grep -n "" a.py` does, or looks into saved output."""
    if search.lists:
        return False
    if any(path.startswith(("$ECO/", "${ECO}/")) for path in search.paths):
        return True
    return any(pattern in _MATCH_EVERY_LINE for pattern in search.patterns)


def _script_prints_file(part: Part, command_text: str) -> bool:
    """Tell whether a script that stands in the command, as after `python -c`, only opens and prints files."""
    if role_of(part.program) is not Role.INTERPRETER:
        return False
    is_inline = part.fed or any(option in part.argv for option in ("-c", "-e", "-r"))
    if not is_inline or _SCRIPT_DOES_MORE.search(command_text):
        return False
    return bool(_SCRIPT_READS.search(command_text) and _SCRIPT_PRINTS.search(command_text))


def _commands_within(part: Part) -> Iterator[Command]:
    """Yield what a part may run in turn, as in `ssh host cat f` or `docker exec box sh -c 'cat f'`."""
    if role_of(part.program) in (Role.READER, Role.ECHO, Role.GREP) or part.runs("git"):
        return
    if part.subcommand in ("install", "add"):  # In `apt install less`, less is not run.
        return
    if reader := _reader_among_arguments(part):
        yield Command("", (reader,), understood=True)
    yield from map(parse_command, _scripts_among_arguments(part))


def _reader_among_arguments(part: Part) -> Part | None:
    """Return the `cat f` of `ssh host cat f`."""
    for at, word in enumerate(part.argv):
        program = word.rpartition("bin/")[2]
        if role_of(program) is not Role.READER:
            continue
        if at == 0:
            return None
        argv = unwrap(part.argv[at:])
        if part.runs("fd"):  # It adds the file's name itself.
            argv = (*argv, UNNAMED)
        return Part(argv=argv)
    return None


def _scripts_among_arguments(part: Part) -> list[str]:
    """Return the arguments that may be shell text, such as the 'cat f' of `su -c 'cat f'`."""
    if _names_shell(part):
        return [word for word in part.argv[1:] if " " in word]
    if role_of(part.program) is Role.INTERPRETER:
        return []
    return [word for option, word in pairwise(part.argv) if option in ("-c", "--command", "--run")]


def _names_shell(part: Part) -> bool:
    """Tell whether any of the part's words is a shell, or a program that hands text to one."""
    return any(role_of(basename(word)) in (Role.SHELL, Role.TEXT_RUNNER) for word in part.argv)

"""The files whose text a command prints, however it goes about it."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from eco.command.arguments import arguments_of, tool_of
from eco.command.parse import Command, Part, parse_command
from eco.command.searches import by_xargs, search_of
from eco.command.wrappers import unwrap
from eco.text.pattern import Pattern

UNNAMED = "?"
"""Stands for text that was asked for exactly, where no name says what it is."""

READERS = {
    *("cat", "head", "tail", "less", "more", "bat", "nl", "tac", "sed", "awk", "zcat", "bzcat", "xzcat"),
    *("zless", "cut", "sort", "uniq", "rev", "fold", "expand", "column", "paste", "strings"),
}
_DUMPERS = {"od", "xxd", "hexdump", "iconv", "pygmentize"}
_MANUALS = {"man", "info", "pydoc", "perldoc"}
# Each prints a file when given one of these options.
_PRINTING_OPTIONS = {
    **dict.fromkeys(("gzip", "gunzip", "xz", "bzip2", "zstd"), ("-c", "--stdout")),
    "unzip": ("-p", "-c"),
    "tar": ("-O", "--to-stdout"),
    "base64": ("-d", "--decode"),
}
# What these print is their own, whatever they are fed.
_CONSUMERS = {"psql", "mysql", "sqlite3", "jq", "wc", "patch", "curl", "pip", "sh", "bash", "base64"}
_SHELLS = {"sh", "bash", "zsh", "dash", "ash", "fish", "ssh", "su", "eval", "watch", "parallel", "adb"}
_INTERPRETERS = {"python", "node", "ruby", "perl", "php"}
_ECHOES = {"echo", "printf", "tr", "tee"}
_MAX_NESTING = 4
_MOST_PINPOINTED_LINES = 100

_LOG_NAME = Pattern(r"(?i)(?!.*change[-_.]?log$).*\.log(?:[.-][\d-]+|\.?\*)?(?:\.gz)?")
_LINE_RANGE = Pattern(r"(\d{1,9})(?:,(\d{1,9}))?p")
_SOURCE_URL = Pattern(
    r"https?://[^?#]+/[^?#]+\.(?:py|[jt]sx?|go|rs|rb|java|[ch](?:pp)?|sh|md|ya?ml|toml|patch|diff)"
)
_READING_LINE = Pattern(r"(?m)(?:^|[;&])[ \t]*+((?:cat|head|tail|nl|sed|awk) [^<;&\n]{1,400}+)(?!<)")
_SCRIPT_READS = Pattern(r"\bopen\(|read_text\(|getsource|readFileSync|File\.read|file_get_contents")
_SCRIPT_PRINTS = Pattern(r"\b(?:print|puts|echo|console\.log|stdout\.write)")
_SCRIPT_DOES_MORE = Pattern(r"(?<!stdout)\.write|json\.load|JSON\.parse")


def is_log(path: str) -> bool:
    return bool(_LOG_NAME.fullmatch(path))


def files_read(command: Command, nesting: int = 0) -> Iterator[str]:
    if nesting > _MAX_NESTING:
        yield UNNAMED
        return
    echoes = any(part.prints and part.program in _ECHOES and _expands(part) for part in command.parts)
    for at, part in enumerate(command.parts):
        if (part.prints and not _is_consumed(command.parts, at)) or (part.substituted and echoes):
            yield from _files_of(part)
            if part.program in _INTERPRETERS and _script_prints_file(part, command.text):
                yield UNNAMED
            for inner in _commands_within(part):
                yield from files_read(inner, nesting + 1)
    # The parse does not look into a script fed to a shell, and may have lost its way in other text.
    fed_shell = any(part.fed and _SHELLS.intersection(part.argv) for part in command.parts)
    if not nesting and (fed_shell or not command.understood):
        for line in _READING_LINE.findall(command.text):
            yield from files_read(parse_command(line), 1)


def edits_in_place(part: Part) -> bool:
    return tool_of(part) in ("sed", "awk", "perl") and arguments_of(part).has("-i", "--in-place")


def _files_of(part: Part) -> list[str]:
    inputs = [redirect.target.text for redirect in part.redirects if not redirect.writes]
    if not part.argv or part.program in _ECHOES:
        return inputs
    if _prints_unnamed_file(part):
        return [UNNAMED]
    if tool_of(part) not in READERS or edits_in_place(part):
        return []
    arguments = arguments_of(part)
    files = arguments.operands
    if arguments.tool in ("sed", "awk") and not arguments.has("-e", "--expression", "-f", "--file"):
        if files[1:] and _pinpoints(files[0]):
            return [UNNAMED]
        files = files[1:]
    return files + inputs + [UNNAMED] * by_xargs(part)


def _prints_unnamed_file(part: Part) -> bool:
    if part.program in _MANUALS or "--help" in part.argv:
        return True
    if part.runs("git", "show"):
        return any(":" in operand for operand in part.operands)
    if part.program in _PRINTING_OPTIONS:
        return arguments_of(part).has(*_PRINTING_OPTIONS[part.program])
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
    return copies or part.program in _DUMPERS or part.runs("git", "cat-file", "blame", "annotate")


def _commands_within(part: Part) -> Iterator[Command]:
    """What `ssh host cat f`, `docker exec box sh -c 'cat f'` or `find -exec cat {} +` may run."""
    if tool_of(part) in READERS | _ECHOES | {"grep", "rg", "git"} or part.subcommand in ("install", "add"):
        return
    words = part.argv
    if start := next((at for at, word in enumerate(words) if word.rpartition("bin/")[2] in READERS), 0):
        inner = [*unwrap(words[start:]), *[UNNAMED] * part.runs("fd")]
        yield Command("", (Part(argv=tuple(inner)),), understood=True)
    if not _SHELLS.isdisjoint(word.rpartition("/")[2] for word in words):
        yield from (parse_command(word) for word in words[1:] if " " in word)
    elif part.program not in _INTERPRETERS:
        yield from (
            parse_command(word) for flag, word in pairwise(words) if flag in ("-c", "--command", "--run")
        )


def _is_consumed(parts: Sequence[Part], at: int) -> bool:
    """Whether the pipe from this part ends in a file, or in a program that does not pass text on."""
    for part, after in pairwise(parts[at : at + 20]):
        if not (part.piped and after.fed):
            break
        if not after.prints or (after.program in _CONSUMERS and not by_xargs(after)):
            return True
    return False


def _script_prints_file(part: Part, text: str) -> bool:
    inline = part.fed or not {"-c", "-e", "-r"}.isdisjoint(part.argv)
    reads = inline and _SCRIPT_READS.search(text) and _SCRIPT_PRINTS.search(text)
    return bool(reads) and not _SCRIPT_DOES_MORE.search(text)


def _pinpoints(script: str) -> bool:
    """A few lines picked by number are wanted as they are, even from a log."""
    found = _LINE_RANGE.fullmatch(script)
    return bool(found and int(found[2] or found[1]) - int(found[1]) <= _MOST_PINPOINTED_LINES)


def _expands(part: Part) -> bool:
    return any(not word.literal and word.text != "$?" for word in part.words)

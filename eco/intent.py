"""What a command asks for, which decides what may be done to its output."""

from enum import Enum, auto
from pathlib import PurePosixPath

from eco.command import Command, Part
from eco.pattern import Pattern

_READERS = {"cat", "head", "tail", "less", "more", "bat", "batcat", "nl", "tac", "zcat", "sed", "awk"}
_DUMPERS = {"od", "xxd", "hexdump"}
_SEARCHERS = {"grep", "egrep", "fgrep", "rg", "ag", "ack", "find", "fd", "ls", "tree"}
_SILENT = {"cd", "pushd", "popd", "echo", "printf", "true", "pwd", "export", "set", "source", "."}
_TAKES_VALUE = {"head": "-n -c", "tail": "-n -c", "nl": "-b -w -s -v -n", "awk": "-F -v", "bat": "-r -l"}
_LOG_NAME = Pattern(r"(?i).*\.log(?:\.\d+)?(?:\.gz)?")
_LOG_FOLDERS = {"log", "logs"}


class Intent(Enum):
    READ = auto()
    """A file's text, which stays exact."""
    LOG_FOLDER = auto()
    """A file in a log folder: exact unless it holds timestamped records."""
    DIFF = auto()
    SEARCH = auto()
    """Only hits and listings, whatever they look like."""
    OTHER = auto()


def intent_of(command: Command) -> Intent:
    printing = [part for part in command.parts if part.prints]
    if any(map(_prints_unnamed_files, printing)):
        return Intent.READ
    # `make > out.txt; tail out.txt` is a pipe by another name.
    outputs = {
        redirect.target.text
        for part in command.parts
        if part.program not in _READERS | _SILENT and not part.runs("git")
        for redirect in part.redirects
        if redirect.writes
    }
    files = [file for part in printing for file in files_read(part) if file not in outputs]
    if others := [file for file in files if not _LOG_NAME.fullmatch(file)]:
        in_log_folder = all(_LOG_FOLDERS & set(PurePosixPath(file.lower()).parts[:-1]) for file in others)
        return Intent.LOG_FOLDER if in_log_folder else Intent.READ
    if any(map(_prints_diff, printing)):
        return Intent.DIFF
    sources = [part for part in printing if not part.fed and part.program not in _SILENT]
    return Intent.SEARCH if sources and all(map(_searches, sources)) else Intent.OTHER


def files_read(part: Part) -> list[str]:
    """The files whose text this part prints."""
    if part.program not in _READERS or (part.program == "sed" and any(a[:2] == "-i" for a in part.argv)):
        return []
    operands, arguments = [], iter(part.argv[1:])
    for argument in arguments:
        if argument in _TAKES_VALUE.get(part.program, "").split():
            next(arguments, None)
        elif not argument.startswith("-"):
            operands.append(argument)
    scripts = max(part.argv.count("-e"), 1) if part.program in ("sed", "awk") else 0
    return operands[scripts:] + [redirect.target.text for redirect in part.redirects if not redirect.writes]


def _prints_unnamed_files(part: Part) -> bool:
    if part.runs("git", "show"):
        return any(":" in operand for operand in part.operands)
    if part.runs("find") or part.runs("docker", "exec", "run") or part.runs("kubectl", "exec"):
        return bool(_READERS.intersection(part.argv))
    by_xargs = part.program in _READERS and part.words[0].text == "xargs"
    return by_xargs or part.program in _DUMPERS or part.runs("git", "cat-file", "blame")


def _prints_diff(part: Part) -> bool:
    if part.runs("git", "log", "stash"):
        return bool({"-p", "-u", "--patch"}.intersection(part.argv))
    return part.runs("git", "diff", "show", "format-patch", "range-diff") or part.program in (
        "diff",
        "colordiff",
    )


def _searches(part: Part) -> bool:
    return part.program in _SEARCHERS or part.runs("git", "grep", "ls-files")

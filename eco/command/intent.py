"""What a command asks for, which decides what may be done to its output."""

from enum import Enum, auto

from eco.command.arguments import arguments_of, tool_of
from eco.command.parse import Command, Part
from eco.command.reads import READERS, edits_in_place, files_read, is_log
from eco.command.searches import by_xargs, search_of
from eco.text.pattern import Pattern

_QUIET = {
    *("cd", "pushd", "popd", "echo", "printf", "true", "pwd", "export", "set", "source", "."),
    *("mkdir", "touch", "rm", "cp", "mv", "chmod", "sleep", "test"),
}
_SIFTERS = READERS | {"grep", "rg", "tr", "wc", "tee"}
_LIKELY_LOG = Pattern(
    r"(?i)(?:.*/)?(?:logs?/(?:.*/)?[^./]+|(?:[^/]*[_-])?logs?|nohup)"
    r"(?:\.(?:txt|out|err|jsonl?|ndjson|gz|[\d-]+))*"
)
_CAPTURE_NAME = Pattern(
    r"(?i).*\.(?:out|err)|(?:.*/)?[\w-]*(?:out|err|log|result|test|build)[\w-]*(?:\.txt)?"
)


class Intent(Enum):
    READ = auto()
    """A file's text, which stays exact."""
    LOG_FOLDER = auto()
    """A file in a log folder, or one like `nohup.out`: exact unless it holds timestamped records."""
    DIFF = auto()
    SEARCH = auto()
    """Only hits and listings, whatever they look like."""
    OTHER = auto()


def intent_of(command: Command) -> Intent:
    captures = _captures(command)
    if files := [file for file in files_read(command) if file not in captures and not is_log(file)]:
        return Intent.LOG_FOLDER if all(map(_LIKELY_LOG.fullmatch, files)) else Intent.READ
    printing = [part for part in command.parts if part.prints]
    if any(map(_prints_diff, printing)):
        return Intent.DIFF
    sources = [part for part in printing if search_of(part) or not _adds_nothing(part)]
    return Intent.SEARCH if sources and all(map(search_of, sources)) else Intent.OTHER


def _captures(command: Command) -> set[str]:
    """`make > out.txt; tail out.txt` is a pipe by another name, unlike `generate > a.py; cat a.py`."""
    return {
        redirect.target.text
        for part in command.parts
        if tool_of(part) not in _SIFTERS | _QUIET and not part.runs("git")
        for redirect in part.redirects
        if redirect.writes and _CAPTURE_NAME.fullmatch(redirect.target.text)
    }


def _prints_diff(part: Part) -> bool:
    if part.runs("git", "log", "reflog") or (part.runs("git", "stash") and "show" in part.argv):
        return arguments_of(part).has("-p", "-u", "-U", "-L", "--patch", "--unified")
    return (
        part.runs("git", "diff", "show", "format-patch", "range-diff", "diff-tree", "diff-index")
        or part.program in ("diff", "colordiff", "sdiff", "diff3")
        or (part.program in ("gh", "hg", "svn", "jj") and "diff" in part.argv[1:3])
        or "--diff" in part.argv
    )


def _adds_nothing(part: Part) -> bool:
    sifts = part.fed and tool_of(part) in _SIFTERS and not by_xargs(part)
    return sifts or part.program in _QUIET or edits_in_place(part)

"""What a command asks for, which decides what may be done to its output."""

from enum import Enum, auto

from eco.command.arguments import tool_of
from eco.command.diffs import prints_patch
from eco.command.parse import Command, Part
from eco.command.programs import Role, role_of
from eco.command.reads import edits_in_place, files_read, is_log
from eco.command.searches import by_xargs, search_of, searches_in
from eco.command.windows import picks_window
from eco.text.pattern import Pattern

_LIKELY_LOG = Pattern(
    r"""(?ix)
    (?: .*/ )?
    (?: logs? / (?:.*/)? [^./]+                            # logs/web
      | (?: [^/]* [_-] )? logs?                            # access_log
      | [^/]+ \. (?:out|err)                               # nohup.out
    )
    (?: \. (?:txt|out|err|jsonl?|ndjson|gz|[\d-]+) )*      # .txt, .1.gz
    """
)
_CAPTURE_NAME = Pattern(
    r"""(?ix)
      .* \. (?:out|err)                                                       # run.out
    | (?:.*/)? [\w-]* (?:out|err|log|result|test|build) [\w-]* (?:\.txt)?     # test_output.txt
    """
)
_ASKS_FOR_COLOUR = Pattern(
    r"""(?x)
      (?: --colou?r [= ] | color\.\w+ = ) (?:always|ansi)   # --color=always, -c color.ui=always
    | \bgit [ ] .* --color (?!=)
    | \brg [ ] (?:.*[ ])? (?:-p|--pretty) \b
    """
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
    """Return what the command asks for. A window of a log or of a program's output counts as a read."""
    intent = intent_without_windows(command)
    if intent in (Intent.LOG_FOLDER, Intent.OTHER) and picks_window(command):
        return Intent.READ
    return intent


def intent_without_windows(command: Command) -> Intent:
    """Return what the command would ask for if it picked no range of lines."""
    captures = _captures(command)
    if files := [file for file in files_read(command) if file not in captures and not is_log(file)]:
        return Intent.LOG_FOLDER if all(map(_LIKELY_LOG.fullmatch, files)) else Intent.READ
    printing = [part for part in command.parts if part.prints]
    if any(map(prints_patch, printing)):
        return Intent.DIFF
    sources = [part for part in printing if search_of(part) or not adds_nothing(part)]
    return Intent.SEARCH if sources and all(map(search_of, sources)) else Intent.OTHER


def quotes_escapes(command: Command) -> bool:
    """Whether escape bytes in its output are the text of files that it searched, and not colour."""
    searches = [search for search in searches_in(command) if not search.lists]
    in_files = any(not any(map(is_log, search.paths)) for search in searches)
    return in_files and not _ASKS_FOR_COLOUR.search(command.text)


def _captures(command: Command) -> set[str]:
    """`make > out.txt; tail out.txt` is a pipe by another name, unlike `generate > a.py; cat a.py`."""
    return {
        redirect.target.text
        for part in command.parts
        if not _sifts(part) and role_of(part.program) is not Role.SILENT and not part.runs("git")
        for redirect in part.redirects
        if redirect.writes and _CAPTURE_NAME.fullmatch(redirect.target.text)
    }


def _sifts(part: Part) -> bool:
    return role_of(part.program) in (Role.READER, Role.GREP, Role.ECHO) or tool_of(part) == "wc"


def adds_nothing(part: Part) -> bool:
    """Whether it prints at most its own words, or some of what it is fed."""
    passes_on = part.fed and _sifts(part) and not by_xargs(part)
    return passes_on or role_of(part.program) in (Role.SILENT, Role.ECHO) or edits_in_place(part)

"""What a command asks for, which decides what may be done to its output."""

from enum import Enum, auto
from functools import lru_cache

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
    """Changed lines, which stay exact, perhaps beside what other programs print."""
    SEARCH = auto()
    """Only hits and listings, whatever they look like."""
    OTHER = auto()
    """Anything else, such as a build or a log, which may be compressed."""


@lru_cache(maxsize=16)  # Each stage of one call asks again.
def intent_of(command: Command) -> Intent:
    """Return what the command asks for. A window of a log or of a program's output counts as a read."""
    intent = intent_without_windows(command)
    if intent in (Intent.LOG_FOLDER, Intent.DIFF, Intent.OTHER) and picks_window(command):
        return Intent.READ
    return intent


def intent_without_windows(command: Command) -> Intent:
    """Return what the command would ask for if it picked no range of lines.

    Of a compound command's parts, the one that most needs to stay exact decides.
    """
    captures = _capture_files(command)
    files = [file for file in files_read(command) if file not in captures and not is_log(file)]
    if files and all(map(_LIKELY_LOG.fullmatch, files)):
        return Intent.LOG_FOLDER
    if files:
        return Intent.READ
    printing = [part for part in command.parts if part.prints]
    if any(map(prints_patch, printing)):
        return Intent.DIFF
    only_searches = all(search_of(part) or adds_nothing(part) for part in printing)
    if only_searches and any(map(search_of, printing)):
        return Intent.SEARCH
    return Intent.OTHER


def quotes_escapes(command: Command) -> bool:
    """Tell whether escape bytes in the output are the text of files that were searched, and not colour."""
    for search in searches_in(command):
        searches_log = any(map(is_log, search.paths))
        if not search.lists and not searches_log:
            return not _ASKS_FOR_COLOUR.search(command.text)
    return False


def adds_nothing(part: Part) -> bool:
    """Tell whether a part prints at most its own words, as `echo` does, or some of its input, as `| head`."""
    if role_of(part.program) in (Role.SILENT, Role.ECHO) or edits_in_place(part):
        return True
    return part.fed and _is_text_tool(part) and not by_xargs(part)


def _capture_files(command: Command) -> set[str]:
    """Return the files in which the command catches a program's output.

    To print one is no read: `make > out.txt; tail out.txt` is a pipe by another name. The file's name
    tells this from `generate > a.py; cat a.py`.
    """
    captures = set()
    for part in command.parts:
        if _is_text_tool(part) or role_of(part.program) is Role.SILENT or part.runs("git"):
            continue
        for redirect in part.redirects:
            if redirect.writes and _CAPTURE_NAME.fullmatch(redirect.target.text):
                captures.add(redirect.target.text)
    return captures


def _is_text_tool(part: Part) -> bool:
    """Tell whether the program only prints, picks from or counts text that it is given."""
    return role_of(part.program) in (Role.READER, Role.GREP, Role.ECHO) or tool_of(part) == "wc"

"""Whether a line of any tool's output reports trouble.

A line's own verdict decides, if it has one. Otherwise its words do, which errs towards yes.

    test_fails_without_a_token ... ok       routine: its verdict is a pass, whatever its name says
    check yaml..................Failed      an error, and a verdict
    see the error log for details           an error by its words, but only a mention
    10 passed, 0 failed                     routine: a count of none reports nothing
"""

from collections.abc import Sequence
from enum import IntEnum
from itertools import compress, count, repeat
from operator import contains

from eco.text.pattern import Pattern

_READ_CHARACTERS = 400  # Of a longer line only the start is read, which is where tools put a verdict.

# The one list of error words. Each key is a piece, in lower case, of all that its pattern matches, so that
# a plain search rules out most lines before any pattern runs.
_GRAVE_WORDS = {
    "error": "errors?",
    "fail": "fail(?:s|ed|ures?|ing)?",
    "fatal": "fatal",
    "panic": "panic(?:ked)?",
    "exception": "exception",
}
_ERROR_WORDS = _GRAVE_WORDS | {
    "traceback": "traceback",
    "abort": "aborted",
    "fault": "segfault|segmentation fault",
    "dumped": "core dumped",
    "killed": "killed",
    "denied": "denied",
    "refused": "refused",
    "not": "not found|not ok|cannot|could not",
    "n't": "can't|couldn't",
    "no s": "no such|no space left",
    "unable": "unable to",
    "undefined": "undefined (?:reference|symbol)",
    "timed out": "timed out",
    "out of": "out of memory",
    "nan": r"loss\W{1,3}(?:is )?nan",
    "exit": r"exit(?:ed with)? (?:code|status):? [1-9]\d*",
    "err": "(?-i:ERR)",
    "crit": r"(?-i:CRIT(?:ICAL)?)|(?<=\[)crit",
    "sever": "(?-i:SEVERE)",
    "emerg": r"(?-i:EMERG)|(?<=\[)emerg",
}
_WARNING_WORDS = {"warn": "warn(?:ings?)?", "wrn": "wrn", "deprecat": "deprecated"}
_CROSSES = "✗✘✖❌"

GRAVE_STEMS = tuple(_GRAVE_WORDS)
"""What to search for where there is no time to read every line."""
_STEMS = (*(stem for stem in _ERROR_WORDS if stem != "error"), *_WARNING_WORDS, *_CROSSES, "⚠")


def _whole_words(words: dict[str, str]) -> str:
    """Return a pattern for any of the words, in any case, outside paths and longer names."""
    return rf"(?<![\w/-])(?<!(?<!\.)\.)(?i:{'|'.join(words.values())})(?![\w/-]|\.\w)"


_ERROR = Pattern(
    _whole_words(_ERROR_WORDS)
    + r"|[A-Za-z](?:Error|Exception)(?=:|$| \[)"  # KeyError: 'name'
    + r"|\w\.[Ee]rror: "  # socket.error: refused
    + f"|[{_CROSSES}]"
)
_WARNING = Pattern(_whole_words(_WARNING_WORDS) + "|[a-z]Warning:|⚠")
_ALL_CLEAR = Pattern(
    r"""(?ix)
      (?<![\w.:=]) (?<![:=]\ ) (?:0|no|without) \ (?:errors?|fail(?:ed|ures?|ing)?|warnings?)\b (?![:=])
    | \b (?:errors?|fail(?:ed|ures?)?|exception|warnings?) "? (?: :\ ? | = | \ ++(?=0$) )
      (?:0|null|none|nil|false|\[\]|"") (?= $ | [,;)}] | \ +\w+[:=] )    # 0 errors, error=nil, # fail 0
    """
)

# A verdict at the end of a line is set off from the name before it, and may be followed by a time.
_SET_OFF = r"(?: \.\.\ ? | \|\ * | \[\ * | \ \  | \t | \ -++>?\  | \ =>\  | \*\*\* )"
_TIME_TAKEN = (
    r"[\ |\].!]*+ (?: (?:in\ |after\ )? [(\[]? \ *+ [\d.]++ \ ? (?:m?s|sec\w*|%) [)\]]? \.? \ *+ )? $"
)
_PASSED = Pattern(
    rf"""(?x)
      ^ \s*+ (?: [✓✔√✅] | \[\+\] | ok\b | (?:---\ )?PASS(?:ED)?\b )
    | ^ \s*+ [\[(] \ *+ (?i:ok|pass(?:ed)?) \ *+ [\])]                  # [  OK  ], (pass)
    | (?: {_SET_OFF} (?i: ok | pass(?:ed)? | success | succeeded | skip(?:ped)? | [✓✔✅] )
        | \b PASS(?:ED)? | \b passed (?=\ \()
      ) {_TIME_TAKEN}
    """
)
_OPENS_AS_ERROR = Pattern(rf"\s*+(?:E  |[{_CROSSES}]|not ok|(?:--- )?FAIL|(?i:[\w.]*(?:error|exception)):)")

# How tools flag a failure, as opposed to mentioning one.
_VERDICT = Pattern(
    rf"""(?x)
      \b (?: FAIL(?:ED|URES?)? | ERROR | FATAL ) \b | [{_CROSSES}]
    | \b (?i: error | fatal | failure | failed | panic | exception ) (?:\[\w++\])? [:!]   # error[E0425]:
    | \[ (?i: error | fatal ) \] | \berror\ [A-Z]++\d                                     # error TS2304
    | \w(?:Error|Exception)\b
    | ^\s*+ (?: \[-\] | × | not\ ok | \d++\) | Expected | Actual | Assertion ) \W         # 1) adds a row
    | {_SET_OFF} (?i: fail(?:ed|ure)? | error ) {_TIME_TAKEN}                             # lint....Failed
    """
)
# [warn] could not find the source, or 10:00:00 WARN retrying after a TimeoutError
_CALLS_ITSELF_WARNING = Pattern(r"[\d\s:.,/TZ+\[\]-]{0,40}+(?:npm )?(?i:warn(?:ing)?)[\]:\s]")


class Severity(IntEnum):
    ROUTINE = 0
    WARNING = 1
    ERROR = 2


def has_passed(line: str) -> bool:
    """Tell whether the line gives the result of one test or check, and that result is no failure."""
    return len(line) <= _READ_CHARACTERS and bool(_PASSED.search(line)) and not _OPENS_AS_ERROR.match(line)


def is_error(line: str) -> bool:
    return _reports(_ERROR, line)


def is_warning(line: str) -> bool:
    return _reports(_WARNING, line)


def is_verdict(line: str) -> bool:
    """Tell whether the line flags a failure, and does not merely mention one."""
    return _reports(_VERDICT, line[:_READ_CHARACTERS]) and not _CALLS_ITSELF_WARNING.match(line)


def severity_of(line: str) -> Severity:
    if is_error(line):
        return Severity.ERROR
    if is_warning(line):
        return Severity.WARNING
    return Severity.ROUTINE


def severities_of(lines: Sequence[str]) -> list[Severity]:
    """Return the severity of each line, much faster than by asking for each."""
    starts = [line[:_READ_CHARACTERS] for line in lines]
    severities = [Severity.ROUTINE] * len(lines)
    for at in suspects(starts):
        severities[at] = severity_of(starts[at])
    return severities


def suspects(lines: Sequence[str]) -> list[int]:
    """Return the indices of the lines that might report trouble. The others certainly do not."""
    text = "\n".join(lines).lower()
    stems = [stem for stem in _STEMS if stem in text]
    lowered = text.split("\n") if stems else []
    found: set[int] = set()
    for stem in stems:
        found.update(compress(count(), map(contains, lowered, repeat(stem))))
    return sorted(found)


def _reports(pattern: Pattern, line: str) -> bool:
    if not pattern.search(line) or has_passed(line):
        return False
    return bool(pattern.search(_ALL_CLEAR.sub("", line)))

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


def _by_stem(words: dict[str, str], *others: tuple[str, str]) -> list[tuple[str, Pattern]]:
    """Return each stem with a pattern for its words: whole, in any case, and outside paths and names."""
    whole = [(stem, rf"\b(?<![/-]|(?<!\.)\.)(?i:{word})(?![\w/-]|\.\w)") for stem, word in words.items()]
    return [(stem, Pattern(pattern)) for stem, pattern in (*whole, *others)]


_ERROR = _by_stem(
    _ERROR_WORDS,
    ("error", r"Error(?<=[A-Za-z]Error)(?=:|$| \[)"),  # KeyError: 'name'
    ("exception", r"Exception(?<=[A-Za-z]Exception)(?=:|$| \[)"),
    (".error: ", r"\w\.[Ee]rror: "),  # socket.error: refused
    *zip(_CROSSES, _CROSSES, strict=True),
)
_WARNING = _by_stem(_WARNING_WORDS, ("warning:", "[a-z]Warning:"), ("⚠", "⚠"))
_ALL_CLEAR = Pattern(
    r"""(?ix)
      (?<![\w.:=]) (?<![:=]\ ) (?:0|no|without) \ (?:errors?|fail(?:ed|ures?|ing)?|warnings?)\b (?![:=])
    | \b (?:errors?|fail(?:ed|ures?)?|exception|warnings?) "? (?: :\ ? | = | \ ++(?=0$) )
      (?:0|null|none|nil|false|\[\]|"") (?= $ | [,;)}] | \ +\w+[:=] )    # 0 errors, error=nil, # fail 0
    """
)

# A verdict at the end of a line is set off from the name before it, and may be followed by a time.
_SET_OFF = r"(?: \.\.\ ? | \|\ * | \[\ * | \ \  | \t | \ -+>?\  | \ =>\  | \*\*\* )"
_TIME_TAKEN = r"[\ |\].!]* (?: (?:in\ |after\ )? [(\[]? \ * [\d.]+ \ ? (?:m?s|sec\w*|%) [)\]]? \.? \ * )? $"
_OPENS_WITH_PASS = Pattern(
    r"""(?x) \s*+ (?:
        [✓✔√✅] | \[\+\] | ok\b | (?:---\ )?PASS(?:ED)?\b
      | [\[(] \ *+ (?i: ok | pass(?:ed)? ) \ *+ [\])]          # [  OK  ], (pass)
    )"""
)
_ENDS_WITH_PASS = Pattern(  # (?r) matches from the end of the line backwards.
    rf"""(?rx)
    (?: {_SET_OFF} (?i: ok | pass(?:ed)? | success | succeeded | skip(?:ped)? | [✓✔✅] )
      | :\  (?i: pass(?:ed)? | ok | success ) | \b PASS(?:ED)? | \b passed (?=\ \()
    ) {_TIME_TAKEN}
    """
)
_OPENS_AS_ERROR = Pattern(rf"\s*+(?:E  |[{_CROSSES}]|not ok|(?:--- )?FAIL|(?i:[\w.]*(?:error|exception)):)")

# How tools flag a failure, as opposed to mentioning one.
_FLAGGED = Pattern(
    rf"""(?x)
      \b (?: FAIL(?:ED|URES?)? | ERROR | FATAL ) \b
    | \b (?i: error | fatal | failure | failed | panic | exception ) (?:\[\w++\])? [:!]   # error[E0425]:
    | \[ (?i: error | fatal ) \] | \berror\ [A-Z]++\d                                     # error TS2304
    | \B (?:Error|Exception) \b | \b Error\ (?: at | in | on ) \b                         # CMake Error at
    | {_SET_OFF} (?i: fail(?:ed|ure)? | error ) {_TIME_TAKEN}                             # lint....Failed
    | :\ [Ff]ail(?:ed)? {_TIME_TAKEN}                                                     # lint: Failed
    """
)
_VERDICT = [
    ("", Pattern(r"^\s*+(?:\[-\]|×|not ok|\d++\)|Expected|Actual|Assertion|npm (?:error|ERR))\W")),
    ("traceback", Pattern(r"^\s*+Traceback \(")),
    ("segmentation fault", Pattern("Segmentation fault")),
    *((stem, _FLAGGED) for stem in GRAVE_STEMS),
    *((cross, Pattern(cross)) for cross in _CROSSES),
]
# [warn] could not find the source, or 10:00:00 WARN retrying after a TimeoutError
_LESSER_LEVEL = Pattern(r"[\d\s:.,/TZ+\[\]-]{0,40}+(?:npm )?(?i:(?<warning>warn(?:ing)?)|info|debug)[\]:\s]")
# a.c:3:5: warning: comparison cannot fail, or A.cs(3,5): warning CS1574: could not be resolved
_COMPILER_WARNING = Pattern(r"\s*+\S+?[:(]\d[\d:,)]*+ warning\b")


class Severity(IntEnum):
    ROUTINE = 0
    WARNING = 1
    ERROR = 2


def has_passed(line: str) -> bool:
    """Tell whether the line gives the result of one test or check, and that result is no failure."""
    if len(line) > _READ_CHARACTERS:
        return False
    says_so = _OPENS_WITH_PASS.match(line) or _ENDS_WITH_PASS.match(line)
    return bool(says_so) and not _OPENS_AS_ERROR.match(line)


def is_error(line: str) -> bool:
    return _reports(_ERROR, line) and not _COMPILER_WARNING.match(line)


def is_warning(line: str) -> bool:
    return _reports(_WARNING, line)


def is_verdict(line: str) -> bool:
    """Tell whether the line flags a failure, and does not merely mention one."""
    if not _reports(_VERDICT, line[:_READ_CHARACTERS]):
        return False
    level = _LESSER_LEVEL.match(line)
    # Some runners log every result as information: `[info] - adds a row *** FAILED ***`.
    return not level or (not level["warning"] and "FAIL" in line)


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


def _reports(patterns: list[tuple[str, Pattern]], line: str) -> bool:
    lowered = line.lower()
    for stem, pattern in patterns:
        if stem in lowered and pattern.search(line) and pattern.search(_ALL_CLEAR.sub("", line)):
            return not has_passed(line)
    return False

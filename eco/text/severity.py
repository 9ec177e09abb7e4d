"""Whether a line of any tool's output reports trouble. A guess from its words, which errs towards yes."""

from collections.abc import Sequence
from enum import IntEnum
from itertools import compress, count, repeat
from operator import contains

from eco.text.pattern import Pattern

_READ_CHARACTERS = 400

# In lower case. Every match of the patterns below holds one, so most lines are never searched.
STEMS = (
    *("err", "fail", "fatal", "panic", "crit", "sever", "emerg", "exception", "traceback", "abort"),
    *("fault", "dumped", "killed", "denied", "refused", "not", "n't", "no such", "unable", "undefined"),
    *("timed out", "out of", "no space", "nan", "exit", "warn", "wrn", "deprecat", "✗", "✘", "✖", "❌", "⚠"),
)
_ERROR = Pattern(
    r"""(?x)
      (?<![\w/.-])                                                 # whole words, outside paths and names
      (?: (?i: errors? | fail(?:s|ed|ures?|ing)? | fatal | panic(?:ked)? | exception | traceback | aborted
             | segfault | segmentation\ fault | core\ dumped | killed | denied | refused
             | not\ found | not\ ok | cannot | can't | could\ not | couldn't | no\ such | unable\ to
             | undefined\ (?:reference|symbol) | timed\ out | out\ of\ memory | no\ space\ left
             | loss\W{1,3}(?:is\ )?nan | exit(?:ed\ with)?\ (?:code|status):?\ [1-9]\d* )
        | ERR | CRIT(?:ICAL)? | SEVERE | EMERG | (?<=\[)(?:crit|emerg)
      ) (?![\w/-]|\.\w)
    | [A-Za-z](?:Error|Exception) (?= : | $ | \ \[ )               # KeyError: 'name'
    | \w\.[Ee]rror:\  | [✗✘✖❌]                                    # socket.error: refused
    """
)
_WARNING = Pattern(r"(?<![\w/.-])(?i:warn(?:ings?)?|wrn|deprecated)(?![\w/-]|\.\w)|[a-z]Warning:|⚠")
_ALL_CLEAR = Pattern(
    r"""(?ix)
      (?<![\w.:=]) (?<![:=]\ ) (?:0|no|without) \ (?:errors?|fail(?:ed|ures?|ing)?|warnings?)\b (?![:=])
    | \b (?:errors?|fail(?:ed|ures?)?|exception|warnings?) "? (?: :\ ? | = | \ ++(?=0$) )
      (?:0|null|none|nil|false|\[\]|"") (?= $ | [,;)}] | \ +\w+[:=] )    # 0 errors, error=nil, # fail 0
    """
)


# How tools flag a failure, as opposed to mentioning one.
_VERDICT = Pattern(
    r"""(?x)
      \b (?: FAIL(?:ED|URES?)? | ERROR | FATAL ) \b | [✗✘✖❌]
    | \b (?i: error | fatal | failure | failed | panic | exception ) (?:\[\w++\])? [:!]   # error[E0425]:
    | \[ (?i: error | fatal ) \] | \berror\ [A-Z]++\d                                     # error TS2304
    | \w(?:Error|Exception)\b
    | ^\s*+ (?: \[-\] | × | not\ ok | \d++\) | Expected | Actual | Assertion ) \W         # 1) adds a row
    """
)
_PASSED = Pattern(
    r"\s*+(?:[✓✔√]|\[\+\]|ok\b|(?:--- )?PASS)|.*(?:\bPASSED|\.\.\. ok|\bpassed \([\d.]+ \w+\)\.?)$"
)
# [warn] could not find the source, or 10:00:00 WARN retrying after a TimeoutError
_CALLS_ITSELF_WARNING = Pattern(r"[\d\s:.,/TZ+\[\]-]{0,40}+(?:npm )?(?i:warn(?:ing)?)[\]:\s]")


class Severity(IntEnum):
    ROUTINE = 0
    WARNING = 1
    ERROR = 2


def is_error(line: str) -> bool:
    """A passing test may have any word in its name."""
    return _reports(_ERROR, line) and not _PASSED.match(line)


def is_warning(line: str) -> bool:
    return _reports(_WARNING, line)


def severity_of(line: str) -> Severity:
    return Severity.ERROR if is_error(line) else Severity.WARNING if is_warning(line) else Severity.ROUTINE


def is_verdict(line: str) -> bool:
    return _reports(_VERDICT, line[:_READ_CHARACTERS]) and not _CALLS_ITSELF_WARNING.match(line)


def severities_of(lines: Sequence[str]) -> list[Severity]:
    """Of a very long line, only the start is read."""
    starts = [line[:_READ_CHARACTERS] for line in lines]
    severities = [Severity.ROUTINE] * len(lines)
    for at in suspects(starts):
        severities[at] = severity_of(starts[at])
    return severities


def suspects(lines: Sequence[str]) -> list[int]:
    """The indices of the lines worth testing."""
    text = "\n".join(lines).lower()
    found: set[int] = set()
    lowered: list[str] = []
    for stem in STEMS:
        if len(found) < len(lines) and stem in text:
            lowered = lowered or text.split("\n")
            found.update(compress(count(), map(contains, lowered, repeat(stem))))
    return sorted(found)


def _reports(pattern: Pattern, line: str) -> bool:
    """`0 errors` and `error=nil` report nothing."""
    return bool(pattern.search(line) and pattern.search(_ALL_CLEAR.sub("", line)))

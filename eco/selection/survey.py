"""What can be told of each line of a long text: its pattern, how rare that is, and any trouble."""

from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise

from msgspec import Struct
from msgspec.structs import replace

from eco.lines import Line, Omitted, texts_of
from eco.similarity.alike import in_batches, merge_groups, patterns_of, rough_groups
from eco.similarity.odd import RARE_TIMES, extreme_rows, odd_rows
from eco.text.pattern import Pattern
from eco.text.severity import Severity, has_passed, is_verdict, severities_of

# All of these are judgements, checked against the recorded outputs.
_LEAST_ROWS = 20  # Among fewer lines of one pattern, no value counts as odd.
_ROUTINE_LINES = 50  # So many lines of one pattern are routine,
_ROUTINE_PLACES = 8  # and so is a pattern that turns up in so many separate places.
_MOST_VERDICTS_ALIKE = 100  # A pattern as common as this is no verdict, unless it has an error word.
_UNIFORM_SHARE = 0.8
_RULE_SHARE = 2 / 3  # Where one pattern has this share of the lines, a much rarer one is an exception to it.
_MOST_STEPS = 30  # How far below a title its results are looked for.

# What a logger or a script puts before every line, which hides the line's own indentation.
_TAG = Pattern(r"(?:\[[\w:. -]{1,24}\]|[|│#>])(?: |$)")
_BRANCH = Pattern(r"[│ ]*+[├└]─[─┬]? ")
_FRAME = Pattern(
    r"""(?x) \s*+ (?! .* (?i:error):\  ) (?:
        (?: at | from | by | in ) \ \S .* [:(\ ] \d      # at run (a.js:1:2)
      | \#\d++ \ ++ (?: 0x | / | \S++\ \( )               # #3 0x4f5a in run
      | \#\ \S+:\d | File\ "                              # RSpec's # a.rb:9, and Python's
      | [^\s:]++ (?<=\.\w+) :\d++ (?: :\d++ | :in\ .[^']*+' | \ \+0x\w++ )? $     # /app/a.php:136
    )"""
)
_FINDING = Pattern(r"[\w./-]{1,200}\.[a-z]{1,4}:\d++(?::\d++)?:? \w")  # stock.py:1:8: F401 unused
_LONGEST_FRAME = 500


class Traits(Struct, frozen=True):
    pattern: str
    alike: int
    """How many lines have that pattern. One with an odd value counts as alone."""
    severity: Severity = Severity.ROUTINE
    is_verdict: bool = False
    has_passed: bool = False
    is_frame: bool = False
    is_finding: bool = False
    """It says something of a place in a file, as a linter does, with no word for an error or a warning."""
    is_routine: bool = False
    """It is what the program prints again and again while all is well."""

    @property
    def reports_trouble(self) -> bool:
        return self.is_verdict or self.severity is not Severity.ROUTINE


_Kind = tuple[str, Severity, bool]
_GAP = Traits("", _ROUTINE_LINES, is_routine=True)


class Survey(Struct, frozen=True, dict=True):
    texts: Sequence[str]
    bodies: Sequence[str]
    """The same lines without their tags."""
    traits: Sequence[Traits]
    """For each line."""
    commonest: int
    """How many lines have the commonest pattern."""
    is_uniform: bool
    """Nearly all the lines have one of three patterns."""

    def is_blank(self, at: int) -> bool:
        """Lines past either end count as blank."""
        return not 0 <= at < len(self.bodies) or not self.bodies[at].strip()

    def depth(self, at: int) -> int:
        return indentation(self.bodies[at])

    @cached_property
    def is_mostly_routine(self) -> bool:
        return sum(traits.is_routine for traits in self.traits) >= _UNIFORM_SHARE * len(self.traits)

    @property
    def errors(self) -> list[int]:
        return [at for at, traits in enumerate(self.traits) if traits.severity is Severity.ERROR]


class TooVaried(Exception):
    """The lines have too many different patterns to sort in good time."""


def survey(lines: Sequence[Line], *, reads_words: bool = True) -> Survey:
    """Return the traits of each line. Raises TooVaried.

    Without `reads_words`, as for search hits, no line reports trouble.
    """
    texts = texts_of(lines)
    groups = _groups_alike(texts, reads_words)
    sizes = sorted(map(len, groups.values()), reverse=True)
    commonest = max(sizes, default=0)
    has_a_rule = commonest >= _RULE_SHARE * len(texts)
    traits = [_GAP] * len(texts)
    for kind, group in groups.items():
        usual = _traits_of(kind, len(group), texts[group[0]], reads_words)
        is_trouble = usual.is_verdict or usual.severity is Severity.ERROR
        is_exception = has_a_rule and len(group) * RARE_TIMES <= commonest
        if usual.has_passed or (_is_everywhere(group) and not is_trouble and not is_exception):
            usual = replace(usual, is_routine=True)
        for at in group:
            traits[at] = usual
        if not usual.has_passed:
            for at in _odd_lines(group, texts):
                traits[at] = replace(usual, pattern=f"{usual.pattern} {at}", alike=1, is_routine=False)
    for at, line in enumerate(lines):
        if isinstance(line, Omitted):  # Its words are eco's own, and it is routine unless a filter wrote it.
            traits[at] = Traits(traits[at].pattern, traits[at].alike) if line.by else _GAP
    bodies = list(map(_untagged, texts))
    _clear_titles_of_passes(bodies, traits)
    return Survey(texts, bodies, traits, commonest, is_uniform=sum(sizes[:3]) >= _UNIFORM_SHARE * len(texts))


def _groups_alike(texts: Sequence[str], reads_words: bool) -> dict[_Kind, list[int]]:
    """Return the positions of the lines of each pattern, severity and result."""
    rough = rough_groups(in_batches(texts))
    if texts and not rough:
        raise TooVaried
    firsts = [texts[group[0]] for group in rough]
    severities = severities_of(firsts) if reads_words else [Severity.ROUTINE] * len(firsts)
    kinds = list(zip(patterns_of(firsts), severities, map(has_passed, firsts), strict=True))
    return dict(zip(dict.fromkeys(kinds), merge_groups(rough, kinds), strict=True))


def _traits_of(kind: _Kind, alike: int, example: str, reads_words: bool) -> Traits:
    pattern, severity, passed = kind
    if _FRAME.match(_untagged(example[:_LONGEST_FRAME])):  # A function may have any word in its name.
        return Traits(pattern, alike, has_passed=passed, is_frame=True)
    may_be_verdict = reads_words and (severity is Severity.ERROR or alike <= _MOST_VERDICTS_ALIKE)
    is_finding = reads_words and severity is Severity.ROUTINE and bool(_FINDING.match(example))
    verdict = may_be_verdict and is_verdict(example)
    return Traits(pattern, alike, severity, verdict, passed, is_finding=is_finding and not passed)


def _is_everywhere(group: Sequence[int]) -> bool:
    if len(group) >= _ROUTINE_LINES:
        return True
    places = 1 + sum(after - before > 2 for before, after in pairwise(group))
    return places >= _ROUTINE_PLACES


def _odd_lines(group: Sequence[int], texts: Sequence[str]) -> list[int]:
    """Return those of some like lines that stand out by a value, provided that few do."""
    if len(group) < _LEAST_ROWS:
        return []
    rows = [texts[at] for at in group]
    odd = set(odd_rows(rows))
    if len(rows) * 3 >= len(texts):  # Numbers are compared only where they are what the output is about.
        odd |= extreme_rows(rows)
    return [group[row] for row in odd] if len(odd) * 10 <= len(rows) else []


def _clear_titles_of_passes(texts: Sequence[str], traits: list[Traits]) -> None:
    """`Scenario: A guest cannot pay` is no error if the steps under it pass."""
    for at in range(len(texts) - 1):
        if traits[at + 1].has_passed and not traits[at].has_passed and not traits[at].is_verdict:
            steps = _nested_under(at, texts)
            if steps and all(traits[step].has_passed for step in steps):
                traits[at] = replace(traits[at], severity=Severity.ROUTINE, has_passed=True, is_routine=True)


def _nested_under(title: int, texts: Sequence[str]) -> list[int]:
    depth = indentation(texts[title])
    nested = []
    for at in range(title + 1, min(title + 1 + _MOST_STEPS, len(texts))):
        if not texts[at].strip() or indentation(texts[at]) <= depth:
            break
        nested.append(at)
    return nested


def _untagged(text: str) -> str:
    """Return the line without a tag such as `[info] ` or `| `. A tree's branches become indentation."""
    if "─" in text and (branch := _BRANCH.match(text)):
        return " " * branch.end() + text[branch.end() :]
    tag = _TAG.match(text) if text.startswith(("[", "|", "│", "#", ">")) else None
    return text[tag.end() :] if tag else text


def indentation(text: str) -> int:
    return len(text) - len(text.lstrip())

"""Finds the warnings that a program prints each time that it runs, whatever it is asked to do.

    the first run                                   a later run
    db.py:9: DeprecationWarning: `np.float` is ...  [eco: 3 lines of warnings as in bash#4 `pytest a.py`,
      Use `float` by itself, which is safe ...       from "DeprecationWarning: `np.float` is a…"]
    ui.py:2: UserWarning: no display was found
    3 passed, 2 warnings                            5 passed, 2 warnings

A warning is the line that calls itself one, and the explanation below it, which may run to several
paragraphs. Each paragraph is left out only if the earlier result has all of it.
"""

from collections.abc import Collection, Iterator, Sequence

from msgspec import Struct

from eco.context.protected import tells_of_failure
from eco.guard import estimate_tokens
from eco.lines import Line, Omitted
from eco.text.pattern import Pattern
from eco.text.severity import Severity, has_passed, severities_of

_LEAST_TOKENS = 70  # The mark and the hint cost about 50.
_QUOTED_CHARACTERS = 60  # Enough for the kind of warning and its first words.

_PLACES = Pattern(r"^(?:\S+:\d+:? )+")  # db.py:9 ui.py:2:
_COUNT_OF_WARNINGS = Pattern(r"(?i)\b\d+ warnings?\b")  # 3 passed, 2 warnings
_RAISED_AT_RUN_TIME = Pattern(r"[a-z]Warning: ")  # DeprecationWarning:
_FINDING = Pattern(
    r"""(?x)
      \S+ [:(] \d [\d:,)]* [ ] warning \b         # a.c:3:5: warning, a.cs(3,5): warning
    | [ ]+ --> [ ]                                # rustc's place, below the warning
    | [ ]+ \d+:\d+ [ ]+ warning \b                # ESLint
    """
)
_EXPLANATION = Pattern(
    r"""(?x)
      ^ \s                                        # an indented line
    | ^ \d* [ ]* [│|]                             # quoted source: 12 | @import "a";
    | \b https:// \S+ $                           # More info: https://example.org/faq
    | (?: \b [A-Za-z][a-z']*+ [,.]? [ ] ){6}      # prose: six plain words in a row
    """
)


class Paragraph(Struct, frozen=True):
    """Neighbouring lines of one warning."""

    lines: range
    """One that only goes on from the paragraph above starts with the blank lines between them."""
    opens_warning: bool


def warning_paragraphs(lines: Sequence[Line], texts: Sequence[str]) -> list[Paragraph]:
    """Return the paragraphs of all the warnings in a result. `texts` are its lines as they are written."""
    paragraphs: list[Paragraph] = []
    is_in_warning = False
    is_check = _is_check_of_code(lines, texts)
    for at, severity in enumerate(severities_of(texts)):
        opens = severity is Severity.WARNING
        if opens and is_check:
            opens = bool(_RAISED_AT_RUN_TIME.search(texts[at]))
            is_in_warning = False
        if not texts[at].strip() or not (opens or is_in_warning):
            continue
        is_in_warning = _may_hide(lines[at], texts[at]) and (opens or bool(_EXPLANATION.search(texts[at])))
        if not is_in_warning:
            continue
        above = paragraphs[-1].lines if paragraphs else range(0)
        follows_directly = bool(above) and above.stop == at
        if follows_directly and (not opens or texts[at][0].isspace()):
            paragraphs[-1] = Paragraph(range(above.start, at + 1), paragraphs[-1].opens_warning)
        elif opens:
            paragraphs.append(Paragraph(range(at, at + 1), opens_warning=True))
        else:
            paragraphs.append(Paragraph(range(above.stop, at + 1), opens_warning=False))
    return paragraphs


def repeated_warnings(
    paragraphs: Sequence[Paragraph], texts: Sequence[str], old: Collection[str]
) -> Iterator[range]:
    """Yield the long stretches of warnings whose lines are all among the `old` ones."""
    stretches: list[range] = []
    for paragraph in paragraphs:
        lines = paragraph.lines
        if not all(texts[at] in old for at in lines):
            continue
        if stretches and _are_blank(texts, range(stretches[-1].stop, lines.start)):
            stretches[-1] = range(stretches[-1].start, lines.stop)
        elif paragraph.opens_warning:
            stretches.append(lines)
    for stretch in stretches:
        if estimate_tokens("\n".join(texts[stretch.start : stretch.stop])) >= _LEAST_TOKENS:
            yield stretch


def opening_words(warning: str) -> str:
    """Return enough of a warning's first line to know it by, without the places that it came from."""
    words = _PLACES.sub("", warning.strip())
    if len(words) <= _QUOTED_CHARACTERS:
        return words
    return words[:_QUOTED_CHARACTERS] + "…"


def _is_check_of_code(lines: Sequence[Line], texts: Sequence[str]) -> bool:
    """Tell whether a compiler or linter was run for its warnings, and not on the way to running tests."""
    filters = {line.by for line in lines}
    if "test_runner" in filters:
        return False
    return "diagnostics" in filters or any(map(_FINDING.match, texts))


def _may_hide(line: Line, text: str) -> bool:
    """Rule out marks, the results of tests, and totals."""
    if isinstance(line, Omitted) or tells_of_failure(text) or has_passed(text):
        return False
    return not _COUNT_OF_WARNINGS.search(text)


def _are_blank(texts: Sequence[str], positions: range) -> bool:
    return not any(texts[at].strip() for at in positions)

"""Finds the warnings that a program prints each time that it runs, whatever it is asked to do.

the first run                                   a later run
db.py:9: DeprecationWarning: `np.float` is ...  [eco: 3 lines of warnings as in bash#4 `pytest a.py`,
  Use `float` by itself, which is safe ...       from "DeprecationWarning: `np.float` is a…"]
ui.py:2: UserWarning: no display was found
3 passed, 2 warnings                            5 passed, 2 warnings
"""

from collections.abc import Collection, Sequence

from eco.context.protected import tells_of_failure
from eco.guard import estimate_tokens
from eco.lines import Line, Omitted
from eco.text.pattern import Pattern
from eco.text.severity import Severity, has_passed, is_warning, severities_of

_LEAST_TOKENS = 70  # The mark and the hint cost about 50.
_QUOTED_CHARACTERS = 60  # Enough for the kind of warning and its first words.
_PLACES = Pattern(r"^(?:\S+:\d+:? )+")  # db.py:9 ui.py:2:
_COUNT_OF_WARNINGS = Pattern(r"(?i)\b\d+ warnings?\b")  # 3 passed, 2 warnings
_SENTENCE = Pattern(r"(?:\b[A-Za-z][a-z']*+[,.]? ){6}")  # Six plain words in a row.
_FINDINGS_FILTER = "diagnostics"


def warning_blocks(lines: Sequence[Line], texts: Sequence[str]) -> list[range]:
    """Return each warning with the lines that go on from it.

    What a compiler or linter finds in the user's code is left out, since that is what it was run for.
    """
    blocks: list[range] = []
    for start, severity in enumerate(severities_of(texts)):
        if severity is not Severity.WARNING or (blocks and start < blocks[-1].stop):
            continue
        if not _may_hide(lines[start], texts[start]):
            continue
        end = start + 1
        while end < len(texts) and _goes_on(texts[end]) and _may_hide(lines[end], texts[end]):
            end += 1
        blocks.append(range(start, end))
    return blocks


def repeated_warnings(blocks: Sequence[range], texts: Sequence[str], old: Collection[str]) -> list[range]:
    """Return the long stretches of neighbouring blocks whose lines are all among the `old` ones."""
    stretches: list[range] = []
    for block in blocks:
        if not all(texts[at] in old for at in block):
            continue
        if stretches and stretches[-1].stop == block.start:
            stretches[-1] = range(stretches[-1].start, block.stop)
        else:
            stretches.append(block)
    return [stretch for stretch in stretches if _is_long(texts[stretch.start : stretch.stop])]


def opening_words(warning: str) -> str:
    """Return enough of a warning's first line to know it by, without the places that it came from."""
    words = _PLACES.sub("", warning.strip())
    if len(words) <= _QUOTED_CHARACTERS:
        return words
    return words[:_QUOTED_CHARACTERS] + "…"


def _goes_on(text: str) -> bool:
    """Tell whether the line explains the warning above it. A new warning starts a block of its own."""
    if not text.strip():
        return False
    if text[0].isspace():
        return True
    return bool(_SENTENCE.search(text)) and not is_warning(text)


def _may_hide(line: Line, text: str) -> bool:
    if isinstance(line, Omitted) or line.by == _FINDINGS_FILTER:
        return False
    return not (tells_of_failure(text) or has_passed(text) or _COUNT_OF_WARNINGS.search(text))


def _is_long(texts: Sequence[str]) -> bool:
    return estimate_tokens("\n".join(texts)) >= _LEAST_TOKENS

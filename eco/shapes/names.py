"""Lists in which every line is an answer, so that no part can stand for the whole."""

from collections.abc import Sequence

from eco.budget import Budget
from eco.text.pattern import Pattern

_MOST_NAMES_CHARACTERS = 15_000  # Half of what can be shown at all. A judgement.
_NAME = Pattern(
    r"""(?x) (?<![\w/]) (?![\da-f]++\b)     # not in a path, and no hash
    [^\W\d]{2} (?:\w*[^\W\d])?              # `open_file` of open_file12
    """
)


def is_list_of_names(lines: Sequence[str], budget: Budget) -> bool:
    """Tell whether most lines bring a name of their own, so that no sample could stand for the rest."""
    most = budget.limit(_MOST_NAMES_CHARACTERS, floor=0)
    if len(lines) > most or sum(map(len, lines)) > most:
        return False
    return len(set(_NAME.findall("\n".join(lines)))) * 2 > len(lines)

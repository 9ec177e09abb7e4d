from collections.abc import Sequence

from eco.filters.rules.rule import LineRule
from eco.recogniser import Recogniser

RECOGNISERS: tuple[Recogniser, ...] = ()


def user_recognisers(rules: Sequence[LineRule]) -> tuple[Recogniser, ...]:
    return ()

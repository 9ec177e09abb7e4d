"""Whether the words at one place are values, or say what happened."""

from collections.abc import Sequence

from eco.text.pattern import Pattern

FEW = 8
WORD_CHARACTERS = 200

_KIND = Pattern(r"Error|Exception|(?<![\w/-])(?:E|ERR|ORA|TS|CS|SQL|HTTP)[-_]?\d{2,5}\W*$")
_VALUE = Pattern(r"[\d/\\@]|\w\.[a-z]{1,4}\W*$|\b(?:user|host|\w*_id|id)\"?[=:].")


def are_values(words: Sequence[str]) -> bool:
    """Whether these are numbers, ids, addresses or paths. Other words tell one kind of error from another."""
    sample = [word[:WORD_CHARACTERS] for word in words[:FEW]]
    return sum(bool(_VALUE.search(word)) for word in sample) * 2 > len(sample) and not any(
        map(_KIND.search, sample)
    )


def has_digit(text: str) -> bool:
    return any(map(str.isdigit, text))

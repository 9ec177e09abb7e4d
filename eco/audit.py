"""Checks a filter's renderings against the lines that it was given. It knows no tool."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import filterfalse
from operator import contains

from eco.text.pattern import Pattern
from eco.text.severity import is_error, suspects

OWN_WORDS = frozenset({"in", "under", "at", "error", "warning", "fail", "failed"})
"""What a rendering may say outside a mark, to join or label the tool's words."""

_SHORT_HASH = 5  # Seven digits, less any leading zeros.
_SPACE_FOR_SIGNS = bytes(byte if byte > 127 or chr(byte).isalnum() else 32 for byte in range(256))
_WORD = Pattern(r"[^\W_]++")
_OURS = Pattern(
    r"""(?x)
      ^\ *+ \[\+\d .* \]$                  # a mark that is a whole line: [+2 more: test[a], test[b]]
    | \[ [^\[\]]*+ \]                      # a mark within a line: [×3]
    | (?<=\b\d{4}) -\d\d (?=-\d\d\b)       # the month of 2026-10-09, which may have been a name
    """
)
_CUT_WORD = Pattern(r"(?<![^\W_])[^\W_]*+(?:…|\[\+\d+ characters\]| ?\[\.\.\.\] ?)[^\W_]*+")
_LAST_MARK = Pattern(r" \[[^\[\]]*+\]$")


class Untrue(Exception):
    """A rendering would tell the reader something that the output does not."""


class Audit:
    def __init__(self, raw: Sequence[str]) -> None:
        self._raw = raw
        self._forms: dict[int, tuple[list[set[str]], set[bytes]]] = {}

    def check(self, shown: Iterable[str]) -> None:
        for line in dict.fromkeys(shown):
            if line in self._lines or (unmarked := _LAST_MARK.sub("", line)) in self._lines:
                continue
            if invented := self._invented(line):
                raise Untrue(f"invents {invented!r} in {line!r}")
            if self._is_spliced(_cells(unmarked)):
                raise Untrue(f"pairs values that never shared a line in {line!r}")

    def _invented(self, line: str) -> str | None:
        words = _words(_OURS.sub(" ", _CUT_WORD.sub(" ", line)))
        return next((word for word in sorted(words - self._known) if not self._abbreviates(word)), None)

    def _abbreviates(self, word: str) -> bool:
        return len(word) >= _SHORT_HASH and word[:_SHORT_HASH] in self._hash_starts

    def _is_spliced(self, words: tuple[str, ...]) -> bool:
        """Whether it passes for a raw line, each word in a place where one has it, and yet is none."""
        rows = self._rows_by_width.get(len(words))
        if not rows or words in rows:
            return False
        if len(words) not in self._forms:
            columns = [set(column) for column in zip(*rows, strict=True)]
            self._forms[len(words)] = columns, set(map(_outline, rows))
        columns, outlines = self._forms[len(words)]
        return _outline(words) in outlines and all(map(contains, columns, words))

    @cached_property
    def _lines(self) -> set[str]:
        return set(self._raw)

    @cached_property
    def _known(self) -> set[str]:
        return {*_words(" ".join(self._lines)), *OWN_WORDS}

    @cached_property
    def _hash_starts(self) -> set[str]:
        return {word[:_SHORT_HASH] for word in self._known if len(word) >= 32}

    @cached_property
    def _rows_by_width(self) -> dict[int, set[tuple[str, ...]]]:
        rows = defaultdict(set)
        for words in map(_cells, self._lines):
            rows[len(words)].add(words)
        return rows


def loses_an_error(claimed: Sequence[str], shown: Iterable[str]) -> bool:
    """Whether a line reports an error and most of its words are nowhere in what is shown."""
    errors = [claimed[at] for at in suspects(claimed) if is_error(claimed[at])]
    known = {*_words("\n".join(shown)), *OWN_WORDS} if errors else set()
    worded = ({word for word in _words(line) if word.isalpha()} for line in errors)
    return any(len(words - known) > max(len(words) / 2, 1) for words in worded)


def _outline(words: Sequence[str]) -> bytes:
    return " ".join(words).encode().translate(None, b"0123456789")


def _cells(line: str) -> tuple[str, ...]:
    """Its words, without the signs that stand between columns."""
    return tuple(filterfalse("|+-~>".__contains__, line.split()))


def _words(text: str) -> set[str]:
    """Case and leading zeros make no difference."""
    pieces = set(text.lower().encode().translate(_SPACE_FOR_SIGNS).decode().split())
    words = (word for piece in pieces for word in ([piece] if piece.isalnum() else _WORD.findall(piece)))
    return {word.lstrip("0") or "0" for word in words}

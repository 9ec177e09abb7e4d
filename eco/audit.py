"""Checks a filter's renderings against the lines that it was given. It knows no tool."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import chain, filterfalse, pairwise
from operator import contains, eq

from eco.text.pattern import Pattern
from eco.text.severity import is_error, suspects

OWN_WORDS = frozenset({"in", "under", "at", "error", "warning", "fail", "failed"})
"""What a rendering may say outside a mark, to join or label the tool's words."""

_NEAR_BYTES = 1_000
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
_COUNT = Pattern(
    r"""(?x)
      (?<= \[\+ ) \d++ (?= \ (?:\w++\ )? (?:line|record|result|step|hit)s?\b )   # [+41 passing results]
    | (?<= \[× ) \d++ (?= \] )                                                  # [×3]
    | (?<= \[ (?:first|last) \ of\  ) \d++ (?= \ alike )                        # [first of 13 alike]
    """
)
_VALUES = Pattern(r"(?<=[\[ ](?:others have|lowest|highest) )[^;\]\n]++")  # [lowest 0.3003]


class Untrue(Exception):
    """A rendering would tell the reader something that the output does not."""


class Audit:
    def __init__(self, raw: Sequence[str]) -> None:
        self._raw = raw
        self._place = 0
        self._forms: dict[int, tuple[list[set[str]], set[bytes]]] = {}

    def check(self, shown: Iterable[str]) -> None:
        for line in filterfalse(self._lines.__contains__, dict.fromkeys(shown)):
            if self._is_quoted(line) or (unmarked := _LAST_MARK.sub("", line)) in self._lines:
                continue
            if invented := self._invented(line):
                raise Untrue(f"invents {invented!r} in {line!r}")
            if self._is_spliced(_cells(unmarked)) or self._mixes_rows(_pieces(_OURS.sub(" ", line))):
                raise Untrue(f"pairs values that never shared a line in {line!r}")

    def _is_quoted(self, line: str) -> bool:
        """Whether its words stand in a row on one raw line, near the last such: the quick, usual case."""
        words = b" %s " % b" ".join(line.encode().translate(_SPACE_FOR_SIGNS).split())
        found = self._spaced.find(words, max(self._place - _NEAR_BYTES, 0), self._place + _NEAR_BYTES)
        self._place = max(found, self._place)
        return found >= 0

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

    def _mixes_rows(self, words: list[str]) -> bool:
        """Whether it takes one column from one row and another from a like row, in any layout."""
        present = set(words)
        for first, second in pairwise(word for word in words if word in self._only_row):
            one, other = self._only_row[first], self._only_row[second]
            if one is other or len(one) != len(other) or sum(map(eq, one, other)) * 2 < len(one):
                continue
            if present.isdisjoint((one[other.index(second)], other[one.index(first)])):
                return True
        return False

    @cached_property
    def _only_row(self) -> dict[str, list[str]]:
        """For each word that the output has once, the words of its line."""
        rows = list(map(_pieces, self._lines))
        uses = Counter(chain.from_iterable(rows))
        return {word: row for row in rows for word in row if uses[word] == 1}

    @cached_property
    def _spaced(self) -> bytes:
        """The output's words with one space between them, and a NUL for each line end."""
        table = b"\0" + _SPACE_FOR_SIGNS[1:]
        return b" %s " % b" ".join(" \0 ".join(self._raw).encode().translate(table).split())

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


def check_marks(claimed: Sequence[str], shown: Iterable[str]) -> None:
    """Marks account for no more lines than there were, and list only values that those lines have."""
    text = "\n".join(filterfalse(set(claimed).__contains__, shown))
    if "[" not in text:
        return
    if (total := sum(map(int, _COUNT.findall(text)))) > len(claimed):
        raise Untrue(f"counts {total} lines of {len(claimed)}")
    if (values := _VALUES.findall(text)) and (new := _words(" ".join(values)) - _words(" ".join(claimed))):
        raise Untrue(f"invents {min(new)!r} in a mark")


def lost_errors(claimed: Sequence[str], shown: Iterable[str]) -> set[str]:
    """The lines that report an error, and have most of their words nowhere in what is shown."""
    errors = [claimed[at] for at in suspects(claimed) if is_error(claimed[at])]
    known = {*_words("\n".join(shown)), *OWN_WORDS} if errors else set()
    worded = {line: {word for word in _words(line) if word.isalpha()} for line in errors}
    return {line for line, words in worded.items() if len(words - known) > max(len(words) / 2, 1)}


def _outline(words: Sequence[str]) -> bytes:
    return " ".join(words).encode().translate(None, b"0123456789")


def _cells(line: str) -> tuple[str, ...]:
    """Its words, without the signs that stand between columns."""
    return tuple(filterfalse("|+-~>".__contains__, line.split()))


def _pieces(text: str) -> list[str]:
    return text.encode().translate(_SPACE_FOR_SIGNS).decode().split()


def _words(text: str) -> set[str]:
    """Case and leading zeros make no difference."""
    pieces = set(_pieces(text.lower()))
    words = (word for piece in pieces for word in ([piece] if piece.isalnum() else _WORD.findall(piece)))
    return {word.lstrip("0") or "0" for word in words}

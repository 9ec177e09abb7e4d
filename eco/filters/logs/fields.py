"""The words at one place in many records: whether they tell records apart, and how to show them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import groupby

from eco.pattern import Pattern
from eco.severity import Severity

ANY = "*"
FEW = 8

_SAMPLE_CHARACTERS = 600
_LISTED_NUMBERS = 4
_LISTED_IN_ERRORS = 24
_MOST_CODES = 100
_FEW_MEASUREMENTS = 12
_WORD_CHARACTERS = 200

_CLOCK = Pattern(r"\d:\d\d:\d\d|^\W*(?:time|ts|t|timestamp)\W+\d|^\[?\d+\.\d{6}\]")
_CALENDAR = Pattern(r"\[?(?:\d{4}[-/]\d\d[-/]\d\d|[+-]\d{4}\]|UTC)$")
_HASH = Pattern(r"(?<![\da-fA-F])(?=\d*+[a-fA-F])(?=[a-fA-F]*+\d)[\da-fA-F]{7}|[\da-fA-F]{8}-[\da-fA-F]{4}-")
# These two see the word before, a space, and the word.
_ID_OR_DURATION = Pattern(
    r"(?i:(?:\b|_)(?:[pt]?id|worker|thread|exec|req|request|job|task|row|attempt|took|duration|elapsed|latency)"
    r"(?:_?ms)?|(?-i:[a-z]Id))[\"=:#\0 -]++\w*\d\S*$|\[\d++\]\S*$|\d(?:[mµun]?s)\W*$|"
    r"\.\d++:\d{5}\W*$| \d++#\d++:$| \*\d++$"
)
_CODE = Pattern(
    r"(?i:status|code|errno|exit|signal|level|err(?:ors?)?|fail(?:ed|ures)|\brc)[\"=: ]++[(\[]?-?\d++\W*$"
    r"|(?:HTTP/[\d.]++\"?|^/\S*+|->) [1-5]\d\d\W*$|\b[A-Z]{1,8}-?\d{3,5}[\]:]$"
)
_MEASUREMENT = Pattern(r"(?:^|[=:])\d++\.\d++[%,]?$")
_PREFIX = Pattern(r"(?s).*(?:[^\w.-]|[^\W\d][_-])")
_SUFFIX = Pattern(r"(?s)(?:[^\w.]|(?<![^\W\d])(?:[mµun]?s|[kKMG]i?B)\b|\.(?!\d)).*")
_NUMBER = Pattern(r"(?:-?\d{1,15}(?:\.\d++)?(?:e[+-]?\d\d?)?\n)++")


class Field:
    def __init__(self, column: str, label: str) -> None:
        """`column` is the words, parted by spaces. `label` is the word before, in the first record."""
        self.column = column
        self.label = label
        self.size = column.count(" ") + 1
        self.last = column[column.rfind(" ") + 1 :]
        self.sample = list(dict.fromkeys([*column[:_SAMPLE_CHARACTERS].split(" ")[:-1], self.last]))
        self.first = column[: column.find(" ")] if self.size > 1 else column
        self.is_constant = self.first == self.last and f"{column} " == f"{self.first} " * self.size

    def only(self, rows: Sequence[int]) -> "Field":
        return self if self.is_constant else Field(" ".join(map(self.values.__getitem__, rows)), self.label)

    @cached_property
    def values(self) -> list[str]:
        return self.column.split(" ")

    @cached_property
    def distinct(self) -> list[str]:
        return list(dict.fromkeys(self.values))

    @cached_property
    def is_time(self) -> bool:
        return bool(_CLOCK.search(self.first))

    @property
    def _labelled(self) -> str:
        return f"{self.label[-_WORD_CHARACTERS:]} {self.first[:_WORD_CHARACTERS]}"

    @property
    def _is_id(self) -> bool:
        return any(map(_HASH.search, self.sample[:3])) or bool(_ID_OR_DURATION.search(self._labelled))

    def at_most(self, count: int) -> bool:
        return len(self.sample) <= count and len(self.distinct) <= count

    def telling_values(self, severity: Severity) -> Sequence[str] | None:
        """If records that differ here must stay apart, a key for each record."""
        if self.is_constant or self.is_time or _CALENDAR.match(self.first):
            return None
        if _CODE.search(self._labelled) and self.at_most(_MOST_CODES):
            return self.values
        if self._is_id:
            return None
        if self.size <= _FEW_MEASUREMENTS and _MEASUREMENT.search(self.first):
            return self.values
        if not self.at_most(FEW):
            return None
        if severity is Severity.ERROR:
            return self.values
        usual = max(Counter(self.values).values())
        return self.values if usual >= self.size * 0.9 else None

    def shown(self, severity: Severity) -> str:
        """`status=200`, `status={200|304}`, `took={3..950}ms` or `id=*`."""
        if self.is_constant:
            return self.first
        prefix, suffix = self._affixes()
        return prefix + self._middle(slice(len(prefix), -len(suffix) or None), severity) + suffix

    def _middle(self, part: slice, severity: Severity) -> str:
        first = self.first[part]
        if self.is_time:
            return _period(first, self.last[part]) if severity is Severity.ERROR else ANY
        listed = _LISTED_NUMBERS if has_digit(first) else FEW
        if self.at_most(_LISTED_IN_ERRORS if severity is Severity.ERROR and not self._is_id else listed):
            return "{" + "|".join(value[part] for value in self.distinct) + "}"
        if _NUMBER.fullmatch(f"{first}\n") and not _is_address(self.first[: part.start]):
            numbers = [value[part] for value in self.distinct]
            if _NUMBER.fullmatch("\n".join(numbers) + "\n"):
                return f"{{{min(numbers, key=float)}..{max(numbers, key=float)}}}"
        if severity and not self._is_id:
            return "{" + "|".join(value[part] for value in self.distinct[:3]) + "|…}"
        return ANY

    def _affixes(self) -> tuple[str, str]:
        """The whole words and punctuation that every value starts and ends with."""
        sample = [self.first, *self.sample] if len(self.sample) > 1 else self.distinct
        start = _common_start(sample)
        if self.is_time:  # Only a key or a bracket: half a time says little.
            start = start[: next((at for at, letter in enumerate(start) if letter.isdigit()), None)]
        prefix = found[0] if (found := _PREFIX.match(start)) else ""
        end = _common_start([value[len(prefix) :][::-1] for value in sample])[::-1]
        suffix = found[0] if (found := _SUFFIX.search(end)) else ""
        if prefix and self.column.count(f" {prefix}") < self.size - 1:
            prefix = ""
        if suffix and self.column.count(f"{suffix} ") < self.size - 1:
            suffix = ""
        return prefix, suffix


def has_digit(text: str) -> bool:
    return any(map(str.isdigit, text))


def _period(first: str, last: str) -> str:
    """A date that both times share is given once."""
    day = first[: first.find("T") + 1]
    day = day if last.startswith(day) else ""
    return f"{day}{{{first.removeprefix(day)}..{last.removeprefix(day)}}}"


def _common_start(texts: Sequence[str]) -> str:
    low, high = min(texts), max(texts)
    return low[: next((at for at, letter in enumerate(low) if letter != high[at]), None)]


def _is_address(prefix: str) -> bool:
    """The range of the numbers in a path or a port means nothing."""
    return prefix.endswith(("/", ":")) and not prefix.endswith('":')


def describe(fields: Sequence[Field], severity: Severity) -> Iterator[str]:
    """The template's words. Where the time is left out, so are the date and zone beside it."""
    for is_moment, run in groupby(fields, lambda field: field.is_time or bool(_CALENDAR.match(field.first))):
        words = [field.shown(severity) for field in run]
        if is_moment and ANY in words and not any("[" in word or "]" in word for word in words):
            words = [ANY]
        yield from words

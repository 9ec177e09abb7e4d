"""The words at one place in many records: whether they tell records apart, and how to show them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import groupby
from operator import itemgetter

from eco.filters.logs.outlines import outlines_of
from eco.filters.logs.words import FEW, WORD_CHARACTERS, are_values, has_digit
from eco.text.pattern import Pattern
from eco.text.severity import Severity

ANY = "*"
MOST_RANGED = 20_000

_SAMPLE_CHARACTERS = 600
_LISTED_NUMBERS = 4
_LISTED_IN_TROUBLE = 12
_MOST_CODES = 100
_FEW_MEASUREMENTS = 12
_OUTLIERS = 3
_COUNTED_VALUES = 2000

_CLOCK = Pattern(
    r"\d:\d\d:\d\d|^\W*(?:time|ts|t|timestamp)\W+\d++(?![\d.]*+[mµun]?s)|^\[?\d+\.\d{6}\]"
    r"|^\W*1\d{9}(?:\d{3}|\.\d++)?\W*$"
)
_CALENDAR = Pattern(r"\[?(?:\d{4}[-/]\d\d[-/]\d\d|[+-]\d{4}\]|[+-]\d\d:\d\d|UTC)$")
_HASH = Pattern(r"(?<![\da-fA-F])(?=\d*+[a-fA-F])(?=[a-fA-F]*+\d)[\da-fA-F]{7}|[\da-fA-F]{8}-[\da-fA-F]{4}-")
# These see the word before, a space, and the word.
_ID_OR_DURATION = Pattern(
    r"(?i:(?:\b|_)(?:[pt]?id|worker|thread|exec|req|request|job|task|row|attempt|took|duration|elapsed|latency)"
    r"(?:_?ms)?|(?-i:[a-z]Id))[\"=:#\0 -]++\w*\d\S*$|\[\d++\]\S*$|\d(?:[mµun]?s)\W*$|"
    r"\.\d++:\d{5}\W*$| \d++#\d++:$| \*\d++$"
)
_DURATION = Pattern(r"(?i)\d[mµun]?s\W*$|(?:took|duration|elapsed|latency|(?:\b|_)ms)[\"=: ]++\d")
_CODE = Pattern(
    r"(?i:status|code|errno|exit|signal|level|sqlstate|\brc)"
    r"[\"=: ]++[(\[]?(?:-?\d++|0x\w++|\d\w{4})\W*$"
    r"|(?:HTTP/[\d.]++\"?|^/\S*+|->) [1-5]\d\d\W*$|\b[A-Z]{1,8}-?\d{3,5}[\]:]$"
)
_FAILURES = Pattern(r"(?i)(?:err(?:ors?)?|fail(?:ed|ures))[\"=: ]++[(\[]?(?:-?\d++|0x\w++)\W*$")
_STATUS = Pattern(r"[^\d/]*+(?:20[0-6]|30[1-8]|4[0-2]\d|499|5[0-2]\d)\W*")
_KEY = Pattern(r"(?s).*[=\"'(\[<]:?")
_CLOSING = Pattern(r"[^\w/]++$")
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
        """For a great many routine rows. What is shown as `*` need not be looked at again."""
        if self.is_constant or not (self.at_most(FEW) or self._numbers):
            return self
        return Field(" ".join(itemgetter(*rows)(self.values)), self.label)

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
        return f"{self.label[-WORD_CHARACTERS:]} {self.first[:WORD_CHARACTERS]}"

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
        if _FAILURES.search(self._labelled) and self.at_most(FEW):
            return self.values
        if not severity and _DURATION.search(self._labelled):
            return self._slowest()
        if self._is_id:
            return None
        if not severity and self.size <= _FEW_MEASUREMENTS and _MEASUREMENT.search(self.first):
            return self.values
        if not self.at_most(FEW):
            return None
        if severity:
            kinds = (
                self.size == 2 or not are_values(self.distinct) or all(map(_STATUS.fullmatch, self.distinct))
            )
            return self.values if kinds else None
        counts = Counter(self.values[:: self.size // _COUNTED_VALUES | 1])
        return self.values if max(counts.values()) >= counts.total() * 0.9 else None

    def _slowest(self) -> list[str] | None:
        """Sets apart the few durations that are far above the rest."""
        ranked = sorted(self._numbers, key=float)[-_OUTLIERS - 1 :] if len(self._numbers) > FEW else ["0"]
        prefix, suffix = self._affixes
        slow = {prefix + number + suffix for number in ranked if float(number) > 5 * abs(float(ranked[0]))}
        return [value if value in slow else "" for value in self.values] if slow else None

    def shown(self, severity: Severity) -> str:
        """`status=200`, `status={200|304}`, `took={3..950}ms` or `id=*`."""
        if self.is_constant:
            return self.first
        prefix, suffix = self._affixes
        if self.is_time:
            first, last = (time.removeprefix(prefix).removesuffix(suffix) for time in (self.first, self.last))
            return prefix + (_period(first, last) if severity is Severity.ERROR else ANY) + suffix
        named = bool(severity) and not self._is_id
        if self.at_most(self._most_listed(named=named)):
            return self._listed(self.distinct, whole=named)
        if numbers := self._numbers:
            return f"{prefix}{{{min(numbers, key=float)}..{max(numbers, key=float)}}}{suffix}"
        return self._listed(self._examples(), whole=True, more="|…") if named else prefix + ANY + suffix

    def _examples(self) -> list[str]:
        """One of each form if the forms are few, so that a path unlike the others is seen."""
        values = self.distinct[:MOST_RANGED]
        forms: dict[bytes, str] = {}
        for form, value in zip(outlines_of([value.rstrip("\0") for value in values]), values, strict=True):
            forms.setdefault(form, value)
        return list(forms.values()) if 2 <= len(forms) <= FEW else self.distinct[:2]

    def _most_listed(self, *, named: bool) -> int:
        if has_digit(self.first):
            return FEW if named else _LISTED_NUMBERS
        return _LISTED_IN_TROUBLE if named else FEW

    def _listed(self, values: Sequence[str], *, whole: bool, more: str = "") -> str:
        """A `whole` path or address can be pasted, so only a key or quotes stand outside the braces."""
        prefix, suffix = self._affixes
        if whole:
            prefix = found[0] if (found := _KEY.match(prefix)) else ""
            suffix = found[0] if (found := _CLOSING.search(suffix[-WORD_CHARACTERS:])) else ""
        listed = "|".join(value.removeprefix(prefix).removesuffix(suffix) for value in values)
        return f"{prefix}{{{listed}{more}}}{suffix}"

    @cached_property
    def _numbers(self) -> list[str]:
        """The distinct values without their affixes, if all are then quantities."""
        if self.size > MOST_RANGED and not _DURATION.search(self._labelled):
            return []
        prefix, suffix = self._affixes
        part = slice(len(prefix), -len(suffix) or None)
        if _is_address(prefix) or not _NUMBER.fullmatch(f"{self.first[part]}\n"):
            return []
        numbers = [value[part] for value in self.distinct] if prefix or suffix else self.distinct
        return numbers if _NUMBER.fullmatch("\n".join(numbers) + "\n") else []

    @cached_property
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

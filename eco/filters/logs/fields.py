"""The words that vary among like records: those that set a record apart, name its subject, or measure it.

    10:00:01 GET /cart/17 status=200 took 12ms        10:00:01    a time, which is ignored
    10:00:02 GET /cart/18 status=503 took 9000ms      /cart/17    a subject, which may be listed
    10:00:03 GET /cart/19 status=200 took 14ms        200, 503    a code, which makes two messages of these
                                                      12ms        a measurement, whose extreme is shown

Each word of the records is a column. What a column is, is told from the first record's word and the one
before it.
"""

import re
from collections.abc import Hashable, Iterator, Sequence

from eco.similarity.alike import FEW, columns_of, group_by, sampled, words_of
from eco.similarity.odd import UNITS, mostly_agrees, rare_values, usual_bounds
from eco.text.pattern import Pattern

# Both are judgements.
_MOST_CODES = 100  # A column with more values than this holds no codes, whatever it is called.
_BULK_ROWS = 5000  # Of more rows, only the columns that could set one apart are read.
_LONGEST_WORD = 100

_NEXT_WORD = r'[ ",=]++([^\s",=]++)'
# Each of these sees the word before, a space, and the word.
_TIME = Pattern(
    r"""(?x) \d:\d\d:\d\d | \ \[?\d{4}[-/]\d\d[-/]\d\d$            # 10:00:00, 2026-03-01
    | \ \[?\d++\.\d{6}\] | \ :?1\d{9}(?:\d{3}|\.\d++)?\W*$         # seconds since boot, or since 1970
    | :\d\d\ \d{3}\]?$                                             # the milliseconds of 10:00:00,120
    """
)
_CODE = Pattern(
    r"""(?x)
      (?i: status | code | errno | exit | signal | level | sqlstate | \brc | errors? | failed | failures )
      :?\ :?[(\[]? (?: -?\d{1,5} | 0x\w++ | \d\w{4} ) \W*$         # status=503, code 0x80070005
    | (?: HTTP/[\d.]++ | ^/\S*+ | -> ) \ [1-5]\d\d\W*$             # HTTP/1.1" 404
    | \ \[?[A-Z]{1,8}-?\d{3,5}\W*$ | \w(?:Error|Exception)\W*$     # ORA-00942, Utf8Error
    """
)
_DURATION = Pattern(r"(?i)\d[mµun]?s\W*$|(?:took|duration|elapsed|latency|(?:\b|_)ms):? :?\d")
_QUANTITY = Pattern(
    r"""(?x) (?: [A-Za-z][\w/]*+:? | \S*+(?=\ [\d.]++[mµun]?s) ) \ :?  # a name, unless the unit tells
    -?\d{1,15} (?<fraction>\.\d++)? (?:e[+-]?\d\d?)? (?:[mµun]?s|%|[kKMG]i?B)? [})]?  # val_loss: 0.3003
    """
)
_HASH = Pattern(r"(?=\d*+[a-f])[\da-f]{7}|[\da-f]{8}-[\da-f]{4}-")
_ROUTE = Pattern(r"[A-Z]{3,7} /")  # GET /cart
_HAS_VALUE = Pattern(r"[\d/\\@]|[._]\w")


class Fields:
    """The columns in which some like records differ."""

    def __init__(self, rows: Sequence[str]) -> None:
        words = words_of(rows[0])
        self._labels = [
            f"{before[-_LONGEST_WORD:]} {word[:_LONGEST_WORD]}"
            for before, word in zip(["", *words], words, strict=False)
        ]
        self._row_count = len(rows)
        self._sample = columns_of(sampled(rows))
        places = [place for place in self._sample if not _TIME.search(self._labels[place])]
        if len(rows) > _BULK_ROWS:
            columns = self._codes_and_durations(rows, places)
        else:
            columns = columns_of(rows, places)
        self._columns = {at: column for at, column in columns.items() if column.count(column[0]) < len(rows)}

    def _codes_and_durations(self, rows: Sequence[str], places: list[int]) -> dict[int, list[str]]:
        """Find each column by the fixed word before it, which is far faster than splitting every row."""
        text = "\n".join(rows)
        fixed = {at: column[0] for at, column in self._sample.items() if len(set(column)) == 1}
        columns, without_anchor = {}, []
        for at in places:
            if not _CODE.search(self._labels[at]) and not self._is_duration(at):
                continue
            if at in fixed and text.count(f" {fixed[at]} {fixed.get(at + 1, '')}") == len(rows):
                continue  # Every row has the value that the sample has.
            found = re.findall(re.escape(fixed[at - 1]) + _NEXT_WORD, text) if at - 1 in fixed else []
            if len(found) == len(rows):
                columns[at] = found
            else:
                without_anchor.append(at)
        return columns | columns_of(rows, without_anchor)

    def kinds(self, *, in_trouble: bool) -> list[list[int]]:
        """Return the rows in groups that differ in a code, a route, a plain word or a rare value."""
        keys: list[Sequence[Hashable]] = []
        most_kinds = float(_MOST_CODES if in_trouble else FEW)
        for place, column in self._columns.items():
            label, sample, values = self._labels[place], self._sample[place], len(set(column))
            routes = list(map(_route_of, column)) if in_trouble and _ROUTE.match(label) else []
            if _CODE.search(label) and values <= _MOST_CODES:
                keys.append(column)
            elif routes and len(set(routes)) <= most_kinds:
                keys.append(routes)
            elif values <= most_kinds and not any(map(_HAS_VALUE.search, sample[:FEW])):
                keys.append(column)
                most_kinds /= values  # Each such column multiplies the number of groups.
            elif mostly_agrees(sample) and not self._is_duration(place):
                keys += _rare_value_keys(column)
        rows = range(self._row_count)
        if not keys:
            return [list(rows)]
        return group_by(rows, keys[0] if len(keys) == 1 else zip(*keys, strict=True))

    def subjects(self, rows: Sequence[int]) -> list[str]:
        """Return, for each of these rows, the words in which they differ, durations aside."""
        places: list[int] = []
        for place, column in self._columns.items():
            if len({column[row] for row in rows}) <= 1 or self._is_duration(place):
                continue
            # In a long list, a hash is worth its length only if nothing before it names the subject.
            is_hash = any(map(_HASH.search, self._sample[place][:3]))
            if not (is_hash and places and len(rows) > FEW):
                places.append(place)
        return [" ".join(_bare(self._columns[place][row]) for place in places) for row in rows]

    def extremes(self, rows: Sequence[int]) -> Iterator[tuple[int, str, str]]:
        """Yield the row, "lowest" or "highest", and the value, for each measurement's extremes."""
        for place, column in self._columns.items():
            if not (quantity := _QUANTITY.fullmatch(self._labels[place])):
                continue
            values = column if len(rows) == len(column) else list(map(column.__getitem__, rows))
            # A score or a loss is wanted at both ends. A count or a duration is, only if it is far out.
            is_score = bool(quantity["fraction"]) and not self._is_duration(place)
            for name, value in _ends_of(values, is_score=is_score).items():
                yield rows[values.index(value)], name, value.strip(":})")

    def _is_duration(self, place: int) -> bool:
        return bool(_DURATION.search(self._labels[place]))


def _bare(word: str) -> str:
    """Return `17` for `(17):`, and `4 17` for `[4][17]`."""
    return word.strip(":;()[]").replace("][", " ")


def _rare_value_keys(column: Sequence[str]) -> list[Sequence[Hashable]]:
    """Return a key that sets apart each rare value, or all of them together if they are many."""
    rare = rare_values(column)
    if not rare:
        return []
    if len(rare) > FEW:
        return [[value in rare for value in column]]
    return [[value if value in rare else None for value in column]]


def _ends_of(values: Sequence[str], *, is_score: bool) -> dict[str, str]:
    try:
        numbers = {value: float(value.strip(UNITS)) for value in set(values)}
    except ValueError:
        return {}
    units = {value.lstrip(":-.0123456789e+") for value in numbers}
    if len(numbers) <= 2 or len(units) > 1:
        return {}
    *others, highest = sorted(numbers, key=lambda value: (numbers[value], value))
    if is_score:
        return {"lowest": others[0], "highest": highest}
    _, most_usual = usual_bounds([numbers[value] for value in others])
    return {"highest": highest} if numbers[highest] > most_usual else {}


def _route_of(path: str) -> str:
    """Return `cart/items` for `/cart/17/items?page=2`."""
    return "/".join(filter(str.isalpha, path.partition("?")[0].split("/")))

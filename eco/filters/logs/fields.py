"""The words that vary among like records: those that set a record apart, name its subject, or measure it."""

import re
from collections.abc import Iterator, Sequence

from eco.similarity.alike import (
    FEW,
    columns_of,
    group_by,
    sampled,
    words_of,
)
from eco.similarity.odd import (
    UNITS,
    mostly_agrees,
    rare_values,
    usual_bounds,
)
from eco.text.pattern import Pattern

_MOST_CODES = 100
_BULK_ROWS = 5000

_NEXT_WORD = r'[ ",=]++([^\s",=]++)'
_MOMENT = Pattern(
    r"""(?x) (?<date> \d{4}-\d\d-\d\d[T\ ] | \d\d/\w{3}/\d{4}: | [A-Z][a-z]{2}\ ++\d\d?\  )?
    (?<!\d) (?<clock> \d\d?:\d\d:\d\d )                            # 01/Mar/2026:10:00:00
    """
)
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
    """The columns of records that are alike. Of a great many, only those that could set a record apart."""

    def __init__(self, rows: Sequence[str]) -> None:
        words = words_of(rows[0])
        self._named = [
            f"{before[-100:]} {word[:100]}" for before, word in zip(["", *words], words, strict=False)
        ]
        self._sample = columns_of(sampled(rows))
        places = [place for place in self._sample if not _TIME.search(self._named[place])]
        columns = self._of_bulk(rows, places) if len(rows) > _BULK_ROWS else columns_of(rows, places)
        self._size = len(rows)
        self._columns = {at: column for at, column in columns.items() if column.count(column[0]) < len(rows)}

    def _of_bulk(self, rows: Sequence[str], places: list[int]) -> dict[int, list[str]]:
        """Codes and durations. Finding them by a fixed word beside them is far faster than splitting rows."""
        text = "\n".join(rows)
        fixed = {at: column[0] for at, column in self._sample.items() if len(set(column)) == 1}
        columns, unanchored = {}, []
        for at in places:
            if not (_CODE.search(self._named[at]) or _DURATION.search(self._named[at])):
                continue
            if at in fixed and text.count(f" {fixed[at]} {fixed.get(at + 1, '')}") == len(rows):
                continue
            found = re.findall(re.escape(fixed[at - 1]) + _NEXT_WORD, text) if at - 1 in fixed else []
            if len(found) == len(rows):
                columns[at] = found
            else:
                unanchored.append(at)
        return columns | columns_of(rows, unanchored)

    def kinds(self, *, in_trouble: bool) -> list[list[int]]:
        """The rows, parted by codes, by plain words, and by rare values where the others agree."""
        keys: list[Sequence[str | bool]] = []
        room = float(_MOST_CODES if in_trouble else FEW)
        for place, column in self._columns.items():
            named, sample, count = self._named[place], self._sample[place], len(set(column))
            if _CODE.search(named) and count <= _MOST_CODES:
                keys.append(column)
            elif in_trouble and _ROUTE.match(named) and len(set(routes := list(map(_route, column)))) <= room:
                keys.append(routes)
            elif count <= room and not any(map(_HAS_VALUE.search, sample[:FEW])):
                keys.append(column)
                room /= count
            elif mostly_agrees(sample) and not _DURATION.search(named) and (odd := rare_values(column)):
                keys.append([value in odd and (value if len(odd) <= FEW else True) for value in column])
        if not keys:
            return [list(range(self._size))]
        return group_by(range(self._size), zip(*keys, strict=True) if keys[1:] else keys[0])

    def subjects(self, rows: Sequence[int]) -> list[str]:
        """For each of these rows, the words in which they differ. Of many, a hash counts only if it leads."""
        varied = [at for at, column in self._columns.items() if len({column[row] for row in rows}) > 1]
        varied = [at for at in varied if not _DURATION.search(self._named[at])]
        if len(rows) > FEW:
            varied[1:] = [at for at in varied[1:] if not any(map(_HASH.search, self._sample[at][:3]))]
        return [" ".join(self._columns[at][row].strip(":;()") for at in varied) for row in rows]

    def extremes(self, rows: Sequence[int]) -> Iterator[tuple[int, str, str]]:
        """The rows with a measurement's lowest and highest value, and a note of which it is."""
        for place, column in self._columns.items():
            if not (quantity := _QUANTITY.fullmatch(self._named[place])):
                continue
            values = column if len(rows) == len(column) else list(map(column.__getitem__, rows))
            try:
                ranked = sorted(set(values), key=lambda value: float(value.strip(UNITS)))
            except ValueError:
                continue
            if len(ranked) <= 2 or len({value.lstrip(":-.0123456789e+") for value in ranked}) > 1:
                continue
            ends = {"lowest": ranked[0], "highest": ranked[-1]}
            numbers = [float(value.strip(UNITS)) for value in ranked]
            if not quantity["fraction"] or _DURATION.search(self._named[place]):
                ends = {"highest": ranked[-1]} if numbers[-1] > usual_bounds(numbers[:-1])[1] else {}
            for name, value in ends.items():
                yield rows[values.index(value)], name, value.strip(":})")


def _route(path: str) -> str:
    return "/".join(filter(str.isalpha, path.partition("?")[0].split("/")))


def time_of(last: str, first: str) -> str:
    """The time in the record `last`, with its date unless `first` has the same."""
    end, start = _MOMENT.search(last[:200]), _MOMENT.search(first[:200])
    if not end:
        return ""
    return end["clock"] if start and start["date"] == end["date"] else end[0]

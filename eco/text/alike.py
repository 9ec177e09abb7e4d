"""Which lines are alike, and which of those stand out. It reads no words, so it works in any language."""

from collections import Counter, defaultdict, deque
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import chain, compress, count
from operator import ne
from typing import TypeVar

from eco.text.long_text import batches
from eco.text.pattern import Pattern

_Item = TypeVar("_Item")

FEW = 8
FAR_OUT = 4
UNITS = ":})%mµunskKMGiB"
"""What may stand around a number."""

# The work on each distinct outline is slow, and this bounds it.
_MOST_OUTLINES = 6000
_DIGITS = b"0123456789abcdef"
_LETTERS = _DIGITS + b"ghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ" + bytes(range(0x80, 0x100))
_COMPARED_CHARACTERS = 300
# Lines handled at once. So few stay in the processor's cache, which halves the time.
_BATCH = 512
_SAMPLE = 400
_VALUE = Pattern(
    r"""(?x)
    (?<![^\s",=]) [^\s",=\d/\\@._]*+       # the start of a word
    (?: [\d/\\@] | [._]\w ) [^\s",=]*+     # that is a number, a path or a name: 12ms, src/app, a.png
    """
)
_HEADING_STARTS = ("==", "--", "##", "**", "__", "[lines ", "under ", "(in ")
_HEADING = Pattern(
    r"""(?x)
      [-=#*_]{2,}+ >? \ ++ (?![A-Z]++:) \S*? \w     # === worker-a, ==> a.log <==, but not --- PASS: TestA
    | (?=\S*[/.]) \S++ (?<=:) $                     # src/app.py:
    | \[lines\  | under\ \S++$ | \(in\ \S++$        # our own, for a source or a folder
    """
)


def parted(items: Iterable[_Item], keys: Iterable[Hashable]) -> list[list[_Item]]:
    parts: dict[Hashable, list[_Item]] = defaultdict(list)
    _file_under(parts, keys, items)
    return list(parts.values())


def _file_under(parts: dict[Hashable, list[_Item]], keys: Iterable[Hashable], items: Iterable[_Item]) -> None:
    """`parts[key].append(item)` for each pair, without a loop in Python."""
    deque(map(list.append, map(parts.__getitem__, keys), items), maxlen=0)


def by_outline(lines: Sequence[str] | bytes) -> list[list[int]]:
    """The positions of lines that differ only in digits and hex letters. Empty if they are too varied."""
    return _grouped(lines, _DIGITS)


def by_punctuation(lines: Sequence[str] | bytes) -> list[list[int]]:
    """The same for lines that differ in any letters, for those that `by_outline` finds too varied."""
    return _grouped(lines, _LETTERS)


def _joined_batches(lines: Sequence[str]) -> Iterator[bytes]:
    return ("\n".join(lines[start : start + _BATCH]).encode() for start in range(0, len(lines), _BATCH))


def _grouped(lines: Sequence[str] | bytes, ignored: bytes) -> list[list[int]]:
    groups: dict[Hashable, list[int]] = defaultdict(list)
    positions = count()
    for batch in batches(lines) if isinstance(lines, bytes) else _joined_batches(lines):
        _file_under(groups, batch.translate(None, ignored).split(b"\n"), positions)
        if len(groups) > _MOST_OUTLINES:
            return []
    return list(groups.values())


def shape_of(line: str) -> str:
    """The line with `*` for each value: `copied * to * in *`."""
    return " ".join(_VALUE.sub("*", line[:_COMPARED_CHARACTERS]).split())


def shapes_of(lines: Sequence[str]) -> list[str]:
    """Where many shapes differ only in a word or two, those are values too, such as a user's name."""
    shapes = list(map(shape_of, lines))
    words = {shape: words_of(shape) for shape in shapes}
    general = {}
    for family in parted(words, map(_family, words.values())):
        if len(family) <= FEW:
            continue
        uses = Counter(chain.from_iterable(set(words[shape]) for shape in family))
        for shape in family:
            masked = [word if uses[word] * 2 > len(family) else "\0" for word in words[shape]]
            if masked.count("\0") * 3 <= len(masked):
                general[shape] = " ".join(masked)
    sharing = Counter(general.values())
    return [general[shape] if sharing[general.get(shape, "")] > FEW else shape for shape in shapes]


def _family(words: list[str]) -> Hashable:
    return len(words), *[word for word in words if word != "*"][:2]


def merged(groups: Sequence[list[int]], keys: Iterable[Hashable]) -> list[list[int]]:
    """The groups that share a key, joined."""
    return [sorted(chain.from_iterable(part)) if part[1:] else part[0] for part in parted(groups, keys)]


def words_of(text: str) -> list[str]:
    return text.replace('"', " ").replace(",", " ").replace("=", " ").split()


def sampled(items: Sequence[_Item]) -> Sequence[_Item]:
    """A few hundred, evenly spread. An odd step is less likely to fall in with a cycle."""
    return items[:: len(items) // _SAMPLE | 1]


def columns_of(rows: Sequence[str], places: Sequence[int] | None = None) -> dict[int, list[str]]:
    """For lines that are alike: the word that each has at each of `places`, or at every place."""
    width = len(words_of(rows[0]))
    columns: dict[int, list[str]] = {place: [] for place in (range(width) if places is None else places)}
    for start in range(0, len(rows) if columns else 0, _BATCH):
        batch = rows[start : start + _BATCH]
        words = words_of(" ".join(batch))
        if len(words) != width * len(batch):
            words = [word for row in batch for word in [*words_of(row), *[""] * width][:width]]
        for place, column in columns.items():
            column += words[place::width]
    return columns


def is_settled(column: Sequence[str]) -> bool:
    """Whether it mostly holds one value or a few, as a state or a result does."""
    counts = Counter(column)
    is_few = len(counts) <= min(FEW, len(column) / FEW)
    return is_few or (len(column) >= FEW and max(counts.values()) >= 0.8 * len(column))


def odd_values(column: Sequence[str]) -> set[str]:
    """The rare values of a settled column."""
    counts = Counter(column)
    most = max(counts.values())
    return {value for value, uses in counts.items() if uses * 10 <= most}


def odd_rows(rows: Sequence[str]) -> list[int]:
    """Among lines that are alike, those with a rare value where the others agree."""
    places = [place for place, column in columns_of(sampled(rows)).items() if is_settled(column)]
    odd: set[int] = set()
    for column in columns_of(rows, places).values():
        if values := odd_values(column):
            odd.update(at for at, value in enumerate(column) if value in values)
    return sorted(odd)


def extreme_rows(rows: Sequence[str]) -> set[int]:
    """Among lines that are alike: a number far out, a measurement's least and most, a pair that disagrees."""
    extreme: set[int] = set()
    before: list[float] = []
    for column in columns_of(rows).values():
        try:
            numbers = [float(value.rstrip(UNITS)) for value in column]
        except ValueError:
            continue
        ranked = sorted(numbers)
        low, high = ranked[len(ranked) // 20], ranked[-1 - len(ranked) // 20]
        reach = (high - low) * FAR_OUT
        extreme.update(at for at, number in enumerate(numbers) if not low - reach <= number <= high + reach)
        if "." in column[0] and reach:
            extreme.update(map(numbers.index, (ranked[0], ranked[-1])))
        unequal = list(compress(range(len(rows)), map(ne, before, numbers)))
        if len(unequal) * 20 <= len(rows):
            extreme.update(unequal)
        before = numbers
    return extreme


def is_heading(line: str) -> bool:
    """Whether the lines below belong to it."""
    might_be = line.startswith(_HEADING_STARTS) or line.endswith(":")
    return might_be and bool(_HEADING.match(line))

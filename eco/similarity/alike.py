"""Two lines are alike if they have the same pattern: what is left when their values are masked.

How much counts as a value is the caller's choice. Each choice masks all that the one above it does:

    the line          copied 'my notes' to docs/a1.txt in 12ms
    Ignore.NUMBERS    copied 'my notes' to docs/a*.txt in *ms
    Ignore.NAMES      copied 'my notes' to * in *
    Ignore.QUOTES     copied * to * in *
    Ignore.WORDS      ' ' /.
"""

from collections import Counter, defaultdict, deque
from collections.abc import Hashable, Iterable, Iterator, Sequence
from enum import Enum, auto
from itertools import chain, compress, count
from operator import not_
from typing import TypeVar, assert_never

from msgspec import Struct

from eco.text.pattern import Pattern

_Item = TypeVar("_Item")

FEW = 8
"""Up to so many different values are a set of states, and more are data. A judgement."""

_COMPARED_CHARACTERS = 2000  # Lines that agree so far are taken to agree. This bounds the work on each.
_COMPARED_CHARACTERS_OF_MANY = 300
_MOST_ROUGH_GROUPS = 6000  # Finding the patterns of so many takes about a tenth of a second.
_BATCH_LINES = 512  # So few lines stay in the processor's cache, which was measured to halve the time.
_SAMPLE_SIZE = 400
_LEAST_LISTED = 3
_MOST_LISTED = 100  # Shared among the kinds: where there are only two, 50 lines of one are still rare.

_NUMBER = Pattern(r"0x[0-9a-f]+|\d+")
_NAME = Pattern(
    r"""(?x)
    (?<![^\s",=]) [^\s",=\d/\\@._]*+       # the start of a word
    (?: [\d/\\@] | [._]\w ) [^\s",=]*+     # that is a number, a path or a name: 12ms, src/app, a.png
    """
)
_QUOTE = Pattern(r"""'[^']*+'|"[^"]*+"|`[^`]*+`|‘[^’‘]*+’""")
_WORD = Pattern(r"\w+")
_HEX_DIGITS = b"0123456789abcdef"
_LETTERS = _HEX_DIGITS + b"ghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ" + bytes(range(0x80, 0x100))


class Ignore(Enum):
    NUMBERS = auto()
    NAMES = auto()
    """Also paths, and any word with a digit, a dot or an underscore in it."""
    QUOTES = auto()
    """Also whatever stands between quotation marks."""
    WORDS = auto()
    """All but the punctuation."""


class KindOfLine(Struct):
    example: bytes
    positions: list[int]
    """Those of its lines, up to where it proved to be common."""
    is_common: bool = False


def pattern_of(text: str, ignore: Ignore) -> str:
    """Return what the text has in common with all that are like it."""
    text = text[:_COMPARED_CHARACTERS]
    match ignore:
        case Ignore.NUMBERS:
            masked = _NUMBER.sub("*", text)
        case Ignore.NAMES:
            masked = _NAME.sub("*", text)
        case Ignore.QUOTES:
            masked = _NAME.sub("*", _QUOTE.sub("*", text))
        case Ignore.WORDS:
            masked = _WORD.sub("", text)
        case _:
            assert_never(ignore)
    return " ".join(masked.split())


def patterns_of(lines: Sequence[str]) -> list[str]:
    """Return each line's pattern without names, also masking plain words that prove to be values.

    One line cannot tell that "ann" is a value in `mail sent to ann today`. Nine lines that differ only in
    that word can. This is log template mining, much as Drain does it.
    """
    patterns = [pattern_of(line[:_COMPARED_CHARACTERS_OF_MANY], Ignore.NAMES) for line in lines]
    words = {pattern: words_of(pattern) for pattern in patterns}
    templates = {}
    for family in group_by(words, map(_length_and_opening, words.values())):
        if len(family) <= FEW:
            continue
        uses = Counter(chain.from_iterable(set(words[pattern]) for pattern in family))
        for pattern in family:
            template = [word if uses[word] * 2 > len(family) else "\0" for word in words[pattern]]
            if template.count("\0") * 3 <= len(template):  # Most of a template is fixed.
                templates[pattern] = " ".join(template)
    for pattern, its_words in words.items():
        if 0 < len(its_words) <= 2:  # Too short to be mostly fixed: `Volume: data` or `[database]`.
            templates[pattern] = " ".join([*its_words[:-1], _WORD.sub("\0", its_words[-1])])
    sharing = Counter(templates.values())
    common = {pattern: template for pattern, template in templates.items() if sharing[template] > FEW}
    return [common.get(pattern, pattern) for pattern in patterns]


def _length_and_opening(words: list[str]) -> Hashable:
    return len(words), *[word for word in words if word != "*"][:2]


def rough_groups(batches: Iterable[bytes], ignore: Ignore = Ignore.NUMBERS) -> list[list[int]]:
    """Return the positions of lines that are alike, for NUMBERS or WORDS. Empty if they are too varied.

    It deletes bytes instead of matching patterns, so it takes megabytes in milliseconds. A caller then needs
    the pattern of only one line of each group. `batches` hold a few whole lines each.
    """
    ignored = _LETTERS if ignore is Ignore.WORDS else _HEX_DIGITS
    groups: dict[Hashable, list[int]] = defaultdict(list)
    positions = count()
    for batch in batches:
        _append_each(groups, batch.translate(None, ignored).split(b"\n"), positions)
        if len(groups) > _MOST_ROUGH_GROUPS:
            return []
    return list(groups.values())


def first_of_each_kind(batches: Iterable[bytes], ignore: Ignore) -> list[KindOfLine]:
    """Do what `rough_groups` does in half the time, by no longer listing a kind once it is common."""
    ignored = _LETTERS if ignore is Ignore.WORDS else _HEX_DIGITS
    kinds: dict[bytes, KindOfLine] = {}
    common: set[bytes] = set()
    start = 0
    for batch in batches:
        keys = batch.translate(None, ignored).split(b"\n")
        if not common.issuperset(keys):
            lines: list[bytes] = []
            most_listed = max(_LEAST_LISTED, _MOST_LISTED // max(len(kinds), 1))
            for at in compress(count(), map(not_, map(common.__contains__, keys))):
                if not (kind := kinds.get(keys[at])):
                    lines = lines or batch.split(b"\n")
                    kind = kinds[keys[at]] = KindOfLine(lines[at], [])
                kind.positions.append(start + at)
                if len(kind.positions) > most_listed:
                    kind.is_common = True
                    common.add(keys[at])
        if len(kinds) > _MOST_ROUGH_GROUPS:
            return []
        start += len(keys)
    return list(kinds.values())


def in_batches(lines: Sequence[str]) -> Iterator[bytes]:
    """Yield the lines in the form that `rough_groups` takes."""
    for start in range(0, len(lines), _BATCH_LINES):
        yield "\n".join(lines[start : start + _BATCH_LINES]).encode()


def group_by(items: Iterable[_Item], keys: Iterable[Hashable]) -> list[list[_Item]]:
    """Return the items of each key, in the order in which the keys first come."""
    groups: dict[Hashable, list[_Item]] = defaultdict(list)
    _append_each(groups, keys, items)
    return list(groups.values())


def _append_each(
    groups: dict[Hashable, list[_Item]], keys: Iterable[Hashable], items: Iterable[_Item]
) -> None:
    """Do `groups[key].append(item)` for each pair, without a loop in Python."""
    deque(map(list.append, map(groups.__getitem__, keys), items), maxlen=0)


def merge_groups(groups: Sequence[list[int]], keys: Iterable[Hashable]) -> list[list[int]]:
    """Join the groups of positions that share a key."""
    merged = []
    for same in group_by(groups, keys):
        merged.append(sorted(chain.from_iterable(same)) if len(same) > 1 else same[0])
    return merged


def occurrences(kinds: Iterable[Hashable]) -> list[int]:
    """Return, for each item, how many of its kind came before it."""
    seen: Counter[Hashable] = Counter()
    counts = []
    for kind in kinds:
        counts.append(seen[kind])
        seen[kind] += 1
    return counts


def words_of(text: str) -> list[str]:
    """Split a line into its columns: `a=1, b="x"` has four."""
    return text.replace('"', " ").replace(",", " ").replace("=", " ").split()


def sampled(items: Sequence[_Item]) -> Sequence[_Item]:
    """Return a few hundred items, evenly spread. An odd step is less likely to fall in with a cycle."""
    return items[:: len(items) // _SAMPLE_SIZE | 1]


def columns_of(rows: Sequence[str], places: Sequence[int] | None = None) -> dict[int, list[str]]:
    """For lines that are alike, return the word that each has at each of `places`, or at every place."""
    if len(rows[0]) > _COMPARED_CHARACTERS:
        rows = [row[:_COMPARED_CHARACTERS] for row in rows]
    width = len(words_of(rows[0]))
    columns: dict[int, list[str]] = {place: [] for place in (range(width) if places is None else places)}
    if not columns:
        return columns
    for start in range(0, len(rows), _BATCH_LINES):
        batch = rows[start : start + _BATCH_LINES]
        words = words_of(" ".join(batch))
        if len(words) != width * len(batch):  # Some row is longer or shorter: cut or pad each.
            words = [word for row in batch for word in [*words_of(row), *[""] * width][:width]]
        for place, column in columns.items():
            column += words[place::width]
    return columns

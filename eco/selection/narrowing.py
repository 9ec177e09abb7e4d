"""Finds the few hundred lines of a very long text that could be shown, with no work in Python on the rest.

They are both ends, the lines of rare kinds, and the likely errors with what is around them. One pass sorts
the lines into kinds, so that only the first of each kind has to be searched for an error word. Where the
kinds are too many, all the text is searched instead.
"""

from collections.abc import Iterable, Sequence
from itertools import islice

from eco.lines import KeptLines, Line, Omitted, sources_of, texts_of
from eco.similarity.alike import Ignore, KindOfLine, first_of_each_kind, rough_groups
from eco.similarity.odd import odd_line_pattern
from eco.similarity.thinning import thin
from eco.text import readable
from eco.text.long_text import LongText
from eco.text.severity import GRAVE_STEMS

# Judgements. Together they leave a few times as many lines as any budget can show.
_FIRST_LINES = 60
_LAST_LINES = 120
_MOST_RARE = 80
_MOST_OF_A_STEM = 16
_LINES_ABOVE_ERROR = 2
_LINES_BELOW_ERROR = 4
_MOST_FILTERED_LINES = 500
_SAMPLED_BATCHES = 20
_LONGEST_ROW = 1000  # A longer line is no row of a table.


def narrowed_lines(lines: Sequence[Line]) -> list[Line]:
    """Return the lines with a gap for each stretch that is not worth reading."""
    texts = texts_of(lines)
    long_text = texts if isinstance(texts, LongText) else LongText("\n".join([*texts, ""]).encode())
    positions = _worth_reading(long_text)
    if not isinstance(lines, KeptLines):
        positions.update(islice((at for at, line in enumerate(lines) if line.by), _MOST_FILTERED_LINES))
    narrowed: list[Line] = []
    done = 0
    for at in [*sorted(positions), len(lines)]:
        if at > done and (sources := sources_of(lines[done:at])):
            narrowed.append(Omitted.counting(sources, may_hold_more_errors=True))
        if at < len(lines):
            narrowed.append(lines[at])
        done = at + 1
    return narrowed


def _worth_reading(text: LongText) -> set[int]:
    if kinds := first_of_each_kind(text.batches, Ignore.NUMBERS):
        errors = _errors_among_kinds(kinds)
        odd = _odd_rows_of_a_table(text)
    else:
        kinds = first_of_each_kind(text.batches, Ignore.WORDS)
        errors = _errors_anywhere(text)
        odd = []
    rare = sorted(at for kind in kinds if not kind.is_common for at in kind.positions)
    wanted = {*range(_FIRST_LINES), *range(len(text) - _LAST_LINES, len(text))}
    wanted.update(_at_both_ends(rare, _MOST_RARE), _at_both_ends(odd, _MOST_RARE))
    for at in errors:
        wanted.update(range(at - _LINES_ABOVE_ERROR, at + _LINES_BELOW_ERROR + 1))
    return {at for at in wanted if 0 <= at < len(text)}


def _errors_among_kinds(kinds: Sequence[KindOfLine]) -> list[int]:
    """Return the first and last few lines with each stem, of those that are the first of their kind."""
    examples = [kind.example.lower() for kind in kinds]
    errors = []
    for stem in map(str.encode, GRAVE_STEMS):
        found = [kind.positions[0] for kind, example in zip(kinds, examples, strict=True) if stem in example]
        errors += _at_both_ends(found, _MOST_OF_A_STEM)
    return errors


def _errors_anywhere(text: LongText) -> list[int]:
    """Return the first and last few lines with each stem."""
    batches = list(zip(text.starts, map(bytes.lower, text.batches), strict=False))
    errors = []
    for stem in map(str.encode, GRAVE_STEMS):
        first = list(islice(_lines_holding(stem, batches), _MOST_OF_A_STEM))
        if len(first) < _MOST_OF_A_STEM:
            errors += first
        else:
            errors += first[: _MOST_OF_A_STEM // 2]
            errors += islice(_lines_holding(stem, batches[::-1], backwards=True), _MOST_OF_A_STEM // 2)
    return errors


def _lines_holding(
    stem: bytes, batches: Iterable[tuple[int, bytes]], *, backwards: bool = False
) -> Iterable[int]:
    for start, batch in batches:
        if stem in batch:
            found = [at for at, line in enumerate(batch.split(b"\n"), start) if stem in line]
            yield from reversed(found) if backwards else found


def _odd_rows_of_a_table(text: LongText) -> list[int]:
    """Where most lines are of one kind, return those of them that have a value which a sample calls rare."""
    sample = b"\n".join(text.batches[:: len(text.batches) // _SAMPLED_BATCHES + 1])
    lines = sample.split(b"\n")
    rows = [lines[at] for at in max(rough_groups([sample]), key=len, default=[])]
    if len(rows) * 2 <= len(lines) or len(rows[0]) > _LONGEST_ROW:
        return []
    odd_line = odd_line_pattern(list(map(readable, rows)))

    odd = []
    for start, batch in zip(text.starts, text.batches, strict=False):
        if odd_line.search(f"\n{readable(batch)}"):
            lines = batch.split(b"\n")
            # With a known row in front, the first group is that of the rows.
            like_rows = [at - 1 for at in rough_groups([rows[0], batch])[0][1:]]
            odd += [start + at for at in like_rows if odd_line.match(f"\n{readable(lines[at])}")]
    return odd


def _at_both_ends(positions: list[int], most: int) -> list[int]:
    return [positions[at] for at in thin(len(positions), head=most // 2, tail=most // 2)]

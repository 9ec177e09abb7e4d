"""Finds the few hundred lines of a very long text that could be shown, with no work in Python on the rest."""

from collections.abc import Iterator, Sequence

from eco.text.alike import FEW, by_outline, by_punctuation, odd_rows, sampled

_FIRST, _LAST = 60, 200
_MOST_RARE = 120
_MOST_OF_A_STEM = 24
_BATCH = 128
_BEFORE, _AFTER = 2, 4
_STEMS = (b"error", b"fail", b"fatal", b"panic", b"exception")


def narrowed(lines: Sequence[str]) -> list[int]:
    """The positions of both ends, of rare lines, and of likely errors with what is around them."""
    sample = sampled(lines)
    is_varied = len(by_outline(sample)) * 3 > len(sample) * 2
    outlines = [] if is_varied else by_outline(lines)
    # Where even the punctuation of a sample is varied, thousands of lines would count as rare.
    groups = outlines or (by_punctuation(lines) if len(by_punctuation(sample)) * 4 < len(sample) else [])
    if outlines:  # One line of each outline stands for the rest.
        searched = sorted({at for group in groups for at in (group[0], group[-1])})
        errors = [searched[at] for at in _likely_errors([lines[at] for at in searched])]
    else:
        errors = list(_likely_errors(lines))
    few = max(FEW, _MOST_RARE // max(len(groups), 1))
    rare = _at_both_ends(sorted(at for group in groups if len(group) <= few for at in group), _MOST_RARE)
    commonest = max(outlines, key=len, default=[])
    if len(commonest) * 2 > len(lines):
        rare += _at_both_ends([commonest[at] for at in odd_rows([lines[at] for at in commonest])], _MOST_RARE)
    around = (near for at in errors for near in range(at - _BEFORE, at + _AFTER + 1))
    wanted = {*range(_FIRST), *rare, *around, *range(len(lines) - _LAST, len(lines))}
    return sorted(at for at in wanted if 0 <= at < len(lines))


def _at_both_ends(positions: list[int], most: int) -> list[int]:
    return positions if len(positions) <= most else [*positions[: most // 2], *positions[-most // 2 :]]


def _likely_errors(lines: Sequence[str]) -> Iterator[int]:
    """The first and last few lines with each stem. Lines are read one by one only in a batch that has one."""
    batches: dict[bytes, list[int]] = {stem: [] for stem in _STEMS}
    for start in range(0, len(lines), _BATCH):
        text = "\n".join(lines[start : start + _BATCH]).encode().lower()
        for stem in filter(text.__contains__, _STEMS):
            batches[stem].append(start)
    for stem, starts in batches.items():
        word, chosen = stem.decode(), _at_both_ends(starts, _MOST_OF_A_STEM)
        found = [
            at
            for start in chosen
            for at, line in enumerate(lines[start : start + _BATCH], start)
            if word in line.lower()
        ]
        yield from _at_both_ends(found, _MOST_OF_A_STEM)

"""What can be told of each line of a long text: its shape, how rare that is, and any trouble."""

from collections.abc import Iterator, Sequence
from itertools import islice

from msgspec import Struct

from eco.text.alike import FEW, by_outline, by_punctuation, merged, odd_rows, shapes_of
from eco.text.severity import Severity, severities_of

_MOST_LINES = 4000
_FIRST, _LAST = 100, 600
_MOST_OF_A_KIND = 250
_BEFORE, _AFTER = 2, 4
_LEAST_ALIKE = 20
_STEMS = (b"error", b"fail", b"fatal", b"panic", b"exception")


class Line(Struct, frozen=True):
    shape: str
    alike: int
    """How many lines have that shape. One with an odd value counts as alone."""
    severity: Severity


class Survey(Struct, frozen=True):
    lines: dict[int, Line]
    """By position, in order. Of a very long text, only those that could be shown."""
    errors: Sequence[int]
    """The positions of the errors that were seen."""
    is_uniform: bool


def survey(lines: Sequence[str]) -> Survey:
    outlines = by_outline(lines)
    if not outlines:
        return _survey_of_part(lines)
    firsts = [lines[group[0]] for group in outlines]
    shapes, severities = shapes_of(firsts), severities_of(firsts)
    kinds = list(dict.fromkeys(zip(shapes, severities, strict=True)))
    groups = merged(outlines, zip(shapes, severities, strict=True))
    is_whole = len(lines) <= _MOST_LINES
    least_alike = _LEAST_ALIKE if is_whole else len(lines) / FEW
    found: dict[int, Line] = {}
    for (shape, severity), group in zip(kinds, groups, strict=True):
        listed = group if is_whole else [*group[:FEW], *group[-FEW:]]
        found |= dict.fromkeys(listed, Line(shape, len(group), severity))
        if len(group) >= least_alike and len(odd := odd_rows([lines[at] for at in group])) * 10 <= len(group):
            found |= {group[at]: Line(f"{shape} {at}", 1, severity) for at in odd[:_MOST_OF_A_KIND]}
    if not is_whole:
        found = _with_surroundings(found, lines, dict(zip(kinds, groups, strict=True)))
    errors = [
        at
        for (_, severity), group in zip(kinds, groups, strict=True)
        if severity is Severity.ERROR
        for at in group
    ]
    commonest = sorted(map(len, groups))[-3:]
    return Survey(dict(sorted(found.items())), sorted(errors), sum(commonest) >= 0.8 * len(lines))


def _with_surroundings(
    found: dict[int, Line], lines: Sequence[str], groups: dict[tuple[str, Severity], list[int]]
) -> dict[int, Line]:
    """The rarest lines, the ends of the text, and errors with what is around them."""
    errors = sorted(at for at, line in found.items() if line.severity is Severity.ERROR)
    rarest = sorted(found, key=lambda at: (found[at].alike, -at))[: 4 * _MOST_OF_A_KIND]
    wanted = {*rarest, *_ends_and_around([*errors[:_MOST_OF_A_KIND], *errors[-_MOST_OF_A_KIND:]], len(lines))}
    known: dict[int, Line] = {}
    for (shape, severity), group in groups.items():
        known |= dict.fromkeys(wanted.intersection(group), Line(shape, len(group), severity))
    return known | {at: found[at] for at in wanted if at in found}


def _survey_of_part(lines: Sequence[str]) -> Survey:
    """For lines too varied to sort: both ends, the first and last errors, and those of odd punctuation."""
    groups = sorted(by_punctuation(lines), key=len)
    odd = islice((at for group in groups if len(group) <= FEW for at in group), _MOST_OF_A_KIND)
    positions = sorted({*odd, *_ends_and_around(list(_likely_errors(lines)), len(lines))})
    part = survey([lines[at] for at in positions])
    found = {positions[at]: line for at, line in part.lines.items()}
    return Survey(found, [positions[at] for at in part.errors], part.is_uniform)


def _likely_errors(lines: Sequence[str]) -> Iterator[int]:
    """The first and last few lines with each stem."""
    text = "\n".join(lines).encode().lower()
    offsets = []
    for stem in _STEMS:
        start, stop = 0, len(text)
        for _ in range(_MOST_OF_A_KIND // FEW):
            if (start := text.find(stem, start, stop) + 1) == 0:
                break
            stop = max(text.rfind(stem, start, stop), start)
            offsets += [start, stop]
    position = done = 0
    for offset in sorted(offsets):
        position += text.count(b"\n", done, offset)
        done = offset
        yield position


def _ends_and_around(errors: Sequence[int], length: int) -> set[int]:
    around = (near for at in errors for near in range(at - _BEFORE, at + _AFTER + 1))
    return {at for at in (*range(_FIRST), *around, *range(length - _LAST, length)) if 0 <= at < length}

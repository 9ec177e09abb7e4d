"""The errors, warnings and odd lines in output that nothing recognised."""

from collections.abc import Sequence

from msgspec.structs import replace

from eco.filters.logs.messages import parted
from eco.filters.logs.outlines import by_outline
from eco.filters.logs.templates import templates_of
from eco.recogniser import MAX_PARSED_LINES
from eco.shapes.excerpt import Trouble
from eco.shapes.log import Template
from eco.text.severity import Severity, suspects

_READ_AT_EACH_END = 100
_MOST_ODD_LINES = 20
_ODD_LINES_ALIKE = 5


def trouble_in(lines: Sequence[str], span: range, room: int) -> Trouble:
    """Errors are as they stand if there are at most `room` distinct ones. The rest is merged as in a log."""
    indices = [span[at] for at in suspects(lines[span.start : span.stop])]
    templates, unread = _templates(lines, indices), 0
    if not templates:
        ends = sorted({*indices[:_READ_AT_EACH_END], *indices[-_READ_AT_EACH_END:]})
        templates = _templates(lines, ends)
        unread = len(indices) - len(ends) * bool(templates)
    errors = [template for template in templates if template.severity is Severity.ERROR]
    positions = [at for error in errors for at in error.positions]
    if len({lines[at] for at in positions}) <= room:
        equal = parted(positions, map(lines.__getitem__, positions))
        errors = [Template(lines[same[0]], same, Severity.ERROR) for same in equal]
    warnings = [template for template in templates if template.severity is Severity.WARNING]
    return Trouble(errors, warnings, _odd_lines(lines, span), unread)


def _templates(lines: Sequence[str], indices: Sequence[int]) -> list[Template]:
    """Empty if the lines are too varied."""
    texts = [lines[index] for index in indices]
    return [
        replace(template, positions=[indices[at] for at in template.positions])
        for template in templates_of(texts, by_outline(texts))
    ]


def _odd_lines(lines: Sequence[str], span: range) -> list[int]:
    """In output that mostly repeats itself, the lines that break the pattern."""
    groups = by_outline(lines).values() if len(lines) <= MAX_PARSED_LINES else ()
    odd = [at for found in groups for at in (found if len(found) <= _ODD_LINES_ALIKE else found[:1])]
    odd = [at for at in odd if at in span and lines[at].strip()]
    return odd if len(odd) <= _MOST_ODD_LINES else []

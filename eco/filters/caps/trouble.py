"""The errors and warnings in output that nothing recognised."""

from collections.abc import Sequence

from msgspec.structs import replace

from eco.filters.logs.messages import parted
from eco.filters.logs.outlines import by_outline
from eco.filters.logs.templates import templates_of
from eco.severity import Severity, suspects
from eco.shapes.log import Template


def trouble_in(lines: Sequence[str], span: range, room: int) -> list[Template]:
    """Errors are as they stand if there are at most `room` distinct ones. The rest is merged as in a log."""
    indices = [span[at] for at in suspects(lines[span.start : span.stop])]
    texts = [lines[index] for index in indices]
    templates = [
        replace(template, positions=[indices[at] for at in template.positions])
        for template in templates_of(texts, by_outline(texts))
    ]
    errors = [template for template in templates if template.severity is Severity.ERROR]
    positions = [at for error in errors for at in error.positions]
    if len({lines[at] for at in positions}) <= room:
        equal = parted(positions, map(lines.__getitem__, positions))
        errors = [Template(lines[same[0]], same, Severity.ERROR) for same in equal]
    return errors + [template for template in templates if template.severity is Severity.WARNING]

"""Finds every diagnostic in an output, and gathers those of one run."""

from collections.abc import Iterator, Sequence
from itertools import pairwise, takewhile

from eco.command.programs import Role, role_of
from eco.filters.diagnostics import framed, located, native, stylish
from eco.recogniser import Claim, Output
from eco.shapes.diagnostics import Diagnostics, Problem
from eco.text.pattern import Pattern
from eco.text.scanning import scan

FORMS = (
    *(
        native.COMPILER,
        native.LINKER,
        located.PYTHON_WARNING,
        located.MAVEN,
        located.LOCATED,
        stylish.STYLISH,
    ),
    *(framed.ARROW, framed.ESBUILD, framed.OXLINT, framed.BIOME, framed.WEBPACK),
)
_TRAILER = Pattern(
    r"\s*+$|-{20,}+$|Some errors have detailed explanations|For more information about (?:an|this) error, try"
)
# A build prints its steps between these, where a linter prints everything at once.
_BUILT = Pattern(r"\.(?:[ch](?:c|h|pp|xx)?|cu|mm?|rs|java)$")
_DIVIDER = ("===", "---", "###")


def diagnostic_claims(output: Output) -> Iterator[Claim]:
    lines = output.lines
    may_hold_hits = any(role_of(part.program) is Role.GREP and not part.fed for part in output.command.parts)
    forms = [form for form in FORMS if not (may_hold_hits and form is located.LOCATED)]
    headers = list(scan(lines, forms))
    indices: list[int] = []
    problems: list[Problem] = []
    limits = [*(span.start for span, _, _ in headers[1:]), len(lines)]
    for (span, form, header), limit in zip(headers, limits, strict=False):
        found, taken = form.read(header, lines[span.stop : limit])
        end = span.stop + taken
        while end < limit and _TRAILER.match(lines[end]):
            end += 1
        if indices and not _is_same_run(problems[-1], lines[indices[-1] + 1 : span.start], found[0]):
            yield _claim(indices, problems)
            indices, problems = [], []
        indices += range(span.start, end)
        if end < limit and lines[end].startswith("error: aborting due to"):
            indices += takewhile(lambda at: _TRAILER.match(lines[at]), range(end + 1, limit))
        problems += found
    if indices:
        yield _claim(indices, problems)


def _is_same_run(last: Problem, between: Sequence[str], following: Problem) -> bool:
    if not between:
        return True
    are_built = _BUILT.search(last.path) and _BUILT.search(following.path)
    return bool(are_built) and not any(line.startswith(_DIVIDER) for line in between)


def _claim(indices: list[int], problems: list[Problem]) -> Claim:
    starts = [
        at for at, problem in enumerate(problems) if not at or not _is_note_on(problems[at - 1], problem)
    ]
    noted = [
        native.with_notes(problems[start], problems[start + 1 : end]) if end > start + 1 else problems[start]
        for start, end in pairwise([*starts, len(problems)])
    ]
    return Claim(indices, Diagnostics(noted))


def _is_note_on(last: Problem, note: Problem) -> bool:
    """A compiler's note explains what came before. mypy's may stand alone, and shellcheck's always does."""
    if not note.message.startswith("note: ") or "[SC" in note.message:
        return False
    return (last.path, last.line) == (note.path, note.line) or not note.path.endswith((".py", ".pyi"))

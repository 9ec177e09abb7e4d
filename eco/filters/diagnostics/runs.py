"""Finds every diagnostic in an output, and claims those of one run of a tool together.

Problems are merged only within a run. Otherwise, in `lint; fix; lint`, what was found before the fix could
not be told from what was found after it.
"""

from collections.abc import Iterator, Sequence
from itertools import takewhile

from msgspec import Struct

from eco.command.programs import Role, role_of
from eco.filters.diagnostics import framed, located, native, stylish
from eco.filters.diagnostics.form import DiagnosticFormat
from eco.recogniser import Claim, Output
from eco.shapes.diagnostics import Diagnostics, Problem
from eco.shapes.fitting import REPORT_CHARACTERS
from eco.shapes.test_report import LONG_MESSAGE_CHARACTERS
from eco.text.pattern import Pattern
from eco.text.scanning import scan

FORMS = (
    native.COMPILER,
    native.LINKER,
    located.PYTHON_WARNING,
    located.MAVEN,
    located.LOCATED,
    stylish.STYLISH,
    framed.ARROW,
    framed.ESBUILD,
    framed.OXLINT,
    framed.BIOME,
    framed.WEBPACK,
)
"""Where two match the same line, the earlier has it."""

# What may follow a diagnostic and says nothing: a blank line, a ruler, or rustc's advice
_TRAILER = Pattern(
    r"\s*+$|-{20,}+$|Some errors have detailed explanations|For more information about (?:an|this) error, try"
)
_COMPILED_FILE = Pattern(r"\.(?:[ch](?:c|h|pp|xx)?|cu|mm?|rs|java)$")
_DIVIDERS = ("===", "---", "###")
_RUNTIME_WARNING = Pattern(r"\w++(?<=Warning): ")  # DeprecationWarning: old
_FEW_PROBLEMS = 20  # A run with no more needs little room, and gets no share of it. A judgement.
_COMPARED_WARNINGS = 10  # This bounds the work on each. A judgement.


class _Found(Struct, frozen=True):
    """The problems that were read from some lines."""

    indices: list[int]
    problems: list[Problem]


def diagnostic_claims(output: Output) -> Iterator[Claim]:
    runs: list[_Found] = []
    for found in _find_diagnostics(output.lines, _forms_for(output)):
        if runs and _goes_on(runs[-1], found, output.lines):
            runs[-1].indices.extend(found.indices)
            runs[-1].problems.extend(found.problems)
        else:
            runs.append(found)
    long_runs = sum(len(run.problems) > _FEW_PROBLEMS for run in runs)
    characters_each = REPORT_CHARACTERS // max(long_runs, 1)
    for run in runs:
        yield Claim(run.indices, Diagnostics(_attach_notes(run.problems), characters_each))


def _forms_for(output: Output) -> Sequence[DiagnosticFormat]:
    """If the command also searches files, `file:line: text` may be a hit, and is left alone."""
    if any(role_of(part.program) is Role.GREP and not part.fed for part in output.command.parts):
        return [form for form in FORMS if form is not located.LOCATED]
    return FORMS


def _find_diagnostics(lines: Sequence[str], forms: Sequence[DiagnosticFormat]) -> Iterator[_Found]:
    headers = list(scan(lines, forms))
    limits = [span.start for span, _, _ in headers[1:]] + [len(lines)]
    for (span, form, header), limit in zip(headers, limits, strict=False):
        reading = form.read(header, lines[span.stop : limit])
        end = span.stop + reading.lines_taken
        end += len(_trailers_in(lines, range(end, limit)))
        indices = list(range(span.start, end))
        if end < limit and lines[end].startswith("error: aborting due to"):
            indices += _trailers_in(lines, range(end + 1, limit))  # rustc's total stays, but not its advice.
        yield _Found(indices, reading.problems)


def _trailers_in(lines: Sequence[str], span: range) -> list[int]:
    """Return the first lines of the span, as far as they are trailers."""
    return list(takewhile(lambda at: _TRAILER.match(lines[at]), span))


def _goes_on(run: _Found, following: _Found, lines: Sequence[str]) -> bool:
    """Tell whether the next diagnostic is of the same run.

    A linter prints all its problems at once. A build prints its steps between them, and a program its
    own output between its warnings.
    """
    between = lines[run.indices[-1] + 1 : following.indices[0]]
    if not between:
        return True
    if _repeats_a_warning(run, following.problems[0]):
        return True
    if any(line.startswith(_DIVIDERS) for line in between):
        return False
    return all(_COMPILED_FILE.search(each.path) for each in (run.problems[-1], following.problems[0]))


def _repeats_a_warning(run: _Found, problem: Problem) -> bool:
    """Tell whether a running program has given a long warning again, as Python does for each test."""
    if len(problem.message) < LONG_MESSAGE_CHARACTERS or not _RUNTIME_WARNING.match(problem.message):
        return False
    return any(earlier.message == problem.message for earlier in run.problems[-_COMPARED_WARNINGS:])


def _attach_notes(problems: list[Problem]) -> list[Problem]:
    """Return the problems with each note made part of the one that it explains."""
    families: list[list[Problem]] = []
    for problem in problems:
        if families and _is_note_on(families[-1][-1], problem):
            families[-1].append(problem)
        else:
            families.append([problem])
    return [native.with_notes(first, notes) if notes else first for first, *notes in families]


def _is_note_on(previous: Problem, problem: Problem) -> bool:
    """A compiler's note explains what came before it. mypy's does only if it is about the same line."""
    if not problem.message.startswith("note: "):
        return False
    if "[SC" in problem.message:  # For shellcheck, a note is a mild problem of its own.
        return False
    if problem.path.endswith((".py", ".pyi")):
        return (previous.path, previous.line) == (problem.path, problem.line)
    return True

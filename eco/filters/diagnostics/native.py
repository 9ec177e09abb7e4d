"""What gcc, clang and the linker print around a diagnostic, and which notes belong to which."""

from collections.abc import Sequence
from itertools import groupby

from msgspec.structs import replace

from eco.filters.diagnostics.body import DiagnosticBody
from eco.filters.diagnostics.form import PATH, DiagnosticFormat
from eco.shapes.diagnostics import Problem, is_error_message
from eco.text.pattern import Match, Pattern

_SYSTEM = Pattern(r"/usr/(?!src/)|/opt/(?:homebrew|rh)/|.*(?:/include/c\+\+/|\.sdk/|\.xctoolchain/)")
_CONTEXT = (
    r"(?:In file included| {16}) from .*+|    inlined from .*+"
    r"|In (?:[a-z]++ ){1,3}[‘'].*+"  # In member function ‘f’,
    rf"|{PATH}: (?:In [a-z]|At top level|At global scope).*+"  # a.c: In function ‘f’:
    rf"|{PATH}:\d++(?::\d++)?:   [a-z].*+(?:\n ++\d*+ \|.*+)*+"  # a.cc:9:5:   required from here
)
# The place in `a.cc:9:5:   required from here` or `inlined from ‘f’ at a.cc:9:5:`
_ORIGIN = Pattern(
    rf"(?m)(?:^|inlined from .* at )(?P<path>{PATH}):(?P<line>\d++):(?P<column>\d++)(?::   [a-z]|[:,]$)"
)
_INCLUDER = Pattern(r"(?m)^(?:In file included| {16}) from (\S+?:\d++)")
_FUNCTION = Pattern(r"(?m): In (?:[a-z]++ )*?function ([‘'][^\n]{1,60}[’']):$")
_INSTANTIATION = Pattern(r"note: (?:in instantiation of|while substituting|in call to|while checking)")
_CANDIDATE = Pattern(r"note: (?:candidate|there (?:are|is) \d++ candidate)")
_REASON = Pattern(r"note: (?:  |template argument deduction)")
_ASIDE = Pattern(r"note: (?:each undeclared identifier|\(skipping \d++ context)")
_POINTER = Pattern(r"note: (?:declared here|in definition of macro|expanded from macro)")


def _read(header: Match, lines: Sequence[str]) -> tuple[list[Problem], int]:
    context, message = header["context"], header["message"]
    body = DiagnosticBody(lines, header["line"])
    # gcc's labels repeat the types in the message. Its insertions start with a plus.
    if any(" | " in line for line in lines[: body.length]):
        body.details = [detail for detail in body.details if detail.startswith("+")]
    problem = body.problem(header, message)
    if message.startswith("note"):
        problem = replace(problem, excerpt=body.code)
    elif problem.excerpt and (function := _FUNCTION.search(context)):
        problem = replace(problem, excerpt=f"in {function[1]}: {problem.excerpt}")
    if problem.excerpt and not _SYSTEM.match(problem.path) and (chain := _INCLUDER.findall(context)):
        problem = replace(problem, excerpt=f"{problem.excerpt} (included from {', '.join(chain)})")
    if context:
        problem = replace(problem, omitted=(*problem.omitted, "include and instantiation chains"))
    origins = [] if message.startswith("note") else list(_ORIGIN.finditer(context))
    if own := next((origin for origin in origins if not _SYSTEM.match(origin["path"])), None):
        problem = _required_from(problem, Problem(own["path"], own["line"], own["column"], ""))
    return [problem], body.length


def _required_from(problem: Problem, origin: Problem) -> Problem:
    """An error inside a library's template is the fault of the line that used the template."""
    if not _SYSTEM.match(problem.path):
        return replace(problem, details=(*problem.details, f"required from {_place(origin)}"))
    excerpt = (origin.excerpt or f"in {_place(problem)}") if is_error_message(problem.message) else ""
    return replace(problem, path=origin.path, line=origin.line, column=origin.column, excerpt=excerpt)


def with_notes(problem: Problem, notes: Sequence[Problem]) -> Problem:
    """The notes that say how to fix it, as its details. A library's rejected overloads do not."""
    details, omitted = list(problem.details), list(problem.omitted)
    in_library_candidate = False
    for note in notes:
        is_system = bool(_SYSTEM.match(note.path))
        omitted += note.omitted
        if not _REASON.match(note.message):
            in_library_candidate = is_system and bool(_CANDIDATE.match(note.message))
        if _INSTANTIATION.match(note.message) and _SYSTEM.match(problem.path):
            omitted.append("include and instantiation chains")
            problem = problem if is_system else _required_from(problem, note)
        elif in_library_candidate or (is_system and _POINTER.match(note.message)):
            omitted.append("notes on library code")
        elif not _ASIDE.match(note.message):
            details += [_note_line(note, problem), *note.details]
    return replace(
        problem, details=tuple(line for line, _ in groupby(details)), omitted=tuple(dict.fromkeys(omitted))
    )


def _note_line(note: Problem, problem: Problem) -> str:
    """A note that names nothing, such as "declared here", says it all in its code."""
    names_nothing = note.excerpt and not set(note.message) & set("'‘[")
    text = f"{note.message}: {note.excerpt}" if names_nothing else note.message
    if note.path != problem.path:
        return f"{_place(note)}: {text}"
    return text.removeprefix("note: ") if note.line == problem.line else f"{note.line}: {text}"


def _place(problem: Problem) -> str:
    return f"{problem.path}:{problem.line}"


def _read_linker(header: Match, lines: Sequence[str]) -> tuple[list[Problem], int]:
    """Without debug information there is no line, and the function is the place."""
    rows = zip(*map(header.captures, ("path", "line", "message")), strict=True)
    function = f"in {header['function']}"
    return [
        Problem(path, line or function, "", text, (function,) if line else (), omitted=("object files",))
        for path, line, text in rows
    ], 0


# a.c:3:5: error: text, below any lines that say how the compiler got there
COMPILER = DiagnosticFormat(
    (": error: ", ": warning: ", ": note: ", ": fatal error: "),
    Pattern(
        rf"(?m)^(?P<context>(?:(?:{_CONTEXT})\n)*+)(*SKIP)(?P<path>{PATH})(?<!\.pyi?)"
        r":(?P<line>\d++):(?P<column>\d++): "
        r"(?P<message>(?:(?:fatal )?error|warning|note): .*+)"
    ),
    _read,
)
# ld: a.o: in function `main':
# a.c:(.text+0x1): undefined reference to `go'
LINKER = DiagnosticFormat(
    (": in function `",),
    Pattern(
        r"(?m)^\S*ld(?:\.\w++)?: [^`\n]++(?<=: in function )`(?P<function>.+)':"
        rf"(?:\n(?:\S*ld(?:\.\w++)?: )?+(?P<path>{PATH}):(?P<line>\d*+):?"
        r"(?:\(\S+?\):)? (?P<message>(?!in function)[a-z].++))++"
    ),
    _read_linker,
)

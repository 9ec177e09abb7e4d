"""What gcc, clang and the linker print around a diagnostic, and which of its notes are worth showing.

Above a diagnostic, the compiler says how it got there. This is the diagnostic's *context*:

    In file included from a.cc:1:
    /usr/include/c++/12/bits/stl_algo.h: In instantiation of ‘void std::sort(...)’:
    a.cc:9:5:   required from here
    /usr/include/c++/12/bits/stl_algo.h:1938:50: error: no match for ‘operator-’

An error like that one, inside a library's template, is shown at the project's line that used it: a.cc:9:5.
"""

from collections.abc import Sequence
from itertools import groupby

from msgspec.structs import replace

from eco.filters.diagnostics.body import DiagnosticBody
from eco.filters.diagnostics.form import PATH, DiagnosticFormat, ReadProblems
from eco.shapes.diagnostics import Problem, is_error_message
from eco.text.pattern import Match, Pattern

_CHAINS = "include and instantiation chains"

_SYSTEM_PATH = Pattern(r"/usr/(?!src/)|/opt/(?:homebrew|rh)/|.*(?:/include/c\+\+/|\.sdk/|\.xctoolchain/)")
_CONTEXT_LINE = (
    r"(?:In file included| {16}) from .*+|    inlined from .*+"
    r"|In (?:[a-z]++ ){1,3}[‘'].*+"  # In member function ‘f’,
    rf"|{PATH}: (?:In [a-z]|At top level|At global scope).*+"  # a.c: In function ‘f’:
    rf"|{PATH}:\d++(?::\d++)?:   [a-z].*+(?:\n ++\d*+ \|.*+)*+"  # a.cc:9:5:   required from here
)
# These three are looked for in the context.
# The place in `a.cc:9:5:   required from here` or `inlined from ‘f’ at a.cc:9:5:`
_PLACE_OF_USE = Pattern(
    rf"(?m)(?:^|inlined from .* at )(?P<path>{PATH}):(?P<line>\d++):(?P<column>\d++)(?::   [a-z]|[:,]$)"
)
_INCLUDED_FROM = Pattern(r"(?m)^(?:In file included| {16}) from (\S+?:\d++)")
_IN_FUNCTION = Pattern(r"(?m): In (?:[a-z]++ )*?function ([‘'][^\n]{1,60}[’']):$")

# The kinds of note. clang tells of instantiations in notes, where gcc uses the context.
_INSTANTIATION = Pattern(r"note: (?:in instantiation of|while substituting|in call to|while checking)")
_CANDIDATE = Pattern(r"note: (?:candidate|there (?:are|is) \d++ candidate)")
_WHY_CANDIDATE_FAILED = Pattern(r"note: (?:  |template argument deduction)")
_ONLY_POINTS = Pattern(r"note: (?:declared here|in definition of macro|expanded from macro)")
_SAYS_NOTHING = Pattern(r"note: (?:each undeclared identifier|\(skipping \d++ context)")


def _read_compiler(header: Match, lines: Sequence[str]) -> ReadProblems:
    context, message = header["context"], header["message"]
    body = DiagnosticBody(lines, header["line"])
    if any(" | " in line for line in lines[: body.length]):
        # gcc's labels repeat the types in the message. Only its insertions, which start with a plus, stay.
        body.details = [detail for detail in body.details if detail.startswith("+")]
    problem = body.problem(header, message)
    is_note = message.startswith("note")

    excerpt = body.code if is_note else problem.excerpt
    if excerpt and not is_note and (function := _IN_FUNCTION.search(context)):
        excerpt = f"in {function[1]}: {excerpt}"
    if excerpt and not _is_in_system(problem) and (includers := _INCLUDED_FROM.findall(context)):
        excerpt = f"{excerpt} (included from {', '.join(includers)})"
    omitted = (*problem.omitted, _CHAINS) if context else problem.omitted
    problem = replace(problem, excerpt=excerpt, omitted=omitted)

    if not is_note and (use := _find_own_use(context)):
        problem = _blame_use(problem, use)
    return ReadProblems([problem], body.length)


def _is_in_system(problem: Problem) -> bool:
    return bool(_SYSTEM_PATH.match(problem.path))


def _find_own_use(context: str) -> Problem | None:
    """Return the first place in the project that the context says needed the faulty code."""
    for use in _PLACE_OF_USE.finditer(context):
        if not _SYSTEM_PATH.match(use["path"]):
            return Problem(use["path"], use["line"], use["column"], message="")
    return None


def _blame_use(problem: Problem, use: Problem) -> Problem:
    """Move a problem in a library's template to the line that used it. Any other only names that line."""
    if not _is_in_system(problem):
        return replace(problem, details=(*problem.details, f"required from {_place_of(use)}"))
    excerpt = ""
    if is_error_message(problem.message):
        excerpt = use.excerpt or f"in {_place_of(problem)}"
    return replace(problem, path=use.path, line=use.line, column=use.column, excerpt=excerpt)


def with_notes(problem: Problem, notes: Sequence[Problem]) -> Problem:
    """Add to the problem's details those notes that help to fix it. A library's rejected overloads do not."""
    details = list(problem.details)
    omitted = list(problem.omitted)
    is_about_library_candidate = False
    for note in notes:
        omitted += note.omitted
        if not _WHY_CANDIDATE_FAILED.match(note.message):  # Such a note goes with the candidate above it.
            is_about_library_candidate = _is_in_system(note) and bool(_CANDIDATE.match(note.message))

        if _is_in_system(problem) and _INSTANTIATION.match(note.message):
            omitted.append(_CHAINS)
            if not _is_in_system(note):
                problem = _blame_use(problem, note)
        elif is_about_library_candidate or (_is_in_system(note) and _ONLY_POINTS.match(note.message)):
            omitted.append("notes on library code")
        elif not _SAYS_NOTHING.match(note.message):
            details += [_write_note(note, problem), *note.details]
    without_repeats = tuple(line for line, _ in groupby(details))
    return replace(problem, details=without_repeats, omitted=tuple(dict.fromkeys(omitted)))


def _write_note(note: Problem, problem: Problem) -> str:
    """Return the note as one line, with as much of its place as differs from the problem's."""
    text = note.message
    quotes_a_name = any(mark in text for mark in "'‘[")
    if note.excerpt and not quotes_a_name:  # A note such as "declared here" says it all in its code.
        text = f"{text}: {note.excerpt}"
    if note.path != problem.path:
        return f"{_place_of(note)}: {text}"
    if note.line != problem.line:
        return f"{note.line}: {text}"
    return text.removeprefix("note: ")


def _place_of(problem: Problem) -> str:
    return f"{problem.path}:{problem.line}"


def _read_linker(header: Match, lines: Sequence[str]) -> ReadProblems:
    """The header holds all the errors in one function."""
    function = f"in {header['function']}"
    rows = zip(header.captures("path"), header.captures("line"), header.captures("message"), strict=True)
    problems = []
    for path, line, message in rows:
        if line:
            problems.append(Problem(path, line, "", message, (function,), omitted=("object files",)))
        else:  # Without debug information there is no line, and the function is the place.
            problems.append(Problem(path, function, "", message, omitted=("object files",)))
    return ReadProblems(problems)


# a.c:3:5: error: text
COMPILER = DiagnosticFormat(
    (": error: ", ": warning: ", ": note: ", ": fatal error: "),
    Pattern(
        rf"(?m)^(?P<context>(?:(?:{_CONTEXT_LINE})\n)*+)"
        r"(*SKIP)"  # If no diagnostic follows, the search goes on below the context, and so stays linear.
        rf"(?P<path>{PATH})(?<!\.pyi?):(?P<line>\d++):(?P<column>\d++): "
        r"(?P<message>(?:(?:fatal )?error|warning|note): .*+)"
    ),
    _read_compiler,
)

_LD = r"\S*ld(?:\.\w++)?: "
# ld: a.o: in function `main':
# a.c:(.text+0x1): undefined reference to `go'
LINKER = DiagnosticFormat(
    (": in function `",),
    Pattern(
        rf"(?m)^{_LD}[^`\n]++(?<=: in function )`(?P<function>.+)':"
        rf"(?:\n(?:{_LD})?+(?P<path>{PATH}):(?P<line>\d*+):?"
        r"(?:\(\S+?\):)? (?P<message>(?!in function)[a-z].++))++"
    ),
    _read_linker,
)

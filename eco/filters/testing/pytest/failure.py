"""One block of pytest's FAILURES or ERRORS, in any traceback style.

pytest prints each frame in one of two styles, and may mix them in one block:

    total = 90                                  tests/a.py:9: in test_total
                                                    assert total == 20
        def test_total(total):                  E   assert 90 == 20
    >       assert total == 20
    E       assert 90 == 20                     A short frame starts with its location.
    tests/a.py:9: AssertionError                A long frame ends with it.

Of a long frame, the source above the `>` goes. Frames in libraries are counted, unless they have the error.
"""

from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise, takewhile

from msgspec.structs import replace

from eco.filters.testing.failure import failure_of, is_in_library, places_in
from eco.filters.testing.report import ReportBuilder, non_blank
from eco.marks import Gap, Text
from eco.shapes.test_report import FailedTest
from eco.text.pattern import Pattern

# All of these are judgements.
_STATEMENT_LINES = 6
_LONGEST_ARGUMENT = 160
_SHORT_ARGUMENT = 20  # A shorter value is shown even if the error has it too, which may be by chance.
_COMPARED_ERROR_LINES = 20

_CAPTURED_TITLE = Pattern(r"-+ Captured \w+(?: \w+)? -+")
_LOCATION = Pattern(r"(?:<[^>]++>|[^\s:]++):\d++:(?: (?P<opens_short_frame>in \S+)| [\w.]+)?")
_BETWEEN_EXCEPTIONS = ("During handling of the above exception", "The above exception was the direct cause")
_FUNCTION_STARTS = ("    def ", "    async def ", "    @")
_CEREMONY = Pattern(
    r"(?:_ )++_?|\s++[~^]++|E|Traceback:"  # Rulers, carets and empty lines
    r"|\[gw\d+\] \w+ -- Python .*"
    r"|Hint: make sure your test modules.*|ImportError while importing test module .*"
    r"|> +use 'pytest --fixtures.*"
    r"|E +Use -v+ to get (?:more|the full) diff"
    r"|E +(?:Full diff:|comparison failed|Omitting \d+ identical items.*)"
)
_ARGUMENT_NAME = Pattern(r"(?:^|, )(\w+) = ")
_EMPTY_VALUE = Pattern(r"<[^=]* at 0x\w+>|<class .*|\(\)|\{\}")  # A value that says nothing


def pytest_failure(name: str, heading: str, block: Sequence[str], report: ReportBuilder) -> FailedTest:
    """Return the failure that a block tells of. `block` is its lines below the title."""
    trace, captured = _split_off_captured(non_blank(block))
    trace = [line for line in trace if not _CEREMONY.fullmatch(line.rstrip())]
    # In a diff, trailing space may be the very difference.
    trace = [line if _is_error_line(line) else line.rstrip() for line in trace]
    if any(line.startswith(("E ", ">   ")) for line in trace):
        failure = _parse_trace(name, heading, trace)
    else:  # It is Python's own style of traceback, or a doctest's report.
        failure = failure_of(name, heading, trace, report.fold(trace))
    folded = report.fold(captured)
    return replace(failure, captured=folded.lines, omitted=[*failure.omitted, *folded.omitted])


def _split_off_captured(lines: list[str]) -> tuple[list[str], list[str]]:
    """Return the trace, and what the test printed, under short titles such as `Captured stdout call:`."""
    titles = [at for at, line in enumerate(lines) if line[0] == "-" and _CAPTURED_TITLE.fullmatch(line)]
    trace, *sections = (lines[start:end] for start, end in pairwise([0, *titles, len(lines)]))
    captured = []
    for title, *printed in sections:
        if printed:
            captured += [f"{title.strip('- ')}:", *printed]
    return trace, captured


def _is_error_line(line: str) -> bool:
    return line.startswith("E ")


def _parse_trace(name: str, heading: str, trace: list[str]) -> FailedTest:
    message = [line for line in trace if _is_error_line(line)]
    kept = list(_fold_frames(_split_frames(trace), "\n".join(message[:_COMPARED_ERROR_LINES])))
    locations = [line for line in trace if _LOCATION.fullmatch(line)]
    return FailedTest(
        name,
        heading,
        kept,
        message=tuple(message),
        statement=_find_statement(kept),
        places=places_in(reversed(locations)),
        omitted=["source context"] if kept != trace else [],
    )


def _find_statement(rows: list[Text]) -> str:
    """Return the last line that is marked with `>`. Short frames have none, so else the last of source."""
    lines = [row for row in rows if isinstance(row, str)]
    marked = [line for line in lines if line.startswith("> ")]
    source = marked or [line for line in lines if line.startswith("    ")]
    return source[-1] if source else ""


def _split_frames(trace: list[str]) -> list[list[str]]:
    """Return the lines of each frame. The sentence between two chained exceptions is a frame of its own."""
    frames: list[list[str]] = [[]]
    is_in_short_frame = False
    for line in trace:
        location = _LOCATION.fullmatch(line)
        if location and location["opens_short_frame"]:
            frames.append([line])
            is_in_short_frame = True
        elif line.startswith(_BETWEEN_EXCEPTIONS):
            frames += [[line], []]
            is_in_short_frame = False
        elif location:
            frames[-1].append(line)
            frames.append([])
            is_in_short_frame = False
        elif is_in_short_frame and _starts_long_frame(line, frames[-1]):
            frames.append([line])
            is_in_short_frame = False
        else:
            frames[-1].append(line)
    return [frame for frame in frames if frame]


def _starts_long_frame(line: str, short_frame: list[str]) -> bool:
    """Tell whether a line below a short frame is the next frame's arguments, or the head of its function."""
    if not line.startswith(("E ", " ")):
        return True
    has_its_statement = len(short_frame) > 1
    return has_its_statement and line.startswith(_FUNCTION_STARTS)


def _fold_frames(frames: list[list[str]], message: str) -> Iterator[Text]:
    """Yield the lines to show, with a count in place of library frames and of recursion."""
    for is_counted, group in groupby(frames, _is_passing_through_library):
        run = list(group)
        if is_counted:
            yield Gap(len(run), "library frame")
            continue
        for lines, equal_frames in groupby(_shorten_frame(frame, message) for frame in run):
            yield from lines
            if repeats := len(list(equal_frames)) - 1:
                yield Gap(repeats, "repeated frame")


def _is_passing_through_library(frame: list[str]) -> bool:
    return _is_library_frame(frame) and not any(map(_is_error_line, frame))


def _is_library_frame(frame: list[str]) -> bool:
    return any(_LOCATION.fullmatch(line) and is_in_library(line) for line in (frame[0], frame[-1]))


def _shorten_frame(frame: list[str], message: str) -> Sequence[Text]:
    """Return a long frame's useful arguments, its failing statement, and the error and location below."""
    marked = next((at for at, line in enumerate(frame) if line.startswith("> ")), None)
    if marked is None:
        return frame
    continuation = list(takewhile(lambda line: line.startswith(" "), frame[marked + 1 :]))
    statement: list[Text] = [frame[marked], *continuation]
    below = frame[marked + len(statement) :]
    if len(statement) > _STATEMENT_LINES + 1:
        statement[_STATEMENT_LINES:] = [Gap(len(statement) - _STATEMENT_LINES, "line")]

    if _is_library_frame(frame):
        # A library's `raise` only says the error a second time.
        only_raises = frame[marked].lstrip("> ").startswith("raise")
        return below if only_raises else [*statement, *below]
    arguments = [_shorten_arguments(line, message) for line in frame[:marked] if not line.startswith(" ")]
    return [*filter(None, arguments), *statement, *below]


def _shorten_arguments(line: str, message: str) -> str:
    """Return a line such as `self = <Cart at 0x1>, total = 90` without the arguments that tell nothing."""
    before, *names_and_values = _ARGUMENT_NAME.split(line)
    if before:
        return line  # It is no list of arguments.
    arguments = zip(names_and_values[::2], names_and_values[1::2], strict=True)
    return ", ".join(f"{name} = {value}" for name, value in arguments if _is_useful(name, value, message))


def _is_useful(name: str, value: str, message: str) -> bool:
    if name in ("self", "cls") or len(value) > _LONGEST_ARGUMENT or _EMPTY_VALUE.fullmatch(value):
        return False
    return len(value) < _SHORT_ARGUMENT or value not in message

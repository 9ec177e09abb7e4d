"""One block of pytest's FAILURES or ERRORS, in any traceback style."""

from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

from msgspec.structs import replace

from eco.filters.testing.failure import failure_of, is_in_library, places_in
from eco.filters.testing.report import ReportBuilder, filled
from eco.marks import Gap, Text
from eco.shapes.test_report import FailedTest
from eco.text.pattern import Pattern

_CAPTURED = Pattern(r"-+ (Captured \w+(?: \w+)?) -+")
# `a.py:9: in test_add` opens a short entry, and `a.py:9: KeyError` closes a long one.
_LOCATION = Pattern(r"(?:<[^>]++>|[^\s:]++):\d++:(?: (?P<short>in \S+)| [\w.]+)?")
_CHAINED = ("During handling of the above exception", "The above exception was the direct cause")
_CEREMONY = Pattern(
    r"(?:_ )++_?|\s++[~^]++|E|Traceback:"  # Rulers, carets and empty lines
    r"|\[gw\d+\] \w+ -- Python .*"
    r"|Hint: make sure your test modules.*|ImportError while importing test module .*"
    r"|> +use 'pytest --fixtures.*"
    r"|E +Use -v+ to get (?:more|the full) diff"
    r"|E +(?:Full diff:|comparison failed|Omitting \d+ identical items.*)"
)
_ARGUMENT = Pattern(r"(?:^|, )(\w+) = ")
_OPAQUE = Pattern(r"<[^=]* at 0x\w+>|<class .*|\(\)|\{\}")  # A value that says nothing
_STATEMENT_LINES = 6
_ARGUMENT_CHARACTERS = 160


def pytest_failure(name: str, heading: str, block: Sequence[str], report: ReportBuilder) -> FailedTest:
    lines = filled(block)
    cuts = [at for at, line in enumerate(lines) if line[0] == "-" and _CAPTURED.fullmatch(line)]
    body = [line for line in lines[: cuts[0] if cuts else None] if not _CEREMONY.fullmatch(line.rstrip())]
    body = [line if line.startswith("E ") else line.rstrip() for line in body]
    errors = [line for line in body if line.startswith("E ")]
    if errors or any(line.startswith(">   ") for line in body):
        frames = list(_frames(body))
        places = places_in(line for line in reversed(body) if _LOCATION.fullmatch(line))
        kept = list(_fold(frames, "\n".join(errors[:20])))
        omitted = ["source context"] if kept != body else []
        source = [line for line in reversed(kept) if isinstance(line, str)]
        statement = next((line for line in source if line.startswith(("> ", "    "))), "")
        statement = next((line for line in source if line.startswith("> ")), statement)
        failure = FailedTest(name, heading, kept, tuple(errors), statement, places, omitted=omitted)
    else:
        failure = failure_of(name, heading, body, report.fold(body))
    sections = [lines[start:end] for start, end in pairwise([*cuts, len(lines)])]
    printed = [line for title, *rest in sections if rest for line in (f"{title.strip('- ')}:", *rest)]
    captured = report.fold(printed)
    return replace(failure, captured=captured.lines, omitted=[*failure.omitted, *captured.omitted])


def _frames(body: list[str]) -> Iterator[list[str]]:
    """A short entry starts with its location, and a long one ends with it."""
    frame: list[str] = []
    short = False
    for line in body:
        location = _LOCATION.fullmatch(line)
        opens = bool(location and location["short"])
        # A long entry after a short one starts with arguments, or with a second line of source.
        follows = short and not line.startswith(("E ", " ")) and not location
        if frame and (opens or follows or line.startswith(_CHAINED) or (short and _is_header(line, frame))):
            yield frame
            frame, short = [], False
        frame.append(line)
        short |= opens
        if line.startswith(_CHAINED) or (location and not opens):
            yield frame
            frame, short = [], False
    if frame:
        yield frame


def _is_header(line: str, frame: list[str]) -> bool:
    return len(frame) > 1 and line.startswith(("    def ", "    async def ", "    @"))


def _fold(frames: list[list[str]], errors: str) -> Iterator[Text]:
    def is_foldable(frame: list[str]) -> bool:
        return _in_library(frame) and not any(line.startswith("E ") for line in frame)

    for foldable, group in groupby(frames, is_foldable):
        if foldable:
            yield Gap(len(list(group)), "library frame")
            continue
        for lines, repeats in groupby(_essence(frame, errors) for frame in group):
            yield from lines
            if more := len(list(repeats)) - 1:
                yield Gap(more, "repeated frame")


def _in_library(frame: list[str]) -> bool:
    return any(_LOCATION.fullmatch(line) and is_in_library(line) for line in (frame[0], frame[-1]))


def _essence(frame: list[str], errors: str) -> Sequence[Text]:
    """Without the source that leads up to the failing statement, or arguments that tell nothing."""
    marked = next((at for at, line in enumerate(frame) if line.startswith("> ")), None)
    if marked is None:
        return frame
    lead = [line for line in frame[:marked] if not line.startswith(" ")]
    arguments = [] if _in_library(frame) else [text for line in lead for text in _arguments(line, errors)]
    end = next((at for at in range(marked + 1, len(frame)) if not frame[at].startswith(" ")), len(frame))
    statement: list[Text] = [*frame[marked:end]]
    if _in_library(frame) and frame[marked].lstrip("> ").startswith("raise"):
        return frame[end:]
    if len(statement) > _STATEMENT_LINES + 1:
        statement[_STATEMENT_LINES:] = [Gap(len(statement) - _STATEMENT_LINES, "line")]
    return [*arguments, *statement, *frame[end:]]


def _arguments(line: str, errors: str) -> list[str]:
    """A line of arguments, less those that are long, opaque or already in the error."""
    before, *pairs = _ARGUMENT.split(line)
    if before:
        return [line]
    arguments = [
        f"{name} = {value}"
        for name, value in zip(pairs[::2], pairs[1::2], strict=True)
        if name not in ("self", "cls") and len(value) <= _ARGUMENT_CHARACTERS and not _OPAQUE.fullmatch(value)
        if len(value) < 20 or value not in errors
    ]
    return [", ".join(arguments)] if arguments else []

"""The lines that a reference never stands for, however well the model knows them."""

from collections.abc import Sequence

from eco.command.diffs import prints_patch
from eco.command.intent import adds_nothing
from eco.command.parse import Command, Part, parse_command
from eco.command.reads import UNNAMED, files_read, is_log, may_quote_tools
from eco.command.searches import search_of
from eco.context.receipt import Action, Receipt
from eco.lines import Line, Omitted
from eco.text.pattern import Pattern
from eco.text.severity import Severity, is_verdict, severities_of

_LINES_AROUND_ERROR = 3  # As many as a diff shows around a change.
_PYTEST_FAILURE_MARGINS = ("E   ", ">   ")
_NUMBERED_OR_HEADER = Pattern(
    r"""(?x)
      [ ]*+ \d++ [\t:]                          # a line number from nl, cat -n or grep -n
    | [^\s:]++ : \d++ :                         # the same after a path
    | diff [ ] - | index [ ] \w+ \.\.           # a diff's headers
    | --- [ ] | \+\+\+ [ ] | @@
    | commit [ ] [0-9a-f]{7} | ==> [ ]          # the commit or file that the next lines belong to
    """
)


def hideable_lines(lines: Sequence[Line], texts: Sequence[str], receipt: Receipt) -> list[bool]:
    """Say for each line whether a reference may cover it. `texts` are the lines as they are written."""
    may_hide = []
    for line, text in zip(lines, texts, strict=True):
        holds_mark = isinstance(line, Omitted) or not isinstance(line.text, str)
        may_hide.append(not holds_mark and not _NUMBERED_OR_HEADER.match(text))
    protected_to = 0
    for error in error_lines(texts, receipt):
        report = _report_around(texts, error, protected_to)
        may_hide[report.start : report.stop] = [False] * len(report)
        protected_to = report.stop
    return may_hide


def error_lines(texts: Sequence[str], receipt: Receipt) -> list[int]:
    """Return the positions of the lines that report an error. A source file's `raise KeyError` does not."""
    if shows_only_source(receipt):
        return []
    severities = severities_of(texts)
    return [at for at, text in enumerate(texts) if severities[at] is Severity.ERROR or tells_of_failure(text)]


def tells_of_failure(text: str) -> bool:
    """Tell whether the line flags a failure, or is one of those in which pytest spells a failure out."""
    return is_verdict(text) or text.startswith(_PYTEST_FAILURE_MARGINS)


def shows_only_source(receipt: Receipt) -> bool:
    """Tell whether the result is all text of source files, diffs or hits, with no tool's report in it."""
    if receipt.action is Action.READ:
        return not may_quote_tools(receipt.subject)
    if receipt.action is Action.SEARCH:
        return True
    if receipt.action is not Action.RUN or receipt.exit_code:
        return False
    parts = parse_command(receipt.subject).parts
    return all(_prints_source(part) for part in parts if part.prints and not adds_nothing(part))


def _prints_source(part: Part) -> bool:
    if prints_patch(part):
        return True
    if search := search_of(part):
        return not any(map(is_log, search.paths))
    files = [file for file in files_read(Command("", (part,), understood=True)) if file != UNNAMED]
    return bool(files) and not any(map(may_quote_tools, files))


def _report_around(texts: Sequence[str], error: int, protected_to: int) -> range:
    """Return an error's line with its neighbours and the indented lines next to those, such as a trace.

    The lines before `protected_to` are known to stay, and are not gone through again.
    """
    start = max(error - _LINES_AROUND_ERROR, protected_to)
    while start > protected_to and texts[start][:1].isspace():
        start -= 1
    end = max(min(error + _LINES_AROUND_ERROR + 1, len(texts)), protected_to)
    while end < len(texts) and texts[end][:1].isspace():
        end += 1
    return range(start, end)

"""pytest's warnings summary. Each warning is shown once, with its places and its whole text.

tests/test_a.py::test_one
  app/a.py:3: DeprecationWarning: old           app/a.py:3 app/b.py:8: DeprecationWarning: old
    count(items)
tests/test_b.py::test_two
  app/b.py:8: DeprecationWarning: old
    count(rows)
"""

from collections.abc import Sequence
from itertools import takewhile

from msgspec import Struct

from eco.filters.testing.failure import is_in_library
from eco.filters.testing.pytest.runs import WARNINGS_END
from eco.filters.testing.report import ReportBuilder, non_blank
from eco.marks import Gap, Text, concatenated
from eco.recogniser import Output, Rendering
from eco.similarity.alike import Ignore, pattern_of
from eco.text.pattern import Pattern

# All of these are judgements.
_LONG_WARNING_CHARACTERS = 250
_MOST_PLACES = 3
_FEW_WARNINGS = 3
_MOST_WARNINGS = 6
_MOST_WARNINGS_IF_ASKED = 30

_FIRST_LINE = Pattern(r"  (?P<place>\S.*?:\d+): (?P<message>\w+: .*)")  # a.py:3: DeprecationWarning: old


class _Warning(Struct):
    message: str
    more_lines: list[str]
    places: list[str]
    variants: set[str]
    """The different messages that it stands for, its own among them."""


def take_warnings(report: ReportBuilder, span: range, *, beside_failures: bool) -> None:
    warnings, end = _parse(report.lines, span)
    if not warnings:
        return
    chosen = _choose(warnings, report.output, beside_failures)
    chosen = [warning for warning in chosen if warning.message not in report.warnings_shown]
    report.warnings_shown.update(warning.message for warning in chosen)
    lines = [line for warning in chosen for line in _write(warning)]
    if 0 < len(chosen) < len(warnings):  # If none is shown, the count in the totals is mark enough.
        lines.append(Gap(len(warnings) - len(chosen), "more warning"))
    report.show(range(span.start, end), Rendering(lines, ["details of warnings"]))


def _parse(lines: Sequence[str], span: range) -> tuple[list[_Warning], int]:
    """Return the different warnings in the section, and the index after the last line that belongs to it."""
    starts = {at: match for at in span if (match := _FIRST_LINE.fullmatch(lines[at]))}
    warnings: dict[str, _Warning] = {}
    end = span.start
    for start, match in starts.items():
        below = range(start + 1, span.stop)
        rest = [lines[at] for at in takewhile(lambda at: lines[at][:2] == "  " and at not in starts, below)]
        end = start + 1 + len(rest)
        if rest and rest[-1].startswith("    "):
            rest.pop()  # It is the line of source.
        rest = non_blank(rest)
        text = "\n".join([match["message"], *rest])
        # Long warnings that differ only in their names and values are not each worth their length.
        key = pattern_of(text, Ignore.QUOTES) if len(text) > _LONG_WARNING_CHARACTERS else text
        warning = warnings.setdefault(key, _Warning(match["message"], rest, [], set()))
        warning.variants.add(text)
        warning.places.append(match["place"])
    closing_line = next((at for at in span if lines[at].startswith(WARNINGS_END)), None)
    return list(warnings.values()), end if closing_line is None else closing_line + 1


def _choose(warnings: list[_Warning], output: Output, beside_failures: bool) -> list[_Warning]:
    """Return those worth showing, deprecations last. A library's are if the run has little else to say."""
    is_asked_for = any(word.startswith("-W") for part in output.command.parts for word in part.argv)
    if is_asked_for:
        most = _MOST_WARNINGS_IF_ASKED
    elif beside_failures:
        most = _FEW_WARNINGS
    else:
        most = _MOST_WARNINGS
    if not is_asked_for and (beside_failures or len(warnings) > _FEW_WARNINGS):
        warnings = [warning for warning in warnings if not all(map(is_in_library, warning.places))]
    ranked = sorted(warnings, key=lambda warning: "Deprecat" in warning.message)
    return ranked[: output.budget.limit(most, floor=1)]


def _write(warning: _Warning) -> list[Text]:
    places: list[Text] = list(dict.fromkeys(warning.places))
    if len(places) > _MOST_PLACES:
        places[_MOST_PLACES:] = [Gap(len(places) - _MOST_PLACES, "", "more")]
    first_line = concatenated([concatenated(places, " "), warning.message], ": ")
    lines = [first_line, *warning.more_lines]
    if len(warning.variants) > 1:
        lines.append(Gap(len(warning.variants) - 1, "more warning", " like this, with other names or values"))
    return lines

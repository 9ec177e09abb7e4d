"""What is said of the tests that did not fail.

Someone who asks for a verbose run wants to know what ran. A few results are shown as they are. Of more, the
functions are named if they are few, as they are when most results come from parameters. Failing that, the
classes or suites are:

    [ran TestTotals: test_adds_tax, test_rounds_down; test_cart.py: test_empty_cart]
    [ran tests in OrdersTest, RefundsTest]

A skipped test is easily taken for one that passed, so a few are named in any run.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain, pairwise

from msgspec import Struct

from eco.budget import Budget
from eco.command.parse import Command
from eco.marks import Gap, Note, Text
from eco.recogniser import Rendering
from eco.similarity.alike import occurrences
from eco.text.pattern import Pattern

# All of these are judgements.
_MOST_RESULTS_SHOWN = 15
_MOST_RESULTS_NAMED = 100
_MOST_SKIPS_SHOWN_UNASKED = 3
_NAMES_CHARACTERS = 800

_VERBOSE_OPTION = Pattern(
    r"-v+|--verbose|--verbosity[= ][2-9]|--(?:test-)?reporter[= ](?:verbose|spec|list)|--format[= ]doc\w*"
)
_PICKS_BY_NAME = Pattern(r" (?:-k|-t|-run|--grep|--filter)[ =]")
_BESIDE_NAME = Pattern(
    r"""(?x)
      ^(?:===\ |\[\ RUN\ ).*              # === RUN TestAdd: the result follows
    | ^\[gw\d+\]\ (?:\[\ *\d+%\]\ )?      # [gw0] [ 25%]
    | \ +\[\ *\d+%\]$                     # [ 25%]
    | \ \(?[\d.]+\ ?m?s\)?$               # (3 ms)
    """
)


class Result(Struct, frozen=True):
    """The lines about one test that did not fail, or a line that heads some."""

    indices: Sequence[int]
    lines: Sequence[str]
    function: str = ""
    """The test's name without any parameters, if the parser can tell it."""
    suite: str = ""
    """Its class, `describe` block, module or file, if the parser can tell it."""


def is_verbose(command: Command) -> bool:
    """Tell whether the command asks the runner to name each test."""
    words = [word for part in command.parts for word in part.argv]
    options_with_values = map(" ".join, pairwise(words))
    return any(map(_VERBOSE_OPTION.fullmatch, chain(words, options_with_values)))


def are_few(results: Sequence[Result]) -> bool:
    # Go and GoogleTest print one line more for each test, when it starts.
    return sum(max(len(result.indices) - 1, 1) for result in results if result.indices) <= _MOST_RESULTS_SHOWN


def without_timing(result: Result) -> list[str]:
    """Return the result's lines, less its progress and the time that it took."""
    lines = (_BESIDE_NAME.sub("", line) for line in result.lines)
    return [line for line in lines if line.strip()]


def name_what_ran(passed: Sequence[Result], command: Command, budget: Budget) -> Rendering:
    """Return one line with the functions, or else the suites. It is empty if those are too many as well."""
    most_characters = budget.limit(_NAMES_CHARACTERS, floor=0)
    omitted = ["names of tests that did not fail"]
    if len(passed) > _MOST_RESULTS_NAMED and not _PICKS_BY_NAME.search(command.text):
        return Rendering(omitted=omitted)  # A whole suite is run to see that it passes.

    functions_of: dict[str, dict[str, None]] = defaultdict(dict)
    for result in passed:
        if result.function:
            functions_of[result.suite][result.function] = None
    functions = "; ".join(_list_under(suite, names) for suite, names in functions_of.items())
    suites = list(dict.fromkeys(result.suite for result in passed if result.suite))
    is_news = any(suite not in command.text for suite in suites)

    # Where the command already names every suite, only the functions can tell anything.
    are_few_functions = sum(map(len, functions_of.values())) <= _MOST_RESULTS_SHOWN
    if functions and (are_few_functions or (suites and not is_news)) and len(functions) <= most_characters:
        return Rendering([Note("ran ", functions)], omitted)
    if is_news and len(suites) <= _MOST_RESULTS_SHOWN and len(", ".join(suites)) <= most_characters:
        return Rendering([Note("ran tests in ", ", ".join(suites))], omitted)
    return Rendering(omitted=omitted)


def _list_under(suite: str, functions: Iterable[str]) -> str:
    names = ", ".join(functions)
    return f"{suite}: {names}" if suite else names


def name_skipped(skipped: Sequence[Result], budget: Budget, *, is_wanted: bool) -> Rendering:
    """Show a few skipped tests in any case. Of more, show the first only if their names are wanted."""
    if not is_wanted and len(skipped) > _MOST_SKIPS_SHOWN_UNASKED:
        return Rendering(omitted=["skipped tests"])
    # One case of each function goes before a second of any.
    earlier_cases = occurrences(result.function or result.lines[0] for result in skipped)
    ranked = sorted(range(len(skipped)), key=lambda at: earlier_cases[at])
    shown = sorted(ranked[: budget.limit(_MOST_RESULTS_SHOWN, floor=_MOST_SKIPS_SHOWN_UNASKED)])
    lines: list[Text] = [line for at in shown for line in without_timing(skipped[at])]
    if len(shown) < len(skipped):
        lines.append(Gap(len(skipped) - len(shown), "more skipped test"))
    return Rendering(lines, ["details of skipped tests"])

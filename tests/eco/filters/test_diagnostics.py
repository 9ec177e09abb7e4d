"""The samples here are hand-written in each tool's layout; the fixtures hold captured ones."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench.cases import load_cases, show
from eco.budget import Budget, Level
from eco.command.parse import parse_command
from eco.filters.diagnostics import RECOGNISERS
from eco.recogniser import Output
from eco.text.normalise import normalise
from tests.eco.support import condense


def condensed(lines, command="make check", level=Level.LITE):
    return condense(Output(lines, parse_command(command), 1, budget=Budget(level)), RECOGNISERS)


@pytest.mark.parametrize("level", Level)
@pytest.mark.parametrize(
    "case", load_cases(Path(__file__).parents[1] / "fixtures/diagnostics"), ids=lambda case: case.name
)
def test_no_fact_is_lost_even_where_the_guard_would_decline(case, level):
    lines, _ = normalise(case.stdout + case.stderr)
    assert case.lost("\n".join(condensed(lines, level=level).lines)) == []


def test_a_message_that_mypy_wrapped_is_joined():
    lines = ["a.py:3: error: Name is not", "defined  [name-defined]", "    x", "    ^", "Found 1 error"]
    assert condensed(lines).lines == [
        "a.py:3: error: Name is not defined [name-defined]",
        " | x",
        "Found 1 error",
    ]


def test_one_message_is_said_once_with_every_place():
    draft = condensed([f"{place}: error: bad [x]" for place in ("a.py:1", "a.py:7", "b.py:2")])
    assert draft.lines == ["a.py:1,7 b.py:2: error: bad [x]"]
    assert draft.omitted == []


def test_messages_that_differ_in_their_details_stay_apart():
    lines = [
        "A.java:1: error: cannot find symbol",
        "  symbol: a",
        "A.java:2: error: cannot find symbol",
        "  symbol: b",
    ]
    assert condensed(lines).lines == [line.replace("  ", " ") for line in lines]


def test_an_error_in_a_header_says_what_included_it():
    lines = [
        "In file included from b.h:4,",
        " " * 17 + "from a.c:1:",
        "c.h:2:1: error: no type",
        "    2 | fd_set f;",
    ]
    assert condensed(lines).lines[1] == " | fd_set f; (included from b.h:4, a.c:1)"


def test_a_long_path_becomes_a_heading():
    path = "src/billing/invoices/export_formats.py"
    lines = [f"{path}:1:2: E1 bad", f"{path}:3:4: E2 worse"]
    assert condensed(lines).lines == [f"{path}:", "1:2 E1 bad", "3:4 E2 worse"]


def test_the_linkers_own_warning_is_not_given_a_place():
    warning = "/usr/bin/ld: warning: creating DT_TEXTREL in a PIE"
    lines = ["/usr/bin/ld: k.o: in function `main':", "k.c:(.text+0x1): undefined reference to `go'", warning]
    assert condensed(lines).lines[-1] == warning


@pytest.mark.parametrize("between", ["Found 1 error", "after the fix"])
def test_two_runs_of_a_linter_are_not_merged(between):
    lines = ["a.py:1: error: bad", between, "a.py:1: error: bad"]
    assert condensed(lines).lines == lines


def test_a_builds_warnings_are_gathered_across_its_steps():
    lines = ["a.c:1:2: warning: odd", "cc -c b.c", "b.c:3:4: warning: odd"]
    assert condensed(lines).lines == ["a.c:1:2 b.c:3:4: warning: odd", "cc -c b.c"]


@pytest.mark.parametrize("level", Level)
def test_an_error_outlasts_any_number_of_warnings(level):
    warnings = [f"a.c:{n}:1: warning: unused ‘v{n}’" for n in range(1, 400)]
    draft = condensed([*warnings, "b.c:5:1: warning: rare", "b.c:9:1: error: fatal flaw"], level=level)
    assert draft.lines[-3:-1] == ["b.c:5: warning: rare", "b.c:9: error: fatal flaw"]
    hidden = 401 - (len(draft.lines) - 2)
    assert draft.lines[-1] == f"[+{hidden} more problems: {hidden} in a.c]"


def test_webpacks_search_for_a_module_is_dropped():
    lines = [
        "ERROR in ./a.js 1:0-9",
        "Can't resolve 'x'",
        "resolve 'x' in '/app'",
        "  Parsed request is a module",
    ]
    draft = condensed(lines)
    assert draft.lines == ["./a.js:1:0-9: ERROR Can't resolve 'x'"]
    assert draft.omitted


@pytest.mark.parametrize(
    ("command", "line"),
    [
        ("make find", "src/a.py:12:    raise Error"),
        ("make find", "src/a.py:12: x = 1"),
        ("make find", "src/a.py:12:5:def f():"),
        ("make && grep -rn error .", "conf.yml:3: error: true"),
        ("./serve", "12:30:45: error: timed out"),
        ("./serve", "INFO main.go:12: error: timed out"),
        ("./serve", "10.0.0.1:80:3: refused"),
    ],
)
def test_search_hits_and_log_lines_are_not_claimed(command, line):
    assert condensed([line, line], command).steps == []


@given(st.lists(st.tuples(st.sampled_from("abc"), st.integers(1, 30), st.sampled_from("xyz")), max_size=40))
def test_regrouping_can_be_undone(problems):
    read, current = set(), ""
    for line in condensed([f"{file}.py:{n}: error: {text}" for file, n, text in problems]).lines:
        places, _, text = line.partition(" error: ")
        for place in places.rstrip(":").split():
            for piece in place.split(":"):
                if piece.endswith(".py"):
                    current = piece.removesuffix(".py")
                else:
                    read |= {(current, int(n), text) for n in piece.split(",")}
    assert read == set(problems)


def test_a_long_warning_that_a_program_repeats_is_said_once():
    warning = "DeprecationWarning: price() is deprecated" + ", and will go in version 5" * 4
    lines = [line for n in (3, 7, 9) for line in (f"a.py:{n}: {warning}", "  price()", f"sold item {n}")]
    assert condensed(lines).lines[0] == f"a.py:3,7,9: {warning}"


def test_several_long_reports_each_keep_their_first_problem_and_their_total():
    def report(tool):
        message = f'error: "{tool}_settlement_repository_{{}}" has no attribute "find_by_customer_reference"'
        problems = "".join(f"src/billing_{n}.py:{n}: {message.format(n) * 2}\n" for n in range(1, 400))
        return f"{problems}{tool} found 399 errors\n"

    tools = ("mypy", "pyre", "ty")
    shown = show("make check", "".join(map(report, tools)), "", 1).content
    for tool in tools:
        assert f'"{tool}_settlement_repository_1"' in shown
        assert f"\n{tool} found 399 errors\n" in shown
    assert shown.count("more problems") == len(tools)

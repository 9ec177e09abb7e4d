"""Test reports. The samples built here are hand-written; captured ones are in fixtures/testing."""

from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from bench.cases import load_cases, show
from eco.budget import Budget, Level
from eco.command.parse import parse_command
from eco.filters.testing import RECOGNISERS
from eco.recogniser import Output
from tests.eco.support import condense

CASES = {case.name: case for case in load_cases(Path(__file__).parents[1] / "fixtures" / "testing")}
GREEN = {
    "pytest": CASES["pytest-verbose-green"].stdout,
    "unittest": CASES["unittest-green"].stderr,
    "cargo": "running 20 tests\n"
    + "".join(f"test tests::case_{n} ... ok\n" for n in range(20))
    + "\ntest result: ok. 20 passed; 0 failed; 0 ignored; 0 measured; 0 filtered out; finished in 0.00s\n",
    "go": "".join(f"=== RUN   Test{n}\n--- PASS: Test{n} (0.00s)\n" for n in range(20))
    + "PASS\nok  \texample.org/a\t0.003s\n",
    "jest": "PASS a.test.js\n  sums\n"
    + "".join(f"    ✓ adds {n} (1 ms)\n" for n in range(20))
    + "\nTest Suites: 1 passed, 1 total\nTests:       20 passed, 20 total\nSnapshots:   0 total\nTime: 1 s\n",
}
SUMMARIES = {
    "pytest": GREEN["pytest"].splitlines()[-1].strip("= "),
    "unittest": "Ran 16 tests in 0.001s\nOK",
    "cargo": GREEN["cargo"].splitlines()[-1],
    "go": "ok  \texample.org/a\t0.003s",
    "jest": "Tests:       20 passed, 20 total",
}
every_runner = pytest.mark.parametrize("runner", GREEN)


def condensed(text, level=Level.LITE):
    output = Output(text.split("\n"), parse_command("make test"), 1, budget=Budget(level))
    return "\n".join(condense(output, RECOGNISERS).lines)


def block(name, error, line=5, after=""):
    source = f"    def {name}():\n>       run()\nE       {error}\n"
    return f"____ {name} ____\n\n{source}\na.py:{line}: Error\n{after}"


def report(*blocks):
    return f"==== FAILURES ====\n{''.join(blocks)}==== {len(blocks)} failed in 0.10s ====\n"


@every_runner
def test_a_green_run_becomes_its_summary(runner):
    assert show("make test", GREEN[runner]).content == f"{SUMMARIES[runner]}\n[full output: $ECO/1]"


@every_runner
@pytest.mark.parametrize("stderr", ["", "make: *** [Makefile:2: test] Error 1\n"])
def test_a_green_run_with_a_failing_exit_passes_through(runner, stderr):
    shown = show("make test", GREEN[runner], stderr, 2, summarize_threshold_lines=5000)
    assert shown.filter != "test_runner"
    assert stderr in shown.content


@every_runner
def test_the_reason_for_a_failing_exit_is_kept(runner):
    shown = show("make test", GREEN[runner], "Segmentation fault (core dumped)\n", 139)
    assert shown.content.startswith(f"{SUMMARIES[runner]}\n[stderr]\nSegmentation fault (core dumped)\n")


def test_several_runners_in_one_output():
    text = "".join(f"now {runner}\n{output}" for runner, output in GREEN.items())
    expected = "".join(f"now {runner}\n{summary}\n" for runner, summary in SUMMARIES.items())
    assert show("make test", text).content == f"{expected}[full output: $ECO/1]"


def test_lines_picked_with_grep_stay():
    shown = show("pytest -v | grep -i passed", GREEN["pytest"])
    assert shown.content == shown.baseline


def test_look_alike_causes_are_shown_in_detail_then_in_brief_then_by_name():
    text = condensed(report(*(block(f"test_{n}", f"assert {n} == -1", line=n) for n in range(50))))
    in_detail, shown = text.count(">       run()"), text.count("E       assert")
    assert 0 < in_detail < shown < 50
    last = shown - 1
    assert f"___ test_{last} ___ a.py:{last}\nE       assert {last} == -1" in text
    assert f"[+{50 - shown} more failures: test_{shown}, " in text


@pytest.mark.parametrize("level", Level)
def test_copies_of_one_failure_do_not_hide_another(level):
    copies = [block(f"test_copy[{n}]", f"KeyError: 'page {n}'") for n in range(200)]
    others = block("test_key", "KeyError: 'title'"), block("test_type", "TypeError: not callable")
    text = condensed(report(*copies, *others), level)
    assert "[+199 more failures at a.py:5: test_copy[1], " in text
    assert "KeyError: 'title'" in text
    assert "TypeError: not callable" in text


@pytest.mark.parametrize("level", Level)
@pytest.mark.parametrize("line", [lambda n: 5, lambda n: n], ids=["one place", "many places"])
def test_the_one_failure_of_another_kind_is_never_cut(level, line):
    errors = [f"AssertionError: no page '{word}{word}'" for word in map(chr, range(0x4E00, 0x4F00))]
    errors.insert(200, "AssertionError: the index is stale")
    text = condensed(report(*(block(f"test_{n}", error, line(n)) for n, error in enumerate(errors))), level)
    assert "the index is stale" in text


def test_one_error_at_many_places_is_shown_once():
    text = condensed(report(*(block(f"test_{n}", "assert 401 == 200", line=n) for n in range(30))))
    assert text.count("assert 401 == 200") == 1
    assert "[+29 more failures with the same error: test_1, " in text


def test_a_later_run_gives_detail_only_to_new_errors():
    old, new = block("test_a", "KeyError: 'id'"), block("test_b", "TypeError: 1", line=9)
    text = condensed(report(old) + report(old, new) + "done")
    assert (text.count("KeyError: 'id'"), text.count(">       run()")) == (2, 2)


def test_an_error_that_quotes_its_place_is_still_one_error():
    failures = "".join(f"--- FAIL: Test{n} (0.00s)\n    api_test.go:{n}: status 401\n" for n in range(30))
    assert condensed(f"{failures}FAIL\tapi\t0.1s").count("status 401") == 1


def test_the_odd_failure_survives_a_flood_too_long_to_parse():
    lines = [f"not ok {n} - row {n} differs" for n in range(1, 5000)]
    lines[4000] = "not ok 4001 - the index is stale"
    assert lines[4000] in show("npm test", "\n".join(["TAP version 13", *lines]), "", 1).content


def test_bare_assertions_are_told_apart_by_their_statements():
    blocks = (block(f"test_{n}", "assert False", line=n).replace("run()", f"check_{n}()") for n in range(15))
    text = condensed(report(*blocks))
    assert all(f"check_{n}()" in text for n in range(15))


def test_names_stay_only_in_a_small_run_that_asked_for_them():
    few = GREEN["go"].split("=== RUN   Test14\n--- PASS: Test14 (0.00s)\n")[1]
    assert show("go test -v", few).content.startswith("--- PASS: Test15\n--- PASS: Test16\n")
    assert "Test15" not in show("make test", few).content
    assert "Test15" not in show("go test -v", GREEN["go"]).content


def verbose_run(results):
    lines = "".join(f"a.py::{result} [ 50%]\n" for result in results)
    return f"== test session starts ==\n{lines}== 40 passed, 30 skipped in 0.1s =="


def test_the_cases_of_one_skipped_function_do_not_hide_another():
    skips = [f"test_pays[{n}] SKIPPED (no bank)" for n in range(40)] + ["test_prints SKIPPED (no printer)"]
    run = verbose_run(["test_adds PASSED", *skips])
    assert "test_prints SKIPPED (no printer)" in show("pytest -v", run).content
    assert "SKIPPED" not in show("make test", run).content


def test_of_a_class_that_the_command_names_the_functions_are_given():
    run = verbose_run(f"TestCart::test_case_{n} PASSED" for n in range(40))
    assert "[ran tests in TestCart]" in show("pytest -v", run).content
    assert "test_case_39" in show("pytest -v a.py::TestCart", run).content


def test_a_long_warning_that_each_failure_logged_is_shown_once():
    log = "-- Captured stderr call --\nthe old cache format is deprecated" + ", and will go" * 8 + "\n"
    errors = ["KeyError: 'id'", "TypeError: not callable", "OSError: disk is full"]
    text = condensed(report(*(block(f"test_{n}", error, n, log) for n, error in enumerate(errors))))
    assert (text.count("old cache format"), text.count("[+1 line as above]")) == (1, 2)


def test_a_warning_is_shown_by_only_the_first_run_that_has_it():
    run = "== warnings summary ==\n  a.py:3: UserWarning: no locale\n== 9 passed, 1 warning in 0.1s ==\n"
    assert show("tox", run * 3).content.count("no locale") == 1


def test_a_title_goes_with_its_passing_steps_and_stays_above_a_failing_one():
    scenarios = [
        f"Scenario: order {n} gives an error\n  ✔ Given a guest\n  ✔ Then it is refused\n" for n in range(20)
    ]
    scenarios[7] = "Scenario: a refund\n  ✔ Given a guest\n  ✖ Then it is paid\n"
    text = condensed("\n".join([*scenarios, "20 scenarios (1 failed, 19 passed)"]))
    assert "gives an error" not in text
    assert "Scenario: a refund\n  ✖ Then it is paid" in text


def test_an_unknown_runners_passing_lines_are_counted_but_a_checklist_stays():
    ticks = "".join(f"  ✔ step {name} is in order\n" for name in "abcdefghijklmnopqrst")
    assert condensed(f"{ticks}  1 test failed") == "[+20 passing results]\n  1 test failed"
    assert condensed(f"{ticks}All set") == f"{ticks}All set"


def test_a_few_failures_keep_values_that_differ_only_in_numbers():
    text = condensed(report(*(block(f"test_n[{n}]", f"assert {n} == 0") for n in (11, 12, 13))))
    assert all(f"E       assert {n} == 0" in text for n in (11, 12, 13))


def test_a_few_alike_keep_their_values_among_many_failures():
    others = [block(f"test_{n}", "KeyError: 1", line=10 + n) for n in range(12)]
    text = condensed(report(*others, *(block(f"test_n[{n}]", f"assert {n} == 0") for n in (11, 12))))
    assert "assert 12 == 0" in text


def test_the_same_error_with_another_log_is_shown():
    logs = (f"-- Captured log call --\n{cause}\n" for cause in ("disk is full", "token expired"))
    text = condensed(report(*(block(f"test_{n}", "assert 0", after=log) for n, log in enumerate(logs))))
    assert "token expired" in text


def test_lines_shared_with_an_earlier_failure_are_marked():
    assert "[+4 lines as above]\nTypeError: 'Job' object" in CASES["unittest-shared-frames"].show().content


def test_one_line_failures_keep_their_own_details():
    entries = (f"E   assert {n}\n    Obtained: 6\n    Expected: {n}\na.py:9: assert {n}\n" for n in (7, 8, 8))
    assert condensed(report(*entries)).split("\n")[:6] == [
        "a.py:9: assert 7",
        "    Obtained: 6",
        "    Expected: 7",
        "a.py:9: assert 8 [×2]",
        "    Obtained: 6",
        "    Expected: 8",
    ]


def test_a_run_of_only_skips_says_why():
    text = "== test session starts ==\na.py::test_a SKIPPED (needs postgres) [100%]\n== 1 skipped in 0.1s =="
    assert "needs postgres" in condensed(text)


def test_names_in_one_file_say_it_once():
    verdicts = "".join(f"FAILED {name} - E\n" for name in ("a.py::x", "a.py::y", "a.py::z", "b.py::x"))
    assert "error: a.py::y, ::z, b.py::x]" in condensed(f"== short test summary info ==\n{verdicts}")


def test_long_captured_output_keeps_its_errors_and_ends():
    lines = [f"step {n}" for n in range(300)]
    lines[150] = "ERROR disk is full"
    text = condensed(
        report(block("test_a", "assert 0", after="\n".join(["-- Captured log call --", *lines, ""])))
    )
    assert {"ERROR disk is full", "step 299"} <= set(text.split("\n"))
    assert text.count("\n") < 60


def test_trailing_space_in_a_diff_stays():
    assert "E       - total  \n" in condensed(report(block("test_a", "- total  ")))


def test_a_cut_off_failure_does_not_swallow_the_next_command():
    text = (
        "==== FAILURES ====\n" + block("test_a", "assert 0") + block("test_b", "assert 0") + "On branch main"
    )
    assert condensed(text).endswith("On branch main")


def test_a_run_inside_captured_output_is_not_a_run():
    inner = "-- Captured stdout call --\n== test session starts ==\n== 1 passed in 0.01s ==\n"
    assert "Captured stdout call:\n== test session starts ==\n== 1 passed" in condensed(
        report(block("test_plugin", "assert 0", after=inner))
    )


def test_parallel_go_tests_keep_their_own_output():
    for name in ("go-verbose", "go-json"):
        assert "--- FAIL: TestTable/n7\nrate_test.go:8: bucket drained" in CASES[name].show().content


def test_failures_that_a_runner_repeats_are_shown_once():
    assert CASES["jest-recap"].show().content.count("t21\n") == 1
    assert CASES["node-spec"].show().content.count("accepts null") == 1


@pytest.mark.parametrize("name", ["pytest-mixed-long", "jest-verbose", "cargo-failures", "mocha-failures"])
def test_a_wrapper_command_changes_nothing(name):
    case = CASES[name]
    wrapped = replace(case, about=case.about | {"command": "./check.sh"})
    assert wrapped.show().content == case.show().content


@given(st.sampled_from(sorted(CASES)), st.floats(0, 1), st.floats(0, 1))
@example("meson", 1.0, 0.21875)
def test_any_cut_of_a_report_keeps_the_output_around_it(name, first, second):
    lines = (CASES[name].stdout + CASES[name].stderr).split("\n")
    start, end = sorted(round(share * len(lines)) for share in (first, second))
    text = condensed("\n".join(["before the run", *lines[start:end], "after the run"]))
    assert "before the run" in text
    assert "after the run" in text


def failing_run(*sections):
    """A hand-written report of one failure, followed by `sections`."""
    failure = ["=== FAILURES ===", "___ test_sync ___", "E   assert 1580 == 1600", "tests/a.py:9: Failed"]
    return show("pytest", "\n".join([*failure, *sections, "=== 1 failed in 0.10s ==="]), "", 1).content


def test_an_odd_line_outlasts_look_alikes_in_captured_output():
    logs = [f"WARNING  api:api.py:8 fetched page {page}: 20 rows" for page in range(200)]
    logs[137] = "cursor reset to 0"
    assert "cursor reset to 0" in failing_run("--- Captured log call ---", *logs)


def test_the_projects_own_deprecations_stay_beside_failures():
    warnings = [f"  app/stock.py:{line}: DeprecationWarning: count() is deprecated" for line in (5, 31)]
    library = "  /venv/site-packages/six.py:9: DeprecationWarning: imp is deprecated"
    content = failing_run("=== warnings summary ===", *warnings, *[library] * 5)
    assert "app/stock.py:5 app/stock.py:31: DeprecationWarning: count() is deprecated" in content
    assert "six.py" not in content


@pytest.mark.parametrize("runs", [1, 3])
def test_failures_too_long_to_send_are_shown_whole_or_named(runs):
    words = [
        f"{one}{other}" for one in "bcdfghjklmn" for other in ("ane", "ore", "ull", "ip", "at", "est") * 2
    ]
    errors = [f"OSError: the {word} " + f"could not be settled with its {word} " * 20 for word in words]
    run = report(*(block(f"test_{n}", error * 3, line=n) for n, error in enumerate(errors)))
    shown = show("tox", run * runs, "", 1).content
    assert shown.count(f"{len(errors)} failed in 0.10s") == runs
    assert "with errors]" not in shown

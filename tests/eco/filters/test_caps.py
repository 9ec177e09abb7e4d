import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench.cases import show
from eco.budget import Budget, Level
from eco.command.parse import parse_command
from eco.filters import caps
from eco.pipeline import condense
from eco.recogniser import Output
from eco.shapes.log import find_repeats, fold_repeats


def output_with(*middle, size=700):
    lines = [f"item {n}" for n in range(size)]
    return [*lines[: size // 2], *middle, *lines[size // 2 :]]


def shown(lines, exit_code=0, **settings):
    return show("./convert", "\n".join(lines) + "\n", "", exit_code, **settings)


def distinct_errors(count):
    return [f"could not convert{' it' * n}" for n in range(count)]


def test_the_hint_resumes_where_the_head_ends():
    lines = shown(output_with()).content.split("\n")
    assert lines[59:62] == ["item 59", "[+635 lines]", "item 695"]
    assert lines[-1] == "[see remaining: tail -n +61 $ECO/1]"


@pytest.mark.parametrize(("size", "exit_code"), [(400, 0), (500, 1)])
def test_output_within_the_limits_is_left_alone(size, exit_code):
    assert shown(output_with(size=size), exit_code).filter is None


@pytest.mark.parametrize(("level", "head"), [(Level.LITE, 60), (Level.FULL, 36), (Level.ULTRA, 20)])
def test_the_head_shrinks_with_the_level_and_errors_stay(level, head):
    errors = [f"could not convert item {n}" for n in range(30)]
    draft = condense(
        Output(output_with(*errors), parse_command("x"), 0, budget=Budget(level)), caps.RECOGNISERS
    )
    assert draft.steps[0].position == head
    assert set(errors) <= set(draft.lines)


def test_more_errors_than_the_head_cap_holds_make_a_summary():
    assert shown(output_with(*distinct_errors(100))).filter == "head-cap"
    assert shown(output_with(*distinct_errors(101))).filter == "summary"


@pytest.mark.parametrize("count", [0, 3, 14, 16, 17, 90])
def test_a_summary_has_at_most_40_lines_and_accounts_for_every_error(count):
    errors = distinct_errors(count)
    lines = output_with(*errors, "41 passing")
    summary = shown(lines, 1).content.split("\n")
    hidden = len(set(errors) - set(summary))
    assert len(summary) <= 40
    assert summary[-22:] == [*lines[-20:], "[full output: $ECO/1]", "Exit code 1"]
    assert "41 passing" in summary
    assert (f"[+{hidden} more errors]" in summary) == (count > 16)


def test_a_summary_names_the_files_with_most_errors():
    errors = [f"cannot embed img/{'logo' if n % 4 else 'icon'}.png" for n in range(8)]
    assert "[files in errors: img/logo.png (6), img/icon.png (2)]" in shown(output_with(*errors), 1).content


def test_the_summary_threshold_is_a_setting():
    assert shown(output_with(size=100), 1, summarize_threshold_lines=80).filter == "summary"


def test_folded_repeats_need_no_saved_copy():
    result = shown(["start", *["still waiting"] * 900, "done"])
    assert (result.content, result.saved) == ("start\nstill waiting [×900]\ndone", None)


def test_a_block_is_given_once():
    folded = fold_repeats(["a", "b"] * 3 + ["c", "c"], Budget())
    assert folded.lines == ["a", "b", "[+2 repeats of the 2 lines above]", "c", "c"]


@given(st.lists(st.sampled_from(["a", "b", ""]), max_size=40))
def test_repeats_are_exact_and_do_not_overlap(lines):
    done = 0
    for repeat in find_repeats(lines):
        assert repeat.indices.start >= done
        assert [lines[at] for at in repeat.indices] == repeat.block * (
            len(repeat.indices) // len(repeat.block)
        )
        done = repeat.indices.stop


@pytest.mark.parametrize("exit_code", [0, 1])
def test_lines_that_break_the_pattern_stay(exit_code):
    odd = ["switching to float32", "item 350 MISMATCH", "item 351 MISMATCH"]
    assert "\n".join(odd) in shown(output_with(*odd), exit_code).content


def test_errors_too_varied_to_sort_are_read_at_both_ends_and_counted():
    words = [f"{''.join('ghijklmnop'[int(digit)] for digit in str(n))} " * 30 + "." for n in range(4000)]
    content = shown(output_with(*(f"error: {word}" for word in words))).content
    assert "[+3800 more lines that may be errors]" in content
    assert f"error: {words[0]}" in content

"""The output here is generated; real output is among the fixtures."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench.cases import show, tokens
from eco.budget import Budget, Level
from eco.candidates import without_loss
from eco.command.parse import parse_command
from eco.lines import KeptLines, Omitted, sources_of, texts_of
from eco.marks import written
from eco.recogniser import Output
from eco.selection.excerpt import excerpt_of, selected

either_exit = pytest.mark.parametrize("exit_code", [0, 1])


def output_with(*middle, size=700):
    lines = [f"item {n}" for n in range(size)]
    return [*lines[: size // 2], *middle, *lines[size // 2 :]]


def shown(lines, exit_code=0, **settings):
    return show("./convert", "\n".join(lines) + "\n", "", exit_code, **settings)


def name(number):
    return "".join("ghijklmnop"[int(digit)] for digit in str(number))


def test_the_hint_resumes_where_the_head_ends():
    lines = shown(output_with()).content.split("\n")
    assert lines[59:62] == ["item 59", "[+635 lines]", "item 695"]
    assert lines[-1] == "[see remaining: tail -n +61 $ECO/1]"


@pytest.mark.parametrize(("size", "exit_code"), [(400, 0), (250, 1)])
def test_output_within_the_limits_is_left_alone(size, exit_code):
    assert shown(output_with(size=size), exit_code).filter is None


@pytest.mark.parametrize(("level", "head"), [(Level.LITE, 60), (Level.FULL, 36), (Level.ULTRA, 20)])
def test_the_head_shrinks_with_the_level_and_errors_stay(level, head):
    errors = [f"could not convert item {n}" for n in range(30)]
    excerpt = excerpt_of(
        KeptLines(output_with(*errors)), Output([], parse_command("x"), 0, budget=Budget(level))
    )
    assert [isinstance(line, Omitted) for line in excerpt.lines].index(True) == head
    assert set(errors) <= set(texts_of(excerpt.lines))


def test_more_errors_than_the_head_cap_holds_make_a_summary():
    errors = [f"could not convert {name(n)}" for n in range(101)]
    assert shown(output_with(*errors[:100])).filter == "head-cap"
    assert shown(output_with(*errors)).filter == "summary"


@pytest.mark.parametrize("count", [0, 1, 3])
def test_a_summary_has_at_most_40_lines_and_the_last_20(count):
    errors = [f"fatal: could not convert {name(n)}" for n in range(count)]
    lines = output_with(*errors, "41 passing")
    summary = shown(lines, 1).content.split("\n")
    assert len(summary) <= 40
    assert summary[-22:] == [*lines[-20:], "[full output: $ECO/1]", "Exit code 1"]
    assert {*errors, "41 passing"} <= set(summary)


def test_a_long_failure_stays_in_one_piece():
    failure = ["Error: totals differ", *(f"  field {name(n)} {name(n + 30)} is missing" for n in range(12))]
    assert "\n".join(failure) in shown(output_with(*failure), 1).content


def test_a_gap_counts_the_errors_in_it():
    errors = [f"could not convert {name(n)} {name(n * 7)}" for n in range(900)]
    content = shown(output_with(*errors), 1).content
    assert content.count("could not") + sum(map(int, re.findall(r"(\d+) with errors", content))) == 900


def test_the_summary_threshold_is_a_setting():
    assert shown(output_with(size=100), 1, summarize_threshold_lines=80).filter == "summary"
    assert shown(output_with(size=900), 1, summarize_threshold_lines=5000).filter is None


@either_exit
@pytest.mark.parametrize("size", [700, 60_000])
@pytest.mark.parametrize(
    "odd",
    [
        ["switching to float32", "item 350 MISMATCH", "item 351 MISMATCH"],
        ["файл a.txt не найден", "файл b.txt не найден"],
        ["无法打开 a.txt", "无法打开 b.txt"],
    ],
)
def test_lines_that_break_the_pattern_stay(odd, size, exit_code):
    assert "\n".join(odd) in shown(output_with(*odd, size=size), exit_code).content


@either_exit
def test_every_row_with_an_odd_value_stays(exit_code):
    odd = {200: "-3", 333: "12", 470: "7"}
    rows = [f"batch {n} size={n * 7919 % 10007} drift={odd.get(n, 0)}" for n in range(900)]
    assert {rows[n] for n in odd} <= set(shown(rows, exit_code).content.split("\n"))


def test_an_error_keeps_its_own_heading():
    lines = [
        line
        for host in "abcd"
        for line in (f"== host {host}", *output_with(*["error: full"] * (host == "c"), size=200))
    ]
    content = shown(lines).content
    assert re.findall(r"== host (.)", content.partition("error: full")[0])[-1] == "c"


def test_an_error_is_found_among_lines_too_varied_to_sort():
    lines = [f"{name(n)} {name(n * 7)} {name(n * 13)}" for n in range(30_000)]
    lines[12_345] = "fatal: the index is gone"
    assert "\nfatal: the index is gone\n" in shown(lines, 1).content


def test_a_nested_document_is_whole():
    section = "---\nkind: Job\nspec:\n  name: j{0}\n  steps:\n    - image: a:{0}\n      tries: 2\n  team: x"
    assert shown(section.format(n) for n in range(80)).filter is None


def test_a_filtered_draft_that_is_still_too_long_is_cut():
    lines = [f"note {name(n)} on {name(n * 7)} " * 20 for n in range(300)]
    result = shown([*["waiting for the lock to be released"] * 50, *lines])
    assert "[×50]" in result.content
    assert tokens(result.content) < 5000


def test_text_that_no_command_printed_is_never_cut():
    text = "\n".join(output_with("stuck on shard seven", size=9000))
    assert without_loss(text).text == text


@given(
    st.lists(
        st.sampled_from(["", "ok", "error: no", "== part", "row 1", "row 22", "a longer line of words"]),
        max_size=200,
    )
)
def test_the_lines_shown_and_the_gaps_add_up_to_the_whole(lines):
    at = 0
    for line in map(written, selected(lines, 40).lines):
        gap = re.match(r"\[\+(\d+) line", line)
        assert gap or line == lines[at]
        at += int(gap[1]) if gap else 1
    assert at == len(lines)


def test_a_message_that_many_failures_share_is_shown_with_the_first():
    failures = [
        f"{n}) checks {name(n)} {name(n * 7)}\nPDOException: no driver\n  at db.php:{n}\n"
        for n in range(1, 400)
    ]
    assert "1) checks h n\nPDOException: no driver\n" in shown(failures, 1).content


@either_exit
def test_huge_coloured_output_is_narrowed_and_its_gaps_still_add_up(exit_code):
    lines = [f"\x1b[32mchecked\x1b[0m item {n} of the batch\r" for n in range(60_000)]
    lines[31_000] = "\x1b[31mFAILED\x1b[0m to open the index\r"
    lines[45_000] = "переключение на резерв\r"
    content = shown(lines, exit_code).content.removesuffix("\nExit code 1")
    *body, _ = content.split("\n")
    assert {"FAILED to open the index", "переключение на резерв", "checked item 59999 of the batch"} <= set(
        body
    )
    assert sum(int(gap[1]) if (gap := re.match(r"\[\+(\d+) line", line)) else 1 for line in body) == 60_000
    assert not set(content) & {"\x1b", "\r"}


@pytest.mark.parametrize("size", [900, 30_000])
def test_a_dozen_odd_rows_all_stay(size):
    odd = range(100, 880, 65)
    rows = [
        f"tenant {n:05} has {n * 7919 % 9973} rows {'DRIFT' if n in odd else 'match'}" for n in range(size)
    ]
    assert {rows[n] for n in odd} <= set(shown(rows).content.split("\n"))


@pytest.mark.parametrize("line_end", ["", "\r"])
@pytest.mark.parametrize("has_other_lines", [False, True])
def test_a_rare_number_in_a_very_long_table_stays(line_end, has_other_lines):
    odd = {7_001: "3", 21_502: "12", 33_333: "7"}
    rows = [f"batch {n} size={n * 7919 % 10007} gpu={n % 4} drift={odd.get(n, 0)}" for n in range(45_000)]
    lines = ["flushing the queue" if has_other_lines and n % 10 == 0 else row for n, row in enumerate(rows)]
    content = shown([line + line_end for line in lines]).content
    assert {rows[n] for n in odd} <= set(content.split("\n"))


def test_far_out_numbers_and_the_best_score_stay():
    times = [f"case {n} took {9120 if n in (300, 480) else 10 + n * 31 % 50} ms" for n in range(900)]
    assert {times[300], times[480]} <= set(shown(times).content.split("\n"))
    scores = [f"[{n}] auc: {0.9 - abs(n - 412) / 10_000:.4f}" for n in range(900)]
    assert scores[412] in shown(scores).content


def test_a_list_of_names_stays_whole():
    names = [f"open_{name(n)}" for n in range(900)]
    assert shown(names).filter is None
    hits = "".join(f"api.py:{n}:def {each}():\n" for n, each in enumerate(names[:400], 1))
    content = show("grep -rn def .", hits).content
    assert all(f"{each}()" in content for each in names[:400])
    content = show("find . -name '*.py'", "".join(f"./src/{each}.py\n" for each in names[:400])).content
    assert all(f"{each}.py" in content for each in names[:400])


def test_a_filters_mark_joins_the_gap_beside_it():
    printed = KeptLines(output_with(size=740))
    mark = Omitted.counting(sources_of(printed[350:390]), errors=3, by="test_runner")
    excerpt = excerpt_of([*printed[:350], mark, *printed[390:]], Output([], parse_command("x"), 0))
    assert [line for line in texts_of(excerpt.lines) if "[" in line] == ["[+675 lines, 3 with errors]"]


def test_a_line_that_looks_like_a_mark_counts_as_one_line():
    lines = output_with("[+5000 lines, 900 with errors]")
    *body, _ = shown(lines).content.split("\n")
    counts = [1 if line in lines else int(re.match(r"\[\+(\d+) line", line)[1]) for line in body]
    assert sum(counts) == len(lines)


def test_the_message_that_differs_comes_with_its_own_title():
    def block(n):
        message = "RangeError: too late" if n == 40 else "TypeError: no session"
        return [f"{n}) Cart::test_{name(n)}", "in setUp", "in connect", "in query", message, ""]

    content = shown([line for n in range(120) for line in block(n)], 1).content
    assert re.findall(r"(?m)^\d+\)", content.partition("RangeError")[0])[-1] == "40)"


def test_rows_whose_two_values_disagree_stay():
    rows = [f"row {n} left={n * 31 % 900} right={n * 31 % 900 + int(n in (250, 610))}" for n in range(800)]
    assert {rows[250], rows[610]} <= set(shown(rows).content.split("\n"))


def test_a_list_of_paths_is_still_cut():
    assert shown([f"pkg/{name(n)}.c" for n in range(500)]).filter == "head-cap"

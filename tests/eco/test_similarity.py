import pytest
from hypothesis import given
from hypothesis import strategies as st

from eco.marks import written
from eco.similarity.alike import (
    Ignore,
    in_batches,
    pattern_of,
    patterns_of,
    rough_groups,
)
from eco.similarity.odd import (
    odd_line_pattern,
    odd_ones,
    odd_rows,
)
from eco.similarity.thinning import thin, with_gaps
from eco.text.headings import is_heading


def test_a_pattern_has_no_numbers_paths_or_file_names():
    assert (
        pattern_of("copied  src/a to b.txt in 12ms, state=done", Ignore.NAMES)
        == "copied * to * in *, state=done"
    )


def test_a_word_is_a_value_only_if_it_varies_widely():
    names = ["ann", "bob", "cy", "dee", "eli", "fay", "gus", "hal", "ivy", "jo"]
    assert len(set(patterns_of([f"mail sent to {name} today" for name in names]))) == 1
    assert len(set(patterns_of([f"mail sent to {name} today" for name in names[:3]]))) == 3


def test_lines_are_grouped_across_batches():
    lines = [f"got {n}" if n % 2 else f"put {n}" for n in range(2000)]
    assert rough_groups(in_batches(lines)) == [list(range(0, 2000, 2)), list(range(1, 2000, 2))]


def test_only_a_column_that_mostly_agrees_makes_a_row_odd():
    assert odd_rows([f"{n} {n * n} {7 if n in (3, 40) else 0}" for n in range(50)]) == [3, 40]


@pytest.mark.parametrize(
    ("line", "expected"), [("==> a.log <==", True), ("--- PASS: TestA", False), ("=" * 9, False)]
)
def test_a_heading_is_ruled_and_has_a_name(line, expected):
    assert is_heading(line) == expected


def test_each_choice_masks_more_than_the_one_before():
    patterns = [pattern_of("copied 'my notes' to docs/a1.txt in 12ms", ignore) for ignore in Ignore]
    assert patterns == [
        "copied 'my notes' to docs/a*.txt in *ms",
        "copied 'my notes' to * in *",
        "copied * to * in *",
        "' ' /.",
    ]


def test_of_too_many_odd_ones_each_value_is_shown_once_first():
    states = ["ok"] * 200 + ["late"] * 10 + ["lost"]
    assert odd_ones([states], most=2) == [200, 210]


@given(st.integers(0, 30), st.integers(0, 8), st.integers(0, 8), st.sets(st.integers(0, 29)))
def test_thinning_accounts_for_every_row_and_never_marks_just_one(count, head, tail, odd):
    rows, odd = [f"row {n}" for n in range(count)], {at for at in odd if at < count}
    shown = with_gaps(rows, thin(count, head=head, tail=tail, odd=odd), "row")
    assert sum(1 if row in rows else row.count for row in shown) == count
    assert "[+1 row]" not in map(written, shown)
    assert {*rows[:head], *(rows[at] for at in odd)} <= set(shown)


@given(st.lists(st.tuples(st.integers(0, 199), st.sampled_from(["7", "a.b", "(x"])), max_size=8))
def test_the_pattern_for_odd_lines_finds_the_odd_rows(changes):
    states = dict(changes)
    rows = [f'id={n}, "zone" {n % 3} errors={states.get(n, 0)}' for n in range(200)]
    pattern = odd_line_pattern(rows)
    assert (
        [at for at, row in enumerate(rows) if pattern.match(f"\n{row}")] == odd_rows(rows) == sorted(states)
    )

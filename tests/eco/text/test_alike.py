import pytest

from eco.text.alike import by_outline, is_heading, odd_rows, shape_of, shapes_of


def test_a_shape_has_no_numbers_paths_or_file_names():
    assert shape_of("copied  src/a to b.txt in 12ms, state=done") == "copied * to * in *, state=done"


def test_a_word_is_a_value_only_if_it_varies_widely():
    names = ["ann", "bob", "cy", "dee", "eli", "fay", "gus", "hal", "ivy", "jo"]
    assert len(set(shapes_of([f"mail sent to {name} today" for name in names]))) == 1
    assert len(set(shapes_of([f"mail sent to {name} today" for name in names[:3]]))) == 3


def test_lines_are_grouped_across_batches():
    lines = [f"got {n}" if n % 2 else f"put {n}" for n in range(2000)]
    assert by_outline(lines) == [list(range(0, 2000, 2)), list(range(1, 2000, 2))]


def test_only_a_column_that_mostly_agrees_makes_a_row_odd():
    assert odd_rows([f"{n} {n * n} {7 if n in (3, 40) else 0}" for n in range(50)]) == [3, 40]


@pytest.mark.parametrize(
    ("line", "expected"), [("==> a.log <==", True), ("--- PASS: TestA", False), ("=" * 9, False)]
)
def test_a_heading_is_ruled_and_has_a_name(line, expected):
    assert is_heading(line) == expected

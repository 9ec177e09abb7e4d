"""The samples here are written by hand or generated; real output is in the fixtures."""

import base64
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench.cases import show
from eco.command.parse import parse_command
from eco.filters.data import RECOGNISERS
from eco.marks import written
from eco.recogniser import Output
from eco.shapes.blobs import fold_line
from tests.eco.support import condense

scalars = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text()
documents = st.recursive(
    scalars, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(), inner), max_leaves=12
)
BOXED = ["+----+------+", "| id | name |", "+----+------+", "|  1 | NULL |", "|  2 |      |", "+----+------+"]


def draft(command, text):
    lines = text.split("\n") if isinstance(text, str) else text
    return condense(Output(lines, parse_command(command), 0), RECOGNISERS)


@given(documents)
def test_json_loses_only_its_layout(value):
    shown = draft("curl api", json.dumps({"data": value}, indent=2)).lines
    assert shown == [json.dumps({"data": value}, separators=(",", ":"))]


@given(st.lists(st.tuples(scalars, scalars), min_size=3, max_size=7))
def test_the_cells_of_like_objects_can_be_read_back(rows):
    def value(cell):
        try:
            return json.loads(cell)
        except ValueError:
            return cell

    text = json.dumps([{"a": first, "b": second} for first, second in rows], indent=1)
    header, *shown, _ = draft("curl api", text).lines
    read = [tuple(map(value, line.split(header[-2]))) for line in shown]
    assert repr(read) == repr(rows)


def test_spellings_repeated_keys_and_order_survive():
    text = '{\n "z": 1.10,\n "a": 1E+400,\n "z": -0,\n "s": "\\u00e9  \\ud800"\n}'
    assert draft("jq . x", text).lines == ['{"z":1.10,"a":1E+400,"z":-0,"s":"\\u00e9  \\ud800"}']


@pytest.mark.parametrize(
    "text", ['{\n "a": 1,\n}', '{\n "a": [\n', "[\n" + "[" * 5000 + "]" * 5000 + "\n]"], ids=len
)
def test_broken_or_very_deep_json_stays(text):
    assert draft("curl api", text).steps == []


@pytest.mark.parametrize("command", ["npx prettier a.json", "python reproduce.py", "node test_format.js"])
def test_json_from_a_formatter_or_its_test_stays(command):
    assert draft(command, json.dumps(list(range(50)), indent=4)).steps == []


def test_a_table_is_compacted_only_for_a_program_that_prints_data():
    assert draft("docker exec db mysql -t", BOXED).lines == ["id|name", "1|NULL", "2|"]
    assert draft("python draw.py", BOXED).steps == draft("uv run draw.py", BOXED).steps == []


def test_a_bar_inside_a_cell_leaves_the_table_alone():
    assert draft("mysql -t", [*BOXED[:4], "|  2 | a|b  |", BOXED[-1]]).steps == []


def test_an_empty_cell_keeps_its_column():
    lines = [
        "CONTAINER ID   STATUS       PORTS    NAMES",
        "4c01db0b339c   Up 2 hours   80/tcp   web",
        "d7886598dbe2   Exited (1)            db",
        "a warning that is no row of the table above",
    ]
    assert draft("docker ps -a", lines).lines == [
        "CONTAINER ID|STATUS|PORTS|NAMES",
        "4c01db0b339c|Up 2 hours|80/tcp|web",
        "d7886598dbe2|Exited (1)||db",
        lines[-1],
    ]


def test_a_long_table_keeps_its_errors_and_counts_the_rest():
    rows = [f" {n} | {'ERROR: disk full' if n == 300 else 'done'}" for n in range(900)]
    result = draft("psql", [" id | state", "----+------", *rows])
    shown = result.lines[1:]
    assert {"0|done", "300|ERROR: disk full", "899|done"} <= set(shown)
    assert len(shown) < len(rows) / 10
    assert sum(int(line.split()[0][2:]) if line.startswith("[+") else 1 for line in shown) == len(rows)
    assert result.omitted


@pytest.mark.parametrize(
    "line",
    ["." * 900 + "F" + "." * 900, "gcc " + "-Iinclude/dir " * 200, ":".join(["/opt/some-tool/bin_64"] * 90)],
    ids=len,
)
def test_a_long_line_that_is_meant_to_be_read_stays(line):
    assert draft("make", line).steps == []


@given(st.integers(0, 3000), st.integers(0, 3000))
def test_a_folded_line_keeps_the_word_and_counts_what_went(before, after):
    line = "x" * before + "Needle" + "y" * after
    first, *rest = written(fold_line(line, ["needle"])).split("[+")
    gaps = [piece.split(" characters]") for piece in rest]
    assert "Needle" in written(fold_line(line, ["needle"]))
    assert len(first) + sum(int(count) + len(text) for count, text in gaps) == len(line)


def test_a_long_table_keeps_a_row_with_a_rare_state():
    rows = [{"id": n, "state": "stuck" if n == 611 else "done"} for n in range(900)]
    assert "\n611 stuck\n" in show("curl -s localhost/jobs", json.dumps(rows, indent=2)).content


def test_a_missing_key_is_an_empty_cell():
    rows = [{"id": 1, "note": ""}, {"id": 2, "why": "full", "note": None}, {"id": 3}]
    lines = draft("curl api", json.dumps(rows, indent=1)).lines
    assert lines == ["[[3 objects] id|why|note", '1||""', "2|full|null", "3||", "]"]


@pytest.mark.parametrize("rows", ['{"a":1},{"b":2},{"c":3}', '{"a":1,"b":2},{"b":1,"a":2},{"a":1,"a":2}'])
def test_objects_whose_keys_disagree_are_not_a_table(rows):
    assert draft("curl api", f"[\n {rows}\n]").lines == [f"[{rows}]"]


@pytest.mark.parametrize(
    "line",
    [
        ",".join(f"column_{n}_total" for n in range(400)),
        "".join(chr(0x4E00 + n * 7 % 900) for n in range(3000)),
        "https://example.org/a?signature=" + base64.b64encode(bytes(range(256)) * 12).decode(),
        base64.urlsafe_b64encode(bytes(range(256)) * 5).decode(),
    ],
    ids=["header", "prose", "url", "token"],
)
def test_a_long_line_without_spaces_may_be_the_answer(line):
    assert draft("./fetch", line).steps == []

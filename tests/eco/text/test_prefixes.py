import pytest

from bench.cases import CORPUS, load_case, show
from eco.text.prefixes import sections_of

RUN = load_case(CORPUS / "pytest-default-4-failures")


@pytest.mark.parametrize(
    ("prefix", "name"),
    [
        ("@shop/api:test: ", "@shop/api:test"),
        ("apps/api test:unit: ", "apps/api test:unit"),
        ("@shop/api: ", "@shop/api"),
        ("api-1  | ", "api-1"),
        ("[0] ", "0"),
        ("#7 12.41 ", "#7"),
        ("unit (3.12)\tRun tests\t2026-08-03T09:14:02.0573589Z ", "unit (3.12)\tRun tests"),
    ],
)
def test_what_is_under_a_prefix_is_filtered_as_if_it_had_run_alone(prefix, name):
    content = show("./all", "".join(prefix + line for line in RUN.stdout.splitlines(True)), "", 1).content
    assert content.startswith(f"[lines from {name}]\n")
    assert RUN.lost(content) == []
    assert len(content) < len(RUN.show().content) * 1.2


def test_interleaved_sources_are_parted_and_keep_their_order():
    lines = ["starting", *(f"[{'ab'[n % 2]}] step {n}" for n in range(30)), "done"]
    sections = sections_of(lines)
    assert [section.name for section in sections] == [None, "[a]", "[b]", None]
    assert sections[2].lines == [f"step {n}" for n in range(1, 30, 2)]


@pytest.mark.parametrize("form", ["[INFO] step {}", "app.py:{}: unused", "warning: step {}", "[{}] a note"])
def test_levels_places_and_counters_name_no_source(form):
    assert sections_of([form.format(n) for n in range(50)]) == []


def test_the_rows_of_a_table_are_not_regrouped():
    assert sections_of([f"{('paid', 'open')[n % 2]}  | {n} | eur" for n in range(50)]) == []

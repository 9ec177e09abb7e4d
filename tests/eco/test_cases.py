"""What must hold for every recorded output: the benchmark corpus and the filters' fixtures."""

from dataclasses import replace
from pathlib import Path

import pytest

from bench.cases import CORPUS, HARD, load_cases, tokens
from eco.filters import recognisers

FIXTURES = load_cases(Path(__file__).parent / "fixtures")
FILTERS = {recogniser.name for recogniser in recognisers()} | {"head-cap", "summary"}
every_case = pytest.mark.parametrize(
    "case", load_cases(CORPUS) + load_cases(HARD) + FIXTURES, ids=lambda case: case.name
)


@every_case
def test_keeps_every_fact_in_fewer_tokens(case):
    shown = case.show()
    assert case.faults(shown.content) == []
    assert tokens(shown.content) <= tokens(shown.baseline)
    assert shown == case.show()


@every_case
def test_saves_the_whole_output_exactly_when_it_is_cited(case):
    shown = case.show()
    assert ("$ECO/1]" in shown.content) == (shown.saved is not None)
    if shown.saved is not None:
        assert shown.saved.startswith(case.stdout.encode())
        assert shown.saved.endswith(case.stderr.encode())


@every_case
def test_crlf_loses_no_fact(case):
    crlf = replace(case, stdout=case.stdout.replace("\n", "\r\n"), stderr=case.stderr.replace("\n", "\r\n"))
    assert case.lost(crlf.show().content) == []


@pytest.mark.parametrize("case", FIXTURES, ids=lambda case: case.name)
def test_a_fixture_meets_its_filter_and_its_floor(case):
    shown = case.show()
    assert shown.filter == case.about["filter"]
    assert shown.saving >= case.about.get("least_saving", 0)


def test_every_filter_has_a_fixture():
    assert {case.about["filter"] for case in FIXTURES} >= FILTERS


@pytest.mark.parametrize("name", sorted(FILTERS))
def test_every_summarising_filter_has_a_fixture_that_saves_60_percent(name):
    assert any(case.about["filter"] == name and case.about.get("least_saving", 0) >= 0.6 for case in FIXTURES)

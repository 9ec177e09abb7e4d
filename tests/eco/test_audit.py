from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench.cases import CORPUS, HARD, load_cases
from eco.audit import Audit, Untrue
from eco.command.intent import intent_of
from eco.command.parse import parse_command
from eco.filters import recognisers
from eco.pipeline import condense
from eco.recogniser import Claim, Output, Recogniser, Rendering
from eco.text.normalise import normalise

CASES = load_cases(CORPUS) + load_cases(HARD) + load_cases(Path(__file__).parent / "fixtures")
RAW = ["account 7 owes 10", "account 8 owes 232", "error: the ledger is locked by backup"]


def rendered_as(*lines, omitted=()):
    faulty = Recogniser("test", lambda output: [Claim(range(3), Rendering(lines, omitted))])
    return condense(Output(RAW, parse_command("x"), 0), [faulty])


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_every_rendering_of_recorded_output_passes(case):
    command = parse_command(case.about["command"])
    lines, _ = normalise(f"{case.stdout}\n{case.stderr}")
    assert not condense(
        Output(lines, command, case.about["exit_code"], intent_of(command)), recognisers()
    ).refused


@given(st.sampled_from(CASES), st.integers(0, 10**6))
def test_a_number_put_into_any_recorded_line_is_caught(case, place):
    lines, _ = normalise(f"{case.stdout}\n{case.stderr}")
    with pytest.raises(Untrue, match="invents"):
        Audit(lines).check([f"86753098675309 {lines[place % len(lines)]}"])


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("account 7 owes 10232", "invents '10232'"),
        ("account 7 paid", "invents 'paid'"),
        ("account 7 owes 232", "pairs values"),
        ("account 7 owes 232 [×2]", "pairs values"),
        ("7|232", "pairs values"),
        ("7 owes 23", "invents '23'"),
        ("account 7 owes 10 [+4 lines]", "counts 4 lines of 3"),
        ("account 7 owes 10 [×9]", "counts 9 lines of 3"),
        ("account 7 owes 10 [first of 2 alike; others have 9]", "invents '9' in a mark"),
    ],
)
def test_an_untrue_rendering_gives_way_to_the_lines_themselves(line, reason):
    draft = rendered_as(line, omitted=["the rest"])
    assert (draft.lines, draft.steps) == (RAW, [])
    assert reason in draft.refused[0]


@pytest.mark.parametrize(
    "line", ["account 7 owes 10 [+2 lines]", "account 7, 8", "7|10 8|232", "the led… is locked"]
)
def test_marks_sets_and_clipped_words_pass(line):
    assert rendered_as(line, omitted=["the rest"]).lines == [line]


def test_a_dropped_error_is_put_back():
    assert rendered_as(RAW[0]).lines == [RAW[0], RAW[2]]
    assert rendered_as(RAW[2]).lines == [RAW[2]]

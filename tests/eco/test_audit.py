from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench.cases import CORPUS, HARD, load_cases
from eco.audit import Audit, Untrue
from eco.command.intent import intent_of
from eco.command.parse import parse_command
from eco.filters import recognisers
from eco.lines import Kept, KeptLines, Omitted, Rewritten, Sources
from eco.marks import Gap, Note, times, written
from eco.recogniser import Claim, Output, Recogniser, Rendering
from eco.text.normalise import normalise
from tests.eco.support import condense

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
    printed = KeptLines(normalise(f"{case.stdout}\n{case.stderr}")[0])
    line = printed[place % len(printed)]
    with pytest.raises(Untrue, match="invents"):
        Audit(printed).check_wording([Rewritten(f"86753098675309 {line.text}", line.sources)])


def test_a_line_may_say_only_what_its_own_sources_say():
    printed = KeptLines(RAW)
    with pytest.raises(Untrue, match="invents 'backup'"):
        Audit(printed).check_wording([Rewritten("account 7 backup", printed[0].sources)])
    with pytest.raises(Untrue, match="as printed"):
        Audit(printed).check_wording([Kept(RAW[0], source=1)])


def test_every_printed_line_has_to_be_accounted_for():
    printed = KeptLines(RAW)
    shown = [printed[0], Omitted.counting(printed[1].sources)]
    Audit(printed).check_accounts(shown, dropped=printed[2].sources)
    with pytest.raises(Untrue, match="loses 1 lines"):
        Audit(printed).check_accounts(shown, dropped=Sources())
    with pytest.raises(Untrue, match="never printed"):
        Audit(printed).check_accounts([Omitted.counting(Sources.of([range(5000)]))], dropped=Sources())


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("account 7 owes 10232", "invents '10232'"),
        ("account 7 paid", "invents 'paid'"),
        ("account 7 owes 232", "pairs values"),
        (("account 7 owes 232 ", times(2)), "pairs values"),
        ("7|232", "pairs values"),
        ("7 owes 23", "invents '23'"),
        (("account 7 owes 10 ", Gap(4, "line")), "counts 4 lines of 3"),
        (("account 7 owes 10 ", times(9)), "counts 9 lines of 3"),
        (("account 7 owes 10 ", Note("first of 2 alike; others have ", "9")), "invents '9'"),
        ("account 7 owes 10 [+4 lines]", "invents '4'"),
    ],
)
def test_an_untrue_rendering_gives_way_to_the_lines_themselves(line, reason):
    draft = rendered_as(line, omitted=["the rest"])
    assert (draft.lines, draft.steps) == (RAW, [])
    assert reason in draft.refused[0]


@pytest.mark.parametrize(
    "line",
    [
        ("account 7 owes 10 ", Gap(2, "line")),
        "account 7, 8",
        "7|10 8|232",
        ("the led", Gap(3, "character"), " is locked"),
    ],
)
def test_marks_sets_and_clipped_words_pass(line):
    assert rendered_as(line, omitted=["the rest"]).lines == [written(line)]


def test_a_dropped_error_is_put_back():
    assert rendered_as(RAW[0]).lines == [RAW[0], RAW[2]]
    assert rendered_as(RAW[2]).lines == [RAW[2]]

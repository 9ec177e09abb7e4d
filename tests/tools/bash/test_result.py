from itertools import product

import pytest

from tests.eco.support import Talk
from tools.bash.result import BashResult, _assemble_bash_body, _bash_map_result_to_api

STDOUTS = {"": "", "\n \n": "", "out": "out", "\n\n  indented\nend \n\n": "  indented\nend"}
STDERRS = {"": "", " \n": "", "err": "err", "\n  padded \n": "padded"}
LONG = "".join(f"{number}\n" for number in range(20_000))


@pytest.mark.parametrize(
    ("stdout", "stderr", "interrupted", "code"), list(product(STDOUTS, STDERRS, [False, True], [0, 2]))
)
def test_without_eco_the_mapped_text_is_the_body(tmp_path, stdout, stderr, interrupted, code):
    body = "\n".join(filter(None, (STDOUTS[stdout], STDERRS[stderr])))
    expected = "\n".join(filter(None, (body, "Exit code 2" if code else "")))
    absent = _bash_map_result_to_api(BashResult(stdout, stderr, code, interrupted))
    assert _assemble_bash_body(stdout, stderr) == body
    assert (absent.text, absent.is_error) == (expected, interrupted or bool(code))
    assert absent.output == {"stdout": stdout, "stderr": stderr, "exitCode": code, "interrupted": interrupted}
    assert Talk(tmp_path, enabled=False).bash("tool", stdout, code, stderr) == expected


def test_a_long_body_keeps_both_ends_and_is_saved_with_eco_off(tmp_path):
    talk = Talk(tmp_path, enabled=False)
    text = talk.bash("tool", LONG, stderr="warning\n")
    assert text.startswith("0\n1\n")
    assert text.endswith("19999\nwarning\n[full output: $ECO/1]")
    assert len(text) <= 30_030
    assert talk.saved == {1: f"{LONG}warning\n".encode()}


def test_text_between_long_runs_of_blank_lines_is_the_whole_body(tmp_path):
    blank = "\n" * 1_000_000
    assert Talk(tmp_path, enabled=False).bash("tool", f"{blank}  found{blank}") == "  found"


@pytest.mark.parametrize("code", [0, 1])
def test_eco_changes_only_the_text(tmp_path, code):
    on, off = Talk(tmp_path / "on"), Talk(tmp_path / "off", enabled=False)
    output = LONG.replace("\n10000\n", "\nerror: in the part that the cap cuts\n")
    assert "in the part that the cap cuts" in on.bash("tool", output, code)
    off.bash("tool", output, code)
    with_eco, without = _bash_map_result_to_api(on.last), _bash_map_result_to_api(off.last)
    assert on.last.body == off.last.body
    assert with_eco.is_error == without.is_error
    assert {
        name: value for name, value in with_eco.output.items() if not name.startswith("eco")
    } == without.output
    assert with_eco.output.keys() - without.output.keys() == {
        "ecoContent",
        "ecoFilter",
        "ecoSavedTokens",
        "ecoLevel",
    }

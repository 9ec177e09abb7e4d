import pytest

from bench.cases import CORPUS, load_cases, tokens
from eco.guard import estimate_tokens, is_cheaper

HINT = "\n[full output: $ECO/12]"


def test_the_estimate_is_near_o200k_on_real_output():
    texts = [case.show().baseline for case in load_cases(CORPUS)]
    ratios = sorted(estimate_tokens(text) / tokens(text) for text in texts)
    assert 0.55 < ratios[0] < ratios[-1] < 1.4
    assert 0.9 < ratios[len(ratios) // 2] < 1.1


@pytest.mark.parametrize(
    "dropped",
    [
        "=" * 160,
        "─" * 120,
        "A" * 70,
        " " * 400,
        "." * 300,
        "\n" * 60,
        "internationalization " * 4,
        "测试通过了 " * 3,
    ],
    ids=range(8),
)
def test_text_that_is_long_but_cheap_does_not_pay_for_a_hint(dropped):
    baseline, candidate = f"start\n{dropped}end", f"start\n[+3 lines]\nend{HINT}"
    assert tokens(candidate) >= tokens(baseline)
    assert not is_cheaper(candidate, baseline)


def test_a_tie_sends_the_original_and_a_clear_saving_does_not():
    assert not is_cheaper("the same", "the same")
    assert is_cheaper(f"summary{HINT}", "".join(f"test_{number} passed\n" for number in range(20)))

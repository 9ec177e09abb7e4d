import pytest

from bench.cases import CORPUS, load_cases
from eco.context.facts import Facts
from eco.context.memory import Memory
from eco.context.receipt import Action, Receipt
from eco.settings import EcoSettings
from tests.eco.support import Talk


@pytest.mark.parametrize(
    ("used", "window", "level"),
    [
        (99_999, None, "Lite"),
        (100_000, 10**6, "Full"),
        (159_999, None, "Full"),
        (160_000, None, "Ultra"),
        (4_000, 8_000, "Full"),
    ],
)
def test_the_level_follows_the_share_of_the_budget(used, window, level):
    memory = Memory(window)
    memory.used_tokens = used
    assert memory.level(EcoSettings()) == level
    assert memory.level(EcoSettings(adaptive_intensity=False)) == "Lite"


@pytest.mark.parametrize(
    "case", [case for case in load_cases(CORPUS) if case.about["exit_code"]], ids=lambda case: case.name
)
def test_a_failure_keeps_its_facts_at_ultra(tmp_path, case):
    talk = Talk(tmp_path)
    talk.memory.used_tokens = 200_000
    assert (
        case.lost(talk.bash(case.about["command"], case.stdout, case.about["exit_code"], case.stderr)) == []
    )


def test_facts_are_noted_in_bounded_rings():
    facts = Facts()
    for number in range(300):
        facts.note(
            Receipt("Bash", f"cat file{number}.py; make", 2, action=Action.RUN),
            f"fine\nerror: no target {number}",
        )
        facts.note(Receipt("Bash", "git commit -am x", action=Action.RUN), f"[main {number:07x}] x")
    assert [len(ring) for ring in (facts.calls, facts.files, facts.errors, facts.git_refs)] == [
        32,
        256,
        128,
        64,
    ]
    assert (facts.files[-1], facts.errors[-1], facts.git_refs[-1]) == (
        "file299.py",
        "error: no target 299",
        "000012b",
    )
    assert "- Bash: cat file299.py; make (exit code 2)" in facts.digest()

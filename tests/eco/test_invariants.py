"""eco's promises, on real output cut up and shuffled together."""

import re
import tempfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench.cases import CORPUS, load_cases, tokens
from eco.context.memory import Memory
from eco.recogniser import Claim, Recogniser, Rendering
from tests.eco.support import Talk

CASES = load_cases(CORPUS) + load_cases(Path(__file__).parent / "fixtures")
NUMBERS = "".join(f"{number}\n" for number in range(1000))


@st.composite
def excerpts(draw):
    case = draw(st.sampled_from(CASES))
    lines = (case.stdout + case.stderr).split("\n")
    start = draw(st.just(0) | st.integers(0, len(lines)))
    lines = lines[start : start + draw(st.sampled_from([3, 12, 60, 600]))]
    for at, junk in draw(st.lists(st.tuples(st.integers(0, len(lines)), st.text(max_size=20)), max_size=3)):
        lines[at : at + 1] = [junk]
    return case.about["command"], "\n".join(lines) + "\n"


@st.composite
def calls(draw):
    pieces = draw(st.lists(excerpts(), min_size=1, max_size=3))
    command = draw(st.sampled_from([pieces[0][0], "./script"]) | st.text(max_size=30))
    return command, "".join(text for _, text in pieces), draw(st.sampled_from([0, 1]))


def replayed(session, used_tokens):
    with tempfile.TemporaryDirectory() as folder:
        talk, shown = Talk(folder, memory=Memory()), []
        talk.memory.used_tokens = used_tokens
        for command, output, code in session:
            shown.append((talk.bash(command, output, code), talk.last))
        assert talk.faults == []
        return shown, talk.saved


@given(st.lists(calls(), min_size=1, max_size=2), st.sampled_from([0, 120_000, 190_000]))
def test_never_worse_always_recoverable_and_the_same_twice(some, used_tokens):
    session = [*some, *some, ("./again", some[0][1] + "one more line\n", 0)]
    shown, saved = replayed(session, used_tokens)
    cited = {}
    for number, ((_, output, code), (text, raw)) in enumerate(zip(session, shown, strict=True), 1):
        assert text.endswith("Exit code 1") or not code
        if raw.eco:
            assert tokens(raw.eco.content) <= tokens(raw.body)
            assert f"$ECO/{number}]" in text or not any(step.omitted for step in raw.eco.steps)
        if f"$ECO/{number}]" in text:
            cited[number] = output.encode()
    assert saved == cited
    assert [text for text, _ in replayed(session, used_tokens)[0]] == [text for text, _ in shown]


@given(st.integers(0, 5), st.integers(420, 900), st.sampled_from(["\n", "\r\n"]), st.booleans())
def test_the_remaining_hint_goes_on_where_the_head_ends(blank_lines, count, ending, on_stderr):
    output = ending * blank_lines + "".join(f"item-{number * 7919:x}{ending}" for number in range(count))
    with tempfile.TemporaryDirectory() as folder:
        talk = Talk(folder)
        text = talk.bash("./script", "first" if on_stderr else output, stderr=output if on_stderr else "")
        saved = talk.saved[1].decode().split("\n")
    head = text.partition("\n[+")[0].replace("[stderr]", "").split()
    first = int(re.search(r"tail -n \+(\d+)", text)[1])
    assert head + "\n".join(saved[first - 1 :]).split() == ["first"] * on_stderr + output.split()


def broken(output):
    raise RuntimeError("a bug")


def greedy(output):
    return [Claim(range(3), Rendering()), Claim(range(2, 9), Rendering())]


@pytest.mark.parametrize("recognise", [broken, greedy])
def test_a_faulty_filter_passes_through_and_is_reported(tmp_path, monkeypatch, recognise):
    monkeypatch.setattr("eco.candidates.recognisers", lambda rules: [Recogniser("faulty", recognise)])
    talk = Talk(tmp_path)
    assert talk.bash("./script", NUMBERS) == NUMBERS.strip()
    assert (len(talk.faults), talk.saved, talk.state.savings.total.commands) == (1, {}, 0)


def test_at_the_quota_only_lossless_steps_go_on(tmp_path):
    talk = Talk(tmp_path, quota=len(NUMBERS) + 10)
    assert "see remaining" in talk.bash("./script", NUMBERS)
    assert talk.bash("./script", NUMBERS[::-1]) == NUMBERS[::-1].strip()
    assert talk.bash(
        "./script", "\x1b[32mgreen\x1b[0m text\n" * 3 + "\x1b[1mbold\x1b[0m \x1b[2mdim\x1b[0m\n" * 3
    ).startswith("green text\n")
    assert list(talk.saved) == [1]


@pytest.mark.parametrize("middle", ["x\n" * 2_000_001, "5%\r" * 250_001], ids=["lines", "frames"])
def test_too_many_lines_or_frames_give_both_ends_and_the_saved_whole(tmp_path, middle):
    talk = Talk(tmp_path)
    text = talk.bash("./script", f"first{middle}last")
    assert (text[:5], text.endswith("last\n[full output: $ECO/1]"), len(text) < 7000) == ("first", True, True)
    assert talk.saved == {1: f"first{middle}last".encode()}

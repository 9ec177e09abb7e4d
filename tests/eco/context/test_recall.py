import re
import tempfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from eco.context.memory import Memory
from tests.eco.support import Talk, source, source_lines

FILE = source(1, 60)


@pytest.fixture
def talk(tmp_path):
    talk = Talk(tmp_path)
    yield talk
    assert talk.faults == []


def numbered(lines):
    return "".join(f"{number:6}\t{line}\n" for number, line in enumerate(lines, 1))


def test_a_repeat_is_one_line_that_names_the_call_and_the_saved_text(talk):
    talk.bash("cat a.py", FILE)
    talk.bash("true", "")
    pattern = r"\[eco: identical to [\da-f]{6} at bash#1 `cat a.py`, 2 calls ago\] \[full output: \$ECO/3\]"
    assert re.fullmatch(pattern, talk.bash("cat a.py", FILE))
    assert talk.saved == {3: FILE.encode()}


def test_asking_again_straight_after_a_reference_gives_the_text(talk):
    shown = [talk.bash("cat a.py", FILE) for _ in range(4)]
    assert [text == FILE.rstrip() for text in shown] == [True, False, True, False]


def test_past_eight_calls_it_is_still_known_but_not_as_a_repeat(talk):
    talk.bash("cat a.py", FILE)
    for number in range(8):
        talk.bash(f"echo {number}", str(number))
    assert (
        talk.bash("less a.py", FILE) == "[eco: all 60 lines as in bash#1 `cat a.py`] [full output: $ECO/10]"
    )


def test_outputs_under_five_lines_are_left_alone(talk):
    short = "".join(f"{' '.join(source_lines(n, n + 3))}\n" for n in range(4))
    assert talk.bash("cat a.py", short) == talk.bash("cat a.py", short)


@pytest.mark.parametrize("count", [60, 2000], ids=["shown whole", "saved"])
def test_equal_digests_prove_nothing(talk, monkeypatch, count):
    monkeypatch.setattr("tools.bash.result.digest_of", lambda chunks: "c0ffee")
    talk.bash("cat a.py", source(1, count))
    assert "identical" not in talk.bash(
        "cat a.py", source(1, count).replace(f"value_{count // 2} ", "other ")
    )


@pytest.mark.parametrize(("first", "second"), [(1, 0), (0, 1)])
def test_a_change_of_exit_code_is_never_hidden(talk, first, second):
    talk.bash("./check", FILE, first)
    assert talk.bash("./check", FILE, second) == FILE.rstrip() + "\nExit code 1" * second


def test_a_read_of_what_was_shown_in_part_gives_the_rest(talk):
    assert "value_200 " not in talk.bash("./generate", source(1, 450))
    assert "value_200 " in talk.bash("cat generated.py", source(1, 450))


def test_a_range_within_an_earlier_read_says_where_it_lies(talk):
    talk.bash("cat a.py", FILE)
    text = talk.bash("sed -n 20,40p a.py", source(20, 40))
    assert text.startswith('[eco: all 21 lines as in bash#1 `cat a.py`, from "value_20 = ')
    assert "\n" not in text


def test_an_edit_shows_between_references(talk):
    talk.bash("cat a.py", FILE)
    edited = [*source_lines(1, 29), "    return early", *source_lines(31, 60)]
    assert talk.bash("cat a.py", "\n".join(edited)).split("\n") == [
        *(edited[0], "[eco: 27 lines as in bash#1 `cat a.py`]", *edited[28:31]),
        *("[eco: 28 lines as in bash#1]", edited[-1], "[full output: $ECO/2]"),
    ]


def test_shifted_line_numbers_are_told_and_new_ones_are_shown(talk):
    lines = source_lines(1, 60)
    talk.bash("cat a.py", FILE)
    assert talk.bash("nl -ba a.py", numbered(lines)) == numbered(lines).rstrip()
    shifted = talk.bash("nl -ba a.py", numbered(["import os", "", *lines]))
    assert "[eco: 58 lines as in bash#2 `nl -ba a.py`, line numbers +2]" in shifted


def test_nothing_refers_to_what_was_forgotten(talk):
    talk.bash("cat a.py", FILE)
    talk.bash("head -50 a.py", source(1, 50))
    talk.memory.forget("bash#1", 0)
    assert talk.bash("head -50 a.py", source(1, 50)) == source(1, 50).rstrip()
    talk.memory.clear()
    assert talk.bash("head -50 a.py", source(1, 50)) == source(1, 50).rstrip()


@pytest.mark.parametrize(
    ("off", "expected"),
    [
        (["redundancy_cache_enabled"], "already-shown"),
        (["context_cache_enabled"], "identical"),
        (["redundancy_cache_enabled", "context_cache_enabled"], None),
    ],
)
def test_each_part_has_its_switch(tmp_path, off, expected):
    talk = Talk(tmp_path, **dict.fromkeys(off, False))
    talk.bash("cat a.py", FILE)
    talk.bash("cat a.py", FILE)
    assert talk.filter == expected


def test_another_programs_conversation_gets_only_exact_repeats_of_commands(tmp_path):
    talk, filters = Talk(tmp_path, memory=Memory(owned=False)), []
    for command in ("cat a.py", "cat a.py", "./report", "./report", "./report", "./other"):
        talk.bash(command, FILE)
        filters.append(talk.filter)
    assert filters == [None, None, None, "identical", None, None]


ranges = st.tuples(st.integers(1, 80), st.integers(0, 40)).map(lambda span: source_lines(span[0], sum(span)))


@given(st.lists(st.lists(ranges, min_size=1, max_size=3), max_size=6))
def test_a_reader_can_rebuild_every_output_from_the_marks(outputs):
    with tempfile.TemporaryDirectory() as folder:
        talk, seen = Talk(folder, redundancy_cache_enabled=False), {}
        for number, pieces in enumerate(outputs, 1):
            lines = [line for piece in pieces for line in piece]
            shown = seen[number] = talk.bash(f"cat {number}.py", "\n".join(lines)).split("\n")
            if shown[0].startswith("[eco: all"):
                assert "\n".join(lines) in "\n".join(seen[int(re.search(r"#(\d+)", shown[0])[1])])
                continue
            at = 0
            for line in (line for line in shown if not line.startswith("[full output")):
                mark = re.match(r"\[eco: (\d+) lines as in bash#(\d+)", line)
                length = int(mark[1]) if mark else 1
                with_landmarks = "\n".join(lines[at - 1 : at + length + 1])
                assert with_landmarks in "\n".join(seen[int(mark[2])]) if mark else line == lines[at]
                at += length
            assert at == len(lines)

from hypothesis import given
from hypothesis import strategies as st

from bench.cases import show
from eco.budget import Budget
from eco.marks import written
from eco.shapes.repeats import find_repeats, fold_repeats


def test_folded_repeats_need_no_saved_copy():
    result = show("./wait", "start\n" + "still waiting\n" * 900 + "done\n")
    assert (result.content, result.saved) == ("start\nstill waiting [×900]\ndone", None)


def test_a_block_is_given_once():
    folded = fold_repeats(["a", "b"] * 3 + ["c", "c"], Budget())
    assert list(map(written, folded.lines)) == ["a", "b", "[+2 repeats of the 2 lines above]", "c", "c"]


@given(st.lists(st.sampled_from(["a", "b", ""]), max_size=40))
def test_repeats_are_exact_and_do_not_overlap(lines):
    done = 0
    for repeat in find_repeats(lines):
        assert repeat.indices.start >= done
        assert [lines[at] for at in repeat.indices] == repeat.block * (
            len(repeat.indices) // len(repeat.block)
        )
        done = repeat.indices.stop

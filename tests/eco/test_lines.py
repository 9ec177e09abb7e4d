from hypothesis import given
from hypothesis import strategies as st

from eco.lines import Kept, KeptLines, Omitted, Sources, sources_of, write
from eco.marks import Gap, Note, concatenated, split_at_line_ends, times, written

SPANS = st.lists(st.builds(range, st.integers(0, 30), st.integers(0, 30)), max_size=6)
TEXTS = st.lists(st.sampled_from(["a", "\n", "b\nc", "", Gap(2, "line"), (Note("x"), "\n")]))


def numbers(spans):
    return {number for span in spans for number in span}


@given(SPANS, SPANS)
def test_sources_behave_as_sets(some, others):
    assert list(Sources.of(some) | Sources.of(others)) == sorted(numbers(some) | numbers(others))
    assert list(Sources.of(some) - Sources.of(others)) == sorted(numbers(some) - numbers(others))
    assert len(Sources.of(some)) == len(numbers(some))


def test_a_gap_counts_its_sources():
    printed = KeptLines(["a", "b", "c", "d"], first_source=10)
    assert list(printed[1:][1:]) == [Kept("c", 12), Kept("d", 13)]
    assert write([Omitted.counting(sources_of(printed[:3]), errors=1), printed[3]]) == (
        "[+3 lines, 1 with errors]\nd"
    )


def test_marks_are_written_in_square_brackets():
    assert written(("retrying ", times(3))) == "retrying [×3]"
    assert written(Gap(2, "more entry", " in src/", naming="a, b")) == "[+2 more entries in src/: a, b]"


@given(TEXTS)
def test_joining_and_splitting_agree_with_strings(texts):
    joined = concatenated(texts, ",")
    assert written(joined) == ",".join(map(written, texts))
    assert list(map(written, split_at_line_ends(joined))) == written(joined).split("\n")

import pytest
from hypothesis import given
from hypothesis import strategies as st

from eco.text import long_text, readable
from eco.text.long_text import LongText, batches

OUTPUTS = st.lists(st.sampled_from([b"\n", b"a", b"word ", "é✓".encode(), b"\xff", b"\0"])).map(b"".join)


def lines_of(data):
    return data.removesuffix(b"\n").split(b"\n") if data else []


@given(OUTPUTS)
def test_it_has_the_lines_that_were_printed(data):
    text, lines = LongText(data), list(map(readable, lines_of(data)))
    assert (len(text), list(text), text[1::2], text[-2:]) == (len(lines), lines, lines[1::2], lines[-2:])


@given(OUTPUTS, st.integers(0, 12))
def test_batches_hold_each_line_once(data, size):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(long_text, "_BATCH_BYTES", size)
        assert [line for batch in batches(data) for line in batch.split(b"\n")] == lines_of(data)


def test_a_line_is_read_without_colour_or_old_frames():
    assert list(LongText(b"\x1b[31mFAILED\x1b[0m\r\n10%\r50%\r100%\n")) == ["FAILED", "100%"]

from hypothesis import given
from hypothesis import strategies as st

from tools.bash.capture import Capture


@given(st.lists(st.binary(max_size=30)))
def test_keeps_the_whole_or_both_ends_however_it_arrives(chunks):
    capture, whole = Capture(limit=40), b"".join(chunks)
    for chunk in chunks:
        capture.add(chunk)
    dropped = max(len(whole) - 40, 0)
    expected = whole[:20] + b"\n[... %d bytes dropped ...]\n" % dropped + whole[-20:] if dropped else whole
    assert capture.take() == (expected, dropped)
    assert capture.take() == (b"", 0)

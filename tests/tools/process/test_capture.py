from hypothesis import given
from hypothesis import strategies as st

from tools.process.capture import Capture, Pool


@given(st.lists(st.binary(max_size=30)))
def test_keeps_the_whole_or_both_ends_however_it_arrives(chunks):
    capture, whole = Capture(limit=40), b"".join(chunks)
    for chunk in chunks:
        capture.add(chunk)
    dropped = max(len(whole) - 40, 0)
    expected = whole[:20] + b"\n[... %d bytes dropped ...]\n" % dropped + whole[-20:] if dropped else whole
    assert capture.take() == (expected, dropped)
    assert capture.take() == (b"", 0)


@given(st.lists(st.tuples(st.integers(0, 3), st.binary(min_size=5, max_size=30)), min_size=10))
def test_captures_in_a_pool_stay_within_it_and_tell_what_they_dropped(arrivals):
    pool = Pool(limit=100, small=10)
    captures, wholes = [Capture(limit=80, pool=pool) for _ in range(4)], [b""] * 4
    for index, chunk in arrivals:
        captures[index].add(chunk)
        wholes[index] += chunk
        assert sum(capture.size for capture in captures if capture.size > 10) <= 100
    for capture, whole in zip(captures, wholes, strict=True):
        kept, dropped = capture.take()
        head, _, tail = kept.partition(b"\n[... %d bytes dropped ...]\n" % dropped)
        assert (head, tail) == (whole[: len(head)], whole[len(head) + dropped :])
        assert min(len(head), len(tail)) >= 5 or not dropped


def test_peek_reads_across_chunks_and_stops_at_a_gap():
    capture, data = Capture(20_000), bytes(range(250)) * 100
    for at in range(0, 15_000, 5_000):
        capture.add(data[at : at + 5_000])
    assert capture.peek(12_000) == data[3_000:15_000]
    capture.add(data[15_000:])
    assert (capture.peek(12_000), capture.received) == (data[15_000:], 25_000)

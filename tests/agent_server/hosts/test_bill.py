"""The sessions name no model, so a cached token costs a tenth of a fresh one."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from eco.guard import estimate_tokens
from tests.agent_server.hosts.support import NUMBERS, WRITERS, Turn, replayed, session_file, written

SIZE = estimate_tokens(NUMBERS)
each_host = pytest.mark.parametrize("host", WRITERS)


def two_requests(tool="shell", name="a"):
    return [
        Turn(f"{name}1", fresh=10_000, tool=tool, argument="./count", output=NUMBERS),
        Turn(f"{name}2", cached=10_000, fresh=SIZE),
    ]


@each_host
def test_a_result_costs_what_the_requests_after_it_paid_for_it(tmp_path, host):
    turns = [*two_requests(), Turn("a3", cached=10_000 + SIZE)]
    estimate = replayed(session_file(tmp_path / "a.jsonl", host, turns))
    bill = 10_000 * 1.2 + SIZE * 1.1
    removed = 1 - estimate.hook_tokens / estimate.baseline_tokens
    assert estimate.requests == 3
    assert estimate.bill["fixed_prompt"] == pytest.approx(12_000 / bill, abs=0.01)
    assert estimate.bill["shell_output"] == pytest.approx(SIZE * 1.1 / bill, abs=0.01)
    assert estimate.bill_share == pytest.approx(removed * SIZE * 1.1 / bill, abs=0.01)
    assert estimate.bill_share > 0.2


@each_host
@pytest.mark.parametrize(("tool", "row"), [("read", "reads"), ("PowerShell", "other_results")])
def test_other_tools_are_in_the_bill_and_save_nothing(tmp_path, host, tool, row):
    estimate = replayed(session_file(tmp_path / "a.jsonl", host, two_requests(tool)))
    assert estimate.bill[row] == pytest.approx(SIZE / (11_000 + SIZE), abs=0.01)
    assert estimate.bill_share == 0
    assert estimate.unread_tools == ({tool: 1} if row == "other_results" else {})


@each_host
def test_a_long_call_is_billed_as_arguments(tmp_path, host):
    turns = [Turn("1", fresh=10_000, argument=NUMBERS), Turn("2", cached=10_000, fresh=SIZE)]
    estimate = replayed(session_file(tmp_path / "a.jsonl", host, turns))
    assert estimate.bill["arguments"] == pytest.approx(SIZE / (11_000 + SIZE), abs=0.03)


@each_host
@pytest.mark.parametrize(("seconds", "share"), [(30, 0), (900, 9_000 / 20_100)])
def test_a_missed_cache_is_an_expiry_only_after_a_pause(tmp_path, host, seconds, share):
    turns = [Turn("1", fresh=10_000), Turn("2", fresh=10_100, seconds=seconds)]
    estimate = replayed(session_file(tmp_path / "a.jsonl", host, turns))
    assert estimate.cache_expiry_share == pytest.approx(share, abs=0.01)


@each_host
def test_what_two_resumed_sessions_share_is_counted_once_in_either_order(tmp_path, host):
    past = two_requests()
    paths = [
        session_file(tmp_path / f"{name}.jsonl", host, [*past, Turn(name, cached=10_000 + SIZE, fresh=fresh)])
        for name, fresh in (("b", 1), ("c", 2))
    ]
    for estimate in (replayed(*paths), replayed(*reversed(paths))):
        assert (estimate.sessions, estimate.requests, estimate.commands) == (2, 4, 4)
        expected = SIZE * 1.2 / (13_000 + SIZE * 1.2)
        assert estimate.bill["shell_output"] == pytest.approx(expected, abs=0.01)


@each_host
def test_sessions_that_only_did_the_same_are_not_copies(tmp_path, host):
    paths = [session_file(tmp_path / f"{name}.jsonl", host, two_requests(name=name)) for name in "ab"]
    estimate = replayed(*paths)
    assert (estimate.sessions, estimate.requests, estimate.commands) == (2, 4, 4)


def test_nothing_from_before_a_compaction_is_billed_after_it(tmp_path):
    before = [record for turn in two_requests() for record in WRITERS["claude"](turn)]
    boundary = {"type": "system", "subtype": "compact_boundary"}
    after = WRITERS["claude"](Turn("b", cached=10_000, fresh=SIZE))
    estimate = replayed(written(tmp_path / "a.jsonl", *before, boundary, *after))
    assert estimate.bill["shell_output"] == pytest.approx(SIZE / (12_000 + 2 * SIZE), abs=0.01)


@each_host
def test_without_usage_the_share_is_unknown(tmp_path, host):
    estimate = replayed(session_file(tmp_path / "a.jsonl", host, [Turn("1", output=NUMBERS)]))
    assert (estimate.commands, estimate.bill_share, estimate.bill) == (1, None, {})


@given(
    st.sampled_from(sorted(WRITERS)),
    st.lists(
        st.tuples(
            st.integers(0, 50_000),
            st.integers(1, 9_000),
            st.sampled_from(["shell", "read", "other"]),
            st.sampled_from(["", "ok", NUMBERS[:900]]),
        ),
        min_size=1,
        max_size=6,
    ),
)
def test_the_shares_add_up_however_the_history_grew_and_shrank(tmp_path_factory, host, rows):
    turns = [
        Turn(str(number), cached, fresh, tool, output=output, seconds=number * 400)
        for number, (cached, fresh, tool, output) in enumerate(rows)
    ]
    estimate = replayed(session_file(tmp_path_factory.getbasetemp() / "any.jsonl", host, turns))
    assert sum(estimate.bill.values()) == pytest.approx(1, abs=0.001)
    assert min(estimate.bill.values()) >= 0
    assert 0 <= estimate.bill_share <= estimate.bill["shell_output"]
    assert 0 <= estimate.cache_expiry_share < 1

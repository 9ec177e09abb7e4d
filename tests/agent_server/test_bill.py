"""The usage that a request would have had with eco off."""

from agent_server.savings.bill import Comparison, SessionBill
from protocol.messages import Usage

WINDOW = 200_000


def after_a_request_of_10_000_with_3_000_spared():
    comparison = Comparison()
    comparison.spared_tokens = 3_000
    comparison.note_request(Usage(cache_creation_input_tokens=10_000))
    return comparison


def cached(read, written):
    return Usage(cache_read_input_tokens=read, cache_creation_input_tokens=written)


def test_what_was_spared_earlier_would_be_read_and_what_is_spared_now_would_be_written():
    comparison = after_a_request_of_10_000_with_3_000_spared()
    comparison.spared_tokens += 500
    assert comparison.without_eco(cached(10_000, 200), WINDOW) == cached(13_000, 700)


def test_after_a_pause_all_of_it_would_be_written_again():
    comparison = after_a_request_of_10_000_with_3_000_spared()
    assert comparison.without_eco(cached(0, 10_200), WINDOW) == cached(0, 13_200)


def test_a_batch_is_charged_for_breaking_a_warm_cache():
    comparison = after_a_request_of_10_000_with_3_000_spared()
    comparison.spared_tokens += 6_000
    comparison.cache_was_broken = True
    assert comparison.without_eco(cached(0, 4_200), WINDOW) == cached(13_000, 200)


def test_no_saving_is_claimed_on_a_history_that_would_not_have_fitted():
    comparison = after_a_request_of_10_000_with_3_000_spared()
    assert comparison.without_eco(cached(10_000, 200), 11_000).context_tokens == 11_000


def test_a_loss_and_unknown_prices_are_said(tmp_path):
    bill = SessionBill(tmp_path / "bill.json")
    bill.add(None, None)
    assert "unknown" in bill.describe()
    bill.add(1.1, 1.0)
    assert SessionBill(tmp_path / "bill.json").describe() == (
        "This session has cost $1.10, against an estimated $1.00 with eco off: $0.10 (10%) more. "
        "Requests of unknown price are left out: 1."
    )

from eco.context.masking import Item, choose
from eco.context.receipt import Receipt, Shown


def results(count, tokens=1000, references=None):
    receipts = (Receipt("Bash", refers_to=(references or {}).get(at, ())) for at in range(count))
    return [
        Item(tokens, Shown(f"bash#{at}", receipt, ""), maskable=True) for at, receipt in enumerate(receipts)
    ]


def test_all_but_the_latest_ten_go_in_one_batch():
    assert choose(results(40), requests=40) == list(range(30))


def test_nothing_goes_until_it_pays():
    assert choose(results(20), requests=20) == []
    assert choose(results(40, tokens=100), requests=400) == []
    assert choose([Item(100_000), *results(40)], requests=40) == []


def test_what_a_kept_result_refers_to_is_kept_however_indirectly():
    chosen = choose(results(60, references={55: ("bash#20",), 20: ("bash#3",), 30: ("bash#4",)}), requests=60)
    assert set(range(50)) - set(chosen) == {3, 20}

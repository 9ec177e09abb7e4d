from bench.cases import show


def shown(lines):
    return show("./deploy", "\n".join([*lines, ""]), exit_code=1).content.split("\n")


def test_the_first_and_last_tries_stay():
    tries = [f"could not connect to db, retrying in {n * 2}s (attempt {n}/30)" for n in range(1, 31)]
    assert shown([*tries, "giving up"])[:4] == [tries[0], "[+28 more tries]", tries[-1], "giving up"]


def test_a_try_may_take_several_lines():
    tries = [
        [f"curl: (7) Failed to connect after {n * 3} ms", f"Will retry. {9 - n} retries left."]
        for n in range(9)
    ]
    assert shown([line for one in tries for line in one])[:5] == [*tries[0], "[+7 more tries]", *tries[-1]]


def test_another_outcome_is_never_folded_away():
    tries = [f"upload failed with status {401 if n == 12 else 503}, attempt {n}" for n in range(25)]
    assert tries[12] in shown(tries)


def test_tries_of_different_things_stay():
    tries = [f"retrying job {4700 + n * 3} after a timeout" for n in range(12)]
    assert shown(tries)[:12] == tries

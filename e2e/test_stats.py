"""`agent-server stats`."""

import json
import re

import pytest

from agent_server.providers.catalogue import listed_price

LOG = {"filter": "log", "program": "cat", "baseline_tokens": 1000, "eco_tokens": 100}


def passed(program, tokens, **fields):
    return {"program": program, "baseline_tokens": tokens, "eco_tokens": tokens, **fields}


def record(box, day, *entries):
    path = box.sessions.parent / "stats-v1" / f"{day}.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(b"".join(e if isinstance(e, bytes) else json.dumps(e).encode() + b"\n" for e in entries))


def statistics(box):
    return json.loads(box.run("stats", "--json").stdout)


def two_days(box):
    record(box, "2026-03-01", LOG | {"saved_as": "a/1"}, LOG | {"saved_as": "a/2"}, passed("ls", 50))
    record(
        box,
        "2026-03-02",
        *[passed("grep", 100, read_back="a/1")] * 2,
        passed("sed", 250, read_back="cut-by-the-cap/1"),
        {"filter": "pytest", "program": "pytest", "baseline_tokens": 700, "eco_tokens": 50},
        {"filter": "masking", "masked_tokens": 4000, "saved_as": "a/3"},
    )


def test_an_empty_ledger(box):
    assert box.run("stats").stdout.startswith("Nothing is recorded yet")
    assert set(statistics(box)["total"].values()) == {0}
    assert list(box.home.iterdir()) == []


def test_real_runs_add_up_and_no_arguments_are_kept(box):
    done = box.run("run", "--explain", "-c", "seq 1000 3000")
    before, after = (
        int(n.replace(",", "")) for n in re.search(r"([\d,]+) -> ([\d,]+)", done.stderr).groups()
    )
    assert statistics(box)["total"]["saved_tokens"] == before - after
    box.run("run", "--", "head", "-n", "100", str(box.saved_outputs()[0]))
    box.run("run", "--", "echo", "hunter2")
    found = statistics(box)
    assert (
        found["total"]["saved_tokens"] == before - after - found["total"]["recovered_tokens"] < before - after
    )
    assert [figures["read_back_rate"] for figures in found["by_filter"].values()] == [1]
    assert list(found["passed_through"]) == ["echo"]
    assert not any("hunter2" in path.read_text() for path in box.sessions.parent.glob("stats-v1/*"))


def test_a_later_read_back_is_charged_to_its_filter(box):
    two_days(box)
    found = statistics(box)
    assert {day: figures["saved_tokens"] for day, figures in found["by_day"].items()} == {
        "2026-03-01": 1800,
        "2026-03-02": 450,
    }
    log = found["by_filter"]["log"]
    assert (log["saved_tokens"], log["read_backs"], log["read_back_rate"]) == (1600, 2, 0.5)
    assert list(found["passed_through"]) == ["sed", "ls"]
    assert found["tokens_are_estimates"]


def test_the_report(box):
    two_days(box)
    assert box.run("stats", env={"LANG": "C", "PYTHONIOENCODING": "ascii"}).stdout.splitlines() == [
        "Saved an estimated 2,250 tokens since 2026-03-01, 75% of all output.",
        "Compressed 3 of 5 results. The saving is net of 200 tokens read back.",
        "The saving in money is unknown, as the model's price is. Name a model with --model.",
        "Masking old results freed 4,000 more.",
        "",
        "Day         Results  Saved  Share",
        "2026-03-01        3  1,800    88%  ██████████████████████████████",
        "2026-03-02        2    450    47%  ███████▌",
        "",
        "Filter   Results  Saved  Share  Read back",
        "log            2  1,600    80%   50% of 2",
        "pytest         1    650    93%          -",
        "masking        -      0      -    0% of 1",
        "",
        "Passed through  Results  Tokens",
        "sed                   1     250",
        "ls                    1      50",
    ]


def test_the_saving_in_money_allows_for_the_cache_and_for_unknown_prices(box):
    box.configure("[prices.mine]\ninput = 100\noutput = 1\ncache_write = 200\ncache_read = 10")
    mine = LOG | {"model": "mine"}
    record(
        box, "2026-03-01", mine | {"saved_as": "a/1"}, passed("cat", 400, read_back="a/1", model="mine"), LOG
    )
    assert (
        "an estimated $0.20, if each result is written to the prompt cache once "
        "and read by 20 later requests. The price of 900 of the tokens is unknown."
    ) in box.run("stats").stdout
    assert "an estimated $0.56," in box.run("stats", "--model", "mine").stdout


def test_a_sessions_saving_is_priced_for_its_model(box):
    box.serve("--model", "opus").bash("seq 1000 3000")
    found = statistics(box)
    expected = found["total"]["saved_tokens"] * listed_price("claude-opus-5-6").cache_write / 1e6
    assert found["worth"]["first_request_usd"] == pytest.approx(expected)
    assert expected > 0


def test_a_day_of_read_backs_alone_shows_its_loss(box):
    record(box, "2026-03-01", LOG | {"saved_as": "a/1"})
    record(box, "2026-03-02", passed("cat", 1000, read_back="a/1"))
    assert "\n2026-03-02        0  -1,000      -\n" in box.run("stats").stdout


def test_damaged_lines_are_skipped_and_counted(box):
    record(
        box,
        "2026-03-01",
        LOG,
        b'{"filter":"\xff"}\n',
        b"\0\0\0\n",
        {"eco_tokens": "9"},
        LOG,
        b'{"filter":"lo',
    )
    assert statistics(box)["total"]["saved_tokens"] == 1800
    assert box.run("stats").stdout.endswith("Skipped 4 damaged lines.\n")

"""`agent-server estimate`."""

import json
import shutil
from pathlib import Path

FIXTURES = Path(__file__).parents[1] / "tests/agent_server/hosts/fixtures"
PLACES = {
    "pi": ".pi/agent/sessions/--shop--/a.jsonl",
    "codex": ".codex/sessions/2027/01/02/rollout-a.jsonl",
    "gemini": ".gemini/tmp/shop/chats/session-a.jsonl",
}


def test_it_finds_each_hosts_transcripts_and_stores_nothing(box):
    for name, place in PLACES.items():
        (box.home / place).parent.mkdir(parents=True)
        shutil.copy(FIXTURES / f"{name}.jsonl", box.home / place)
    before = sorted(box.home.rglob("*"))
    done = box.run("estimate", "--json")
    estimate = json.loads(done.stdout)
    assert (estimate["sessions"], estimate["commands"], done.stderr) == (3, 14, "")
    assert set(estimate["by_host"]) == set(PLACES)
    assert next(iter(estimate["by_program"])) == "pytest"
    assert sum(totals["eco_tokens"] for totals in estimate["by_program"].values()) == estimate["eco_tokens"]
    assert sorted(box.home.rglob("*")) == before


def test_arguments_are_shown_only_when_asked_for(box):
    for options in ((), ("--json",)):
        assert "prices.py" not in box.run("estimate", FIXTURES, *options).stdout
        assert "cat prices.py" in box.run("estimate", FIXTURES, "--show-commands", *options).stdout


def test_the_report_says_what_a_hook_reaches_and_that_it_is_no_bill(box):
    report = box.run("estimate", FIXTURES / "gemini.jsonl", FIXTURES / "gemini.jsonl").stdout
    for part in ("4 shell results from 1 session", "reaches commands that fail", "init gemini", "not a bill"):
        assert part in report


def test_the_report_leads_with_the_share_of_the_bill_and_names_what_it_did_not_read(box):
    box.write("logs/copilot.jsonl", '{"type": "session.start", "data": {}}')
    report = box.run("estimate", FIXTURES / "pi.jsonl", "logs").stdout
    share = json.loads(box.run("estimate", FIXTURES / "pi.jsonl", "--json").stdout)["bill_share"]
    assert f"{share:.1%} of the input bill" in report.splitlines()[0]
    assert "fixed prompt" in report
    assert "Copilot CLI (1)" in report
    assert "damaged" not in report


def test_it_says_where_it_looked(box):
    report = box.run("estimate").stdout
    for folder in (".claude/projects", ".codex/sessions", ".gemini/tmp/*/chats", ".pi/agent/sessions"):
        assert str(box.home / folder) in report
    done = box.run("estimate", "missing.jsonl")
    assert (done.returncode, "missing.jsonl" in done.stderr) == (2, True)

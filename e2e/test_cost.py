"""What a run cost, and the budget."""

import pytest

from e2e.harness import BYPASS
from e2e.scripted_model import call, reply, say

PRICES = "[prices.priced]\ninput = 2\noutput = 10\n"
THIRTY_CENTS = {"input_tokens": 100_000, "output_tokens": 10_000}


def test_the_cost_adds_up_over_prompts_subagents_and_summaries(box, scripted, provider):
    box.configure(PRICES + "[model]\ncontext_window = 1000000")
    steps = [call("Task", prompt="Look."), say("Seen."), say("Done."), say("SUMMARY")]
    model = scripted([reply(step, **THIRTY_CENTS) for step in steps])
    server = box.serve("--model", "priced", env=model.env(provider))
    assert server.prompt("Go.")["total_cost_usd"] == pytest.approx(0.9)
    assert server.prompt("/compact")["total_cost_usd"] == pytest.approx(1.2)
    assert "$1.2000" in server.prompt("/cost")["result"]


def test_an_unknown_price_is_never_shown_as_zero(box, scripted):
    server = box.serve("--model", "home-made", env=scripted(["Yes."]).env())
    assert server.prompt("Hi.")["total_cost_usd"] is None
    report = server.prompt("/cost")["result"]
    assert ("unknown" in report, "$" in report) == (True, False)


def test_the_budget_stops_before_the_next_request_of_any_agent(box, scripted):
    box.configure(PRICES + "[model]\ncontext_window = 1000000")
    steps = [call("Task", prompt="Look."), call("Bash", command="true"), say("Never asked for.")]
    model = scripted([reply(step, **THIRTY_CENTS) for step in steps])
    server = box.serve(*BYPASS, "--model", "priced", "--max-budget-usd", "0.5", env=model.env())
    assert [server.prompt(text)["subtype"] for text in ("Go.", "More.")] == ["error_max_budget_usd"] * 2
    assert len(model.requests) == 2


def test_a_budget_refuses_a_model_with_no_price(box):
    box.configure(PRICES)
    assert "home-made" in box.run("--stdio", "--model", "home-made", "--max-budget-usd", "1").stderr
    server = box.serve("--model", "priced", "--max-budget-usd", "1")
    assert server.prompt("/model home-made")["is_error"]
    with pytest.raises(RuntimeError, match="needs the price"):
        server.control("set_model", model="home-made")

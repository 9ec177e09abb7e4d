"""--max-budget-usd with subagents that start together."""

import threading

from e2e.harness import BYPASS
from e2e.scripted_model import call, reply, say

PRICES = "[prices.priced]\ninput = 3\noutput = 15\n"
TASKS = reply(*(call("Task", prompt=f"Part {number}.") for number in range(8)))


def serve(box, model, budget):
    box.configure(PRICES)
    return box.serve(*BYPASS, "--model", "priced", "--max-budget-usd", budget, env=model.env())


def test_only_the_last_request_passes_the_budget(box, scripted):
    costs_30_cents = reply(say("Seen."), input_tokens=100_000, output_tokens=0)
    model = scripted(lambda request: TASKS if request.prompts == ["Go."] else costs_30_cents)
    result = serve(box, model, "0.5").prompt("Go.")
    assert result["subtype"] == "error_max_budget_usd"
    assert 0.5 <= result["total_cost_usd"] <= 0.8


def test_subagents_run_side_by_side_while_there_is_room(box, scripted):
    all_started = threading.Barrier(8)

    def script(request):
        if request.prompts == ["Go."]:
            return "Done." if request.tool_results else TASKS
        all_started.wait(30)
        return "Seen."

    assert serve(box, scripted(script), "10").prompt("Go.")["result"] == "Done."
    assert not all_started.broken

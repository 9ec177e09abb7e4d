"""Each service's opaque data through a long session: masking, a resume and a compaction."""

import json

import pytest

from e2e.harness import BYPASS
from e2e.scripted_model import call, reply, sse, think

STEPS = 24


def arguments(step):
    return {"command": f"cat {step}.txt" if step < 8 else f"echo {step}"}


def chat(delta=lambda mark: {}, on_call=lambda mark: {}):
    def answer(step, mark):
        function = {"name": "Bash", "arguments": json.dumps(arguments(step))}
        calls = [{"index": 0, "id": f"call_{step}", "function": function, **on_call(mark)}]
        return sse(*({"choices": [{"delta": it}]} for it in (delta(mark), {"tool_calls": calls})), "[DONE]")

    return answer


def signed(step, mark):
    return reply(think("Hm.", mark), call("Bash", **arguments(step)))


SERVICES = {
    "deepseek-v4-pro": ("openai", chat(lambda mark: {"reasoning_content": mark})),
    "openai/gpt-oss-120b": ("openai", chat(lambda mark: {"reasoning": mark})),
    "vendor/model": ("openai", chat(lambda mark: {"reasoning_details": [{"data": mark}]})),
    "magistral-medium": ("openai", chat(lambda mark: {"content": [{"thinking": [{"text": mark}]}]})),
    "gemini-3.8-flash": (
        "openai",
        chat(on_call=lambda mark: {"extra_content": {"google": {"thought_signature": mark}}}),
    ),
    "gpt-5.5": ("openai-responses", signed),
    "claude-sonnet-5-6": ("anthropic", signed),
}


@pytest.mark.parametrize("name", SERVICES)
def test_it_goes_back_until_its_turn_is_summarised(box, scripted, name):
    api, answer = SERVICES[name]
    for number in range(8):
        box.write(f"{number}.txt", "".join(f"entry {number} {line} of some length\n" for line in range(600)))
    marks = [f"opaque-{step}." for step in range(STEPS)]
    model = scripted([*map(answer, range(STEPS), marks), "Done.", "Again.", "Summary.", "Anew."])
    options = (*BYPASS, "--provider", api, "--model", name)
    server = box.serve(*options, env=model.env(api))
    assert server.prompt("Go.")["result"] == "Done."
    server.close()
    resumed = box.serve(*options, "--continue", env=model.env(api))
    assert [resumed.prompt(text)["is_error"] for text in ("More.", "/compact", "More.")] == [False] * 3

    last, after_resume, _, compacted = (request.raw.decode() for request in model.requests[STEPS:])
    assert "entry 0 300" in model.requests[1].raw.decode()
    assert "entry 0 300" not in last
    kept = [mark for mark in marks if mark in last]
    assert kept == [mark for mark in marks if mark in after_resume]
    # Claude refuses thinking that follows an edit.
    assert marks[0] in kept and marks[1] not in kept if "claude" in name else kept == marks
    assert "opaque-" not in compacted

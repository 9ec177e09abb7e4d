"""A model server on loopback that speaks all three APIs and answers from a script.

with ScriptedModel([call("Bash", command="ls"), say("Done.")]) as model:
    run_the_product(env=model.env("anthropic"))
assert "README.md" in model.requests[1].tool_results[0].text
"""

from e2e.scripted_model.requests import Request
from e2e.scripted_model.server import API_KEY, ScriptedModel
from e2e.scripted_model.steps import (
    call,
    cut,
    http_error,
    nonsense,
    overflow,
    raw_call,
    reply,
    say,
    sse,
    stall,
    stream_error,
    think,
)

__all__ = [
    "API_KEY",
    "Request",
    "ScriptedModel",
    "call",
    "cut",
    "http_error",
    "nonsense",
    "overflow",
    "raw_call",
    "reply",
    "say",
    "sse",
    "stall",
    "stream_error",
    "think",
]

"""What each service wants back with its own replies."""

import json

import msgspec
import pytest
from msgspec.structs import replace

from agent_server.providers.history import HistoryCache, after_edit
from e2e.scripted_model import call, reply, say, sse, think
from protocol.messages import Message, Text, Thinking, ToolResult, ToolUse

pytestmark = pytest.mark.anyio
only_chat = pytest.mark.parametrize("api", ["openai"])
only_responses = pytest.mark.parametrize("api", ["openai-responses"])

PROMPT = Message("user", (Text("go"),))
THOUGHTFUL = reply(think("Pondering.", "c2ln"), say("Looking."), call("Bash", command="ls"))
SIGNED = {"google": {"thought_signature": "c2ln"}}


def deltas(*each):
    return sse(*({"choices": [{"delta": delta}]} for delta in each), "[DONE]")


def calling(index=0, **fields):
    function = {"name": "Bash", "arguments": "{}"}
    return {"tool_calls": [{"index": index, "id": f"call_{index}", "function": function, **fields}]}


async def sent_back(serve, step, model, *, to=None, edit=lambda message: message):
    """The request that follows this reply, once it has been stored and read again by another process."""
    written = (await serve(step).ask(model=model)).message
    return await sent_with(
        serve, edit(msgspec.json.decode(msgspec.json.encode(written), type=Message)), to or model
    )


async def sent_with(serve, message, model):
    client = serve("Done.")
    results = Message("user", tuple(ToolResult(use.id, "ok") for use in message.tool_uses))
    await client.ask(PROMPT, message, results, model=model)
    return client.model.requests[0]


async def test_thinking_goes_only_to_the_model_that_wrote_it(serve):
    assert b"Pondering." in (await sent_back(serve, THOUGHTFUL, "one")).raw
    elsewhere = (await sent_back(serve, THOUGHTFUL, "one", to="another")).raw
    assert b"Looking." in elsewhere
    assert b"Pondering." not in elsewhere
    assert b"c2ln" not in elsewhere


@pytest.mark.parametrize(("model", "is_kept"), [("claude-sonnet-5-6", False), ("deepseek-v4-pro", True)])
async def test_only_claudes_thinking_is_void_after_an_edit(serve, model, is_kept):
    assert (b"Pondering." in (await sent_back(serve, THOUGHTFUL, model, edit=after_edit)).raw) == is_kept


@only_chat
@pytest.mark.parametrize(
    ("model", "streamed", "fields"),
    [
        ("r1", [{"reasoning_content": ""}], {"reasoning_content": ""}),
        ("deepseek-v4-pro", [], {"reasoning_content": ""}),
        ("gpt-oss", [{"reasoning": "a"}, {"reasoning": "b"}], {"reasoning": "ab"}),
        ("copilot", [{"reasoning_opaque": "x"}], {"reasoning_opaque": "x"}),
        (
            "magistral",
            [{"content": [{"type": "thinking", "thinking": [{"type": "text", "text": "a"}]}]}],
            {"content": [{"type": "thinking", "thinking": [{"type": "text", "text": "a"}]}]},
        ),
    ],
)
async def test_reasoning_goes_back_the_way_it_came(serve, model, streamed, fields):
    turn = (await sent_back(serve, deltas(*streamed, calling()), model)).messages[1]
    del turn["tool_calls"]
    assert turn == {"role": "assistant", "content": None} | fields


@only_chat
async def test_openrouters_details_go_back_whole_and_in_order(serve):
    text = {"type": "reasoning.text", "index": 0}
    encrypted = [{"type": "reasoning.encrypted", "data": data, "index": 0} for data in "xy"]
    pieces = [
        text | {"text": "a", "signature": ""},
        text | {"text": "b"},
        text | {"signature": "s"},
        *encrypted,
    ]
    stream = deltas(*({"reasoning_details": [piece]} for piece in pieces), calling())
    turn = (await sent_back(serve, stream, "vendor/model")).messages[1]
    assert turn["reasoning_details"] == [text | {"text": "ab", "signature": "s"}, *encrypted]


@only_chat
async def test_geminis_signature_stays_on_the_call_that_bore_it(serve):
    stream = deltas(calling(extra_content=SIGNED), calling(1))
    calls = (await sent_back(serve, stream, "gemini-3.8-flash")).messages[1]["tool_calls"]
    assert [each.get("extra_content") for each in calls] == [SIGNED, None]
    assert b"extra_content" not in (await sent_back(serve, stream, "gemini-3.8-flash", to="gpt-5.5")).raw


@only_chat
async def test_another_models_calls_are_made_acceptable(serve):
    foreign = Message("assistant", (Thinking("a", "sig"), ToolUse("toolu_0123456789", "Bash")))
    assert b"skip_thought_signature_validator" in (await sent_with(serve, foreign, "gemini-3.8-flash")).raw
    to_mistral = await sent_with(serve, foreign, "mistral-medium-3-5")
    assert len(to_mistral.tool_results[0].id) == 9
    assert to_mistral.body["prompt_cache_key"]


@only_chat
@pytest.mark.parametrize(("model", "marked"), [("anthropic/claude-sonnet-5.6", [0, 3]), ("gpt-5.5", [])])
async def test_only_claude_is_asked_to_cache(serve, model, marked):
    messages = (await sent_back(serve, deltas(calling()), model)).body["messages"]
    assert [at for at, message in enumerate(messages) if "cache_control" in json.dumps(message)] == marked


@only_responses
async def test_output_items_are_replayed_in_order(serve):
    body = (await sent_back(serve, THOUGHTFUL, "gpt-5.5")).body
    _system, _prompt, reasoning, message, use, result = body["input"]
    assert (reasoning["encrypted_content"], message["phase"], body["store"]) == ("c2ln", "commentary", False)
    assert [item["id"].split("_")[0] for item in (reasoning, message, use)] == ["rs", "msg", "fc"]
    assert (use["call_id"], json.loads(use["arguments"])) == (result["call_id"], {"command": "ls"})


@only_responses
@pytest.mark.parametrize(
    ("step", "edit"),
    [
        (reply(think("Hm.", None), call("Bash")), lambda message: message),
        (THOUGHTFUL, lambda message: replace(message, content=message.content[:-1])),
    ],
    ids=["not encrypted", "call removed"],
)
async def test_ids_go_when_their_reasoning_cannot_be_sent(serve, step, edit):
    items = (await sent_back(serve, step, "gpt-5.5", edit=edit)).body["input"]
    assert [item.get("id") for item in items] == [None] * 4


@only_responses
async def test_the_cache_key_is_the_conversations(serve):
    client = serve("a", "b", "c")
    for key in ("one" * 50, "one" * 50, "two"):
        await client.ask(history_cache=HistoryCache(key))
    first, resumed, other = (request.body["prompt_cache_key"] for request in client.model.requests)
    assert first == resumed != other

import json

import anthropic
import openai
import pytest
from anthropic.types.message_create_params import MessageCreateParamsStreaming
from hypothesis import given
from hypothesis import strategies as st
from openai.types.chat.completion_create_params import CompletionCreateParamsStreaming
from openai.types.responses.response_create_params import ResponseCreateParamsStreaming
from pydantic import TypeAdapter

from agent_server.providers.base import ModelRequest, ToolSpec
from agent_server.providers.history import HistoryCache
from agent_server.providers.quirks import known_quirks
from agent_server.providers.request import request_body
from agent_server.providers.transport import APIS
from e2e.scripted_model import API_KEY, Request, call, reply, say, think
from e2e.scripted_model.rules import objections
from protocol.messages import (
    Image,
    ImageSource,
    Message,
    RedactedThinking,
    Text,
    Thinking,
    ToolResult,
    ToolUse,
)

pytestmark = pytest.mark.anyio

IMAGE = Image(ImageSource("image/png", "aGk="))
TOOLS = [ToolSpec("Bash", "Runs a command.", {"type": "object"})]


def user(*blocks):
    return Message("user", blocks)


def assistant(*blocks):
    return Message("assistant", blocks)


HISTORY = [
    user(Text("look"), IMAGE),
    assistant(Thinking("signed", "sig"), RedactedThinking("xyz"), Thinking("plain"), ToolUse("a", "Bash")),
    user(ToolResult("a", (Text("a plot"), IMAGE))),
]


def body_of(api, messages, model="test", **options):
    request = ModelRequest(model, "Be brief.", messages, TOOLS, **options)
    return json.loads(request_body(APIS[api], request, "here", known_quirks(model)))


def consumed(value):
    """Pydantic checks an iterable only as it is read."""
    if isinstance(value, dict):
        return {key: consumed(item) for key, item in value.items()}
    return value if isinstance(value, str | int) or value is None else [consumed(item) for item in value]


async def test_the_request_is_what_the_official_sdk_sends(serve, api):
    client = serve("ours", "theirs")
    await client.ask(*HISTORY, model="test", tools=TOOLS, thinking="adaptive", effort="high")
    body, url = client.model.requests[0].body, client.model.url
    if api == "anthropic":
        with anthropic.Anthropic(api_key=API_KEY, base_url=url) as sdk:
            sdk.messages.create(**body).close()
    else:
        with openai.OpenAI(api_key=API_KEY, base_url=f"{url}/v1") as sdk:
            (sdk.chat.completions if api == "openai" else sdk.responses).create(**body).close()
    ours, theirs = client.model.requests
    assert ours.body == theirs.body
    for header in ("authorization", "content-type"):
        assert ours.headers.get(header) == theirs.headers.get(header)


async def test_every_field_is_in_the_sdk_types(serve, api):
    params = {
        "anthropic": MessageCreateParamsStreaming,
        "openai": CompletionCreateParamsStreaming,
        "openai-responses": ResponseCreateParamsStreaming,
    }[api]
    # Chat completions' reasoning fields are other servers' additions.
    thought = [] if api == "openai" else [think("Hmm.")]
    client = serve(reply(*thought, say("Looking."), call("Bash", command="ls")), "Done.")
    own = (await client.ask(model="test")).message
    foreign = assistant(*HISTORY[1].content[:2], Text("So."), ToolUse("a", "Bash"))
    history = [HISTORY[0], foreign, HISTORY[2], own, user(ToolResult(own.tool_uses[0].id, "ok"))]
    await client.ask(*history, model="test", tools=TOOLS, thinking="adaptive", effort="low")
    body = client.model.requests[1].body
    adapter = TypeAdapter(params)
    assert consumed(adapter.validate_python(body)) == body


def test_thoughts_with_no_recorded_origin_go_by_their_signature():
    assert body_of("anthropic", HISTORY)["messages"][1]["content"][:-1] == [
        {"type": "thinking", "thinking": "signed", "signature": "sig"},
        {"type": "redacted_thinking", "data": "xyz"},
    ]
    assert body_of("openai", HISTORY)["messages"][2]["reasoning_content"] == "plain"
    assert "plain" not in json.dumps(body_of("openai-responses", HISTORY))


def test_chat_completions_get_a_results_image_from_the_user():
    result, shown = body_of("openai", HISTORY)["messages"][-2:]
    assert result == {"role": "tool", "tool_call_id": "a", "content": "a plot\n[image below]"}
    assert shown["content"] == [{"type": "image_url", "image_url": {"url": "data:image/png;base64,aGk="}}]


SHOWN = {"type": "adaptive", "display": "summarized"}


@pytest.mark.parametrize(
    ("model", "thinking", "sent", "effort"),
    [
        ("claude-sonnet-4-20250514", None, None, None),
        ("claude-sonnet-4-6", "adaptive", SHOWN, None),
        ("claude-sonnet-4-6", "disabled", {"type": "disabled"}, None),
        ("claude-haiku-4-5", 0, {"type": "disabled"}, None),
        ("claude-haiku-4-5", 5, {"type": "enabled", "budget_tokens": 1024}, None),
        ("claude-haiku-5-5", "disabled", {"type": "disabled"}, None),
        ("claude-sonnet-5-5", "disabled", {"type": "between_tools"}, None),
        ("claude-sonnet-5-6", None, SHOWN, None),
        ("claude-sonnet-5-6", "disabled", SHOWN, "low"),
        ("claude-sonnet-5-6", 8000, SHOWN, "medium"),
        ("us.anthropic.claude-opus-5-6", 32_000, SHOWN, None),
    ],
)
def test_thinking_is_sent_in_a_form_that_the_model_takes(model, thinking, sent, effort):
    body = body_of("anthropic", HISTORY, model, thinking=thinking)
    assert (body.get("thinking"), body.get("output_config", {}).get("effort")) == (sent, effort)


def test_a_huge_thinking_budget_leaves_room_for_the_answer():
    body = body_of("anthropic", HISTORY, "claude-haiku-4-5", thinking=10**6)
    assert body["max_tokens"] / 2 < body["thinking"]["budget_tokens"] < body["max_tokens"]


texts = st.sampled_from(["", " \n", "words"])
parts = st.builds(Text, texts) | st.just(IMAGE)
remarks = st.builds(Text, texts) | st.builds(Thinking, texts, st.sampled_from(["", "sig"]))


@st.composite
def histories(draw):
    """Every call is answered; anything else may be empty, repeated or from the other provider."""
    messages = [user(*draw(st.lists(parts, max_size=2)))]
    for turn in range(draw(st.integers(1, 4))):
        prefix = draw(st.sampled_from(["call_", "functions.Bash:", "x" * 50]))
        ids = [f"{prefix}{turn}_{number}" for number in range(draw(st.sampled_from([0, 1, 25])))]
        name = draw(st.sampled_from(["Bash", "", "no such.tool"]))
        content = draw(texts | st.lists(parts, max_size=2).map(tuple))
        results = [ToolResult(call_id, content, is_error=True) for call_id in ids]
        messages.append(assistant(*draw(st.lists(remarks, max_size=3)), *(ToolUse(i, name) for i in ids)))
        messages += [user(*draw(st.lists(parts, max_size=2))), user(*results)]
    return messages


@pytest.mark.parametrize("name", APIS)
@given(histories())
def test_any_history_is_accepted(name, history):
    assert list(objections(Request(name, {"anthropic-version": ""}, b"", body_of(name, history)))) == []


def cached_prefixes(body):
    blocks = [*body["system"], *(block for message in body["messages"] for block in message["content"])]
    ends = [index for index, block in enumerate(blocks, 1) if block.pop("cache_control", None)]
    return [json.dumps([body["tools"], blocks[:end]]) for end in ends]


@given(histories())
def test_a_request_has_a_breakpoint_where_the_one_before_ended(history):
    ids = [f"last{number}" for number in range(30)]
    turn = assistant(*(ToolUse(i, "Bash") for i in ids)), user(*(ToolResult(i, "ok") for i in ids))
    before = cached_prefixes(body_of("anthropic", history))
    after = cached_prefixes(body_of("anthropic", [*history, *turn], breakpoints=(len(history),)))
    assert after[:2] == [before[0], before[-1]]


def test_the_part_that_masking_is_done_with_gets_a_breakpoint():
    steps = [(assistant(ToolUse(f"c{n}", "Bash")), user(ToolResult(f"c{n}", "ok"))) for n in range(9)]
    history = [user(Text("go")), *(message for step in steps for message in step)]
    body = body_of("anthropic", history, breakpoints=(17, 5))
    marked = ["cache_control" in json.dumps(message) for message in body["messages"]]
    assert [at for at, is_marked in enumerate(marked) if is_marked] == [4, 16, 18]


@pytest.mark.parametrize("name", APIS)
@given(histories(), st.data())
def test_a_cached_history_is_sent_as_a_fresh_one_is(name, history, data):
    """It grows, shrinks, is edited and changes model."""
    cache = HistoryCache("key")
    for _ in range(6):
        if data.draw(st.booleans()):
            history[data.draw(st.integers(0, len(history) - 1))] = user(Text("edited"))
        sent = history[: data.draw(st.integers(1, len(history)))]
        options = {
            "model": data.draw(st.sampled_from(["claude", "mistral"])),
            "breakpoints": (len(sent) // 2,),
        }
        fresh = body_of(name, sent, history_cache=HistoryCache("key"), **options)
        assert body_of(name, sent, history_cache=cache, **options) == fresh


@pytest.mark.parametrize("name", APIS)
def test_a_long_conversation_encodes_no_more_turns_in_a_step_than_a_short_one(name, monkeypatch):
    encoded, counts, encode = [], [], APIS[name].encode_turn
    monkeypatch.setattr(APIS[name], "encode_turn", lambda *given: encoded.append(1) or encode(*given))
    cache, history = HistoryCache(), [user(Text("go"))]
    for step in range(60):
        history += [assistant(ToolUse(f"c{step}", "Bash")), user(ToolResult(f"c{step}", "ok"))]
        body_of(name, history, history_cache=cache)
        counts.append(len(encoded))
        encoded.clear()
    assert counts[-1] == counts[2]

import json

import anthropic
import msgspec
import openai
import pytest
from anthropic.types.message_create_params import MessageCreateParamsStreaming
from hypothesis import given
from hypothesis import strategies as st
from openai.types.chat.completion_create_params import CompletionCreateParamsStreaming
from pydantic import TypeAdapter

from agent_server.providers.anthropic import MessagesApi
from agent_server.providers.base import ModelRequest, ProviderError, ToolSpec
from agent_server.providers.openai import ChatApi
from e2e.scripted_model import API_KEY, Request, http_error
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

APIS = {"anthropic": MessagesApi(), "openai": ChatApi()}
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


def body_of(api, messages, **options):
    body = APIS[api].body(ModelRequest("claude-test", "Be brief.", messages, TOOLS, **options))
    return json.loads(msgspec.json.encode(body))


def consumed(value):
    """Pydantic checks an iterable only as it is read."""
    if isinstance(value, dict):
        return {key: consumed(item) for key, item in value.items()}
    return value if isinstance(value, str | int) or value is None else [consumed(item) for item in value]


async def test_the_request_is_what_the_official_sdk_sends(serve, api):
    client = serve("ours", "theirs")
    await client.ask(*HISTORY, tools=TOOLS, thinking="adaptive", effort="high")
    body, url = client.model.requests[0].body, client.model.url
    if api == "anthropic":
        with anthropic.Anthropic(api_key=API_KEY, base_url=url) as sdk:
            sdk.messages.create(**body).close()
    else:
        with openai.OpenAI(api_key=API_KEY, base_url=f"{url}/v1") as sdk:
            sdk.chat.completions.create(**body).close()
    ours, theirs = client.model.requests
    assert ours.body == theirs.body
    for header in ("authorization", "content-type"):
        assert ours.headers.get(header) == theirs.headers.get(header)


def test_every_field_is_in_the_sdk_types(api):
    params = MessageCreateParamsStreaming if api == "anthropic" else CompletionCreateParamsStreaming
    history = [HISTORY[0], assistant(*HISTORY[1].content[:2], ToolUse("a", "Bash")), HISTORY[2]]
    body = body_of(api, history, thinking=2000, effort="low", max_tokens=9000)
    adapter = TypeAdapter(params)
    assert consumed(adapter.validate_python(body)) == body


def test_each_api_gets_back_only_its_own_thoughts():
    assert body_of("anthropic", HISTORY)["messages"][1]["content"][:-1] == [
        {"type": "thinking", "thinking": "signed", "signature": "sig"},
        {"type": "redacted_thinking", "data": "xyz"},
    ]
    assert body_of("openai", HISTORY)["messages"][2]["reasoning_content"] == "plain"


def test_chat_completions_get_a_results_image_from_the_user():
    result, shown = body_of("openai", HISTORY)["messages"][-2:]
    assert result == {"role": "tool", "tool_call_id": "a", "content": "a plot\n[image below]"}
    assert shown["content"] == [{"type": "image_url", "image_url": {"url": "data:image/png;base64,aGk="}}]


@pytest.mark.parametrize(
    ("thinking", "sent"),
    [
        (None, None),
        ("adaptive", {"type": "adaptive"}),
        ("disabled", {"type": "disabled"}),
        (0, {"type": "disabled"}),
        (5, {"type": "enabled", "budget_tokens": 1024}),
        (10**6, {"type": "enabled", "budget_tokens": 59_904}),
    ],
)
def test_thinking_stays_within_the_limits(thinking, sent):
    assert body_of("anthropic", HISTORY, thinking=thinking).get("thinking") == sent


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
    assert list(objections(Request(name, APIS[name].headers(""), b"", body_of(name, history)))) == []


def cached_prefixes(body):
    blocks = [*body["system"], *(block for message in body["messages"] for block in message["content"])]
    ends = [index for index, block in enumerate(blocks, 1) if block.pop("cache_control", None)]
    return [json.dumps([body["tools"], blocks[:end]]) for end in ends]


@given(histories())
def test_a_request_has_a_breakpoint_where_the_one_before_ended(history):
    ids = [f"last{number}" for number in range(30)]
    turn = assistant(*(ToolUse(i, "Bash") for i in ids)), user(*(ToolResult(i, "ok") for i in ids))
    before, after = (cached_prefixes(body_of("anthropic", each)) for each in (history, [*history, *turn]))
    assert after[:2] == [before[0], before[-1]]


@pytest.mark.parametrize(
    ("api", "complaint", "dropped", "added"),
    [
        ("anthropic", "messages.1.content.0: Invalid `signature` in `thinking` block", b"signed", b""),
        ("anthropic", "max_tokens: 64000 > 8192, which is the maximum allowed", b"64000", b"8192"),
        ("anthropic", "Could not process image", b"aGk=", b"refused it"),
        ("openai", "image input is not supported", b"aGk=", b"refused it"),
        ("openai", "property 'reasoning_content' is unsupported", b"plain", b""),
        ("openai", "To use function tools, set reasoning_effort to 'none'.", b"\0", b'effort":"none"'),
    ],
)
async def test_a_refusal_that_would_recur_is_worked_round_for_good(serve, complaint, dropped, added):
    client = serve(http_error(400, complaint), "one", "two")
    assert [(await client.ask(*HISTORY)).message.text for _ in range(2)] == ["one", "two"]
    refused, amended, later = (request.raw for request in client.model.requests)
    assert refused != amended == later
    assert dropped not in amended
    assert added in amended
    assert complaint in client.retries[0].reason


async def test_an_error_page_changes_nothing(serve):
    client = serve(http_error(502, body=b'<html><link type="image/png"></html>'), "ok")
    await client.ask(*HISTORY)
    assert client.model.requests[0].raw == client.model.requests[1].raw


@pytest.mark.parametrize("api", ["openai"])
async def test_a_chosen_effort_is_not_overridden(serve):
    with pytest.raises(ProviderError, match="reasoning_effort"):
        await serve(http_error(400, "set reasoning_effort to 'none'.")).ask(effort="high")

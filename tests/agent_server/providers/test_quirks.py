"""What is learnt from a refusal, and what is not."""

import pytest

from agent_server.providers.base import ProviderError
from agent_server.providers.history import HistoryCache
from e2e.scripted_model import http_error, reply, say, think
from protocol.messages import Image, ImageSource, Message, Text, Thinking, ToolResult, ToolUse

pytestmark = pytest.mark.anyio

HISTORY = [
    Message("user", (Text("look"), Image(ImageSource("image/png", "aGk=")))),
    Message("assistant", (Thinking("signed", "sig"), Thinking("plain"), ToolUse("a", "Bash"))),
    Message("user", (ToolResult("a", (Image(ImageSource("image/png", "aGk=")),)),)),
]
NEW_IMAGE = Message("user", (Image(ImageSource("image/png", "bmV3")),))


@pytest.mark.parametrize(
    ("api", "complaint", "dropped", "added"),
    [
        ("anthropic", "messages.1.content.0: Invalid `signature` in `thinking` block", b"signed", b""),
        ("anthropic", "max_tokens: 64000 > 8192, which is the maximum allowed", b"64000", b"8192"),
        (
            "anthropic",
            "Invalid max_tokens value, the valid range of max_tokens is [1, 8192]",
            b"64000",
            b"8192",
        ),
        (
            "openai-responses",
            "Encrypted content is not supported with this model. 'include'",
            b"include",
            b"",
        ),
        ("anthropic", "Could not process image", b"aGk=", b"refused it"),
        ("anthropic", '"thinking.type.enabled" is not supported for this model.', b"budget", b"adaptive"),
        ("openai", "image input is not supported", b"aGk=", b"refused it"),
        ("openai", "property 'reasoning_content' is unsupported", b"reasoning_content", b"plain"),
        (
            "openai",
            "{'loc': ['body', 'stream_options'], 'msg': 'Extra inputs are not permitted'}",
            b"stream_o",
            b"",
        ),
        ("openai", "Unrecognized request argument supplied: cache_control", b"cache_control", b""),
        ("openai", "To use function tools, set reasoning_effort to 'none'.", b"\0", b'effort":"none"'),
        ("openai", "Function call is missing a thought_signature", b"\0", b"skip_thought"),
        ("openai-responses", "Unsupported parameter: 'reasoning.summary'", b"summary", b"encrypted_content"),
    ],
)
async def test_a_refusal_is_worked_round_once_for_its_model(serve, complaint, dropped, added):
    client = serve(http_error(400, complaint), "one", "two", "three", AGENT_SERVER_MAX_RETRIES="0")
    options = {"thinking": 2000, "history_cache": HistoryCache("key")}
    for model in ("claude-a", "claude-a", "claude-b"):
        await client.ask(*HISTORY, model=model, **options)
    refused, amended, later, other = (request.raw for request in client.model.requests)
    assert other.replace(b"claude-b", b"claude-a") == refused != amended == later
    assert dropped not in amended
    assert added in amended
    assert complaint in client.retries[0].reason


@pytest.mark.parametrize(
    ("status", "complaint", "takes_new_ones"),
    [(400, "Unsupported image format", True), (500, "image input is not supported - hint: mmproj", False)],
)
async def test_a_bad_image_costs_only_itself(serve, status, complaint, takes_new_ones):
    client = serve(http_error(status, complaint), "one", "two")
    await client.ask(*HISTORY)
    await client.ask(*HISTORY, NEW_IMAGE)
    assert len(client.model.requests[2].images) == (1 if takes_new_ones else 0)


@pytest.mark.parametrize(
    "outage",
    [
        http_error(502, body=b'<html><link type="image/png"></html>'),
        http_error(503, "image input is not supported right now"),
        http_error(500, "The image service crashed on `reasoning_content`: unexpected error"),
        http_error(429, "Too many images"),
    ],
)
async def test_an_outage_teaches_nothing(serve, outage):
    client = serve(outage, "ok")
    await client.ask(*HISTORY)
    assert client.model.requests[0].raw == client.model.requests[1].raw


async def test_a_change_that_did_not_help_is_forgotten(serve):
    client = serve(*[http_error(400, "Bad tool schema: image")] * 2, "ok")
    with pytest.raises(ProviderError, match="Bad tool schema"):
        await client.ask(*HISTORY)
    await client.ask(*HISTORY)
    assert len(client.model.requests[2].images) == 2


@pytest.mark.parametrize("api", ["anthropic", "openai-responses"])
async def test_a_server_that_refuses_even_fresh_thinking_is_sent_no_more(serve):
    def answer(request):
        if b"Pondering" in request.raw:
            return http_error(400, "The encrypted content could not be verified")
        return reply(think("Pondering"), say(f"Answer {len(request.messages)}"))

    client, history = serve(*[answer] * 9), HISTORY[:1]
    for _ in range(6):
        history += [(await client.ask(*history)).message, Message("user", (Text("more"),))]
    assert len(client.retries) == 2


@pytest.mark.parametrize("api", ["openai"])
async def test_a_chosen_effort_is_not_overridden(serve):
    with pytest.raises(ProviderError, match="reasoning_effort"):
        await serve(http_error(400, "set reasoning_effort to 'none'.")).ask(effort="high")


@pytest.mark.parametrize("api", ["anthropic"])
@pytest.mark.parametrize(
    ("model", "wanted", "sent"), [("claude-haiku-4-5", "adaptive", "enabled"), ("claude-new-9", None, None)]
)
async def test_a_budget_stands_in_for_adaptive_thinking(serve, model, wanted, sent):
    client = serve(http_error(400, "adaptive thinking is not supported on this model"), "ok")
    await client.ask(model=model, thinking=wanted)
    assert client.model.requests[1].body.get("thinking", {}).get("type") == sent


@pytest.mark.parametrize("api", ["openai"])
async def test_mistral_gets_no_users_message_straight_after_a_tools(serve):
    client = serve("ok")
    await client.ask(*HISTORY, Message("user", (Text("go on"),)), model="devstral-small")
    assert [message["role"] for message in client.model.requests[0].messages[-3:]] == [
        "tool",
        "assistant",
        "user",
    ]

"""Where real services put their waits, faults and counts."""

import time

import pytest

from agent_server.providers.base import Fault, ProviderError
from agent_server.providers.failures import refusal
from agent_server.providers.waits import asked_wait
from e2e.scripted_model import call, http_error, reply, say, sse, stream_error
from protocol.messages import Image, ImageSource, Message, Text, ToolResult, Usage

pytestmark = pytest.mark.anyio

on_chat = pytest.mark.parametrize("api", ["openai"])
on_responses = pytest.mark.parametrize("api", ["openai-responses"])


def chunk(text="", finish="stop", **choice):
    return {"choices": [{"delta": {"content": text}, "finish_reason": finish, **choice}]}


def gemini_limit(*details):
    return http_error(429, body=[{"error": {"code": 429, "message": "Quota exceeded", "details": details}}])


@pytest.mark.parametrize(
    ("body", "seconds"),
    [
        ("Please try again in 1.5s. Visit the usage page.", 1.5),
        ("Please try again in 250ms.", 0.25),
        ("Please try again in 1m30.5s", 90.5),
        ("Please try again in 2h0m1s", 7201),
        ("Please retry after 20 seconds.", 20),
        ("Try again in 2 minutes", 120),
        ("Please wait 7 seconds before retrying.", 7),
        ('Please retry in 41.7s. "retryDelay": "41s"', 41.7),
        (r'{"raw": "{\"retryDelay\": \"41s\"}"}', 41),
        ('{"metadata": {"retry_after_seconds": 12}}', 12),
        ("Your quota will reset after 20s.", 20),
        ("Please wait for about 20 seconds", 20),
        ("Too many requests. Retry-After: 20.", 20),
        ("{'retryDelay': '1500ms'}", 1.5),
        ('"retryDelay": {"seconds": 20}', 20),
        ('"quotaResetDelay": "1h2m3s"', 3723),
        ('"retry_after_ms": 1500', 1.5),
        ('"retryAfter": 20', 20),
        ('"resets_in_seconds": 20', 20),
        ('"max_retry_count": 20', None),
        ("Try again in a moment", None),
        ("Try again in 3 months", None),
    ],
)
def test_a_wait_in_the_body(body, seconds):
    assert asked_wait(body, {}) == seconds


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"retry-after-ms": "1500", "retry-after": "2"}, 1.5),
        ({"retry-after-ms": "nan", "retry-after": "2"}, 2),
        ({"x-ratelimit-remaining-tokens": "0", "x-ratelimit-reset-tokens": "1m2s"}, 62),
        ({"x-ratelimit-remaining-requests": "9", "x-ratelimit-reset-requests": "6m0s"}, None),
        ({"x-ms-retry-after-ms": "1500"}, 1.5),
        ({"x-ratelimit-remaining-tokens-minute": "0", "x-ratelimit-reset-tokens-minute": "20.5"}, 20.5),
        ({"x-ratelimit-remaining": "0", "x-ratelimit-reset": "1800000020000"}, 20),
        ({"ratelimit-reset": "1800000020"}, 20),
        ({"anthropic-ratelimit-tokens-reset": "2027-01-15T08:00:20Z"}, 20),
    ],
)
def test_a_wait_in_the_headers(monkeypatch, headers, seconds):
    monkeypatch.setattr(time, "time", lambda: 1_800_000_000)
    assert refusal(429, "Slow down", "m", headers).retry_after == seconds


def test_an_allowances_reset_counts_only_for_a_rate_limit_that_names_no_wait():
    spent = {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": "360"}
    assert refusal(429, {"error": {"message": "", "metadata": {"headers": spent}}}, "m").retry_after == 360
    assert refusal(429, "Try again in 2s", "m", spent).retry_after == 2
    assert refusal(500, "Oops", "m", spent).retry_after is None


@pytest.mark.parametrize(
    "limit",
    [
        gemini_limit({"retryDelay": "0.04s"}),
        stream_error(type="rate_limit_error", message="Please try again in 40ms."),
        http_error(429, "Try again in 40ms", headers={"retry-after": 0}),
        sse({"error": {"type": "invalid_request_error", "code": "429", "message": "Retry in 40ms."}}),
        http_error(200, body={"error": {"code": 429, "message": "Retry in 40ms."}}),
    ],
    ids=["field", "in the stream", "longer than the header's", "named by its code", "under status 200"],
)
async def test_the_wait_is_kept_and_told(serve, limit):
    client = serve(limit, "ok")
    assert (await client.ask()).message.text == "ok"
    assert [retry.delay_seconds for retry in client.retries] == [0.04]


@pytest.mark.parametrize(
    ("limit", "fault"),
    [
        (
            gemini_limit({"quotaId": "GenerateRequestsPerDayPerProject"}, {"retryDelay": "9s"}),
            Fault.RATE_LIMIT,
        ),
        (http_error(429, "Request too large for gpt-5.5 on tokens per min (TPM)"), Fault.OVERFLOW),
    ],
)
async def test_a_limit_that_no_short_wait_lifts_is_not_waited_for(serve, limit, fault):
    client = serve(limit)
    with pytest.raises(ProviderError) as raised:
        await client.ask()
    assert (raised.value.fault, client.retries) == (fault, [])


@on_chat
@pytest.mark.parametrize(
    "ending",
    [
        chunk(finish="function_call_filter: MALFORMED_FUNCTION_CALL"),
        chunk("Half", finish="insufficient_system_resource"),
        chunk("Half", finish="network_error"),
        chunk("Half", finish="error"),
        chunk("Half", finish="abort"),
        chunk(native_finish_reason="MALFORMED_RESPONSE"),
        chunk("I will look.", native_finish_reason="MALFORMED_FUNCTION_CALL"),
    ],
)
async def test_a_passing_fault_in_a_finish_reason_is_retried(serve, ending):
    client = serve(sse(ending, "[DONE]"), "Whole")
    assert (await client.ask()).message.text == "Whole"
    assert "gave up" in client.retries[0].reason


@on_chat
@pytest.mark.parametrize(
    ("ending", "stop_reason"),
    [
        (chunk(finish="content_filter: PROHIBITED_CONTENT"), "refusal"),
        (chunk(native_finish_reason="SAFETY"), "refusal"),
        (chunk("Whole", native_finish_reason="STOP"), "end_turn"),
        (chunk("Whole", finish="STOP"), "end_turn"),
        (chunk("Whole", finish="eos_token"), "end_turn"),
        (chunk("Half", finish="MAX_TOKENS"), "max_tokens"),
        (chunk("Half", native_finish_reason="MAX_TOKENS"), "max_tokens"),
    ],
)
async def test_other_finish_reasons_are_not(serve, ending, stop_reason):
    assert (await serve(sse(ending, "[DONE]")).ask()).stop_reason == stop_reason


@on_chat
@pytest.mark.parametrize("place", ["x_groq", "choice"])
async def test_counts_are_found_where_groq_and_moonshot_put_them(serve, place):
    usage = {"usage": {"prompt_tokens": 30, "completion_tokens": 4, "cached_tokens": 20}}
    ending = chunk("ok") | {"x_groq": usage} if place == "x_groq" else chunk("ok", **usage)
    assert (await serve(sse(ending, "[DONE]")).ask()).usage == Usage(10, 4, 20)


@on_responses
async def test_reasoning_that_is_encrypted_only_in_the_last_event_goes_back(serve):
    thought = {"type": "reasoning", "id": "rs_1", "summary": []}
    said = {"type": "message", "id": "msg_1", "content": [{"type": "output_text", "text": "ok"}]}
    items = [{"type": "response.output_item.done", "item": item} for item in (thought, said)]
    whole = {"status": "completed", "output": [thought | {"encrypted_content": "c2VjcmV0"}, said]}
    client = serve(sse(*items, {"type": "response.completed", "response": whole}), "ok")
    prompt = Message("user", (Text("hello"),))
    await client.ask(prompt, (await client.ask()).message, prompt)
    assert b"c2VjcmV0" in client.model.requests[1].raw


@on_responses
@pytest.mark.parametrize(("model", "role"), [("gpt-6.2-sol", "developer"), ("qwen3-coder", "system")])
async def test_the_system_prompt_opens_the_input(serve, model, role):
    client = serve("ok")
    await client.ask(model=model)
    body = client.model.requests[0].body
    assert body["input"][0] == {"type": "message", "role": role, "content": "Be brief."}
    assert "instructions" not in body


async def test_a_failed_calls_picture_is_sent_after_its_result(serve):
    client = serve(reply(say("Looking."), call("look"), call("look")), "ok")
    asked = (await client.ask()).message
    picture = Image(ImageSource("image/png", "cGljdHVyZQ=="))
    results = [
        Message("user", (ToolResult(use.id, (Text("No button"), picture), is_error=True),))
        for use in asked.tool_uses
    ]
    await client.ask(Message("user", (Text("hello"),)), asked, *results)
    sent = client.model.requests[-1]
    assert [result.text for result in sent.tool_results] == ["No button\n[image below]"] * 2
    assert (len(sent.images), client.retries) == (2, [])


@pytest.mark.parametrize(
    "refused",
    [
        http_error(400, "Too much media"),
        http_error(400, "messages.content.type is invalid, allowed values: ['text']"),
        http_error(500, "failed to process image"),
    ],
)
async def test_a_picture_that_is_refused_in_any_words_is_left_out(serve, refused):
    client = serve(refused, "ok")
    picture = Image(ImageSource("image/png", "cGljdHVyZQ=="))
    assert (await client.ask(Message("user", (Text("Look"), picture)))).message.text == "ok"
    assert not client.model.requests[-1].images


@pytest.mark.parametrize("api", ["anthropic"])
async def test_a_reply_may_come_whole_in_its_first_event(serve):
    use = {"type": "tool_use", "id": "toolu_1", "name": "Bash", "input": {"command": "ls"}}
    whole = {"type": "message_start", "message": {"content": [use], "stop_reason": "tool_use"}}
    answer = await serve(sse(whole, {"type": "message_stop"})).ask()
    assert (answer.stop_reason, answer.message.tool_uses[0].input) == ("tool_use", {"command": "ls"})


@on_responses
async def test_unknown_items_are_skipped_and_text_that_was_not_streamed_is_kept(serve):
    search = {"type": "tool_search_call", "arguments": {"query": "files"}}
    said = {"type": "message", "content": [{"type": "output_text", "text": "One, two"}]}
    events = [
        {"type": "response.output_item.done", "item": search},
        {"type": "response.output_text.delta", "delta": "One"},
        {"type": "response.output_item.done", "item": said},
        {"type": "response.completed", "response": {"output": [search, said]}},
    ]
    assert (await serve(sse(*events)).ask()).message.text == "One, two"


@pytest.mark.parametrize(
    ("status", "error", "fault"),
    [
        (400, {"message": "The response was filtered", "code": "content_filter"}, Fault.DECLINED),
        (400, {"message": "The request was rejected because it was considered high risk"}, Fault.DECLINED),
        (None, {"message": "This content was flagged for possible cybersecurity risk."}, Fault.DECLINED),
        (
            400,
            {"message": "Your input image is not allowed", "code": "content_policy"},
            Fault.INVALID_REQUEST,
        ),
        (503, {"message": "The content filter is unavailable"}, Fault.SERVER),
    ],
)
def test_a_content_filter_is_told_from_other_refusals(status, error, fault):
    assert refusal(status, {"error": error}, "m").fault is fault


def test_a_firewalls_page_is_not_taken_for_a_refused_key():
    page = "<html>\r\n<head><title>403 Forbidden</title></head>\r\n</html>"
    assert refusal(403, page, "m").fault is Fault.DECLINED
    assert refusal(403, {"error": {"message": "Forbidden"}}, "m").fault is Fault.AUTHENTICATION

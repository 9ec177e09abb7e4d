import socket

import pytest
from msgspec.structs import replace

from agent_server.providers import response
from agent_server.providers.base import Fault, ProviderError
from agent_server.providers.endpoint import VENDORS
from agent_server.providers.failures import refusal
from agent_server.providers.reply import MAX_BLOCKS, MAX_REPLY_BYTES
from e2e.scripted_model import (
    API_KEY,
    call,
    cut,
    http_error,
    nonsense,
    overflow,
    reply,
    say,
    sse,
    stall,
    stream_error,
)

pytestmark = pytest.mark.anyio

PASSING = {
    "429": http_error(429),
    "500": http_error(500),
    "502 page": http_error(502, body=b"<html>Bad \xff gateway</html>"),
    "529": http_error(529, type="overloaded_error"),
    "cut": cut(say("Half"), call("Bash", command="ls")),
    "error event": stream_error(say("Half")),
    "unparsed call": http_error(400, "Failed to call a function", code="tool_use_failed"),
    "not JSON": nonsense(),
    "empty": sse(),
    "only done": sse("[DONE]"),
    "not an object": sse("[1]"),
    "wrong shape": sse({"type": "message_start", "message": 1, "choices": 1}),
}
FINAL = {
    "401": (http_error(401, f"Incorrect API key: {API_KEY}"), Fault.AUTHENTICATION, "_API_KEY"),
    "gemini key": (http_error(400, "Please pass a valid API key"), Fault.AUTHENTICATION, "_API_KEY"),
    "claude model": (http_error(404, "model: x", type="not_found_error"), Fault.UNKNOWN_MODEL, "--model"),
    "openai model": (http_error(404, code="model_not_found"), Fault.UNKNOWN_MODEL, "claude-test"),
    "ollama model": (http_error(404, body={"error": "model 'x' not found"}), Fault.UNKNOWN_MODEL, "--model"),
    "openrouter model": (http_error(400, "x is not a valid model ID"), Fault.UNKNOWN_MODEL, "--model"),
    "quota": (http_error(429, code="insufficient_quota"), Fault.RATE_LIMIT, "Add credit"),
    "credit": (http_error(400, "Your credit balance is too low"), Fault.RATE_LIMIT, "Add credit"),
    "long wait": (http_error(429, headers={"retry-after": 3600}), Fault.RATE_LIMIT, "in 3600 s"),
    "told not to": (http_error(500, headers={"x-should-retry": "false"}), Fault.SERVER, "HTTP 500"),
    "claude overflow": (overflow(), Fault.OVERFLOW, "/compact"),
    "openai overflow": (http_error(400, code="context_length_exceeded"), Fault.OVERFLOW, "/compact"),
    "llama.cpp overflow": (http_error(400, type="exceed_context_size_error"), Fault.OVERFLOW, "/compact"),
    "throttled": (
        http_error(400, "Too many tokens, please wait", headers={"retry-after": 999}),
        Fault.RATE_LIMIT,
        "999",
    ),
    "413": (http_error(413), Fault.OVERFLOW, "/compact"),
    "no such path": (http_error(404, body=b"404 page not found"), Fault.INVALID_REQUEST, "_BASE_URL"),
    "redirect": (http_error(307, headers={"location": "/elsewhere"}), Fault.INVALID_REQUEST, "_BASE_URL"),
    "web page": (nonsense(b"<html>\x1b[2J" * 99999, "text/html"), Fault.INVALID_REQUEST, "_BASE_URL"),
    "400": (http_error(400, "Bad {thing}"), Fault.INVALID_REQUEST, "Bad {thing}"),
    "400 event": (stream_error(type="invalid_request_error"), Fault.INVALID_REQUEST, "in the stream"),
    "long reply": (say("x" * (MAX_REPLY_BYTES + 2)), Fault.SERVER, "over the limit"),
    "many blocks": (reply(*[call("Bash")] * (MAX_BLOCKS + 1)), Fault.SERVER, "over the limit"),
}


async def failure_of(client):
    with pytest.raises(ProviderError) as raised:
        await client.ask()
    message = str(raised.value)
    assert API_KEY not in message
    assert message.isprintable()
    assert len(message) < 800
    return raised.value.fault, message


@pytest.mark.parametrize("name", PASSING)
async def test_a_passing_fault_is_retried_and_leaves_no_trace(serve, name):
    client = serve(PASSING[name], "Whole")
    answer = await client.ask()
    assert (answer.message.text, answer.message.tool_uses) == ("Whole", [])
    assert [retry.attempt for retry in client.retries] == [1]
    assert client.model.requests[0].raw == client.model.requests[1].raw


@pytest.mark.parametrize("name", FINAL)
async def test_a_final_fault_names_its_fix_at_once(serve, name):
    step, expected, advice = FINAL[name]
    client = serve(step)
    fault, message = await failure_of(client)
    assert (fault, client.retries) == (expected, [])
    assert advice in message


@pytest.mark.parametrize(
    "wording",
    [
        "This model's maximum prompt length is 8 but the request contains 9 tokens.",
        "Please reduce the length of the messages or completion.",
        "prompt token count of 9 exceeds the limit of 8",
        "Your request exceeded model token limit: 8",
        "Prompt too long",
        "decoded body exceeds 50331648 bytes",
        "Token limit exceeded",
        "Prompt exceeds max length",
        "Range of input length should be [1, 8]",
        "Input length 9 exceeds the maximum allowed input length of 8 tokens.",
    ],
)
def test_each_services_words_for_overflow(wording):
    assert refusal(400, {"error": {"message": wording}}, "m").fault is Fault.OVERFLOW


@pytest.mark.parametrize("api", ["anthropic"])
async def test_a_gateways_token_and_headers_are_sent_and_never_quoted(serve):
    gateway = {
        "ANTHROPIC_AUTH_TOKEN": "token-1",
        "ANTHROPIC_CUSTOM_HEADERS": "X-Team:a\r\n\r\nX-Key: Basic b:secret",
    }
    client = serve(http_error(401, "token-1 b:secret"), **gateway)
    assert "HTTP 401: [key] [key])" in (await failure_of(client))[1]
    sent = client.model.requests[0].headers
    assert (sent["authorization"], sent["x-team"], sent["x-key"]) == ("Bearer token-1", "a", "Basic b:secret")
    assert API_KEY not in str(sent)


async def test_a_redirect_takes_no_credential_elsewhere(serve):
    elsewhere = serve("unused").model
    await failure_of(serve(http_error(307, headers={"location": f"{elsewhere.url}/v1/messages"})))
    assert elsewhere.connections == []


@pytest.mark.parametrize(
    ("header", "delay"), [("0.03", 0.03), ("Wed, 21 Oct 2015 07:28:00 GMT", 0), ("-1", 0)]
)
async def test_retry_after_sets_the_delay(serve, header, delay):
    client = serve(http_error(429, API_KEY, headers={"retry-after": header}), "ok")
    await client.ask()
    assert client.retries[0].delay_seconds == delay
    assert API_KEY not in client.retries[0].reason


async def test_retries_back_off_and_run_out(serve):
    client = serve(*[http_error(503, headers={"retry-after": "soon"})] * 9, AGENT_SERVER_MAX_RETRIES="3")
    assert (await failure_of(client))[0] == Fault.SERVER
    first, second, third = (retry.delay_seconds for retry in client.retries)
    assert 0 < first < second < third


async def test_a_stalling_server_gets_three_tries(serve):
    client = serve(*[stall(say("Half"))] * 9, AGENT_SERVER_STALL_SECONDS="0.05")
    assert "AGENT_SERVER_STALL_SECONDS" in (await failure_of(client))[1]
    assert len(client.retries) == 2


async def test_an_endless_stream_is_given_up(serve, monkeypatch):
    monkeypatch.setattr(response, "MAX_STREAM_CHARACTERS", 1000)
    assert "over the limit" in (await failure_of(serve(sse(*[{"type": "ping"}] * 100))))[1]


async def test_a_closed_port_is_named(serve, vendor):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        host = f"127.0.0.1:{reserved.getsockname()[1]}"
        client = serve(AGENT_SERVER_MAX_RETRIES="1", **{f"{vendor}_BASE_URL": f"http://u:secret@{host}"})
        _, message = await failure_of(client)
    assert f"Cannot connect to {host}" in message
    assert "secret" not in message


@pytest.mark.parametrize(
    ("variable", "value", "advice"),
    [
        ("{}_BASE_URL", "127.0.0.1:80/v1", "http(s)://"),
        ("{}_BASE_URL", "http://127.0.0.1:port", "http(s)://"),
        ("{}_BASE_URL", "http://127.0.0.1:99999", "http(s)://"),
        ("{}_API_KEY", "sk-“quoted”", "character"),
        ("{}_API_KEY", "sk-a\nb", "character"),
        ("{}_CUSTOM_HEADERS", f"A: b\n{API_KEY}", "Line 2 of"),
        ("AGENT_SERVER_MAX_RETRIES", "many", "AGENT_SERVER_MAX_RETRIES"),
        ("AGENT_SERVER_STALL_SECONDS", "0", "AGENT_SERVER_STALL_SECONDS"),
    ],
)
async def test_a_bad_setting_is_named_and_nothing_is_sent(serve, vendor, variable, value, advice):
    client = serve(**{variable.format(vendor): value})
    assert advice in (await failure_of(client))[1]
    assert client.model.requests == []


async def test_a_local_server_needs_no_key(serve, vendor):
    client = serve("ok", **{f"{vendor}_API_KEY": ""})
    await client.ask()
    assert not {"authorization", "x-api-key"} & set(client.model.requests[0].headers)


async def test_the_vendor_needs_a_key(serve, api, vendor, monkeypatch):
    client = serve(**{f"{vendor}_API_KEY": ""})
    [url] = (value for name, value in client.model.env(api).items() if name.endswith("URL"))
    monkeypatch.setitem(VENDORS, api, replace(VENDORS[api], base_url=url.removesuffix("/responses")))
    fault, message = await failure_of(client)
    assert (fault, client.model.requests) == (Fault.AUTHENTICATION, [])
    assert f"{vendor}_API_KEY" in message

"""The scripted model is only useful if it behaves like the real APIs, so the official SDKs check it."""

import anthropic
import openai
import pytest
from openai.types.responses import ResponseStreamEvent
from pydantic import TypeAdapter

from e2e.scripted_model import API_KEY, Request, ScriptedModel, call, reply, say, stream_error, think
from e2e.scripted_model.events import error_event, events_for

ANSWER = reply(
    think("Look first."),
    say("Listing."),
    call("Bash", command="ls"),
    call("Read", file_path="é.txt"),
    input_tokens=10,
    output_tokens=7,
    cache_read_input_tokens=90,
)
HELLO = {"role": "user", "content": "hello"}
USE = {"role": "assistant", "content": [{"type": "tool_use", "id": "a", "name": "Bash", "input": {}}]}
RESULT = {"type": "tool_result", "tool_use_id": "a", "content": "ok"}
CACHED = {"type": "text", "text": "x", "cache_control": {"type": "ephemeral"}}


def ask_anthropic(model, messages=(HELLO,)):
    with (
        anthropic.Anthropic(api_key=API_KEY, base_url=model.url, max_retries=0) as client,
        client.messages.stream(model="m", max_tokens=100, messages=messages) as stream,
    ):
        return stream.get_final_message()


def ask_openai(model):
    with (
        openai.OpenAI(api_key=API_KEY, base_url=f"{model.url}/v1", max_retries=0) as client,
        client.chat.completions.stream(model="m", messages=[HELLO]) as stream,
    ):
        return stream.get_final_completion()


def test_the_anthropic_sdk_reads_an_answer():
    with ScriptedModel([ANSWER]) as model:
        message = ask_anthropic(model)
    thinking, text, *calls = message.content
    assert (thinking.thinking, thinking.signature, text.text) == ("Look first.", "c2lnbmVk", "Listing.")
    assert [use.input for use in calls] == [{"command": "ls"}, {"file_path": "é.txt"}]
    assert (message.stop_reason, message.usage.output_tokens) == ("tool_use", 7)
    assert model.requests[0].first_prompt == model.requests[0].last_text == "hello"


def test_the_openai_sdk_reads_an_answer():
    with ScriptedModel([ANSWER]) as model:
        completion = ask_openai(model)
    [choice] = completion.choices
    assert (choice.finish_reason, choice.message.content) == ("tool_calls", "Listing.")
    assert [use.function.name for use in choice.message.tool_calls] == ["Bash", "Read"]
    assert completion.usage.prompt_tokens == 100


def test_the_openai_sdk_reads_a_response():
    with (
        ScriptedModel([ANSWER]) as model,
        openai.OpenAI(api_key=API_KEY, base_url=f"{model.url}/v1", max_retries=0) as client,
        client.responses.stream(model="m", input=[HELLO]) as stream,
    ):
        response = stream.get_final_response()
    assert [item.type for item in response.output] == [
        "reasoning",
        "message",
        "function_call",
        "function_call",
    ]
    assert (response.output_text, response.usage.input_tokens) == ("Listing.", 100)
    assert model.requests[0].first_prompt == "hello"


@pytest.mark.parametrize("stop_reason", [None, "max_tokens", "refusal"])
def test_every_responses_event_has_the_sdks_type(stop_reason):
    request = Request("openai-responses", {}, b"", {"model": "m"})
    events, ending = events_for(reply(ANSWER, stop_reason=stop_reason), request)
    events += [*ending, error_event(stream_error().error, request)]
    typed = TypeAdapter(list[ResponseStreamEvent]).validate_python(events)
    assert [event.type for event in typed] == [event["type"] for event in events]


@pytest.mark.parametrize("ask", [ask_anthropic, ask_openai])
def test_the_sdks_see_an_error_inside_a_stream(ask):
    errors = (anthropic.APIError, openai.APIError)
    with ScriptedModel([stream_error(say("Half"))]) as model, pytest.raises(errors, match="Overloaded"):
        ask(model)


@pytest.mark.parametrize(
    ("messages", "objection"),
    [
        ([HELLO, USE, HELLO], "without results"),
        ([{"role": "user", "content": [RESULT]}], "no open call"),
        ([HELLO, *[USE, {"role": "user", "content": [RESULT]}] * 2], "unique"),
        ([HELLO, USE, {"role": "user", "content": [CACHED, RESULT]}], "come first"),
        ([{"role": "user", "content": []}], "non-empty"),
        ([{"role": "user", "content": " "}], "non-whitespace"),
        ([{"role": "user", "content": [CACHED] * 5}], "maximum of 4"),
    ],
)
def test_a_history_that_the_api_would_refuse_is_refused(messages, objection):
    with ScriptedModel(["unused"]) as model, pytest.raises(anthropic.BadRequestError, match=objection):
        ask_anthropic(model, messages)

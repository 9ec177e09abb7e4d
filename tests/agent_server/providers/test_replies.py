import threading

import anyio
import msgspec
import pytest
from anthropic.types import RawMessageStreamEvent
from pydantic import TypeAdapter

from e2e.scripted_model import call, nonsense, raw_call, reply, say, sse, stall, think
from protocol.messages import Message, RedactedThinking, Text, Thinking, ToolResult, ToolUse, Usage
from protocol.stream import BlockStart

pytestmark = pytest.mark.anyio
only_anthropic = pytest.mark.parametrize("api", ["anthropic"])
only_openai = pytest.mark.parametrize("api", ["openai"])
only_responses = pytest.mark.parametrize("api", ["openai-responses"])


def chunk(finish_reason=None, **delta):
    return {"choices": [{"delta": delta, "finish_reason": finish_reason}]}


def fragment(name=None, arguments=None, **fields):
    return chunk(tool_calls=[{"function": {"name": name, "arguments": arguments}, **fields}])


async def test_a_whole_reply_and_its_events(serve, api):
    usage = Usage(10, 7, 90, 5)
    parts = think("Hmm."), say("Looking."), call("Bash", command="ls"), call("Read", file_path="é")
    client = serve(reply(*parts, **msgspec.structs.asdict(usage)))
    answer = await client.ask()
    thought, text, *calls = answer.message.content
    assert (thought, text) == (Thinking("Hmm.", "c2lnbmVk" if api == "anthropic" else ""), Text("Looking."))
    assert [use.input for use in calls] == [{"command": "ls"}, {"file_path": "é"}]
    assert (answer.stop_reason, answer.usage, answer.model) == ("tool_use", usage, "claude-test")
    sdk_events = TypeAdapter(list[RawMessageStreamEvent]).validate_json(msgspec.json.encode(client.events))
    for edge in ("content_block_start", "content_block_stop"):
        assert [event.index for event in sdk_events if event.type == edge] == [0, 1, 2, 3]
    assert (sdk_events[0].type, sdk_events[-1].type) == ("message_start", "message_stop")


@pytest.mark.parametrize("stop_reason", ["end_turn", "max_tokens", "refusal", "out_of_ideas"])
async def test_an_empty_reply_keeps_its_stop_reason(serve, stop_reason):
    answer = await serve(reply(say(""), stop_reason=stop_reason)).ask()
    assert (answer.message.content, answer.stop_reason) == ((), stop_reason)


@pytest.mark.parametrize(
    ("arguments", "stop_reason", "why"),
    [
        ("{'a': 1}", None, "malformed"),
        ("[1]", None, "not an object"),
        ("[" * 5000 + "]" * 5000, None, "nested"),
        ('{"command": "rm -r bu', "max_tokens", "cut off"),
        ("", "max_tokens", "cut off"),
    ],
    ids=["quotes", "list", "deep", "cut", "cut at once"],
)
async def test_unreadable_arguments_are_explained(serve, arguments, stop_reason, why):
    answer = await serve(reply(raw_call("Bash", arguments), stop_reason=stop_reason)).ask()
    [use] = answer.message.tool_uses
    assert use.input == {}
    assert why in answer.unreadable_inputs[use.id]


async def test_no_arguments_are_an_empty_input(serve):
    answer = await serve(reply(raw_call("Ping", ""), stop_reason="end_turn")).ask()
    assert (answer.message.tool_uses[0].input, answer.unreadable_inputs) == ({}, {})
    assert answer.stop_reason == "tool_use"


async def test_call_ids_are_unique_in_the_conversation(serve):
    client = serve(reply(*[raw_call("Bash", "{}", id=name) for name in ("old", "new", "new")]))
    history = Message("assistant", (ToolUse("old", "Bash"),)), Message("user", (ToolResult("old", "ok"),))
    ids = [use.id for use in (await client.ask(*history)).message.tool_uses]
    assert len({"old", *ids}) == 4
    assert ids == [event.content_block.id for event in client.events if isinstance(event, BlockStart)]


async def test_nul_and_lone_surrogates_are_replaced(serve):
    dirty, clean = "a\0b\ud83dc\\u0000😀", "a\ufffdb\ufffdc\\u0000😀"
    answer = await serve(reply(say(dirty), call("Bash", command=dirty))).ask()
    assert (answer.message.text, answer.message.tool_uses[0].input) == (clean, {"command": clean})


@only_openai
async def test_bom_crlf_comments_and_invalid_bytes(serve):
    body = b'\xef\xbb\xbfdata: {"choices":[{"delta":{"content":"a\xff\0"}}]}\r\n\r\n: busy\r\n\r\n'
    answer = await serve(nonsense(body + b"data: [DONE]\r\n\r\n", "text/event-stream; charset=latin-1")).ask()
    assert answer.message.text == "a\ufffd\ufffd"


@only_openai
@pytest.mark.parametrize(
    "fragments",
    [
        [
            fragment("A", '{"n"', index=0, id="a"),
            fragment("B", '{"n"', index=1, id="b"),
            fragment(None, ":1}", index=0),
            fragment("", ":2}", index=1, id=""),
        ],
        [fragment("A", '{"n":1}', index=0, id="a"), fragment("B", '{"n":2}', index=0, id="b")],
        [fragment("A", '{"n":1}', index=0, id="a"), fragment("B", '{"n":2}', index=0, id="a")],
        [fragment("A", {"n": 1}), fragment("B", {"n": 2})],
        [fragment("A", '{"n"', id="a"), fragment("A", ":1}", id="a"), fragment("B", '{"n":2}', id="b")],
    ],
    ids=["interleaved", "one index", "one index and id", "objects without ids", "repeated names"],
)
async def test_each_way_that_servers_stream_parallel_calls(serve, fragments):
    answer = await serve(sse(*fragments, chunk("stop"))).ask()
    uses = answer.message.tool_uses
    assert [(use.name, use.input) for use in uses] == [("A", {"n": 1}), ("B", {"n": 2})]
    assert len({use.id for use in uses} - {""}) == 2
    assert answer.stop_reason == "tool_use"


@only_openai
async def test_reasoning_and_refusal_fields(serve):
    chunks = chunk(reasoning="a"), chunk(reasoning="b", reasoning_content="b"), chunk(refusal="No.")
    answer = await serve(sse({"choices": []}, *chunks, chunk("stop"), "[DONE]")).ask()
    assert (answer.message.content, answer.stop_reason) == ((Thinking("ab"), Text("No.")), "refusal")


@pytest.mark.parametrize("stop_reason", ["max_tokens", "refusal", "out_of_ideas"])
async def test_calls_do_not_hide_a_bad_ending(serve, stop_reason):
    answer = await serve(reply(call("Bash", command="ls"), stop_reason=stop_reason)).ask()
    assert answer.stop_reason == stop_reason


@only_openai
@pytest.mark.parametrize("endings", [("tool_calls", "length"), ("length", "stop")])
async def test_a_second_finish_reason_does_not_hide_a_cut(serve, endings):
    answer = await serve(sse(fragment("A", "{}"), *map(chunk, endings))).ask()
    assert answer.stop_reason == "max_tokens"


@only_openai
@pytest.mark.parametrize(
    ("counts", "usage"),
    [
        ({"completion_tokens": 5, "prompt_cache_hit_tokens": 60}, Usage(40, 5, 60)),
        ({"completion_tokens": 5, "total_tokens": 305}, Usage(100, 205)),
    ],
    ids=["DeepSeek's cache", "Gemini's reasoning"],
)
async def test_other_ways_to_count_tokens(serve, counts, usage):
    answer = await serve(sse(chunk("stop", content="a"), {"usage": {"prompt_tokens": 100, **counts}})).ask()
    assert answer.usage == usage


@only_responses
@pytest.mark.parametrize(
    ("part", "stop_reason"),
    [
        ({"type": "output_text", "text": "No."}, "end_turn"),
        ({"type": "refusal", "refusal": "No."}, "refusal"),
    ],
)
async def test_a_response_may_come_whole_in_its_last_event(serve, part, stop_reason):
    output = [{"type": "web_search_call"}, {"type": "message", "content": [part]}]
    answer = await serve(sse({"type": "response.completed", "response": {"output": output}})).ask()
    assert (answer.message.text, answer.stop_reason) == ("No.", stop_reason)


@only_anthropic
async def test_a_refusal_keeps_its_explanation(serve):
    delta = {"stop_reason": "refusal", "stop_details": {"type": "refusal", "explanation": "Malware."}}
    answer = await serve(sse({"type": "message_delta", "delta": delta}, {"type": "message_stop"})).ask()
    assert (answer.stop_reason, answer.stop_details) == ("refusal", "Malware.")


@only_anthropic
async def test_unknown_kinds_are_skipped_and_null_counts_stand(serve):
    def start(index, **block):
        return {"type": "content_block_start", "index": index, "content_block": block}

    def delta(index, **fields):
        return {"type": "content_block_delta", "index": index, "delta": fields}

    stream = sse(
        {"type": "message_start", "message": {"usage": {"input_tokens": 9, "service_tier": "standard"}}},
        {"type": "novelty"},
        start(0, type="server_tool_use"),
        delta(0, type="input_json_delta", partial_json="{}"),
        start(1, type="redacted_thinking", data="xyz"),
        start(2, type="text", text="Hi"),
        delta(2, type="citations_delta"),
        {"type": "message_delta", "delta": {}, "usage": {"input_tokens": None, "output_tokens": 3}},
        {"type": "message_stop"},
    )
    answer = await serve(stream).ask()
    assert (answer.message.content, answer.usage) == ((RedactedThinking("xyz"), Text("Hi")), Usage(9, 3))


async def test_one_connection_serves_a_conversation(serve):
    client = serve("one", "two")
    assert [(await client.ask()).message.text for _ in range(2)] == ["one", "two"]
    assert len(client.model.connections) == 1


async def test_a_kept_connection_that_was_closed_is_replaced_quietly(serve):
    def hang_up(request):
        raise ConnectionAbortedError

    client = serve("one", hang_up, "two")
    assert [(await client.ask()).message.text for _ in range(2)] == ["one", "two"]
    assert client.retries == []


async def test_fifty_requests_are_in_flight_at_once(serve):
    everyone = threading.Barrier(50, timeout=30)
    client = serve(*[lambda request: (everyone.wait(), request.first_prompt)[1]] * 50)
    answers = {}

    async def ask(prompt):
        answers[prompt] = (await client.ask(Message("user", (Text(prompt),)))).message.text

    async with anyio.create_task_group() as tasks:
        for number in range(50):
            tasks.start_soon(ask, str(number))
    assert answers == {str(number): str(number) for number in range(50)}


async def test_cancelling_closes_the_stream(serve):
    client = serve(stall(say("Half")), "next")
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(client.ask)
        await anyio.to_thread.run_sync(client.model.stalled.wait, 30)
        tasks.cancel_scope.cancel()
    assert await anyio.to_thread.run_sync(client.model.hung_up.wait, 30)
    assert (await client.ask()).message.text == "next"

"""Reads recorded streams of real model APIs, and says what each holds without using our parsers.

Two formats are read: `*.chunks.txt`, with one event a line, and VCR's `*.yaml` cassettes.
The expected replies come from the official SDKs' accumulators, or from the Responses API's last event.
"""

import json
import re
from dataclasses import dataclass

import yaml
from anthropic.lib.streaming._messages import accumulate_event
from openai.lib.streaming.chat import ChatCompletionStreamState
from openai.types.chat import ChatCompletionChunk

LAST_EVENTS = ("message_stop", "response.completed", "response.incomplete", "response.failed")


@dataclass
class Recording:
    name: str
    api: str
    body: str
    events: list


@dataclass
class Content:
    """What a reply holds. Calls are pairs of a name and its arguments."""

    text: str
    calls: list
    input_tokens: int
    output_tokens: int


def recordings_in(folder):
    """Yield the streams under a folder that are in one of our three wire formats."""
    readers = {"*.chunks.txt": chunk_bodies, "*.yaml": cassette_bodies}
    for pattern, read_bodies in readers.items():
        for path in sorted(folder.rglob(pattern)):
            for number, body in enumerate(read_bodies(path.read_text())):
                events = [event_of(line) for line in re.findall(r"^data: ?({.*)", body, re.MULTILINE)]
                if api := api_of(events):
                    yield Recording(f"{path.relative_to(folder)}#{number}", api, body, events)


def event_of(line):
    try:
        return json.loads(line)
    except ValueError:
        return {"error": "The line is not JSON."}


def chunk_bodies(text):
    """One file may hold several responses, and leaves out the closing [DONE]."""
    body, chat_id = "", None
    for line in re.findall(r"^{.*", text, re.MULTILINE):
        event = event_of(line)
        if event.get("choices"):
            if chat_id and event.get("id") != chat_id and '"finish_reason":"' in body:
                yield body + "data: [DONE]\n\n"
                body = ""
            chat_id = event.get("id")
        body += f"data: {line}\n\n"
        if event.get("type") in LAST_EVENTS:
            yield body
            body = ""
    if body:
        yield body + "data: [DONE]\n\n"


def cassette_bodies(text):
    if "text/event-stream" not in text:
        return
    for interaction in yaml.load(text, yaml.CSafeLoader).get("interactions", []):
        body = interaction["response"].get("body", {}).get("string")
        if isinstance(body, str):
            yield body


def api_of(events):
    for event in events:
        if "choices" in event:
            return "openai"
        if event.get("type") == "message_start":
            return "anthropic"
        if str(event.get("type")).startswith("response."):
            return "openai-responses"
    return None


def expected_content(recording):
    """Return what the stream holds, or None if it reports an error, is not JSON or splices two replies."""
    for event in recording.events:
        if event.get("error") or event.get("type") in ("error", "response.failed"):
            return None
    if len({event["message"]["id"] for event in recording.events if "message" in event}) > 1:
        return None
    readers = {"anthropic": messages_content, "openai": chat_content, "openai-responses": responses_content}
    return readers[recording.api](recording.events)


def messages_content(events):
    message, buffers = None, {}
    for event in events:
        if event["type"] != "ping":
            message = accumulate_event(event=event, current_snapshot=message, json_bufs=buffers)
    usage = message.usage
    cached = (usage.cache_read_input_tokens or 0) + (usage.cache_creation_input_tokens or 0)
    return Content(
        "".join(block.text for block in message.content if block.type == "text"),
        [(block.name, block.input) for block in message.content if block.type == "tool_use"],
        usage.input_tokens + cached,
        usage.output_tokens,
    )


def chat_content(events):
    state, usage = ChatCompletionStreamState(), {}
    for event in events:
        usage = event.get("usage") or event.get("x_groq", {}).get("usage") or usage
        choices = [as_openai_sends_it(choice) for choice in event.get("choices") or []]
        if choices:
            state.handle_chunk(ChatCompletionChunk.construct(object="chat.completion.chunk", choices=choices))
    message = state.current_completion_snapshot.choices[0].message
    calls = [
        (call.function.name, json.loads(call.function.arguments or "{}")) for call in message.tool_calls or []
    ]
    return Content(
        message.content or message.refusal or "", calls, *token_counts(usage, "prompt", "completion")
    )


def as_openai_sends_it(choice):
    """The SDK takes only OpenAI's own fields, content as a string, and calls with an index."""
    delta = choice.get("delta") or {}
    content = delta.get("content")
    if isinstance(content, list):
        content = "".join(part.get("text", "") for part in content)
    calls = [{"index": index} | call for index, call in enumerate(delta.get("tool_calls") or [])]
    return {
        "index": 0,
        "delta": {"content": content, "refusal": delta.get("refusal"), "tool_calls": calls or None},
    }


def responses_content(events):
    response = events[-1]["response"]
    items = response["output"]
    parts = [part for item in items if item["type"] == "message" for part in item["content"]]
    return Content(
        "".join(part.get("text") or part.get("refusal") or "" for part in parts),
        [(item["name"], json.loads(item["arguments"])) for item in items if item["type"] == "function_call"],
        *token_counts(response.get("usage") or {}, "input", "output"),
    )


def token_counts(usage, input_name, output_name):
    """Some services count reasoning, which is billed as output, only in the total."""
    input_tokens = usage.get(f"{input_name}_tokens", 0)
    output_tokens = usage.get(f"{output_name}_tokens", 0)
    return input_tokens, max(output_tokens, usage.get("total_tokens", 0) - input_tokens)

"""An answer as each API streams it: the events that carry it, and those that close it."""

import json
from uuid import uuid4

FINISH_REASONS = {
    "end_turn": "stop",
    "tool_use": "tool_calls",
    "max_tokens": "length",
    "refusal": "content_filter",
}


def events_for(answer, request):
    calls = any(block["type"] == "tool_use" for block in answer.blocks)
    stop_reason = answer.stop_reason or ("tool_use" if calls else "end_turn")
    usage = {
        "input_tokens": len(request.raw) // 4,
        "output_tokens": len(json.dumps(answer.blocks)) // 4,
        "cache_read_input_tokens": 0,
        "cache_creation_input_tokens": 0,
        **answer.usage,
    }
    stream = _messages_api if request.provider == "anthropic" else _chat_api
    return stream(answer.blocks, request.model, stop_reason, usage)


def _halves(text):
    return [half for half in (text[: len(text) // 2], text[len(text) // 2 :]) if half]


def _new_id(prefix):
    return f"{prefix}_{uuid4().hex[:24]}"


def _messages_api(blocks, model, stop_reason, usage):
    message = {"id": _new_id("msg"), "type": "message", "role": "assistant", "model": model, "content": []}
    message |= {"stop_reason": None, "stop_sequence": None, "usage": usage | {"output_tokens": 1}}
    events = [{"type": "message_start", "message": message}, {"type": "ping"}]
    for index, block in enumerate(blocks):
        start, deltas = _block_events(block)
        events.append({"type": "content_block_start", "index": index, "content_block": start})
        events += [{"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas]
        events.append({"type": "content_block_stop", "index": index})
    ending = {
        "type": "message_delta",
        "delta": {"stop_reason": stop_reason, "stop_sequence": None},
        "usage": {"output_tokens": usage["output_tokens"]},
    }
    return events, [ending, {"type": "message_stop"}]


def _block_events(block):
    kind = block["type"]
    if kind == "tool_use":
        start = {"type": kind, "id": block["id"] or _new_id("toolu"), "name": block["name"], "input": {}}
        halves = ["", *_halves(block["arguments"])]
        return start, [{"type": "input_json_delta", "partial_json": half} for half in halves]
    deltas = [{"type": f"{kind}_delta", kind: half} for half in _halves(block[kind])]
    if kind == "thinking":
        deltas.append({"type": "signature_delta", "signature": block["signature"]})
    return dict.fromkeys(block, "") | {"type": kind}, deltas


def _chat_api(blocks, model, stop_reason, usage):
    common = {"id": _new_id("chatcmpl"), "object": "chat.completion.chunk", "created": 1, "model": model}

    def chunk(delta, finish_reason=None):
        return common | {"choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}]}

    read, written = usage["cache_read_input_tokens"], usage["cache_creation_input_tokens"]
    counts = {
        "prompt_tokens": usage["input_tokens"] + read + written,
        "completion_tokens": usage["output_tokens"],
        "total_tokens": sum(usage.values()),
        "prompt_tokens_details": {"cached_tokens": read, "cache_write_tokens": written},
    }
    ending = chunk({}, FINISH_REASONS.get(stop_reason, stop_reason))
    events = [chunk(delta) for delta in _chat_deltas(blocks)]
    return events, [ending, common | {"choices": [], "usage": counts}, "[DONE]"]


def _chat_deltas(blocks):
    yield {"role": "assistant", "content": ""}
    for kind, field in ("thinking", "reasoning_content"), ("text", "content"):
        yield from ({field: half} for block in blocks for half in _halves(block.get(kind, "")))
    for index, block in enumerate(block for block in blocks if block["type"] == "tool_use"):
        opening = {"index": index, "id": block["id"] or _new_id("call"), "type": "function"}
        yield {"tool_calls": [opening | {"function": {"name": block["name"], "arguments": ""}}]}
        for half in _halves(block["arguments"]):
            yield {"tool_calls": [{"index": index, "function": {"arguments": half}}]}

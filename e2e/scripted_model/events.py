"""An answer as each API streams it: the events that carry it, and those that close it."""

import json
from uuid import uuid4

FINISH_REASONS = {
    "end_turn": "stop",
    "tool_use": "tool_calls",
    "max_tokens": "length",
    "refusal": "content_filter",
}
INCOMPLETE_REASONS = {"max_tokens": "max_output_tokens", "refusal": "content_filter"}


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
    streams = {"anthropic": _messages_api, "openai": _chat_api, "openai-responses": _responses_api}
    return streams[request.provider](answer.blocks, request.model, stop_reason, usage)


def error_event(error, request):
    if request.provider == "openai-responses":
        code = "invalid_prompt" if error["type"] == "invalid_request_error" else "server_error"
        failed = {"status": "failed", "error": {"code": code, "message": error["message"]}}
        return {
            "type": "response.failed",
            "response": _response(request.model) | failed,
            "sequence_number": 999,
        }
    return ({"type": "error"} if request.provider == "anthropic" else {}) | {"error": error}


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


def _response(model):
    response = {"id": _new_id("resp"), "object": "response", "created_at": 1, "model": model, "output": []}
    return response | {
        "status": "in_progress",
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
    }


def _responses_api(blocks, model, stop_reason, usage):
    response = _response(model)
    events, output = [{"type": "response.created", "response": response}], []
    for index, block in enumerate(blocks):
        item, empty, inner = _output_item(block)
        place = {"output_index": index}
        events.append({"type": "response.output_item.added", "item": item | empty, **place})
        events += [event | place | {"item_id": item["id"]} for event in inner]
        events.append({"type": "response.output_item.done", "item": item, **place})
        output.append(item)
    read, written = usage["cache_read_input_tokens"], usage["cache_creation_input_tokens"]
    counts = {
        "input_tokens": usage["input_tokens"] + read + written,
        "output_tokens": usage["output_tokens"],
        "total_tokens": sum(usage.values()),
        "input_tokens_details": {"cached_tokens": read, "cache_write_tokens": written},
        "output_tokens_details": {"reasoning_tokens": 0},
    }
    final = response | {"status": "completed", "output": output, "usage": counts}
    if stop_reason not in ("end_turn", "tool_use", "stop_sequence"):
        reason = INCOMPLETE_REASONS.get(stop_reason, stop_reason)
        final |= {"status": "incomplete", "incomplete_details": {"reason": reason}}
    events.append({"type": f"response.{final['status']}", "response": final})
    *events, ending = (event | {"sequence_number": number} for number, event in enumerate(events))
    return events, [ending]


def _output_item(block):
    """The finished item, its fields as they are when it is announced, and the events in between."""
    if block["type"] == "tool_use":
        item = {"type": "function_call", "id": _new_id("fc"), "call_id": block["id"] or _new_id("call")}
        item |= {"name": block["name"], "arguments": block["arguments"], "status": "completed"}
        delta = {"type": "response.function_call_arguments.delta"}
        return item, {"arguments": ""}, [delta | {"delta": half} for half in _halves(block["arguments"])]
    if block["type"] == "thinking":
        part = {"type": "summary_text", "text": block["thinking"]}
        item = {"type": "reasoning", "id": _new_id("rs"), "summary": [part]}
        item["encrypted_content"] = block["signature"]
        empty = {"summary": [], "encrypted_content": "partial"}
        opening = {"type": "response.reasoning_summary_part.added", "summary_index": 0}
        delta = {"type": "response.reasoning_summary_text.delta", "summary_index": 0}
    else:
        part = {"type": "output_text", "text": block["text"], "annotations": []}
        item = {"type": "message", "id": _new_id("msg"), "role": "assistant", "content": [part]}
        item |= {"status": "completed", "phase": "commentary"}
        empty = {"content": []}
        opening = {"type": "response.content_part.added", "content_index": 0}
        delta = {"type": "response.output_text.delta", "content_index": 0, "logprobs": []}
    deltas = [delta | {"delta": half} for half in _halves(part["text"])]
    return item, empty, [opening | {"part": part | {"text": ""}}, *deltas]

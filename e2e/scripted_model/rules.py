"""The requests that the real APIs answer with 400."""

import re
from itertools import pairwise

from e2e.scripted_model.requests import blocks_of, results_in

NAME = re.compile(r"[a-zA-Z0-9_-]+")


def objections(request, may_be_paused=False):
    if not request.messages:
        yield "at least one message is required"
        return
    names = request.tool_names
    longest = 128 if request.provider == "anthropic" else 64
    if len(set(names)) < len(names):
        yield "tool names must be unique"
    if not all(NAME.fullmatch(name) and len(name) <= longest for name in names):
        yield f"tool names must match {NAME.pattern} and have at most {longest} characters"
    yield from _pairing(request.messages)
    if request.provider == "anthropic" and request.messages[-1]["role"] != "user" and not may_be_paused:
        yield "the conversation must end with a user message"
    rules = {"anthropic": _messages_api, "openai": _chat_api, "openai-responses": _responses_api}
    yield from rules[request.provider](request)


def _calls_in(message):
    uses = [block for block in blocks_of(message.get("content")) if block["type"] == "tool_use"]
    return uses + message.get("tool_calls", [])


def _pairing(messages):
    waiting, seen = set(), set()
    for message in messages:
        for result in results_in(message):
            if result.id not in waiting:
                yield f"tool result {result.id} answers no open call of the previous message"
            waiting.discard(result.id)
        if waiting and message["role"] != "tool":
            break
        for call in _calls_in(message):
            if call["id"] in seen:
                yield f"tool call ids must be unique: {call['id']}"
            seen.add(call["id"])
            waiting.add(call["id"])
    if waiting:
        yield f"tool calls were found without results immediately after: {sorted(waiting)}"


def _messages_api(request):
    body = request.body
    if "max_tokens" not in body or "anthropic-version" not in request.headers:
        yield "max_tokens and the anthropic-version header are required"
    elif not 1024 <= body.get("thinking", {}).get("budget_tokens", 1024) < max(body["max_tokens"], 1025):
        yield "thinking.budget_tokens must be at least 1024 and less than max_tokens"
    blocks = list(blocks_of(body.get("system") or None))
    for message in request.messages:
        content = blocks_of(message["content"])
        is_result = [block["type"] == "tool_result" for block in content]
        if not content:
            yield "all messages must have non-empty content"
        elif content[-1]["type"] == "thinking":
            yield "the final block in an assistant message cannot be `thinking`"
        if is_result != sorted(is_result, reverse=True):
            yield "tool results must come first in their message"
        blocks += content
    blocks += [inner for block in blocks for inner in blocks_of(block.get("content") or None)]
    if sum("cache_control" in block for block in blocks + body.get("tools", [])) > 4:
        yield "a maximum of 4 blocks with cache_control may be provided"
    for block in blocks:
        yield from _block(block)


def _block(block):
    match block:
        case {"type": "text", "text": text} if not text.strip():
            yield "text content blocks must contain non-whitespace text"
        case {"type": "thinking" | "redacted_thinking", "cache_control": _}:
            yield "cache_control cannot be set on this block"
        case {"type": "thinking"} if not block.get("signature"):
            yield "Invalid `signature` in `thinking` block"
        case {"type": "tool_use"} if not (NAME.fullmatch(block["id"]) and block["name"]):
            yield f"a tool_use needs a name, and an id that matches {NAME.pattern}"
        case {"type": "tool_result", "is_error": True} if not block.get("content"):
            yield "tool_result content cannot be empty if is_error is true"
        case {"type": "tool_result", "is_error": True, "content": list(parts)}:
            if any(part["type"] != "text" for part in parts):
                yield "all content must be type `text` if `is_error` is true"


def _chat_api(request):
    if request.body.get("tools") == []:
        yield "tools must not be an empty array"
    if "stral" in request.model and ("tool", "user") in pairwise(m["role"] for m in request.messages):
        yield "Unexpected role 'user' after role 'tool'"
    for message in request.messages:
        if message.get("tool_calls") == [] or message.get("content") == []:
            yield "tool_calls and content must not be empty arrays"
        if message.get("content") is None and not message.get("tool_calls"):
            yield "content must be a string, not null"
        kinds = {block["type"] for block in blocks_of(message.get("content"))}
        if "stral" in request.model:  # Mistral takes its thinking back as content.
            kinds.discard("thinking")
        if not kinds <= ({"text", "image_url"} if message["role"] == "user" else {"text"}):
            yield f"a {message['role']} message cannot hold {sorted(kinds)}"
        for call in message.get("tool_calls", []):
            if len(call["id"]) > 40 or not NAME.fullmatch(call["function"]["name"]):
                yield f"a tool call needs an id of at most 40 characters, and a name like {NAME.pattern}"


def _responses_api(request):
    body = request.body
    if len(body.get("prompt_cache_key", "")) > 64:
        yield "prompt_cache_key must have at most 64 characters"
    for item, following in pairwise([*body["input"], {"role": "user"}]):
        match item:
            case {"type": "reasoning"} if item.get("encrypted_content") in (None, "partial"):
                yield f"Item with id '{item['id']}' not found. Items are not persisted when `store` is false"
            case {"type": "reasoning"} if following.get("role") == "user":
                yield f"Item '{item['id']}' was provided without its required following item"
            case {"type": "function_call", "call_id": id, "name": name} if len(id) > 64 or not NAME.fullmatch(
                name
            ):
                yield f"a call needs a call_id of at most 64 characters, and a name like {NAME.pattern}"

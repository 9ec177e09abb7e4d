"""Requests for OpenAI's Responses API. The server stores nothing, so each carries the whole history."""

from collections.abc import Iterator

from msgspec import Raw

from agent_server.providers.apis import openai
from agent_server.providers.apis.base import Api, Json
from agent_server.providers.apis.responses_stream import ResponseTranslator
from agent_server.providers.base import ModelRequest
from agent_server.providers.history import portable_id
from agent_server.providers.prefix import gpt_version
from agent_server.providers.quirks import Quirks
from protocol.messages import Image, Message, Text, ToolUse

_VALID_ID = r"[a-zA-Z0-9_-]{1,64}"


class ResponsesApi(Api):
    name = "responses"
    path = "/responses"
    translator = ResponseTranslator

    def encode_turn(self, turn: Message, quirks: Quirks, is_breakpoint: bool) -> list[Json]:
        return list(_from_user(turn) if turn.role == "user" else _from_assistant(turn))

    def body(self, request: ModelRequest, quirks: Quirks, history: list[Raw]) -> Json:
        tools = [{"type": "function", **openai.function_of(spec), "strict": False} for spec in request.tools]
        return quirks.accepted(
            model=request.model,
            stream=True,
            store=False,
            include=["reasoning.encrypted_content"],
            prompt_cache_key=request.history_cache.key,
            reasoning=quirks.accepted(effort=openai.effort_of(request), summary="auto") or None,
            tools=tools or None,
            input=[_system_message(request), *history] if request.system.strip() else history,
        )


def _system_message(request: ModelRequest) -> Json:
    """Return the system prompt as an item. From GPT-6.2 on, `instructions` goes last and is not cached."""
    # The developer role is OpenAI's. Other models' chat templates may refuse it.
    role = "developer" if gpt_version(request.model) >= (5, 0) else "system"
    return {"type": "message", "role": role, "content": request.system}


def _from_user(turn: Message) -> Iterator[Json]:
    results, parts = openai.split_user_turn(turn)
    for call_id, text in results.items():
        yield {"type": "function_call_output", "call_id": portable_id(call_id, _VALID_ID), "output": text}
    if parts:
        yield {"type": "message", "role": "user", "content": [_part(part) for part in parts]}


def _part(part: Text | Image) -> Json:
    if isinstance(part, Text):
        return {"type": "input_text", "text": part.text}
    return {"type": "input_image", "image_url": openai.data_url(part), "detail": "auto"}


def _from_assistant(turn: Message) -> Iterator[Json]:
    """Yield a reply's items as the server first sent them.

    The stored outline has their order, ids and reasoning, and the message has their text and calls.
    If the message has been edited so that the two no longer agree, the outline is not used.
    """
    blocks = [block for block in turn.content if isinstance(block, Text | ToolUse)]
    kinds = ["message" if isinstance(block, Text) else "function_call" for block in blocks]
    outline: list[Json] = turn.provider_data.data.get("outline", []) if turn.provider_data else []
    if [item["type"] for item in outline if item["type"] != "reasoning"] != kinds:
        outline = [{"type": kind} for kind in kinds]
    remaining = iter(blocks)
    for item in outline:
        if item["type"] == "reasoning":
            yield item
        else:
            yield _fill_in(item, next(remaining))


def _fill_in(item: Json, block: Text | ToolUse) -> Json:
    if isinstance(block, ToolUse):
        call_id = portable_id(block.id, _VALID_ID)
        return item | {"call_id": call_id, "name": block.name, "arguments": openai.arguments_of(block)}
    if "id" not in item:
        return item | {"role": "assistant", "content": block.text}
    content = [{"type": "output_text", "text": block.text, "annotations": []}]
    return item | {"role": "assistant", "status": "completed", "content": content}

"""Requests for OpenAI-compatible chat completions."""

from collections.abc import Sequence

import msgspec
from msgspec import Raw

from agent_server.providers.apis import openai
from agent_server.providers.apis.base import CACHE_BREAKPOINT, Api, Json
from agent_server.providers.apis.chat_stream import ChatData, ChunkTranslator
from agent_server.providers.base import ModelRequest
from agent_server.providers.history import portable_id
from agent_server.providers.quirks import Quirks
from protocol.messages import Image, Message, Text, Thinking

# Gemini takes this for a call that another model made.
_STAND_IN_SIGNATURE = {"google": {"thought_signature": "skip_thought_signature_validator"}}


class ChatApi(Api):
    name = "chat"
    path = "/chat/completions"
    translator = ChunkTranslator

    def encode_turn(self, turn: Message, quirks: Quirks, is_breakpoint: bool) -> list[Json]:
        if turn.role == "assistant":
            return [_from_assistant(turn, quirks)]
        results, parts = openai.split_user_turn(turn)
        messages: list[Json] = [
            {"role": "tool", "tool_call_id": _call_id(call_id, quirks), "content": text}
            for call_id, text in results.items()
        ]
        if parts and results and quirks.is_mistral:  # It refuses a user's message straight after a tool's.
            messages.append({"role": "assistant", "content": "(continuing)"})
        if parts:
            messages.append({"role": "user", "content": _user_content(parts)})
        if is_breakpoint:
            messages[-1] = _with_breakpoint(messages[-1], quirks)
        return messages

    def body(self, request: ModelRequest, quirks: Quirks, history: list[Raw]) -> Json:
        system = _with_breakpoint({"role": "system", "content": request.system}, quirks)
        tools = [{"type": "function", "function": openai.function_of(spec)} for spec in request.tools]
        effort = openai.effort_of(request)
        if not effort and quirks.needs_effort_none:
            effort = "none"
        return quirks.accepted(
            model=request.model,
            stream=True,
            stream_options={"include_usage": True},
            reasoning_effort=effort,
            prompt_cache_key=request.history_cache.key if quirks.is_mistral else None,
            tools=tools or None,
            messages=[system, *history] if request.system.strip() else history,
        )


def _call_id(call_id: str, quirks: Quirks) -> str:
    if quirks.is_mistral:
        return portable_id(call_id, r"[a-zA-Z0-9]{9}", length=9)
    return portable_id(call_id, r".{1,40}")


def _with_breakpoint(message: Json, quirks: Quirks) -> Json:
    if not quirks.needs_breakpoints or "cache_control" in quirks.refused_fields:
        return message
    content = message["content"]
    if isinstance(content, str):
        content = [_part(Text(content))]
    *earlier, last = content
    return message | {"content": [*earlier, last | CACHE_BREAKPOINT]}


def _from_assistant(turn: Message, quirks: Quirks) -> Json:
    stored = turn.provider_data.data if turn.provider_data else {}
    data = msgspec.convert(stored, ChatData, str_keys=True)
    message = {"role": "assistant", "content": turn.text or None} | _reasoning(turn, data, quirks)
    extras = data.extra_content
    if quirks.needs_thought_signature and not (extras or data.reasoning_details):
        extras = {0: _STAND_IN_SIGNATURE}
    calls = [
        quirks.accepted(
            id=_call_id(use.id, quirks),
            type="function",
            function={"name": use.name, "arguments": openai.arguments_of(use)},
            extra_content=extras.get(position),
        )
        for position, use in enumerate(turn.tool_uses)
    ]
    return message | quirks.accepted(tool_calls=calls or None)


def _reasoning(turn: Message, data: ChatData, quirks: Quirks) -> Json:
    """Return the fields that carry a reply's reasoning, which goes back in the field that it came in."""
    unsigned = [block for block in turn.content if isinstance(block, Thinking) and not block.signature]
    text = "".join(block.thinking for block in unsigned)
    fields: Json = {"reasoning_opaque": data.reasoning_opaque}
    if data.reasoning_details:
        fields["reasoning_details"] = data.reasoning_details
    elif data.reasoning_field == "content":
        thought = {"type": "thinking", "thinking": [_part(Text(text))]}
        fields["content"] = [thought, _part(Text(turn.text))] if turn.text else [thought]
    elif data.reasoning_field:
        fields[data.reasoning_field] = text
    elif text:  # Transcript format 1 did not record the field.
        fields |= {"reasoning_content": text, "reasoning": text}
    if quirks.needs_reasoning_content:
        fields["reasoning_content"] = text
    return quirks.accepted(**fields)


def _user_content(parts: Sequence[Text | Image]) -> str | list[Json]:
    texts = [part.text for part in parts if isinstance(part, Text)]
    if len(texts) == len(parts):  # Text-only servers want a plain string.
        return "\n".join(texts)
    return [_part(part) for part in parts]


def _part(part: Text | Image) -> Json:
    if isinstance(part, Text):
        return {"type": "text", "text": part.text}
    return {"type": "image_url", "image_url": {"url": openai.data_url(part)}}

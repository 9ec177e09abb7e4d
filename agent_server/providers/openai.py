"""Requests for OpenAI-compatible chat completions."""

from collections.abc import Iterator, Sequence

import msgspec

from agent_server.providers.api import Json, Translator
from agent_server.providers.base import ModelRequest, ToolSpec
from agent_server.providers.chunks import ChunkTranslator
from agent_server.providers.history import tidy
from protocol.messages import Block, Image, Message, Text, Thinking, ToolResult, ToolUse


class ChatApi:
    def path(self, base_path: str) -> str:
        return f"{base_path}/chat/completions"

    def headers(self, api_key: str) -> dict[str, str]:
        return {"authorization": f"Bearer {api_key}"} if api_key else {}

    def body(self, request: ModelRequest) -> Json:
        messages = [{"role": "system", "content": request.system}] if request.system.strip() else []
        for message in tidy(request.messages, r".{1,40}", _is_own_reasoning):
            messages += _from_user(message) if message.role == "user" else [_from_assistant(message)]
        optional = {
            "reasoning_effort": request.effort or ("none" if request.thinking in ("disabled", 0) else None),
            "max_completion_tokens": request.max_tokens,
            "tools": [_tool(spec) for spec in request.tools],
        }
        return {
            "model": request.model,
            "stream": True,
            "stream_options": {"include_usage": True},
            **{name: value for name, value in optional.items() if value},
            "messages": messages,
        }

    def translator(self) -> Translator:
        return ChunkTranslator()


def _is_own_reasoning(thought: Block) -> bool:
    return isinstance(thought, Thinking) and not thought.signature


def _tool(spec: ToolSpec) -> Json:
    # OpenAI refuses an object schema without `properties`, which MCP servers do write.
    parameters = spec.input_schema | {"properties": spec.input_schema.get("properties", {})}
    function = {"name": spec.name, "description": spec.description, "parameters": parameters}
    return {"type": "function", "function": function}


def _from_assistant(message: Message) -> Json:
    result: Json = {"role": "assistant", "content": message.text or None}
    if reasoning := "".join(block.thinking for block in message.content if isinstance(block, Thinking)):
        # llama.cpp and DeepSeek read the first name; Ollama, vLLM and OpenRouter the second.
        result |= {"reasoning_content": reasoning, "reasoning": reasoning}
    if message.tool_uses:
        result["tool_calls"] = [_call(use) for use in message.tool_uses]
    return result


def _call(use: ToolUse) -> Json:
    function = {"name": use.name, "arguments": msgspec.json.encode(use.input).decode()}
    return {"id": use.id, "type": "function", "function": function}


def _from_user(message: Message) -> Iterator[Json]:
    """A tool message holds only text, so its images follow in the user's message."""
    parts: list[Text | Image] = []
    for block in message.content:
        if isinstance(block, ToolResult):
            content = (Text(block.content),) if isinstance(block.content, str) else block.content
            text = "\n".join(part.text if isinstance(part, Text) else "[image below]" for part in content)
            yield {"role": "tool", "tool_call_id": block.tool_use_id, "content": text}
            parts += [part for part in content if isinstance(part, Image)]
        elif isinstance(block, Text | Image):
            parts.append(block)
    if parts:
        yield {"role": "user", "content": _user_content(parts)}


def _user_content(parts: Sequence[Text | Image]) -> str | list[Json]:
    texts = [part.text for part in parts if isinstance(part, Text)]
    # Text-only servers want a plain string.
    return "\n".join(texts) if len(texts) == len(parts) else [_part(part) for part in parts]


def _part(part: Text | Image) -> Json:
    if isinstance(part, Text):
        return {"type": "text", "text": part.text}
    url = f"data:{part.source.media_type};base64,{part.source.data}"
    return {"type": "image_url", "image_url": {"url": url}}

"""A request as the model server saw it, readable the same way for every API."""

from dataclasses import dataclass
from itertools import groupby


@dataclass(frozen=True)
class Result:
    id: str
    text: str
    is_error: bool
    """Always false on OpenAI's APIs, which have no such flag."""


@dataclass(frozen=True)
class Request:
    provider: str
    headers: dict
    raw: bytes
    body: dict

    @property
    def model(self):
        return self.body["model"]

    @property
    def messages(self):
        """As sent, less the system prompt. Responses items take the form of chat completions."""
        if self.provider == "openai-responses":
            return list(_as_chat(self.body["input"]))
        return [message for message in self.body["messages"] if message["role"] != "system"]

    @property
    def system(self):
        first = self.body["input" if self.provider == "openai-responses" else "messages"][0]
        if first.get("role") in ("system", "developer"):
            return text_of(first["content"])
        return text_of(self.body.get("system") or self.body.get("instructions"))

    @property
    def tool_names(self):
        return [tool.get("function", tool).get("name") or tool["type"] for tool in self.body.get("tools", [])]

    @property
    def prompts(self):
        """The text of each user message that has any, tool results aside."""
        texts = [text_of(message["content"]) for message in self.messages if message["role"] == "user"]
        return [text for text in texts if text]

    @property
    def first_prompt(self):
        return self.prompts[0]

    @property
    def last_text(self):
        """The last thing the model was told, be it a prompt or a tool result."""
        last = blocks_of(self.messages[-1]["content"])[-1]
        return text_of(last.get("content") if last["type"] == "tool_result" else [last])

    @property
    def tool_results(self):
        """Every result in the history, oldest first."""
        return [result for message in self.messages for result in results_in(message)]

    @property
    def images(self):
        blocks = [block for message in self.messages for block in blocks_of(message.get("content"))]
        blocks += [inner for block in blocks for inner in blocks_of(block.get("content"))]
        return [block for block in blocks if block["type"] in ("image", "image_url")]


def _as_chat(items):
    def is_models(item):
        return item.get("role") == "assistant" or item.get("type") in ("function_call", "reasoning")

    def parts(content):
        kinds = {"input_text": "text", "output_text": "text", "input_image": "image_url"}
        return [part | {"type": kinds.get(part["type"], part["type"])} for part in blocks_of(content)]

    for by_model, group in groupby(items, is_models):
        run = list(group)
        if by_model:
            content = [part for item in run if "role" in item for part in parts(item["content"])]
            calls = [{"id": item["call_id"], "function": item} for item in run if "call_id" in item]
            yield {"role": "assistant", "content": content or None} | ({"tool_calls": calls} if calls else {})
            continue
        for item in run:
            if item.get("type") == "function_call_output":
                yield {"role": "tool", "tool_call_id": item["call_id"], "content": parts(item["output"])}
            elif item.get("role") == "user":
                yield {"role": "user", "content": parts(item["content"])}


def blocks_of(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content or []


def text_of(content):
    return "\n".join(block["text"] for block in blocks_of(content) if block["type"] == "text")


def results_in(message):
    if message["role"] == "tool":
        return [Result(message["tool_call_id"], text_of(message["content"]), False)]
    return [
        Result(block["tool_use_id"], text_of(block.get("content")), block.get("is_error", False))
        for block in blocks_of(message.get("content"))
        if block["type"] == "tool_result"
    ]

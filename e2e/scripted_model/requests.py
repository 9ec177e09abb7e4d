"""A request as the model server saw it, readable the same way for both APIs."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Result:
    id: str
    text: str
    is_error: bool
    """Always false on chat completions, which has no such flag."""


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
        """As sent, less the system prompt."""
        return [message for message in self.body["messages"] if message["role"] != "system"]

    @property
    def system(self):
        first = self.body["messages"][0]
        return text_of(first["content"] if first["role"] == "system" else self.body.get("system"))

    @property
    def tool_names(self):
        return [tool.get("function", tool)["name"] for tool in self.body.get("tools", [])]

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

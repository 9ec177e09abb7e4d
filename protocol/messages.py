"""A conversation's content. It encodes as in the Messages API, which the native dialect also uses."""

from typing import Any, Literal

from msgspec import Struct


class _Block(Struct, frozen=True, tag_field="type"):
    pass


class Text(_Block, frozen=True, tag="text"):
    text: str


class ImageSource(_Block, frozen=True, tag="base64"):
    media_type: str
    data: str


class Image(_Block, frozen=True, tag="image"):
    source: ImageSource


class Thinking(_Block, frozen=True, tag="thinking"):
    thinking: str
    signature: str = ""


class RedactedThinking(_Block, frozen=True, tag="redacted_thinking"):
    data: str


class ToolUse(_Block, frozen=True, tag="tool_use"):
    id: str
    name: str
    input: dict[str, Any] = {}


class ToolResult(_Block, frozen=True, tag="tool_result"):
    tool_use_id: str
    content: str | tuple[Text | Image, ...]
    is_error: bool = False

    @property
    def text(self) -> str:
        if isinstance(self.content, str):
            return self.content
        return "\n".join(block.text for block in self.content if isinstance(block, Text))


Block = Text | Image | Thinking | RedactedThinking | ToolUse | ToolResult


class ProviderData(Struct, frozen=True, omit_defaults=True):
    """What a provider wants back with a reply of its own: reasoning fields, signatures, encrypted items."""

    origin: str
    """The API, host and model that wrote the reply. Only they are sent its data and its thinking."""
    data: dict[str, Any] = {}


class Message(Struct, frozen=True, omit_defaults=True):
    role: Literal["user", "assistant"]
    content: tuple[Block, ...]
    provider_data: ProviderData | None = None
    """Stored with the message and never shown to a frontend."""

    @property
    def text(self) -> str:
        return "\n".join(block.text for block in self.content if isinstance(block, Text))

    @property
    def tool_uses(self) -> list[ToolUse]:
        return [block for block in self.content if isinstance(block, ToolUse)]


class Usage(Struct, frozen=True):
    input_tokens: int = 0
    """Not counting those read from or written to the cache."""
    output_tokens: int = 0
    cache_read_input_tokens: int = 0
    cache_creation_input_tokens: int = 0

    @property
    def context_tokens(self) -> int:
        """For one request: the size of the conversation, the reply included."""
        return sum(getattr(self, name) for name in self.__struct_fields__)

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(*(getattr(self, name) + getattr(other, name) for name in self.__struct_fields__))


class Reply(Struct, frozen=True):
    """One whole answer from a model."""

    id: str
    model: str
    message: Message
    stop_reason: str
    """By the Messages API's names: end_turn, tool_use, max_tokens, refusal and so on."""
    usage: Usage
    unreadable_inputs: dict[str, str] = {}
    """By tool-use id, why a call's arguments were not a JSON object. Its `input` is then empty."""
    stop_details: str = ""
    """The provider's explanation of a refusal, if it gave one."""

"""A model's reply as it arrives. Encodes as the Messages API's stream events, whatever the provider."""

from typing import Any

from msgspec import Struct

from protocol.messages import RedactedThinking, Text, Thinking, ToolUse


class _Tagged(Struct, frozen=True, tag_field="type"):
    pass


class TextDelta(_Tagged, frozen=True, tag="text_delta"):
    text: str


class ThinkingDelta(_Tagged, frozen=True, tag="thinking_delta"):
    thinking: str


class SignatureDelta(_Tagged, frozen=True, tag="signature_delta"):
    signature: str


class InputDelta(_Tagged, frozen=True, tag="input_json_delta"):
    partial_json: str


class MessageStart(_Tagged, frozen=True, tag="message_start"):
    message: dict[str, Any]


class BlockStart(_Tagged, frozen=True, tag="content_block_start"):
    index: int
    content_block: Text | Thinking | RedactedThinking | ToolUse


class BlockDelta(_Tagged, frozen=True, tag="content_block_delta"):
    index: int
    delta: TextDelta | ThinkingDelta | SignatureDelta | InputDelta


class BlockStop(_Tagged, frozen=True, tag="content_block_stop"):
    index: int


class MessageDelta(_Tagged, frozen=True, tag="message_delta"):
    delta: dict[str, Any]
    usage: dict[str, Any] = {}


class MessageStop(_Tagged, frozen=True, tag="message_stop"):
    pass


StreamEvent = MessageStart | BlockStart | BlockDelta | BlockStop | MessageDelta | MessageStop


class Retrying(Struct, frozen=True):
    """The request will be sent again; whatever it streamed so far is void."""

    attempt: int
    max_retries: int
    delay_seconds: float
    reason: str

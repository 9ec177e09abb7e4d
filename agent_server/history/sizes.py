"""How many tokens a message adds to each later request, by estimate."""

from typing import assert_never

import msgspec

from agent_server.providers.history import THOUGHTS
from eco import estimate_tokens
from protocol.messages import (
    Block,
    Image,
    Message,
    RedactedThinking,
    Text,
    Thinking,
    ToolResult,
    ToolUse,
    Usage,
)

_IMAGE_TOKENS = 1_500
"""About what Claude charges for an image of the largest size that is sent."""


def visible_tokens(message: Message) -> int:
    """Return the size of everything in the message but its reasoning."""
    return sum(_tokens_of(block) for block in message.content if not isinstance(block, THOUGHTS))


def reasoning_tokens(message: Message, usage: Usage | None) -> int:
    """Return the size of a reply's reasoning.

    We are often shown only a summary of it, while the model is given all of it again. So it is whatever
    the reply was charged for beyond its text and calls, if that is more.
    """
    thoughts = [block for block in message.content if isinstance(block, THOUGHTS)]
    shown = sum(map(_tokens_of, thoughts))
    has_reasoning = thoughts or (message.provider_data and message.provider_data.data)
    if not usage or not has_reasoning:
        return shown
    return max(shown, usage.output_tokens - visible_tokens(message))


def _tokens_of(block: Block) -> int:
    match block:
        case Text(text) | Thinking(text) | RedactedThinking(text):
            return estimate_tokens(text)
        case Image():
            return _IMAGE_TOKENS
        case ToolUse():
            return estimate_tokens(msgspec.json.encode(block.input).decode())
        case ToolResult(content=content):
            return estimate_tokens(content) if isinstance(content, str) else sum(map(_tokens_of, content))
        case _:
            assert_never(block)

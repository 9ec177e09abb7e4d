"""Turns any history into one that the APIs take. A longer history never changes how its start is sent."""

import re
from collections.abc import Callable, Iterable
from hashlib import sha256
from itertools import groupby
from uuid import uuid4

from msgspec.structs import replace

from protocol.messages import Block, Message, RedactedThinking, Text, Thinking, ToolResult, ToolUse

THOUGHTS = (Thinking, RedactedThinking)
_NO_CONTENT = "(no content)"


class HistoryCache:
    """Lasts as long as one conversation, whose every request carries it."""

    def __init__(self, key: str = "") -> None:
        self.key = sha256(key.encode()).hexdigest()[:32] if key else uuid4().hex
        """Names the conversation to the provider's prompt cache."""


def after_edit(message: Message) -> Message:
    """The message once something before it has changed. Claude then refuses its own thinking."""
    written = message.provider_data
    if written and "claude" not in written.origin:
        return message
    return _without_thoughts(message)


def _without_thoughts(message: Message) -> Message:
    return Message(message.role, tuple(block for block in message.content if not isinstance(block, THOUGHTS)))


def tidy(messages: Iterable[Message], valid_id: str, sends: Callable[[Block], bool]) -> list[Message]:
    """Roles alternate, nothing is blank and results come first. Thoughts go only if `sends` agrees."""
    kept = (_tidy_message(message, valid_id, sends) for message in messages)
    spoken = (message for message in kept if message.content or message.role == "user")
    merged = []
    for role, run in groupby(spoken, lambda message: message.role):
        blocks = [block for message in run for block in message.content]
        blocks.sort(key=lambda block: not isinstance(block, ToolResult))
        merged.append(Message(role, tuple(blocks) or (Text(_NO_CONTENT),)))
    return merged


def _tidy_message(message: Message, valid_id: str, sends: Callable[[Block], bool]) -> Message:
    blocks = [
        _tidy_block(block, valid_id)
        for block in message.content
        if (sends(block) if isinstance(block, THOUGHTS) else not _is_blank(block))
    ]
    # A reply that was cut off while thinking.
    while blocks and isinstance(blocks[-1], THOUGHTS):
        blocks.pop()
    return Message(message.role, tuple(blocks))


def _is_blank(block: Block) -> bool:
    return isinstance(block, Text) and not block.text.strip()


def _tidy_block(block: Block, valid_id: str) -> Block:
    if isinstance(block, ToolUse):
        name = re.sub(r"[^a-zA-Z0-9_-]", "_", block.name)[:128] or "_"
        return replace(block, id=_portable(block.id, valid_id), name=name)
    if isinstance(block, ToolResult):
        content = block.content
        if not isinstance(content, str):
            content = tuple(part for part in content if not _is_blank(part))
        elif content.isspace():
            content = ""
        return ToolResult(_portable(block.tool_use_id, valid_id), content or _NO_CONTENT, block.is_error)
    return block


def _portable(call_id: str, valid_id: str) -> str:
    """An id that another provider made may break this one's rule."""
    return call_id if re.fullmatch(valid_id, call_id) else sha256(call_id.encode()).hexdigest()[:24]

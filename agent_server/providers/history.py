"""Turns any history into one that the APIs take. A longer history never changes how its start is sent."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from hashlib import sha256
from itertools import groupby
from uuid import uuid4

from msgspec import Raw
from msgspec.structs import replace

from protocol.messages import Block, Message, RedactedThinking, Text, Thinking, ToolResult, ToolUse

THOUGHTS = (Thinking, RedactedThinking)
_NO_CONTENT = "(no content)"


class HistoryCache:
    """One conversation's history as it was last sent, so that a request encodes only what is new.

    A turn is a run of messages in one role, tidied and joined.
    """

    def __init__(self, key: str = "") -> None:
        self.key = sha256(key.encode()).hexdigest()[:32] if key else uuid4().hex
        """Names the conversation to the provider's prompt cache."""
        self.call_ids: set[str] = set()
        self._style: object = None
        self._messages: tuple[Message, ...] = ()
        self._starts: list[int] = []
        """For each turn, the index of its first message."""
        self._turns: list[Message] = []
        self._encoded: list[Raw] = []

    def encode(
        self,
        messages: Sequence[Message],
        breakpoints: Sequence[int],
        style: object,
        amend: Callable[[Message], Message],
        encode_turn: Callable[[Message, bool], Raw],
    ) -> list[Raw]:
        """Return each turn's JSON, reusing what the last call encoded if the history has only grown.

        `amend` adapts a message to the model. `encode_turn` takes a turn and whether it is a cache
        breakpoint. `style` is the cache key for both: it must differ whenever they would act differently.
        """
        messages = tuple(messages)
        has_only_grown = style == self._style and messages[: len(self._messages)] == self._messages
        kept = max(len(self._turns) - 1, 0) if has_only_grown else 0  # The last turn may have grown too.
        first = self._starts[kept] if kept else 0
        del self._starts[kept:], self._turns[kept:], self._encoded[kept:]
        self._style, self._messages = style, messages
        for message in messages[first:]:
            self.call_ids.update(use.id for use in message.tool_uses)
        for start, turn in _turns([amend(message) for message in messages[first:]], first):
            self._starts.append(start)
            self._turns.append(turn)
            self._encoded.append(encode_turn(turn, False))
        encoded = self._encoded.copy()
        for index in self._turns_to_mark(breakpoints):
            encoded[index] = encode_turn(self._turns[index], True)
        return encoded

    def _turns_to_mark(self, breakpoints: Sequence[int]) -> set[int]:
        """Return the last turn, and for each breakpoint the last of the user's turns that ends by it."""
        # Of the turns that start at or before a breakpoint, the last one runs past it. Take the one before.
        ends = [bisect_right(self._starts, count) - 2 for count in breakpoints]
        marked = set()
        for turn in (*ends, len(self._turns) - 1):
            if turn >= 0 and self._turns[turn].role != "user":
                turn -= 1
            if turn >= 0:
                marked.add(turn)
        return marked


def author_of(reply: Message) -> str:
    """Return the name of the model that wrote a reply. Transcripts of format 1 did not record it."""
    if not reply.provider_data:
        return "claude"
    return reply.provider_data.origin.rpartition(" ")[2]  # API HOST MODEL


def after_edit(message: Message) -> Message:
    """Return the message as it is sent once something before it has changed.

    Claude then refuses its own thinking. Other APIs take theirs back, and some insist on it.
    """
    return without_thoughts(message) if "claude" in author_of(message) else message


def without_thoughts(message: Message) -> Message:
    """Return the message without its thinking and its provider's data."""
    return Message(message.role, tuple(block for block in message.content if not isinstance(block, THOUGHTS)))


def portable_id(call_id: str, valid_id: str, length: int = 24) -> str:
    """Return a call id that matches `valid_id`. Another provider's id may not, and is then hashed."""
    if re.fullmatch(valid_id, call_id):
        return call_id
    return sha256(call_id.encode()).hexdigest()[:length]


def _turns(messages: Sequence[Message], first: int) -> Iterator[tuple[int, Message]]:
    """Join neighbouring messages of one role, and yield each such turn with the index of its first message.

    The indices count from `first`. In the turns roles alternate, nothing is blank and results come first.
    """
    numbered = []
    for index, message in enumerate(map(_tidy_message, messages), first):
        if message.content or message.role == "user":  # An empty reply is left out.
            numbered.append((index, message))
    for _, group in groupby(numbered, lambda pair: pair[1].role):
        indices, run = zip(*group, strict=True)
        blocks = [block for message in run for block in message.content]
        blocks.sort(key=lambda block: not isinstance(block, ToolResult))
        yield indices[0], replace(run[-1], content=tuple(blocks) or (Text(_NO_CONTENT),))


def _tidy_message(message: Message) -> Message:
    blocks = [_tidy_block(block) for block in message.content if not _is_blank(block)]
    # A reply that was cut off while thinking.
    while blocks and isinstance(blocks[-1], THOUGHTS):
        blocks.pop()
    return replace(message, content=tuple(blocks))


def _is_blank(block: Block) -> bool:
    return isinstance(block, Text) and not block.text.strip()


def _tidy_block(block: Block) -> Block:
    if isinstance(block, ToolUse):  # A model may call any name, but the APIs take back only such ones.
        return replace(block, name=re.sub(r"[^a-zA-Z0-9_-]", "_", block.name)[:128] or "_")
    if isinstance(block, ToolResult):
        content = block.content
        if not isinstance(content, str):
            content = tuple(part for part in content if not _is_blank(part))
        elif content.isspace():
            content = ""
        return replace(block, content=content or _NO_CONTENT)
    return block

"""Builds a Reply from stream events, whatever the provider."""

import re
from collections import defaultdict
from typing import Any, assert_never
from uuid import uuid4

import msgspec
from msgspec.structs import astuple, replace

from agent_server.providers.apis.base import Json
from agent_server.providers.base import ModelRequest
from agent_server.providers.failures import malformed, oversized
from protocol.framing import FrameError, decode_json
from protocol.messages import Block, Message, ProviderData, Reply, Text, Thinking, ToolUse, Usage
from protocol.stream import (
    BlockDelta,
    BlockStart,
    BlockStop,
    InputDelta,
    MessageDelta,
    MessageStart,
    MessageStop,
    SignatureDelta,
    StreamEvent,
    TextDelta,
    ThinkingDelta,
)

# Several times what any model can write in one reply.
MAX_REPLY_BYTES = 4 << 20
MAX_BLOCKS = 1024

# An escaped backslash is matched too, so that the tail of `\\u0000` is not taken for a NUL.
_NUL = re.compile(r"(\\\\)|\\u0000|\x00")


def read_json(text: str) -> Any:
    """Decode JSON, turning NUL and lone surrogates into U+FFFD. Raises FrameError."""
    return decode_json(_NUL.sub(lambda found: found[1] or "\ufffd", text).encode())


class ReplyBuilder:
    def __init__(self, request: ModelRequest) -> None:
        self.done = False
        self._id = f"msg_{uuid4().hex}"
        self._model = request.model
        self._call_ids = request.call_ids
        self._call_ids |= request.history_cache.call_ids
        self._blocks: dict[int, Block] = {}
        self._pieces: defaultdict[tuple[int, type], list[str]] = defaultdict(list)
        self._opening_content: object = ()
        self._bytes = 0
        self._stop_reason = "end_turn"
        self._stop_details = ""
        self._usage = Usage()

    def add(self, event: StreamEvent) -> StreamEvent:
        """Take in an event, and return it to pass on, with any call's id made unique in the conversation."""
        match event:
            case MessageStart(message):
                self._id = str(message.get("id") or self._id)
                self._model = str(message.get("model") or self._model)
                self._stop_reason = str(message.get("stop_reason") or self._stop_reason)
                self._opening_content = message.get("content") or ()
                self._count_tokens(msgspec.convert(message.get("usage") or {}, Json))
            case BlockStart():
                return self._start(event)
            case BlockDelta(index, delta):
                if index not in self._blocks:
                    raise malformed(f"block {index} was never started")
                [piece] = astuple(delta)
                self._count_bytes(len(piece.encode()))
                self._pieces[index, type(delta)].append(piece)
            case MessageDelta(delta, usage):
                self._stop_reason = str(delta.get("stop_reason") or self._stop_reason)
                if isinstance(details := delta.get("stop_details"), dict):
                    self._stop_details = str(details.get("explanation") or details.get("category") or "")
                self._count_tokens(usage)
            case MessageStop():
                if not self._blocks:
                    self._take_opening_content()
                self.done = True
            case BlockStop():
                pass
            case _:
                assert_never(event)
        return event

    def reply(self, provider_data: ProviderData) -> Reply:
        unreadable: dict[str, str] = {}
        blocks = (self._assemble(index, unreadable) for index in self._blocks)
        message = Message("assistant", tuple(block for block in blocks if block != Text("")), provider_data)
        stop_reason = self._stop_reason
        if stop_reason in ("end_turn", "tool_use"):
            stop_reason = "tool_use" if message.tool_uses else "end_turn"
        return Reply(self._id, self._model, message, stop_reason, self._usage, unreadable, self._stop_details)

    def _start(self, event: BlockStart) -> BlockStart:
        block = event.content_block
        if event.index in self._blocks:
            raise malformed(f"block {event.index} was started twice")
        if isinstance(block, ToolUse):
            if not block.id or block.id in self._call_ids:
                block = replace(block, id=f"call_{uuid4().hex[:24]}")
            self._call_ids.add(block.id)
        self._blocks[event.index] = block
        self._count_bytes(len(msgspec.json.encode(block)))
        return BlockStart(event.index, block)

    def _take_opening_content(self) -> None:
        """Use the content of the first event: a reply that needed no generating comes whole in it."""
        for index, block in enumerate(msgspec.convert(self._opening_content, list[Json])):
            if block.get("type") in ("text", "tool_use"):
                self._start(BlockStart(index, msgspec.convert(block, Text | ToolUse)))

    def _count_bytes(self, size: int) -> None:
        """Count more bytes of the reply, and raise once it is over the limits."""
        self._bytes += size
        if self._bytes > MAX_REPLY_BYTES or len(self._blocks) > MAX_BLOCKS:
            raise oversized(f"{MAX_REPLY_BYTES >> 20} MiB or {MAX_BLOCKS} blocks")

    def _count_tokens(self, usage: Json) -> None:
        """Update the token counts. They are running totals, so one that is absent stays as it was."""
        given = {name: count for name, count in usage.items() if count is not None}
        self._usage = msgspec.convert(msgspec.structs.asdict(self._usage) | given, Usage)

    def _assemble(self, index: int, unreadable: dict[str, str]) -> Block:
        """Return a block with its pieces joined. Why a call's arguments are bad is put in `unreadable`."""

        def joined(kind: type) -> str:
            return "".join(self._pieces[index, kind])

        match block := self._blocks[index]:
            case Text(text):
                return Text(text + joined(TextDelta))
            case Thinking(thinking, signature):
                if signatures := self._pieces[index, SignatureDelta]:
                    signature = signatures[-1]  # Each is whole, and replaces the one before.
                return Thinking(thinking + joined(ThinkingDelta), signature)
            case ToolUse():
                try:
                    return replace(block, input=self._arguments(index, joined(InputDelta)) or block.input)
                except FrameError as error:
                    unreadable[block.id] = str(error)
        return block

    def _arguments(self, index: int, text: str) -> Json:
        """Decode a call's arguments. Raises FrameError with a reason that is meant for the model."""
        ran_out = self._stop_reason in ("max_tokens", "model_context_window_exceeded")
        cut_off = ran_out and index == next(reversed(self._blocks))
        if not text.strip() and not cut_off:
            return {}
        try:
            value = read_json(text)
        except FrameError as error:
            raise FrameError("the reply was cut off at the output limit" if cut_off else error) from None
        if not isinstance(value, dict):
            raise FrameError("the arguments are JSON, but not an object")
        return value

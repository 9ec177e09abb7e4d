"""Replaces a long history with a summary that the model writes."""

from collections.abc import Awaitable, Callable, Iterable

import msgspec
from msgspec.structs import replace

from agent_server.providers.base import Fault, ModelRequest, ProviderError
from eco.text import both_ends
from protocol.messages import Block, Message, Reply, Text, ToolResult, ToolUse

WHOLE = ("end_turn", "stop_sequence", "tool_use")
"""The stop reasons of a reply that ended properly."""

_DUE_SHARE = 0.85
_LEAST_GROWTH_SHARE = 0.1
_LEAST_CHARACTERS = 2_000

_INSTRUCTION = """The conversation is about to be replaced by a summary. Write it now, with no tool calls, \
so that you can go on from it alone: the user's requests and constraints, what was done and learned, \
the files changed, exact errors still open, and the next steps."""


class NoSummary(ProviderError):
    def __init__(self) -> None:
        super().__init__(Fault.SERVER, "The model wrote no whole summary, so the conversation is unchanged.")


class Schedule:
    """When to compact, during one prompt. What one attempt could not remove, the next could not either."""

    def __init__(self) -> None:
        self._left_tokens: int | None = 0
        """The size after the last attempt. None until a reply has reported it."""

    def take_if_due(self, used_tokens: int, window: int) -> bool:
        if self._left_tokens is None:
            self._left_tokens = used_tokens
        if used_tokens < max(window * _DUE_SHARE, self._left_tokens + window * _LEAST_GROWTH_SHARE):
            return False
        self._left_tokens = None
        return True


async def summarise(
    request: ModelRequest,
    facts: str,
    focus: str,
    complete: Callable[[ModelRequest], Awaitable[Reply]],
    *,
    fits: bool,
) -> str:
    """First asks within the conversation, which the provider has cached; then about ever less of its text."""
    instruction = "\n\n".join(filter(None, (_INSTRUCTION, focus, facts)))
    text = "\n".join(
        f"{message.role}: {_described(block)}" for message in request.messages for block in message.content
    )
    room = len(text) if fits else len(text) // 2
    attempt = replace(request, messages=[*request.messages, _from_user(instruction)]) if fits else None
    while True:
        flattened = (
            f"<conversation>\n{both_ends(text, '[...]', max(room, 100))}\n</conversation>\n\n{instruction}"
        )
        try:
            reply = await complete(attempt or replace(request, messages=[_from_user(flattened)], tools=()))
        except ProviderError as error:
            if error.fault is not Fault.OVERFLOW or room < _LEAST_CHARACTERS:
                raise
            room //= 2
        else:
            if reply.stop_reason in WHOLE and reply.message.text.strip() and not reply.message.tool_uses:
                return reply.message.text
            if not attempt:
                raise NoSummary
        attempt = None


def new_history(sections: Iterable[str], prompt: Message | None) -> tuple[Message, ...]:
    """The prompt being worked on is kept word for word."""
    opening = "\n\n".join(filter(None, ("Summary of the conversation so far:", *sections)))
    if not prompt:
        return (_from_user(opening),)
    return _from_user(f"{opening}\n\nGo on from there with the user's current request:"), prompt


def _from_user(text: str) -> Message:
    return Message("user", (Text(text),))


def _described(block: Block) -> str:
    if isinstance(block, ToolUse):
        return f"{block.name} {msgspec.json.encode(block.input).decode()}"
    return block.text if isinstance(block, Text | ToolResult) else ""

"""Replaces a long history with a summary that the model writes."""

from collections.abc import Awaitable, Callable, Iterable

import msgspec
from msgspec.structs import replace

from agent_server.providers.base import Fault, ModelRequest, ProviderError
from eco.text import both_ends
from protocol.messages import Block, Message, Reply, Text, ToolResult, ToolUse

WHOLE = ("end_turn", "stop_sequence", "tool_use")
"""The stop reasons of a reply that ended properly."""

# These are judgements. The shares are of the context window.
_DUE_SHARE = 0.85
_LEAST_GROWTH_SHARE = 0.1
# If even this little of the conversation overflows, its length is not the cause.
_LEAST_CHARACTERS = 2_000

_INSTRUCTION = """The conversation is about to be replaced by a summary. Write it now, with no tool calls, \
so that you can go on from it alone: the user's requests and constraints, what was done and learned, \
the files changed, exact errors still open, and the next steps."""


class NoSummary(ProviderError):
    def __init__(self) -> None:
        super().__init__(Fault.SERVER, "The model wrote no whole summary, so the conversation is unchanged.")


class Schedule:
    """Decides when to compact during one prompt.

    Compaction is due when the window is nearly full. After an attempt the history must also have grown,
    since a second attempt could not remove what the first one left.
    """

    def __init__(self) -> None:
        self._left_tokens: int | None = 0
        """The size after the last attempt. None until a reply has reported it."""

    def take_if_due(self, used_tokens: int, window: int) -> bool:
        """Return whether to compact now. If so, an attempt is taken to follow."""
        if self._left_tokens is None:
            self._left_tokens = used_tokens
        is_nearly_full = used_tokens >= window * _DUE_SHARE
        has_grown = used_tokens >= self._left_tokens + window * _LEAST_GROWTH_SHARE
        if not (is_nearly_full and has_grown):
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
    """Return the model's summary of the request's messages. Raises NoSummary if it writes none.

    If the conversation `fits` the window, the first attempt adds the instruction to it as it stands, which
    the provider has cached. Later attempts send it as plain text with no tools. Each overflow halves that
    text, by cutting out its middle.
    """
    instruction = "\n\n".join(filter(None, (_INSTRUCTION, focus, facts)))
    text = _as_text(request.messages)
    characters = len(text) if fits else len(text) // 2
    as_it_stands = fits
    while True:
        if as_it_stands:
            attempt = replace(request, messages=[*request.messages, _from_user(instruction)])
        else:
            excerpt = both_ends(text, "[...]", max(characters, 100))
            prompt = f"<conversation>\n{excerpt}\n</conversation>\n\n{instruction}"
            attempt = replace(request, messages=[_from_user(prompt)], tools=())
        try:
            reply = await complete(attempt)
        except ProviderError as error:
            if error.fault is not Fault.OVERFLOW or characters < _LEAST_CHARACTERS:
                raise
            characters //= 2
        else:
            if _is_summary(reply):
                return reply.message.text
            if not as_it_stands:
                raise NoSummary
        as_it_stands = False


def new_history(sections: Iterable[str], prompt: Message | None) -> tuple[Message, ...]:
    """Return the history after a compaction: the summary, then any prompt in progress, word for word."""
    opening = "\n\n".join(filter(None, ("Summary of the conversation so far:", *sections)))
    if not prompt:
        return (_from_user(opening),)
    return _from_user(f"{opening}\n\nGo on from there with the user's current request:"), prompt


def _is_summary(reply: Reply) -> bool:
    return reply.stop_reason in WHOLE and bool(reply.message.text.strip()) and not reply.message.tool_uses


def _as_text(messages: Iterable[Message]) -> str:
    lines = []
    for message in messages:
        for block in message.content:
            lines.append(f"{message.role}: {_block_text(block)}")
    return "\n".join(lines)


def _from_user(text: str) -> Message:
    return Message("user", (Text(text),))


def _block_text(block: Block) -> str:
    if isinstance(block, ToolUse):
        return f"{block.name} {msgspec.json.encode(block.input).decode()}"
    return block.text if isinstance(block, Text | ToolResult) else ""

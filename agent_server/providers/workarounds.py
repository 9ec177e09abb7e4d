"""Works round refusals that would otherwise recur on every later request of a conversation."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from agent_server.providers.base import ModelRequest
from agent_server.providers.history import THOUGHTS
from protocol.messages import Block, Image, Message, Text, ToolResult

# Claude ties a thinking block to everything before it, so masking or a new system prompt voids it.
_BAD_THOUGHT = re.compile(r"(signature|data)\W+in\W+\w*thinking|thinking.{0,80}be modified|reasoning_content")
_BAD_IMAGE = re.compile(r"(?i)\bimages?\b|image_url|multi-?modal")
_OUTPUT_LIMIT = re.compile(r"max_tokens: \d+ > (\d{1,9})")
_TOOLS_NEED_NO_REASONING = "set reasoning_effort to 'none'"
_IMAGE_NOTE = Text("[An image was here. The model's API refused it.]")


class Workarounds:
    def __init__(self) -> None:
        self._refused: set[int] = set()
        """Hashes of blocks."""
        self._output_limits: dict[str, int] = {}
        self._without_reasoning: set[str] = set()

    def learn(self, request: ModelRequest, complaint: str) -> None:
        # A proxy's HTML error page may mention anything.
        if "</" in complaint:
            return
        if _BAD_THOUGHT.search(complaint):
            self._refused |= {hash(block) for block in _blocks(request) if isinstance(block, THOUGHTS)}
        elif _BAD_IMAGE.search(complaint):
            self._refused |= {hash(block) for block in _blocks(request) if isinstance(block, Image)}
        elif limit := _OUTPUT_LIMIT.search(complaint):
            self._output_limits[request.model] = int(limit[1])
        elif _TOOLS_NEED_NO_REASONING in complaint:
            self._without_reasoning.add(request.model)

    def apply(self, request: ModelRequest) -> ModelRequest:
        """An effort that the user chose is never overridden."""
        if request.model in self._without_reasoning:
            request = replace(request, effort=request.effort or "none")
        if request.model in self._output_limits:
            request = replace(request, max_tokens=self._output_limits[request.model])
        if self._refused:
            request = replace(request, messages=[self._amended(message) for message in request.messages])
        return request

    def _amended(self, message: Message) -> Message:
        blocks: list[Block] = []
        for block in message.content:
            if isinstance(block, ToolResult) and not isinstance(block.content, str):
                blocks.append(replace(block, content=tuple(map(self._shown, block.content))))
            elif isinstance(block, Image):
                blocks.append(self._shown(block))
            elif not (isinstance(block, THOUGHTS) and hash(block) in self._refused):
                blocks.append(block)
        return Message(message.role, tuple(blocks))

    def _shown(self, part: Text | Image) -> Text | Image:
        return _IMAGE_NOTE if isinstance(part, Image) and hash(part) in self._refused else part


def _blocks(request: ModelRequest) -> Iterator[Block]:
    for message in request.messages:
        for block in message.content:
            yield block
            if isinstance(block, ToolResult) and not isinstance(block.content, str):
                yield from block.content

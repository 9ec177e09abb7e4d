"""What one model needs or refuses beyond its API's usual rules: known by its name, or learnt from a refusal.

Gateways hide hosts, so nothing here goes by the URL.
"""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from agent_server.providers.base import Fault
from agent_server.providers.failures import RequestFailure
from agent_server.providers.history import THOUGHTS, without_thoughts
from protocol.messages import Block, Image, Message, Text, ToolResult

_CLAUDE = re.compile(r"claude-([a-z]+)-(\d+)(?:[-.](\d)\b)?")  # claude-sonnet-5-6
_IMAGE_NOTE = Text("[An image was here. The model's API refused it.]")

# A proxy's HTML page may mention anything, and an outage says nothing about the request.
_NO_LESSON = re.compile(r"</|temporar|try again later|timed? ?out", re.I)
# "thinking.type.enabled" is not supported; adaptive thinking is not supported
_THINKING_TYPE = re.compile(r"(adaptive|enabled|disabled|between_tools)(?: thinking)?\W+is not supported")
# max_tokens: 64000 > 8192; the valid range of max_tokens is [1, 8192]
_OUTPUT_LIMIT = re.compile(r"max_tokens(?:: \d+ > | is \[1, )(\d{1,9})")
_NEEDS_REASONING = re.compile(r"reasoning_content\b.{0,60}(must be passed back|is missing)")
_NEEDS_SIGNATURE = re.compile(r"missing (a )?`?thought_signature")
_NEEDS_EFFORT_NONE = "set reasoning_effort to 'none'"
_BAD_THOUGHT = re.compile(
    r"""
      (signature|data) \W+ in \W+ \w*thinking       # Invalid `signature` in `thinking` block
    | thinking .{0,80} be\ modified
    | invalid_encrypted_content | encrypted\ content .{0,80} (verified|decrypted)
    | item .{0,20} 'rs_                             # Item with id 'rs_1' not found
    | (corrupt|invalid) \w* \ thought.signature | thought.signature\ is\ not\ valid
    """,
    re.I | re.X,
)
_TAKES_NO_IMAGES = re.compile(
    r"""
      (images|image\ inputs?|vision) \ (is|are) \ not\ supported
    | (support|supports|required\ for) \ (images|image\ input|vision)   # No endpoints support image input
    | image_url\ is\ only\ supported | unknown\ variant\ .image_url
    | not\ (a\ )?multi-?modal | content\ must\ be\ a\ string
    """,
    re.I | re.X,
)
_UNREADABLE_IMAGE = re.compile(r"failed to (process|load|decode) (the )?image", re.I)
_REFUSES_FIELD = re.compile(
    r"unsupported|not (supported|permitted|allowed)|unknown|unrecogni[sz]ed|unexpected|must be verified", re.I
)
# The fields that a request can do without, named as in: property 'reasoning' is unsupported
_OPTIONAL_FIELD = re.compile(
    r"""
    (?: ['"`.] | :\ | ^ )
    ( reasoning (?:_content|_details|_opaque)? | extra_content | summary | include | display
    | stream_options | prompt_cache_key | cache_control )
    (?! \w | \.\w )
    """,
    re.X,
)


class Quirks(Struct, frozen=True):
    refused_fields: frozenset[str] = frozenset()
    refused_thinking: frozenset[str] = frozenset()
    """Values of `thinking.type`."""
    refused_content: frozenset[int] = frozenset()
    """Hashes of images, and of replies whose thinking was refused."""
    takes_images: bool = True
    takes_thoughts: bool = True
    max_tokens: int | None = None
    thinks_by_default: bool = False
    needs_breakpoints: bool = False
    """Whether it caches only where it is asked to."""
    needs_reasoning_content: bool = False
    needs_thought_signature: bool = False
    needs_effort_none: bool = False
    is_mistral: bool = False

    def accepted(self, **fields: Any) -> dict[str, Any]:
        """Return the given fields, less those that are None or that the model has refused."""
        return {
            name: value
            for name, value in fields.items()
            if value is not None and name not in self.refused_fields
        }

    def amended(self, message: Message) -> Message:
        """Return the message without the images or thinking that the model has refused."""
        if message.role == "user":
            return replace(message, content=tuple(map(self._amended_block, message.content)))
        is_refused = self.refused_content and _hash_of(message) in self.refused_content
        if is_refused or not self.takes_thoughts:
            return without_thoughts(message)
        return message

    def _amended_block(self, block: Block) -> Block:
        if isinstance(block, ToolResult) and not isinstance(block.content, str):
            return replace(block, content=tuple(map(self._amended_block, block.content)))
        if isinstance(block, Image) and (not self.takes_images or hash(block) in self.refused_content):
            return _IMAGE_NOTE
        return block


def known_quirks(model: str) -> Quirks:
    name = model.lower()
    family, version = _claude_family_and_version(name)
    return Quirks(
        refused_thinking=_refused_thinking(family, version),
        thinks_by_default=version >= (5, 0),
        needs_breakpoints="claude" in name or name.startswith("anthropic/"),
        needs_reasoning_content="deepseek" in name,
        needs_thought_signature=bool(re.search(r"gemini-[3-9]", name)),
        is_mistral=bool(re.search(r"(mi|mini|magi|code|dev)stral", name)),
    )


def _claude_family_and_version(name: str) -> tuple[str, tuple[int, int]]:
    """Return ("sonnet", (5, 6)) for claude-sonnet-5-6, and ("", (0, 0)) for another maker's model."""
    found = _CLAUDE.search(name)
    if not found:
        return "", (0, 0)
    return found[1], (int(found[2]), int(found[3] or 0))


def _refused_thinking(family: str, version: tuple[int, int]) -> frozenset[str]:
    """Return the values of `thinking.type` that a Claude model refuses, by Anthropic's migration guides."""
    refused = set()
    if version >= (4, 7):
        refused.add("enabled")
    always_thinks = family == "fable" or (version >= (5, 5) and family != "haiku")
    if always_thinks:
        refused.add("disabled")
        if (family, version) != ("sonnet", (5, 5)):
            refused.add("between_tools")
    return frozenset(refused)


def learn(quirks: Quirks, failure: RequestFailure, messages: Sequence[Message]) -> Quirks:
    """Return quirks that may get round the failure of a request, or the same ones if it teaches nothing."""
    complaint = failure.complaint
    if _NO_LESSON.search(complaint):
        return quirks
    is_refusal = failure.fault is Fault.INVALID_REQUEST
    # llama.cpp and Ollama say these with status 500.
    if (is_refusal or failure.status == 500) and _TAKES_NO_IMAGES.search(complaint):
        return replace(quirks, takes_images=False)
    if failure.status == 500 and _UNREADABLE_IMAGE.search(complaint):
        return _without_images_of(messages, quirks)
    if not is_refusal:
        return quirks
    if kind := _THINKING_TYPE.search(complaint):
        return replace(quirks, refused_thinking=quirks.refused_thinking | {kind[1]})
    if limit := _OUTPUT_LIMIT.search(complaint):
        return replace(quirks, max_tokens=int(limit[1]))
    if _NEEDS_REASONING.search(complaint):
        return replace(quirks, needs_reasoning_content=True)
    if _NEEDS_SIGNATURE.search(complaint):
        return replace(quirks, needs_thought_signature=True)
    if _NEEDS_EFFORT_NONE in complaint:
        return replace(quirks, needs_effort_none=True)
    if _BAD_THOUGHT.search(complaint):
        return _without_thoughts_of(messages, quirks)
    if _REFUSES_FIELD.search(complaint) and (fields := _OPTIONAL_FIELD.findall(complaint)):
        return replace(quirks, refused_fields=quirks.refused_fields.union(fields))
    # Services refuse images in too many wordings to list, and one left in the history fails every request.
    return _without_images_of(messages, quirks) if failure.status in (400, 415, 422) else quirks


def _without_images_of(messages: Sequence[Message], quirks: Quirks) -> Quirks:
    return replace(quirks, refused_content=quirks.refused_content.union(map(hash, _images(messages))))


def _without_thoughts_of(messages: Sequence[Message], quirks: Quirks) -> Quirks:
    """Return quirks that leave out the thinking of these messages, after the API has refused some.

    Usually the history before it has changed, and later thinking will be fine. If thinking is refused
    again one reply later, it is the fresh thinking that the API refuses, so none is sent any more.
    """
    replies = [_hash_of(message) for message in messages if _has_thoughts(message)]
    if len(replies) > 1 and replies[-2] in quirks.refused_content:
        return replace(quirks, takes_thoughts=False)
    return replace(quirks, refused_content=quirks.refused_content.union(replies))


def _has_thoughts(message: Message) -> bool:
    has_data = message.provider_data and message.provider_data.data
    return bool(has_data) or any(isinstance(block, THOUGHTS) for block in message.content)


def _hash_of(message: Message) -> int:
    return hash(msgspec.json.encode(message))


def _images(messages: Sequence[Message]) -> Iterator[Image]:
    for message in messages:
        for block in message.content:
            if isinstance(block, Image):
                yield block
            elif isinstance(block, ToolResult) and not isinstance(block.content, str):
                yield from (part for part in block.content if isinstance(part, Image))

"""Prices Messages API requests as Anthropic's prompt cache would, in units of one uncached input token.

A request is a row of blocks. The cache stores the blocks up to each breakpoint. A later request reads the
longest stored prefix that has not expired and ends within 20 blocks before one of its own breakpoints,
writes from there to its last breakpoint, and pays the plain price for the rest.
"""

import json
from typing import NamedTuple

from bench.cases import tokens
from protocol.messages import Usage

_LOOK_BACK_BLOCKS = 20
_WRITE_PRICES = {"5m": 1.25, "1h": 2.0}
_LIFE_SECONDS = {"5m": 300, "1h": 3600}
_FRAMING_TOKENS = 10  # Around each block: a judgement.

WRITE_PRICE = _WRITE_PRICES["5m"]


class Block(NamedTuple):
    text: str
    ttl: str | None
    """Set if the block is a breakpoint."""


def blocks_in(body: dict) -> list[Block]:
    parts = [*body.get("tools", ()), *body.get("system", ())]
    for message in body["messages"]:
        parts += message["content"]
    blocks = []
    for part in parts:
        mark = part.pop("cache_control", None)
        blocks.append(Block(_text_of(part), mark.get("ttl", "5m") if mark else None))
    return blocks


def _text_of(part):
    match part:
        case {"type": "tool_use", "input": arguments}:
            return "\n".join(map(str, arguments.values()))
        case {"content": list(inner)}:
            return "\n".join(map(_text_of, inner))
        case {"content": text} | {"text": text} | {"thinking": text}:
            return text
    return json.dumps(part)


class PromptCache:
    def __init__(self, read_price: float) -> None:
        self.bill = 0.0
        self.largest_request = 0
        self._read_price = read_price
        self._tokens_by_text = {}
        self._entries = {}
        """By the hash of a stored prefix, when it was last used and its ttl."""

    def charge(self, blocks: list[Block], now: float) -> Usage:
        # Both lists are indexed by the number of blocks in a prefix.
        hashes, sizes = [0], [0]
        for block in blocks:
            hashes.append(hash((hashes[-1], block.text)))
            sizes.append(sizes[-1] + self._count(block.text))
        breakpoints = {length: block.ttl for length, block in enumerate(blocks, 1) if block.ttl}
        self._entries = {
            prefix: (used, ttl)
            for prefix, (used, ttl) in self._entries.items()
            if now - used <= _LIFE_SECONDS[ttl]
        }

        read = 0
        for end in breakpoints:
            for length in range(max(end - _LOOK_BACK_BLOCKS, read + 1), end + 1):
                if hashes[length] in self._entries:
                    read = length
        for prefix in self._entries.keys() & hashes[: read + 1]:  # A read renews what it covers.
            self._entries[prefix] = (now, self._entries[prefix][1])
        self.bill += sizes[read] * self._read_price

        cached = read
        for end, ttl in breakpoints.items():
            if end > cached:
                self.bill += (sizes[end] - sizes[cached]) * _WRITE_PRICES[ttl]
                self._entries[hashes[end]] = (now, ttl)
                cached = end
        self.bill += sizes[-1] - sizes[cached]

        self.largest_request = max(self.largest_request, sizes[-1])
        return Usage(
            input_tokens=sizes[-1] - sizes[cached],
            cache_read_input_tokens=sizes[read],
            cache_creation_input_tokens=sizes[cached] - sizes[read],
        )

    def _count(self, text):
        if text not in self._tokens_by_text:
            self._tokens_by_text[text] = tokens(text) + _FRAMING_TOKENS
        return self._tokens_by_text[text]

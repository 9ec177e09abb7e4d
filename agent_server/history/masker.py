"""Follows one history as it grows, chooses a batch when one is due, and applies it."""

from collections import defaultdict

from msgspec.structs import replace

from agent_server.history.pieces import LEAST_TOKENS, Piece, Pieces
from agent_server.history.rule import Reasoning, Situation, choose_batch
from agent_server.history.sizes import reasoning_tokens, visible_tokens
from agent_server.history.stubs import STUB_TOKENS, note_in, shortened, stub_for
from agent_server.providers.catalogue import Price
from agent_server.providers.history import after_edit, author_of
from agent_server.providers.prefix import cache_seconds, drops_reasoning_after_edit
from agent_server.storage.transcript import Masked, Said
from eco import Action, Receipt, estimate_tokens
from protocol.messages import Block, Message, Text, ToolResult, ToolUse

_DENIAL = "Permission denied:"


class Masker:
    """A position is the index of a message in `messages`, the conversation's own list."""

    def __init__(self, messages: list[Message]) -> None:
        self._settled = 0
        """The position after the last stub. The provider's cache keeps what comes before it."""
        self._cached = 0
        """How many leading messages an earlier request has left in that cache, under a breakpoint."""
        self._messages = messages
        self._sizes: list[int] = []
        self._pieces = Pieces()
        self._reasoning: dict[int, Reasoning] = {}
        """By position, the reasoning that an edit before it would cost the model."""
        self._last_reply: Said | None = None
        self._last_reply_at = 0
        self._last_answer_at = 0
        """An answer is a reply with no calls, which ends the work on a prompt."""

    @property
    def turns(self) -> int:
        return self._pieces.turns

    @property
    def breakpoints(self) -> tuple[int, int]:
        """Where the next request reads the cache, and where a later batch will want to.

        Claude's cache is found only up to 20 blocks before a breakpoint, so both have to be named.
        """
        return self._cached, self._settled

    def follow(self, said: Said) -> int:
        """Take note of the message that has just joined the history, and return its size in tokens."""
        position, message = len(self._sizes), said.message
        reasoning = reasoning_tokens(message, said.usage)
        self._sizes.append(visible_tokens(message) + reasoning)
        if message.role == "assistant":
            self._pieces.begin_turn(message.tool_uses)
            self._last_reply, self._last_reply_at = said, position
            self._cached = position
            if not message.tool_uses:
                self._last_answer_at = position
            if reasoning and drops_reasoning_after_edit(author_of(message)):
                self._reasoning[position] = Reasoning(position, self.turns, reasoning)
        return self._sizes[position]

    def add_pieces(
        self,
        call: ToolUse,
        result: ToolResult,
        receipt: Receipt,
        files: list[str],
        labels: dict[int, list[str]],
    ) -> None:
        """Find the pieces of the call whose result came last. `labels` gives each message's, by position."""
        position = len(self._sizes) - 1
        if result.is_error:
            self._pieces.note_failure(call)
        whole_result = Piece(
            position=position,
            turn=self.turns,
            call=call,
            receipt=receipt,
            has_failed=result.is_error,
            argument=None,
            text=result.text,
            freed_tokens=self._sizes[position] - STUB_TOKENS,
            files=files,
            labels=labels[position],
        )
        for name, text in call.input.items():
            if isinstance(text, str) and (freed := _freed_from_argument(text, receipt)) >= LEAST_TOKENS:
                argument = replace(
                    whole_result,
                    position=self._last_reply_at,
                    argument=name,
                    text=text,
                    freed_tokens=freed,
                    files=[receipt.subject] if receipt.action is Action.WRITE else [],
                    labels=labels[self._last_reply_at],
                )
                self._pieces.add(argument)
        # An image cannot be saved as text, and a denial holds the user's words.
        if not isinstance(result.content, str) or result.text.startswith(_DENIAL):
            return
        # A reference goes however short it is, or what it points at would have to stay for good.
        if whole_result.freed_tokens >= LEAST_TOKENS or receipt.refers_to:
            self._pieces.add(whole_result)

    def is_cache_cold(self, model: str, now: float) -> bool:
        """Say whether a request to this model, at this time, is sure to find nothing in the cache."""
        last = self._last_reply
        if not last:
            return True
        if last.message.provider_data and author_of(last.message) != model.lower():
            return True
        lifetime = cache_seconds(model)
        return bool(lifetime and last.time and now - last.time > lifetime)

    def due(self, price: Price, used_tokens: int, window: int | None, *, is_cold: bool) -> list[Piece]:
        """Return the batch to mask before the next request, oldest first. It is usually empty."""
        situation = Situation(
            spent=self._pieces.spent(),
            reasoning=list(self._reasoning.values()),
            cached_sizes=[] if is_cold else self._sizes[: self._last_reply_at],
            settled=self._settled,
            turn=self.turns,
            answer_turn=self._pieces.answer_turn,
            price=price,
            used_tokens=used_tokens,
            window=window,
        )
        return sorted(choose_batch(situation), key=lambda piece: piece.position)

    def record_of(self, saved_at: dict[Piece, str]) -> Masked:
        """Return the record that masks these pieces, given the path at which each one's text is saved."""
        results = {}
        arguments: defaultdict[int, dict[str, dict[str, str]]] = defaultdict(dict)
        for piece, path in saved_at.items():
            if piece.argument is None:
                results[piece.position] = stub_for(piece, path)
            else:
                arguments[piece.position].setdefault(piece.call.id, {})[piece.argument] = stub_for(
                    piece, path
                )

        # A finished prompt has its answer to say what was done. The one in hand has only its notes.
        first_edit = min(piece.position for piece in saved_at)
        notes = {}
        for position in range(max(first_edit, self._last_answer_at), len(self._messages)):
            message = self._messages[position]
            if after_edit(message) != message and (note := note_in(message)):
                notes[position] = note
        return Masked(results, dict(arguments), notes)

    def apply(self, record: Masked) -> int:
        """Edit the history as the record says, and return the tokens that this frees."""
        edited = {position for position in record.positions if position < len(self._messages)}
        if not edited:
            return 0
        size_before = sum(self._sizes)
        for position in range(min(edited), len(self._messages)):
            message = after_edit(self._messages[position])
            if lost := self._reasoning.pop(position, None):
                self._sizes[position] -= lost.tokens
            if position in edited or position in record.notes:
                self._sizes[position] -= visible_tokens(message)
                message = _edited(message, position, record)
                self._sizes[position] += visible_tokens(message)
            self._messages[position] = message
        self._pieces.remove(lambda piece: _is_masked_by(record, piece))
        self._cached = self._settled if min(edited) >= self._settled else 0
        self._settled = max(self._settled, max(edited) + 1)
        return size_before - sum(self._sizes)

    def retract(self, keep: int) -> int:
        """Forget the messages from position `keep` on, and return their size."""
        tokens = sum(self._sizes[keep:])
        del self._sizes[keep:]
        self._pieces.remove(lambda piece: piece.position >= keep)
        self._reasoning = {at: reasoning for at, reasoning in self._reasoning.items() if at < keep}
        self._settled = min(self._settled, keep)
        self._cached = min(self._cached, keep)
        self._last_reply_at = min(self._last_reply_at, keep)
        self._last_answer_at = min(self._last_answer_at, keep)
        return tokens


def _freed_from_argument(text: str, receipt: Receipt) -> int:
    if len(text) < LEAST_TOKENS:  # Most are, and need no closer look.
        return 0
    kept = "" if receipt.action is Action.WRITE else shortened(text, hint="")
    return estimate_tokens(text) - estimate_tokens(kept) - STUB_TOKENS


def _edited(message: Message, position: int, record: Masked) -> Message:
    blocks: list[Block] = [Text(record.notes[position])] if position in record.notes else []
    arguments = record.arguments.get(position, {})
    for block in message.content:
        if isinstance(block, ToolResult) and position in record.stubs:
            block = replace(block, content=record.stubs[position])
        elif isinstance(block, ToolUse) and block.id in arguments:
            block = replace(block, input=block.input | arguments[block.id])
        blocks.append(block)
    return replace(message, content=tuple(blocks))


def _is_masked_by(record: Masked, piece: Piece) -> bool:
    if piece.argument is None:
        return piece.position in record.stubs
    return piece.argument in record.arguments.get(piece.position, {}).get(piece.call.id, {})

"""One model's history. Every change is a record, so replaying a transcript rebuilds the same bytes."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import assert_never

import msgspec
from msgspec.structs import replace

from agent_server.storage.transcript import Masked, Moved, Record, Replaced, Retracted, Said
from eco.context import masking
from eco.context.facts import Facts
from eco.context.memory import Memory
from eco.context.receipt import Receipt
from eco.engine import Engine
from eco.guard import estimate_tokens
from eco.state import LedgerEntry
from protocol.messages import Block, Image, Message, RedactedThinking, Text, Thinking, ToolResult, ToolUse

_IMAGE_TOKENS = 1_500
_LOST = "The server stopped before this call finished. It may have run; check before repeating it."


class Conversation:
    def __init__(self, cwd: Path, on_record: Callable[[Record], None] = lambda record: None) -> None:
        self.cwd = cwd
        self.messages: list[Message] = []
        """Each tool result is a message of its own."""
        self.memory = Memory()
        self.facts = Facts()
        self.unanswered: dict[str, ToolUse] = {}
        self._items: list[masking.Item] = []
        self._on_record = on_record

    def add(self, record: Record) -> None:
        self._apply(record)
        self._note(record)
        self._on_record(record)

    def replay(self, records: Iterable[Record], facts: Facts | None) -> None:
        """Afterwards the history is one that a provider accepts, whatever a crash or damage took from it."""
        for record in records:
            result = _result_in(record.message) if isinstance(record, Said) else None
            if isinstance(record, Said) and not result:
                for lost in self._results_for_unanswered():
                    self._apply(lost)
            if not result or result.tool_use_id in self.unanswered:
                self._apply(record)
                if not facts:
                    self._note(record)
        self.facts = facts or self.facts
        for lost in self._results_for_unanswered():
            self.add(lost)

    def snapshot(self) -> list[Record]:
        """Records that give this history, whatever came before them."""
        return [Replaced(), *map(Said, self.messages), Moved(str(self.cwd))]

    def mask_old_results(self, engine: Engine) -> None:
        items, requests = self._items, sum(message.role == "assistant" for message in self.messages)
        chosen = [(at, shown) for at in masking.choose(items, requests) if (shown := items[at].shown)]
        store = engine.store
        slots = {
            at: store.reserve([shown.text.encode()])
            for at, shown in chosen
            if not store.has(shown.receipt.saved)
        }
        try:
            for slot in slots.values():
                slot.save()
        except OSError:
            for slot in slots.values():
                slot.discard()
            return
        stubs = {}
        for at, shown in chosen:
            number = slots[at].number if at in slots else shown.receipt.saved
            stubs[at] = masking.stub(shown, f"{store.prefix}/{number}")
            saved_as = store.name_of(slots[at].number) if at in slots else ""
            freed = items[at].tokens - masking.STUB_TOKENS
            engine.state.record(LedgerEntry("masking", masked_tokens=freed, saved_as=saved_as))
        if stubs:
            self.add(Masked(stubs))

    def _results_for_unanswered(self) -> list[Said]:
        return [
            Said(Message("user", (ToolResult(call.id, _LOST, is_error=True),)), receipt=Receipt(call.name))
            for call in self.unanswered.values()
        ]

    def _note(self, record: Record) -> None:
        if isinstance(record, Said) and record.receipt and (result := _result_in(record.message)):
            self.facts.note(record.receipt, result.text)
        elif isinstance(record, Replaced) and not record.messages:
            self.facts = Facts()

    def _apply(self, record: Record) -> None:
        match record:
            case Said():
                self._append(record)
            case Replaced(messages):
                self.messages, self._items, self.unanswered = [], [], {}
                self.memory.clear()
                for message in messages:
                    self._append(Said(message))
            case Masked(stubs):
                self._mask(stubs)
            case Retracted(keep):
                for item in self._items[keep:]:
                    self.memory.forget(item.shown.label if item.shown else "", item.tokens)
                del self.messages[keep:], self._items[keep:]
                self.unanswered = {}
            case Moved(cwd):
                self.cwd = Path(cwd)
            case _:
                assert_never(record)

    def _append(self, said: Said) -> None:
        message, used = said.message, self.memory.used_tokens
        item = masking.Item(sum(map(_tokens_of, message.content)))
        if result := _result_in(message):
            call = self.unanswered.pop(result.tool_use_id)
            shown = self.memory.remember(said.receipt or Receipt(call.name), result.text)
            item = replace(item, shown=shown, maskable=isinstance(result.content, str))
        self.unanswered |= {call.id: call for call in message.tool_uses}
        self.messages.append(message)
        self._items.append(item)
        reported = said.usage and said.usage.context_tokens > said.usage.output_tokens
        self.memory.used_tokens = said.usage.context_tokens if said.usage and reported else used + item.tokens

    def _mask(self, stubs: dict[int, str]) -> None:
        edited = False
        for at, (message, item) in enumerate(zip(self.messages, self._items, strict=True)):
            if at in stubs and item.shown and (result := _result_in(message)):
                self.messages[at] = Message("user", (replace(result, content=stubs[at]),))
                self._items[at] = masking.Item(masking.STUB_TOKENS)
                self.memory.forget(item.shown.label, item.tokens - masking.STUB_TOKENS)
                edited = True
            elif edited:  # The Messages API refuses a thinking block once anything before it has changed.
                kept = (b for b in message.content if not isinstance(b, Thinking | RedactedThinking))
                self.messages[at] = replace(message, content=tuple(kept))


def _result_in(message: Message) -> ToolResult | None:
    return message.content[0] if message.content and isinstance(message.content[0], ToolResult) else None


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

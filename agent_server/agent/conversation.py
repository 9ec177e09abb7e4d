"""One model's history. Every change is a record, so replaying a transcript rebuilds the same bytes."""

import os
from collections.abc import Callable, Hashable, Iterable
from pathlib import Path
from typing import assert_never

import msgspec
from msgspec.structs import replace

from agent_server.providers.history import after_edit
from agent_server.storage.transcript import Masked, Moved, Record, Replaced, Retracted, Said
from eco.context.facts import Facts, files_shown
from eco.context.masking import STUB_TOKENS, CachePrices, Masker, WholeResult, stub
from eco.context.memory import Memory
from eco.context.receipt import Action, Receipt
from eco.engine import Engine
from eco.guard import estimate_tokens
from eco.state import LedgerEntry
from protocol.messages import Block, Image, Message, RedactedThinking, Text, Thinking, ToolResult, ToolUse
from tools.base import ToolKind
from tools.builtin import declaration_of

_IMAGE_TOKENS = 1_500
_CROWDED_SHARE = 0.7
_ACTIONS = {ToolKind.COMMAND: Action.RUN, ToolKind.READ: Action.READ, ToolKind.EDIT: Action.WRITE}
_LOST = "The server stopped before this call finished. It may have run; check before repeating it."


class Conversation:
    def __init__(self, cwd: Path, on_record: Callable[[Record], None] = lambda record: None) -> None:
        self.recorded_cwd = cwd
        """As last recorded. `ToolContext.cwd` is the live one."""
        self.messages: list[Message] = []
        """Each tool result is a message of its own."""
        self.memory = Memory()
        self.facts = Facts()
        self.unanswered: dict[str, ToolUse] = {}
        self._masker = Masker()
        self._inputs: dict[int, list[str]] = {}
        """By a reply's position, the memory's labels for the texts that the model wrote in its calls."""
        self._on_record = on_record

    @property
    def turns(self) -> int:
        """How many replies the model has made since the history was last replaced."""
        return self._masker.turns

    @property
    def settled(self) -> int:
        """How many leading messages masking is likely to leave as they are."""
        return self._masker.settled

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
        return [Replaced(), *map(Said, self.messages), Moved(str(self.recorded_cwd))]

    def mask_old_results(self, engine: Engine, prices: Callable[[], CachePrices] = CachePrices) -> None:
        """`prices` is called only when there is a batch to judge."""
        window, store = self.memory.window, engine.store
        is_crowded = window is not None and self.memory.used_tokens >= window * _CROWDED_SHARE
        chosen = {at: self._masker.results[at] for at in self._masker.choose(prices, is_crowded=is_crowded)}
        slots = {
            at: store.reserve([result.shown.text.encode()])
            for at, result in chosen.items()
            if not store.has(result.shown.receipt.saved)
        }
        try:
            for slot in slots.values():
                slot.save()
        except OSError:
            for slot in slots.values():
                slot.discard()
            return
        stubs = {}
        for at, result in chosen.items():
            number = slots[at].number if at in slots else result.shown.receipt.saved
            stubs[at] = stub(result, f"{store.prefix}/{number}")
            saved_as = store.name_of(slots[at].number) if at in slots else ""
            freed = result.tokens - STUB_TOKENS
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
            self.facts.note(_with_action(record.receipt), result.text)
        elif isinstance(record, Replaced) and not record.messages:
            self.facts = Facts()

    def _apply(self, record: Record) -> None:
        match record:
            case Said():
                self._append(record)
            case Replaced(messages):
                self.messages, self.unanswered, self._inputs, self._masker = [], {}, {}, Masker()
                self.memory.clear()
                for message in messages:
                    self._append(Said(message))
            case Masked(stubs):
                self._mask(stubs)
            case Retracted(keep):
                self._retract(keep)
            case Moved(cwd):
                self.recorded_cwd = Path(cwd)
            case _:
                assert_never(record)

    def _append(self, said: Said) -> None:
        message, used = said.message, self.memory.used_tokens
        tokens, calls = sum(map(_tokens_of, message.content)), message.tool_uses
        if result := _result_in(message):
            call = self.unanswered.pop(result.tool_use_id)
            receipt = _with_action(said.receipt or Receipt(call.name))
            shown = self.memory.remember(receipt, result.text)
            files, request = self._files_in(call, receipt), self._request_of(call, receipt)
            is_text = isinstance(result.content, str)
            self._masker.add_result(WholeResult(shown, tokens, files, request, result.is_error, is_text))
        elif message.role == "assistant":
            self._masker.add_reply(tokens, "\n".join(str(v) for call in calls for v in call.input.values()))
            if labels := self.memory.begin_turn([(call.name, call.input) for call in calls]):
                self._inputs[len(self.messages)] = labels
        else:
            self._masker.add_message(tokens)
        self.unanswered |= {call.id: call for call in calls}
        self.messages.append(message)
        reported = said.usage and said.usage.context_tokens > said.usage.output_tokens
        self.memory.used_tokens = said.usage.context_tokens if said.usage and reported else used + tokens

    def _files_in(self, call: ToolUse, receipt: Receipt) -> tuple[str, ...]:
        """A search of one file is a view of it too."""
        searched = str(call.input.get("path")) if receipt.action is Action.SEARCH else ""
        files = [searched] if Path(searched).suffix else files_shown(receipt)
        return tuple(os.path.normpath(self.recorded_cwd / file) for file in files)

    def _request_of(self, call: ToolUse, receipt: Receipt) -> Hashable:
        """The same for two runs of a command, or two reads of a page. Polling a job repeats nothing."""
        is_rerun = receipt.action is Action.RUN and receipt.subject in call.input.values()
        if receipt.digest and receipt.action is Action.READ:
            page = (call.input.get("offset") or 1, call.input.get("limit"), call.input.get("column") or 1)
            return call.name, receipt.subject, str(page)
        return (call.name, receipt.subject, self.recorded_cwd) if receipt.digest and is_rerun else None

    def _mask(self, stubs: dict[int, str]) -> None:
        if not (batch := sorted(stubs.keys() & self._masker.results.keys())):
            return
        for at in batch:
            self.memory.forget(self._masker.results[at].shown.label)
            if result := _result_in(self.messages[at]):
                self.messages[at] = replace(self.messages[at], content=(replace(result, content=stubs[at]),))
        self.messages[batch[0] :] = map(after_edit, self.messages[batch[0] :])
        self._free(self._masker.mask(batch))

    def _retract(self, keep: int) -> None:
        for at in range(keep, len(self.messages)):
            result = self._masker.results.get(at)
            for label in [result.shown.label] if result else self._inputs.pop(at, []):
                self.memory.forget(label)
        del self.messages[keep:]
        self.unanswered = {}
        self._free(self._masker.retract(keep))

    def _free(self, tokens: int) -> None:
        self.memory.used_tokens = max(self.memory.used_tokens - tokens, 0)


def _with_action(receipt: Receipt) -> Receipt:
    """A receipt that names no action, as in a transcript of format 1, takes that of its tool."""
    tool = None if receipt.action else declaration_of(receipt.tool)
    return replace(receipt, action=_ACTIONS.get(tool.kind)) if tool else receipt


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

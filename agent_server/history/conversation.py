"""One model's history. Every change is a record, so replaying a transcript rebuilds the same bytes."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import assert_never

from msgspec.structs import replace

from agent_server.history.masker import Masker
from agent_server.history.saving import save_batch
from agent_server.providers.catalogue import Price
from agent_server.savings.bill import Comparison
from agent_server.storage.transcript import Masked, Moved, Record, Replaced, Retracted, Said
from eco import Action, Engine, Facts, Memory, Receipt, files_shown
from protocol.messages import Message, ToolResult, ToolUse
from tools.base import ToolKind
from tools.builtin import declaration_of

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
        self.comparison = Comparison()
        self.began_at = 0
        """The time of its first record that has one, in seconds since 1970."""
        self._masker = Masker(self.messages)
        self._labels: dict[int, list[str]] = {}
        """By a message's position, the names under which the memory has its texts."""
        self._on_record = on_record

    @property
    def turns(self) -> int:
        """How many replies the model has made since the history was last replaced."""
        return self._masker.turns

    @property
    def breakpoints(self) -> tuple[int, int]:
        """Where the next request should mark the provider's cache, as counts of leading messages."""
        return self._masker.breakpoints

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

    def mask_if_due(self, engine: Engine, model: str, price: Price, now: float) -> None:
        """Mask what is spent, if that pays before a request to this model at this time."""
        is_cold = self._masker.is_cache_cold(model, now)
        batch = self._masker.due(price, self.memory.used_tokens, self.memory.window, is_cold=is_cold)
        if saved_at := save_batch(batch, engine):
            self.add(self._masker.record_of(saved_at))
            self.comparison.cache_was_broken = not is_cold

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
                self._replace(messages)
            case Masked():
                self._mask(record)
            case Retracted(keep):
                self._retract(keep)
            case Moved(cwd):
                self.recorded_cwd = Path(cwd)
            case _:
                assert_never(record)

    def _append(self, said: Said) -> None:
        message, position = said.message, len(self.messages)
        self.messages.append(message)
        self.began_at = self.began_at or said.time
        used_tokens = self.memory.used_tokens + self._masker.follow(said)
        if result := _result_in(message):
            call = self.unanswered.pop(result.tool_use_id)
            receipt = _with_action(said.receipt or Receipt(call.name))
            self._labels[position] = [self.memory.remember(receipt, result.text).label]
            self._masker.add_pieces(call, result, receipt, self._files_in(call, receipt), self._labels)
            self.comparison.spared_tokens += receipt.saved_tokens
        elif message.role == "assistant":
            calls = message.tool_uses
            self._labels[position] = self.memory.begin_turn([(call.name, call.input) for call in calls])
            self.unanswered |= {call.id: call for call in calls}
        if said.usage and said.usage.context_tokens > said.usage.output_tokens:
            used_tokens = said.usage.context_tokens
            self.comparison.note_request(said.usage)
        self.memory.used_tokens = used_tokens

    def _files_in(self, call: ToolUse, receipt: Receipt) -> list[str]:
        """Return the files whose text a result holds. A search of one file is a view of it too."""
        searched = str(call.input.get("path")) if receipt.action is Action.SEARCH else ""
        files = [searched] if Path(searched).suffix else files_shown(receipt)
        return [os.path.normpath(self.recorded_cwd / file) for file in files]

    def _replace(self, messages: Iterable[Message]) -> None:
        self.messages = []
        self.unanswered = {}
        self.comparison = Comparison()
        self.memory.clear()
        self._masker = Masker(self.messages)
        self._labels = {}
        for message in messages:
            self._append(Said(message))

    def _mask(self, record: Masked) -> None:
        self._forget(sorted(record.positions))
        freed_tokens = self._masker.apply(record)
        self.comparison.spared_tokens += freed_tokens
        self._free(freed_tokens)

    def _retract(self, keep: int) -> None:
        self._forget(range(keep, len(self.messages)))
        del self.messages[keep:]
        self.unanswered = {}
        self._free(self._masker.retract(keep))

    def _forget(self, positions: Iterable[int]) -> None:
        """No later result may refer to a text of these messages."""
        for position in positions:
            for label in self._labels.pop(position, []):
                self.memory.forget(label)

    def _free(self, tokens: int) -> None:
        self.memory.used_tokens = max(self.memory.used_tokens - tokens, 0)


def _with_action(receipt: Receipt) -> Receipt:
    """A receipt that names no action, as in a transcript of format 1, takes that of its tool."""
    tool = None if receipt.action else declaration_of(receipt.tool)
    return replace(receipt, action=_ACTIONS.get(tool.kind)) if tool else receipt


def _result_in(message: Message) -> ToolResult | None:
    return message.content[0] if message.content and isinstance(message.content[0], ToolResult) else None

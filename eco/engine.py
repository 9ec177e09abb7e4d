"""Enforces eco's promises around the filters: never worse, nothing unrecoverable, never in the way."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from eco.budget import Level
from eco.command.parse import parse_command
from eco.command.readback import files_named
from eco.context.memory import Memory
from eco.context.receipt import Action, Receipt
from eco.guard import estimate_tokens
from eco.raw_output import Extent, RawOutput
from eco.state import EcoState, LedgerEntry
from eco.tee import OutputStore
from eco.text import MAX_SHOWN_CHARACTERS, SMALL_CHARACTERS

if TYPE_CHECKING:
    from eco.claims.apply import Step


class Compressed(Struct, frozen=True):
    content: str
    filter: str
    level: Level
    saved_tokens: int
    receipt: Receipt
    steps: Sequence["Step"] = ()


def final_receipt(call: RawOutput, compressed: Compressed | None) -> Receipt:
    """What to remember of the call, whether or not eco changed its result."""
    receipt = compressed.receipt if compressed else call.receipt
    return replace(receipt, saved=call.slot.number if call.slot.saved else None)


class Engine:
    def __init__(self, state: EcoState, store: OutputStore, on_fault: Callable[[Exception], None]) -> None:
        self.state = state
        self.store = store
        self._on_fault = on_fault

    def compress(self, call: RawOutput, memory: Memory | None) -> Compressed | None:
        """None means that the baseline is to be sent. Without a memory, it never refers back."""
        try:
            return self._compress(call, memory)
        except Exception as error:
            self._on_fault(error)
            return None

    def note_level(self, memory: Memory) -> None:
        """Status reports the level of the conversation that changed last."""
        self.state.level = memory.level(self.state.settings)

    def entry_for(self, receipt: Receipt, cwd: Path, tokens: int) -> LedgerEntry:
        """The statistics for a result that goes through unchanged."""
        program, named = receipt.tool, [Path(receipt.subject)]
        if receipt.action is Action.RUN:
            command = parse_command(receipt.subject)
            program, named = command.main_program, files_named(command, self.store.folder, cwd)
        read_back = next(filter(None, map(self.store.identify, named)), "")
        return LedgerEntry("", program, tokens, tokens, read_back=read_back)

    def _compress(self, call: RawOutput, memory: Memory | None) -> Compressed | None:
        if not self.state.enabled:
            return None
        receipt, tokens = call.receipt, estimate_tokens(call.baseline)
        command = parse_command(receipt.subject) if receipt.action is Action.RUN else None
        level = memory.level(self.state.settings) if memory else Level.LITE
        unchanged = self.entry_for(receipt, call.cwd, tokens)
        exempt = unchanged.read_back or (command and self.state.settings.exempts(command))
        least = MAX_SHOWN_CHARACTERS if call.extent is Extent.CUT_OFF else SMALL_CHARACTERS
        if exempt or call.fits(least):
            self.state.record(unchanged)
            return None

        from eco.candidates import best_candidate, with_hint  # It loads every filter, which is slow.
        from eco.stages.refer import REPEAT

        if not (best := best_candidate(call, command, memory, level, self.state.settings)):
            self.state.record(unchanged)
            return None
        content = with_hint(best, call.slot, level)
        if best.lossy:
            call.slot.save()
        else:
            call.slot.discard()
        saved_as = self.store.name_of(call.slot.number) if best.lossy else ""
        spared = tokens - estimate_tokens(content)
        self.state.record(
            replace(unchanged, filter=best.filter, eco_tokens=tokens - spared, saved_as=saved_as)
        )
        receipt = replace(
            receipt, refers_to=best.refers_to, is_repeat=best.filter == REPEAT, saved_tokens=spared
        )
        return Compressed(content, best.filter, level, spared, receipt, best.steps)

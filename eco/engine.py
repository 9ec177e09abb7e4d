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
    from eco.stages.draft import Candidate


class Compressed(Struct, frozen=True):
    """A result that eco changed."""

    content: str
    filter: str
    level: Level
    saved_tokens: int
    receipt: Receipt
    steps: Sequence["Step"] = ()


def final_receipt(call: RawOutput, compressed: Compressed | None) -> Receipt:
    """Return what to remember of the call, whether or not eco changed its result."""
    receipt = compressed.receipt if compressed else call.receipt
    return replace(receipt, saved=call.slot.number if call.slot.saved else None)


class Engine:
    """eco for one session: the process's switch and savings, and the session's saved outputs."""

    def __init__(self, state: EcoState, store: OutputStore, on_fault: Callable[[Exception], None]) -> None:
        self.state = state
        self.store = store
        self._on_fault = on_fault

    def compress(self, call: RawOutput, memory: Memory | None) -> Compressed | None:
        """Return what to send, or None for the baseline. Without a memory, it never refers back."""
        try:
            return self._compress(call, memory)
        except Exception as error:
            self._on_fault(error)
            return None

    def note_level(self, memory: Memory) -> None:
        """Have the status report this conversation's level, as the one that changed last."""
        self.state.level = memory.level(self.state.settings)

    def entry_for(self, receipt: Receipt, cwd: Path, tokens: int) -> LedgerEntry:
        """Return the statistics for a result that goes through unchanged."""
        program, named = receipt.tool, [Path(receipt.subject)]
        if receipt.action is Action.RUN:
            command = parse_command(receipt.subject)
            program, named = command.main_program, files_named(command, self.store.folder, cwd)
        read_back = next(filter(None, map(self.store.identify, named)), "")
        return LedgerEntry("", program, tokens, tokens, read_back=read_back)

    def _compress(self, call: RawOutput, memory: Memory | None) -> Compressed | None:
        if not self.state.enabled:
            return None
        receipt, settings = call.receipt, self.state.settings
        command = parse_command(receipt.subject) if receipt.action is Action.RUN else None
        unchanged = self.entry_for(receipt, call.cwd, estimate_tokens(call.baseline))
        # A command that was stopped stays as it is, unless it is too long to show.
        is_small = call.fits(MAX_SHOWN_CHARACTERS if call.extent is Extent.CUT_OFF else SMALL_CHARACTERS)
        if is_small or unchanged.read_back or (command and settings.exempts(command)):
            self.state.record(unchanged)
            return None

        from eco.candidates import best_candidate, with_hint  # It loads every filter, which is slow.

        level = memory.level(settings) if memory else Level.LITE
        best = best_candidate(call, command, memory, level, settings)
        if not best:
            self.state.record(unchanged)
            return None
        return self._send(call, best, with_hint(best, call.slot, level), level, unchanged)

    def _send(
        self, call: RawOutput, best: "Candidate", content: str, level: Level, unchanged: LedgerEntry
    ) -> Compressed:
        """Save the output if `content` cites it, and record the saving. Raises OSError if saving fails."""
        from eco.stages.refer import REPEAT

        if best.lossy:
            call.slot.save()
        else:
            call.slot.discard()
        saved_as = self.store.name_of(call.slot.number) if best.lossy else ""
        tokens = estimate_tokens(content)
        self.state.record(replace(unchanged, filter=best.filter, eco_tokens=tokens, saved_as=saved_as))
        spared = unchanged.baseline_tokens - tokens
        is_repeat = best.filter == REPEAT
        receipt = replace(call.receipt, refers_to=best.refers_to, is_repeat=is_repeat, saved_tokens=spared)
        return Compressed(content, best.filter, level, spared, receipt, best.steps)

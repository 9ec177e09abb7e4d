"""Enforces eco's promises around the filters: never worse, nothing unrecoverable, never in the way."""

from collections.abc import Callable, Sequence
from enum import Enum, auto
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from eco.budget import Budget, Level
from eco.command.intent import Intent, intent_of
from eco.command.parse import Command, parse_command
from eco.command.readback import files_named
from eco.context.memory import Memory
from eco.context.recall import as_repeat, as_runs, asks_again, changes_only_exit_code
from eco.context.receipt import Action, Receipt
from eco.context.references import LEAST_LINES
from eco.filters import recognisers
from eco.guard import estimate_tokens, is_cheaper
from eco.pipeline import Step
from eco.rendering import Candidate, ends_only, filtered, is_too_large
from eco.state import EcoState, LedgerEntry
from eco.tee import OutputStore, Slot, full_output_hint, remaining_hint
from eco.text import MAX_SHOWN_CHARACTERS, SMALL_CHARACTERS

_REPEAT = "identical"


class Extent(Enum):
    """How much of a command's output eco is given."""

    WHOLE = auto()
    PIECE = auto()
    """What a background command printed since it was last asked."""
    CUT_OFF = auto()
    """The command timed out or was interrupted. It stays as it is, unless it is too long to show."""


class RawOutput(Struct, frozen=True):
    """A command's output, or another tool's exact text."""

    receipt: Receipt
    cwd: Path
    text: str
    """What `slot` would save, as text. Past MAX_FILTERED_BYTES, its two ends are enough."""
    baseline: str
    """What is sent if eco declines."""
    slot: Slot
    size: int = 0
    dropped: int = 0
    stderr_at: int | None = None
    """Where in `text` stderr starts."""
    extent: Extent = Extent.WHOLE


class Compressed(Struct, frozen=True):
    content: str
    filter: str
    level: Level
    saved_tokens: int
    receipt: Receipt
    steps: Sequence[Step] = ()


class Engine:
    def __init__(self, state: EcoState, store: OutputStore, on_fault: Callable[[Exception], None]) -> None:
        self.state = state
        self.store = store
        self._on_fault = on_fault
        self._recognisers = recognisers(state.settings.rules)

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
        if receipt.action is Action.RUN or receipt.tool == "Bash":
            command = parse_command(receipt.subject)
            program, named = command.main_program, files_named(command, self.store.folder, cwd)
        read_back = next(filter(None, map(self.store.identify, named)), "")
        return LedgerEntry("", program, tokens, tokens, read_back=read_back)

    def _compress(self, call: RawOutput, memory: Memory | None) -> Compressed | None:
        if not self.state.enabled:
            return None
        receipt, tokens = call.receipt, estimate_tokens(call.baseline)
        command = (
            parse_command(receipt.subject) if receipt.action is Action.RUN or receipt.tool == "Bash" else None
        )
        level = memory.level(self.state.settings) if memory else Level.LITE
        unchanged = self.entry_for(receipt, call.cwd, tokens)
        exempt = unchanged.read_back or (command and self.state.settings.exempts(command))
        least = MAX_SHOWN_CHARACTERS if call.extent is Extent.CUT_OFF else SMALL_CHARACTERS
        is_small = len(call.text) <= least
        if exempt or is_small or not (best := self._best(call, command, memory, level)):
            self.state.record(unchanged)
            return None

        content = _with_hint(best, call.slot, level)
        if best.lossy:
            call.slot.save()
        else:
            call.slot.discard()
        saved_as = self.store.name_of(call.slot.number) if best.lossy else ""
        spared = tokens - estimate_tokens(content)
        self.state.record(
            replace(unchanged, filter=best.filter, eco_tokens=tokens - spared, saved_as=saved_as)
        )
        receipt = replace(receipt, refers_to=best.refers_to, is_repeat=best.filter == _REPEAT)
        return Compressed(content, best.filter, level, spared, receipt, best.steps)

    def _best(
        self, call: RawOutput, command: Command | None, memory: Memory | None, level: Level
    ) -> Candidate | None:
        """Each stage has to beat the one before it, hints counted."""
        intent = intent_of(command) if command else Intent.READ
        best: Candidate | None = None

        def consider(candidate: Candidate | None) -> None:
            nonlocal best
            rival = _with_hint(best, call.slot, level) if best else call.baseline
            if candidate and is_cheaper(_with_hint(candidate, call.slot, level), rival):
                best = candidate

        if is_too_large(call.text, call.size):
            consider(ends_only(call.text, call.size, call.dropped))
        elif command and intent is not Intent.READ:
            budget = Budget(level, self.state.settings.summarize_threshold_lines)
            consider(filtered(call.text, command, call.receipt.exit_code, intent, budget, self._recognisers))
        if memory and (memory.owned or intent not in (Intent.READ, Intent.LOG_FOLDER)):
            unhinted = call.baseline.removesuffix(f"\n{full_output_hint(call.slot.path)}")
            consider(self._recalled(call, best or Candidate(unhinted, "", lossy=False), memory))
        return best

    def _recalled(self, call: RawOutput, shown: Candidate, memory: Memory) -> Candidate | None:
        receipt, settings = call.receipt, self.state.settings
        if asks_again(receipt, memory) or changes_only_exit_code(receipt, memory):
            return None
        may_repeat = settings.redundancy_cache_enabled and call.baseline.count("\n") + 1 >= LEAST_LINES
        if may_repeat and (repeat := as_repeat(receipt, shown.text, memory, call.slot.matches_saved)):
            return Candidate(repeat.text, _REPEAT, lossy=True, refers_to=repeat.refers_to)
        if settings.context_cache_enabled and (runs := as_runs(shown.text, memory)):
            return Candidate(runs.text, "already-shown", True, steps=shown.steps, refers_to=runs.refers_to)
        return None


def _with_hint(candidate: Candidate, slot: Slot, level: Level) -> str:
    if not candidate.lossy:
        return candidate.text
    hint = (
        remaining_hint(slot.path, candidate.resume_at) if candidate.resume_at else full_output_hint(slot.path)
    )
    was_cut = level is not Level.LITE and any(step.rendering.omitted for step in candidate.steps)
    separator = " " if candidate.refers_to and "\n" not in candidate.text else "\n"
    return candidate.text + separator + (f"[adaptive: {level}] " if was_cut else "") + hint

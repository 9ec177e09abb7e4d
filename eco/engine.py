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
from eco.compound.join import rendered_by_part
from eco.compound.split import error_output, split_by_part
from eco.context.memory import Memory
from eco.context.recall import as_repeat, asks_again, changes_only_exit_code
from eco.context.receipt import Action, Receipt
from eco.context.references import refer_to_runs
from eco.filters import recognisers
from eco.guard import estimate_tokens, is_cheaper
from eco.marks import MIDDLE_OMITTED, STDERR_LABEL
from eco.pipeline import Step
from eco.rendering import Candidate, ends_only, is_too_large, without_loss
from eco.state import EcoState, LedgerEntry
from eco.tee import OutputStore, Slot, full_output_hint, remaining_hint
from eco.text import MAX_SHOWN_CHARACTERS, SMALL_CHARACTERS, both_ends, trimmed

_REPEAT = "identical"
_LEAST_RECALLED_LINES = 5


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
    room: int | None = None
    """The most bytes that the reader takes whole in place of the baseline."""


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
        receipt = replace(
            receipt, refers_to=best.refers_to, is_repeat=best.filter == _REPEAT, saved_tokens=spared
        )
        return Compressed(content, best.filter, level, spared, receipt, best.steps)

    def _best(
        self, call: RawOutput, command: Command | None, memory: Memory | None, level: Level
    ) -> Candidate | None:
        """Each stage has to beat the one before it, hints counted."""
        best: Candidate | None = None

        def consider(candidate: Candidate | None) -> None:
            nonlocal best
            if not candidate or not candidate.filter or not candidate.text:
                return
            text = _with_hint(candidate, call.slot, level)
            fits = call.room is None or len(text.encode()) <= call.room
            if fits and is_cheaper(text, _with_hint(best, call.slot, level) if best else call.baseline):
                best = candidate

        consider(self._drafted(call, command, level))
        # Another program may have dropped an earlier read unseen, and an edit needs the exact text.
        is_read = not command or intent_of(command) in (Intent.READ, Intent.LOG_FOLDER)
        if memory and (memory.owned or not is_read) and call.extent is not Extent.CUT_OFF:
            plain = Candidate(call.baseline.removesuffix(f"\n{full_output_hint(call.slot.path)}"), "", False)
            consider(self._recalled(call, best or plain, memory))
        return best

    def _drafted(self, call: RawOutput, command: Command | None, level: Level) -> Candidate | None:
        if is_too_large(call.text, call.size):
            return ends_only(call.text, call.size, call.dropped)
        if not command:
            return None if call.receipt.action else without_loss(call.text)
        # A command that was stopped has failed, whatever it had printed by then.
        exit_code = call.receipt.exit_code or (1 if call.extent is Extent.CUT_OFF else 0)
        if streams := _both_streams(call):
            stdout, stderr = split_by_part(streams[0], command, call.cwd), error_output(streams[1], command)
        else:
            stdout, stderr = split_by_part(call.text, command, call.cwd), None
        budget = Budget(level, self.state.settings.summarize_threshold_lines)
        return rendered_by_part(stdout, stderr, exit_code, budget, self._recognisers)

    def _recalled(self, call: RawOutput, shown: Candidate, memory: Memory) -> Candidate | None:
        receipt, settings = call.receipt, self.state.settings
        is_short = call.baseline.count("\n") + 1 < _LEAST_RECALLED_LINES
        if is_short or asks_again(receipt, memory) or changes_only_exit_code(receipt, memory):
            return None
        may_repeat = settings.redundancy_cache_enabled
        if may_repeat and (repeat := as_repeat(receipt, shown.text, memory, call.slot.matches_saved)):
            return Candidate(repeat.text, _REPEAT, lossy=True, refers_to=repeat.refers_to)
        text = shown.text
        if not shown.filter and (streams := _both_streams(call)):
            text = both_ends(f"{trimmed(streams[0])}\n{STDERR_LABEL}\n{trimmed(streams[1])}", MIDDLE_OMITTED)
        if settings.context_cache_enabled and memory.owned and (runs := refer_to_runs(text, memory.index)):
            return Candidate(runs.text, "already-shown", True, steps=shown.steps, refers_to=runs.refers_to)
        return None


def _both_streams(call: RawOutput) -> tuple[str, str] | None:
    """stdout and stderr, if each has text."""
    stdout, stderr = call.text[: call.stderr_at or 0], call.text[call.stderr_at or 0 :]
    return (stdout, stderr) if stdout.strip() and stderr.strip() else None


def _with_hint(candidate: Candidate, slot: Slot, level: Level) -> str:
    if not candidate.lossy:
        return candidate.text
    hint = (
        remaining_hint(slot.path, candidate.resume_at) if candidate.resume_at else full_output_hint(slot.path)
    )
    was_cut = level is not Level.LITE and any(step.rendering.omitted for step in candidate.steps)
    separator = " " if candidate.refers_to and "\n" not in candidate.text else "\n"
    return candidate.text + separator + (f"[adaptive: {level}] " if was_cut else "") + hint

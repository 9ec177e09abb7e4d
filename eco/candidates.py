"""Chooses the cheapest text that the filters and references can make of an output."""

from eco.budget import Budget, Level
from eco.command.intent import Intent, intent_of
from eco.command.parse import Command
from eco.compound.join import rendered_by_part
from eco.compound.split import error_output, split_by_part
from eco.context.lines import has_mark
from eco.context.memory import Memory
from eco.context.recall import as_repeat, asks_again, changes_only_exit_code
from eco.context.receipt import Action
from eco.context.references import refer_to_runs
from eco.filters import recognisers
from eco.guard import is_cheaper
from eco.marks import MIDDLE_OMITTED, STDERR_LABEL
from eco.raw_output import Extent, RawOutput
from eco.rendering import Candidate, ends_only, is_too_large, without_loss
from eco.settings import EcoSettings
from eco.tee import Slot, full_output_hint, remaining_hint
from eco.text import both_ends, readable_ends, trimmed

REPEAT = "identical"
_LEAST_RECALLED_LINES = 5


def best_candidate(
    call: RawOutput, command: Command | None, memory: Memory | None, level: Level, settings: EcoSettings
) -> Candidate | None:
    """Each stage has to beat the one before it, hints counted."""
    best: Candidate | None = None

    def consider(candidate: Candidate | None) -> None:
        nonlocal best
        if not candidate or not candidate.filter or not candidate.text:
            return
        text = with_hint(candidate, call.slot, level)
        fits = call.room is None or len(text.encode()) <= call.room
        if fits and is_cheaper(text, with_hint(best, call.slot, level) if best else call.baseline):
            best = candidate

    consider(_drafted(call, command, level, settings))
    # Another program may have dropped an earlier read unseen, and an edit needs the exact text.
    is_read = not command or intent_of(command) in (Intent.READ, Intent.LOG_FOLDER)
    if memory and (memory.owned or not is_read) and call.extent is not Extent.CUT_OFF:
        plain = Candidate(call.baseline.removesuffix(f"\n{full_output_hint(call.slot.path)}"), "", False)
        consider(_recalled(call, best or plain, memory, settings))
    return best


def _drafted(
    call: RawOutput, command: Command | None, level: Level, settings: EcoSettings
) -> Candidate | None:
    if is_too_large(call.streams, call.size):
        return ends_only(call.streams, call.size, call.dropped)
    if not command:
        return None if call.receipt.action else without_loss(call.text)
    # A command that was stopped has failed, whatever it had printed by then.
    exit_code = call.receipt.exit_code or (1 if call.extent is Extent.CUT_OFF else 0)
    out, errors = call.streams
    if call.has_both_streams:
        stdout, stderr = split_by_part(out, command, call.cwd), error_output(errors, command)
    else:
        stdout, stderr = split_by_part(out + errors, command, call.cwd), None
    budget = Budget(level, settings.summarize_threshold_lines)
    return rendered_by_part(stdout, stderr, exit_code, budget, recognisers(settings.rules))


def _recalled(call: RawOutput, shown: Candidate, memory: Memory, settings: EcoSettings) -> Candidate | None:
    receipt = call.receipt
    is_short = call.baseline.count("\n") + 1 < _LEAST_RECALLED_LINES
    if is_short or asks_again(receipt, memory) or changes_only_exit_code(receipt, memory):
        return None
    # What was cut before eco got the text may have changed.
    is_whole = not call.dropped and (receipt.action is Action.RUN or not has_mark(call.text))
    may_repeat = settings.redundancy_cache_enabled and is_whole
    if may_repeat and (repeat := as_repeat(receipt, shown.text, memory, call.slot.matches_saved)):
        return Candidate(repeat.text, REPEAT, lossy=True, refers_to=repeat.refers_to)
    text = shown.text
    if not shown.filter and call.has_both_streams:
        stdout, stderr = (trimmed(readable_ends(stream)) for stream in call.streams)
        text = both_ends(f"{stdout}\n{STDERR_LABEL}\n{stderr}", MIDDLE_OMITTED)
    if settings.context_cache_enabled and memory.owned and (runs := refer_to_runs(text, memory.index)):
        return Candidate(runs.text, "already-shown", True, steps=shown.steps, refers_to=runs.refers_to)
    return None


def with_hint(candidate: Candidate, slot: Slot, level: Level) -> str:
    if not candidate.lossy:
        return candidate.text
    hint = (
        remaining_hint(slot.path, candidate.resume_at) if candidate.resume_at else full_output_hint(slot.path)
    )
    was_cut = level is not Level.LITE and any(step.rendering.omitted for step in candidate.steps)
    separator = " " if candidate.refers_to and "\n" not in candidate.text else "\n"
    return candidate.text + separator + (f"[adaptive: {level}] " if was_cut else "") + hint

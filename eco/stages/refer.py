"""The last stage: replaces text that the model still has with a mark that says where it has it."""

from eco.command.intent import Intent, intent_of
from eco.command.parse import parse_command
from eco.command.searches import is_picked_by_grep
from eco.context.memory import Memory
from eco.context.recall import asks_again, changes_only_exit_code, repeated_result
from eco.context.receipt import Action
from eco.context.references import refer_to_passages, refer_to_repeat
from eco.raw_output import RawOutput
from eco.settings import EcoSettings
from eco.stages.draft import Candidate
from eco.text import MAX_SHOWN_CHARACTERS

REPEAT = "identical"
_PASSAGES = "already-shown"
_LEAST_REPEATED_LINES = 5  # Fewer are quicker to read than to look up. A judgement.
_LEAST_CHARACTERS = 300  # No passage or warning that is worth a mark fits in less. This spares the search.


def refer(shown: Candidate, call: RawOutput, memory: Memory, settings: EcoSettings) -> Candidate | None:
    """Return `shown` with references in it, or None if there can be none."""
    if asks_again(call.receipt, memory) or changes_only_exit_code(call.receipt, memory):
        return None
    if settings.redundancy_cache_enabled and (repeat := _as_repeat(shown, call, memory)):
        return repeat
    if settings.context_cache_enabled and memory.owned:
        return _with_passages_replaced(shown, call, memory)
    return None


def _as_repeat(shown: Candidate, call: RawOutput, memory: Memory) -> Candidate | None:
    if call.baseline.count("\n") + 1 < _LEAST_REPEATED_LINES:
        return None
    if call.dropped or call.receipt.is_partial:  # What was cut before eco got the text may have changed.
        return None
    text = shown.text if shown.filter else call.baseline_without_hint
    original = repeated_result(call.receipt, text, memory, call.slot.matches_saved)
    if not original:
        return None
    lines = refer_to_repeat(shown.lines, call.receipt, original)
    return Candidate(lines, REPEAT, lossy=True, refers_to=(original.label,))


def _with_passages_replaced(shown: Candidate, call: RawOutput, memory: Memory) -> Candidate | None:
    if len(call.baseline) < _LEAST_CHARACTERS:
        return None
    if _is_search(call):  # Each hit is an answer of its own, and they make no passage.
        return None
    if not shown.filter and not call.fits(MAX_SHOWN_CHARACTERS):
        return None  # The tool has cut the middle out, and its mark for that would pass for a line of text.
    found = refer_to_passages(shown.lines, call.receipt, list(memory.referable))
    if not found:
        return None
    lines, target = found
    return Candidate(lines, _PASSAGES, lossy=True, steps=shown.steps, refers_to=(target.label,))


def _is_search(call: RawOutput) -> bool:
    if call.receipt.action is Action.RUN:
        command = parse_command(call.receipt.subject)
        return intent_of(command) is Intent.SEARCH or is_picked_by_grep(command)
    return call.receipt.action is Action.SEARCH

"""The last stage: replaces text that the model still has with a mark that says where it has it."""

from eco.context.lines import has_mark
from eco.context.memory import Memory
from eco.context.recall import as_repeat, asks_again, changes_only_exit_code
from eco.context.receipt import Action
from eco.context.references import refer_to_runs
from eco.lines import Omitted, sources_of
from eco.raw_output import RawOutput
from eco.settings import EcoSettings
from eco.stages.draft import Candidate

REPEAT = "identical"
_LEAST_LINES = 5  # A reference to fewer saves nothing once its hint is counted.


def refer(shown: Candidate, call: RawOutput, memory: Memory, settings: EcoSettings) -> Candidate | None:
    """Return `shown` with references in it, or None if there can be none."""
    receipt = call.receipt
    if call.baseline.count("\n") + 1 < _LEAST_LINES:
        return None
    if asks_again(receipt, memory) or changes_only_exit_code(receipt, memory):
        return None
    if settings.redundancy_cache_enabled and _is_whole(call):
        text = shown.text if shown.filter else call.baseline_without_hint
        if repeat := as_repeat(receipt, text, memory, call.slot.matches_saved):
            line = Omitted(repeat.mark, sources_of(shown.lines))
            return Candidate([line], REPEAT, lossy=True, refers_to=(repeat.label,))
    if settings.context_cache_enabled and memory.owned:
        lines, labels = refer_to_runs(shown.lines, memory.index)
        if labels:
            return Candidate(lines, "already-shown", lossy=True, steps=shown.steps, refers_to=labels)
    return None


def _is_whole(call: RawOutput) -> bool:
    """What was cut before eco got the text may have changed, so such a text is never called identical."""
    if call.dropped:
        return False
    return call.receipt.action is Action.RUN or not has_mark(call.text)

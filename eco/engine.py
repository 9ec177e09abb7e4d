"""Enforces eco's promises around the filters: never worse, nothing unrecoverable, never in the way."""

import shlex
from collections.abc import Callable, Sequence
from pathlib import Path

from msgspec import Struct

from eco.budget import Budget, Level
from eco.command import Command, parse_command
from eco.filters import recognisers
from eco.guard import estimate_tokens, is_cheaper
from eco.intent import Intent, intent_of
from eco.normalise import normalise
from eco.pipeline import Step, condense
from eco.recogniser import Output
from eco.state import EcoState, Tally
from eco.tee import OutputStore, Slot, full_output_hint, remaining_hint
from eco.text import MAX_SHOWN_CHARACTERS, both_ends, trimmed

MAX_FILTERED_BYTES = 10 << 20
SMALL_CHARACTERS = 120
OVERSIZED_SHOWN_CHARACTERS = 6_000


class Call(Struct, frozen=True):
    """A command that ran to its end."""

    command: str
    cwd: Path
    exit_code: int
    text: str
    """What `slot` would save, as text. Past MAX_FILTERED_BYTES, its two ends are enough."""
    size: int
    """The bytes that the command printed."""
    baseline: str
    """What is sent if eco declines."""
    slot: Slot


class Compressed(Struct, frozen=True):
    content: str
    filter: str
    cites_saved: bool
    level: Level
    steps: Sequence[Step] = ()


class Engine:
    def __init__(self, state: EcoState, store: OutputStore, on_fault: Callable[[Exception], None]) -> None:
        self.state = state
        self.store = store
        self._on_fault = on_fault
        self._recognisers = recognisers(state.settings.rules)

    def compress(self, call: Call) -> Compressed | None:
        """None means that the baseline is to be sent."""
        if not self.state.enabled or len(call.baseline) < SMALL_CHARACTERS:
            return None
        try:
            result = self._candidate(call)
            if not result or not is_cheaper(result.content, call.baseline):
                return None
            if result.cites_saved:
                call.slot.save()
        except Exception as error:
            self._on_fault(error)
            return None
        self.state.record(
            result.filter, Tally(1, estimate_tokens(call.baseline), estimate_tokens(result.content))
        )
        return result

    def _candidate(self, call: Call) -> Compressed | None:
        command = parse_command(call.command)
        intent = intent_of(command)
        if intent is Intent.READ or self._is_exempt(command):
            return None
        budget = Budget(Level.LITE, self.state.settings.summarize_threshold_lines)
        if call.size > MAX_FILTERED_BYTES:
            ends = both_ends(call.baseline, f"[... {call.size} bytes in all ...]", OVERSIZED_SHOWN_CHARACTERS)
            return Compressed(f"{ends}\n{full_output_hint(call.slot.path)}", "head-cap", True, budget.level)

        lines, numbers = normalise(call.text)
        draft = condense(Output(lines, command, call.exit_code, intent, budget), self._recognisers)
        if not draft.steps and intent is Intent.LOG_FOLDER:
            return None
        content = trimmed("\n".join(draft.lines))
        lossy = [step for step in draft.steps if step.rendering.omitted]
        too_long = len(content) > MAX_SHOWN_CHARACTERS
        if not content or (too_long and not draft.steps):
            return None
        if too_long or lossy:
            resumes = not too_long and len(lossy) == 1 and lossy[0].resumable
            path = call.slot.path
            hint = remaining_hint(path, numbers[lossy[0].position]) if resumes else full_output_hint(path)
            content = f"{both_ends(content, '[... middle omitted ...]')}\n{hint}"
        best = max(draft.steps, key=lambda step: step.saved_characters, default=None)
        name = best.filter if best else "noise-strip"
        return Compressed(content, name, too_long or bool(lossy), budget.level, draft.steps)

    def _is_exempt(self, command: Command) -> bool:
        prefixes = [tuple(shlex.split(entry)) for entry in self.state.settings.never_compress]
        forms = [form for part in command.parts for form in (part.argv, tuple(w.text for w in part.words))]
        return any(form[: len(prefix)] == prefix for prefix in prefixes for form in forms)

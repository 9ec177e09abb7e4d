"""Decides which result to send: the baseline, what the stages make of it, or that with references in it.

Each has to beat the one before it in estimated tokens, with its hint counted.
"""

from collections.abc import Iterator, Sequence

from eco.budget import Budget, Level
from eco.claims.apply import apply_filters
from eco.command.intent import Intent, intent_of
from eco.command.parse import Command, parse_command
from eco.context.memory import Memory
from eco.filters import LOSSLESS, recognisers
from eco.guard import estimate_tokens, is_cheaper
from eco.lines import KeptLines, Line, Rewritten, write
from eco.marks import STDERR_LABEL, Note
from eco.raw_output import Extent, RawOutput
from eco.recogniser import Output
from eco.settings import EcoSettings
from eco.stages import filter_parts, finish
from eco.stages.draft import Candidate
from eco.stages.join import MIDDLE_OMITTED, keep_both_ends
from eco.stages.refer import refer
from eco.tee import Slot, full_output_hint, remaining_hint
from eco.text import MAX_FILTERED_BYTES, MAX_SHOWN_CHARACTERS, readable_ends, trimmed
from eco.text.normalise import normalise as without_terminal_codes

# Past these limits, or MAX_FILTERED_BYTES, the stages were measured to take over a second.
_MOST_LINES = 2_000_000
_MOST_FRAMES = 250_000
_SAMPLE_BYTES, _SAMPLE_STEP = 1_000, 50_000
_TIGHTER_SHARES = (1 / 2, 1 / 4, 1 / 8)  # Of the baseline's tokens.
_SHOWN_OF_TOO_MUCH = 6_000  # Characters. Enough to see what it is, and how it ended.


def best_candidate(
    call: RawOutput, command: Command | None, memory: Memory | None, level: Level, settings: EcoSettings
) -> Candidate | None:
    """Return the cheapest result that can be made of the call, or None if that is its baseline."""
    best = _shortened(call, command, Budget(level, settings.summarize_threshold_lines), settings)
    if memory and _may_refer(call, command, memory):
        referring = refer(best or _as_printed(call), call, memory, settings)
        if _beats(referring, with_hint(best, call.slot, level) if best else call.baseline, call, level):
            return referring
    return best


def with_hint(candidate: Candidate, slot: Slot, level: Level) -> str:
    """Return the candidate's text, and after it where to find whatever it leaves out."""
    if not candidate.lossy:
        return candidate.text
    if candidate.resume_at:
        hint = remaining_hint(slot.path, candidate.resume_at)
    else:
        hint = full_output_hint(slot.path)
    if level is not Level.LITE and any(step.omitted for step in candidate.steps):
        hint = f"[adaptive: {level}] {hint}"
    is_only_a_reference = candidate.refers_to and len(candidate.lines) == 1
    return candidate.text + (" " if is_only_a_reference else "\n") + hint


def _beats(candidate: Candidate | None, rival: str, call: RawOutput, level: Level) -> bool:
    if not candidate or not candidate.filter or not candidate.text:
        return False
    text = with_hint(candidate, call.slot, level)
    if call.room is not None and len(text.encode()) > call.room:
        return False
    if "\x1b" in rival and text == write(KeptLines(without_terminal_codes(rival)[0])):
        return text != rival  # Only colour is gone, which cannot cost a token however few it saves.
    return is_cheaper(text, rival)


def _may_refer(call: RawOutput, command: Command | None, memory: Memory) -> bool:
    if call.extent is Extent.CUT_OFF:
        return False
    if memory.owned:
        return True
    # Another program may have dropped an earlier read unseen, and an edit needs the exact text.
    return command is not None and intent_of(command) not in (Intent.READ, Intent.LOG_FOLDER)


def _shortened(
    call: RawOutput, command: Command | None, budget: Budget, settings: EcoSettings
) -> Candidate | None:
    """Return the first attempt that beats the baseline, or better, the first that also needs no blind cut."""
    best = None
    for candidate in _attempts(call, command, budget, settings):
        if _beats(candidate, call.baseline, call, budget.level):
            if not candidate.is_cut_blindly:
                return candidate
            best = best or candidate
    return best


def _attempts(
    call: RawOutput, command: Command | None, budget: Budget, settings: EcoSettings
) -> Iterator[Candidate]:
    """Yield the output's rendering, and then tighter ones if its middle would otherwise be cut blindly."""
    if _is_too_much(call):
        yield _ends_only(call)
        return
    if not command:
        if not call.receipt.action and (candidate := without_loss(call.text)):
            yield candidate
        return
    drafts = filter_parts(call, command, budget, recognisers(settings.rules))
    yield finish(drafts)
    if call.fits(MAX_SHOWN_CHARACTERS):
        return
    if call.room is not None and not call.receipt.exit_code:
        return  # A host's small room is no reason to cut what was asked for. Only a failure is worth that.
    if parts := sum(draft.may_be_tightened for draft in drafts):
        for share in _TIGHTER_SHARES:
            yield finish(drafts, most_tokens=estimate_tokens(call.baseline) * share / parts)


def without_loss(text: str) -> Candidate | None:
    """Shorten text that no command printed, such as an MCP tool's, by the steps that leave nothing out."""
    lines, _ = without_terminal_codes(text)
    filtered = apply_filters(Output(lines, parse_command(""), 0), LOSSLESS)
    if any(step.omitted for step in filtered.steps):
        return None
    name = filtered.steps[0].filter if filtered.steps else "noise-strip"
    return Candidate(filtered.lines, name, lossy=False, steps=filtered.steps)


def _as_printed(call: RawOutput) -> Candidate:
    """Return the lines that the model is given if no filter changes them."""
    if not call.has_both_streams:
        return Candidate(
            KeptLines(call.baseline_without_hint.removesuffix("\n").split("\n")), "", lossy=False
        )
    stdout, stderr = (trimmed(readable_ends(stream)).split("\n") for stream in call.streams)
    lines: list[Line] = [*KeptLines(stdout), Rewritten(STDERR_LABEL), *KeptLines(stderr, len(stdout))]
    return Candidate(keep_both_ends(lines, MIDDLE_OMITTED), "", lossy=False)


def _is_too_much(call: RawOutput) -> bool:
    if call.size > MAX_FILTERED_BYTES:
        return True
    if call.size <= _MOST_FRAMES:
        return False
    # Counting megabytes takes milliseconds, so a sample first rules out nearly all of them.
    sample = []
    for stream in call.streams:
        sample += [stream[at : at + _SAMPLE_BYTES] for at in range(0, len(stream), _SAMPLE_STEP)]
    if not _has_too_many_lines(sample, share=_SAMPLE_BYTES / _SAMPLE_STEP / 2):
        return False
    return _has_too_many_lines(call.streams, share=1)


def _has_too_many_lines(streams: Sequence[bytes], share: float) -> bool:
    lines = sum(stream.count(b"\n") for stream in streams)
    frames = sum(stream.count(b"\r") - stream.count(b"\r\n") for stream in streams)
    return lines > _MOST_LINES * share or frames > _MOST_FRAMES * share


def _ends_only(call: RawOutput) -> Candidate:
    lost = f", of which {call.dropped} were dropped from the saved copy" if call.dropped else ""
    mark = Note(f"... middle omitted; {call.size} bytes in all{lost} ...")
    ends = trimmed("".join(map(readable_ends, call.streams))).split("\n")
    return Candidate(keep_both_ends(KeptLines(ends), mark, _SHOWN_OF_TOO_MUCH), "head-cap", lossy=True)

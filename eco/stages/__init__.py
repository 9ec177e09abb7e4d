"""eco's stages, in the order in which an output goes through them.

    split        bytes -> the share that each part of the command printed
    normalise    a share -> lines, each with its source
    EACH_PART    lines -> fewer lines
    audit        every printed line is accounted for
    join         the parts -> one result
    refer        text that the model still has -> a mark

Nothing here saves, counts or writes a file. `eco.engine` does that with the candidate that wins.
"""

from collections.abc import Sequence

from msgspec.structs import replace

from eco.budget import Budget, Level
from eco.claims.apply import apply_filters
from eco.command.intent import Intent, intent_of
from eco.command.parse import Command, parse_command
from eco.context.memory import Memory
from eco.filters import LOSSLESS, recognisers
from eco.guard import is_cheaper
from eco.lines import KeptLines, Line, Rewritten, Sources
from eco.marks import STDERR_LABEL, Note
from eco.raw_output import Extent, RawOutput
from eco.recogniser import Output, Recogniser
from eco.settings import EcoSettings
from eco.stages.draft import Candidate, Draft
from eco.stages.join import MIDDLE_OMITTED, join, keep_both_ends
from eco.stages.narrow import narrow
from eco.stages.normalise import normalise
from eco.stages.recognise import recognise, recognise_in_bulk
from eco.stages.refer import refer
from eco.stages.select import select
from eco.stages.split import Share, split
from eco.tee import Slot, full_output_hint, remaining_hint
from eco.text import MAX_FILTERED_BYTES, readable_ends, trimmed
from eco.text.normalise import normalise as without_terminal_codes

EACH_PART = (recognise_in_bulk, narrow, recognise, select)

# Past these limits, or MAX_FILTERED_BYTES, the stages were measured to take over a second.
_MOST_LINES = 2_000_000
_MOST_FRAMES = 250_000
_SHOWN_OF_TOO_MUCH = 6_000  # Characters. Enough to see what it is, and how it ended.


def best_candidate(
    call: RawOutput, command: Command | None, memory: Memory | None, level: Level, settings: EcoSettings
) -> Candidate | None:
    """Return the cheapest result that can be made of the call, or None if that is its baseline."""
    shortened = _shorten(call, command, Budget(level, settings.summarize_threshold_lines), settings)
    best = shortened if _beats(shortened, call.baseline, call, level) else None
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
    return is_cheaper(text, rival)


def _may_refer(call: RawOutput, command: Command | None, memory: Memory) -> bool:
    if call.extent is Extent.CUT_OFF:
        return False
    # Another program may have dropped an earlier read unseen, and an edit needs the exact text.
    is_read = not command or intent_of(command) in (Intent.READ, Intent.LOG_FOLDER)
    return memory.owned or not is_read


def _shorten(
    call: RawOutput, command: Command | None, budget: Budget, settings: EcoSettings
) -> Candidate | None:
    if _is_too_much(call):
        return _ends_only(call)
    if not command:
        return None if call.receipt.action else without_loss(call.text)
    filters = recognisers(settings.rules)
    drafts: list[Draft] = []
    for share in split(call, command):
        first_source = drafts[-1].printed.span.stop if drafts else 0
        drafts.append(_shorten_share(share, first_source, budget, filters))
    return join(drafts)


def _shorten_share(share: Share, first_source: int, budget: Budget, filters: Sequence[Recogniser]) -> Draft:
    draft = normalise(share, first_source, budget, filters)
    for stage in EACH_PART:
        draft = stage(draft)
    if share.intent is Intent.LOG_FOLDER and not any(step.filter == "log-dedup" for step in draft.steps):
        return normalise(replace(share, intent=Intent.READ), first_source, budget, filters)  # It was no log.
    dropped = Sources.of(span for step in draft.steps for span in step.dropped.spans)
    draft.audit.check_accounts(draft.lines, dropped)
    if draft.lines is not draft.printed:  # What the filters wrote was checked as they wrote it.
        draft.audit.check_wording([line for line in draft.lines if not line.by])
    return draft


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
    lines = frames = 0
    for stream in call.streams:
        if len(stream) > _MOST_LINES // 2:
            lines += stream.count(b"\n")
        if len(stream) > _MOST_FRAMES // 2 and b"\r" in stream:
            frames += stream.count(b"\r") - stream.count(b"\r\n")
    return lines > _MOST_LINES or frames > _MOST_FRAMES


def _ends_only(call: RawOutput) -> Candidate:
    lost = f", of which {call.dropped} were dropped from the saved copy" if call.dropped else ""
    mark = Note(f"... middle omitted; {call.size} bytes in all{lost} ...")
    ends = trimmed("".join(map(readable_ends, call.streams))).split("\n")
    return Candidate(keep_both_ends(KeptLines(ends), mark, _SHOWN_OF_TOO_MUCH), "head-cap", lossy=True)

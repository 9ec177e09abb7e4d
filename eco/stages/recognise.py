"""Has the filters rewrite the lines that they know."""

from collections.abc import Sequence

from msgspec.structs import replace

from eco.claims.apply import Filtered, Step, filter_lines
from eco.command.intent import Intent
from eco.lines import KeptLines, Line, Omitted, Rewritten, sources_of, texts_of
from eco.stages.draft import Draft
from eco.text.long_text import LongText
from eco.text.prefixes import LinesOfSource, sections_of
from eco.text.severity import Severity, severities_of

_CLOSING_LINES = 15  # A program says within so many of its last lines whether it failed. A judgement.


def recognise_in_bulk(draft: Draft) -> Draft:
    """Offer a very long output to the few filters that can take one whole: logs, diffs and repeats."""
    if draft.output.intent is Intent.READ or not draft.is_too_long_to_parse:
        return draft
    if isinstance(draft.printed.texts, LongText):  # A sample has shown that it is none of those.
        return draft
    filtered = filter_lines(draft.lines, draft.output, draft.recognisers, draft.audit)
    return draft.after(filtered.steps, filtered.lines)


def recognise(draft: Draft) -> Draft:
    """Offer the lines to every filter in turn."""
    if draft.output.intent is Intent.READ or draft.is_too_long_to_parse:
        return draft
    if sections := _sections(draft):
        filtered = _filter_each(sections, draft)
    else:
        filtered = filter_lines(draft.lines, draft.output, draft.recognisers, draft.audit)
    return draft.after(filtered.steps, filtered.lines)


def _sections(draft: Draft) -> list[LinesOfSource]:
    """Return the lines of each program, if a task runner has put the program's name before each line."""
    if draft.output.intent is Intent.OTHER and isinstance(draft.lines, KeptLines):
        return sections_of(texts_of(draft.lines))
    return []


def _filter_each(sections: Sequence[LinesOfSource], draft: Draft) -> Filtered:
    """Filter each section as if its program had run alone, and put it under a heading."""
    lines: list[Line] = []
    steps: list[Step] = []
    unsorted = sources_of(draft.lines)
    for section in sections:
        prefixed = [draft.lines[at] for at in section.positions]
        unsorted -= sources_of(prefixed)
        own_lines = list(map(_without_prefix, prefixed, section.lines))
        output = replace(draft.output, exit_code=_exit_code_of(section))
        filtered = filter_lines(own_lines, output, draft.recognisers, draft.audit)
        if section.heading and (lines or section.name is not None):
            lines.append(Rewritten(section.heading, by="prefix"))
        if section.name is not None:
            saved = sum(map(len, texts_of(prefixed))) - sum(map(len, section.lines))
            omitted = ["the time of each line"] if section.lost_times else []
            steps.append(Step("prefix", len(prefixed), len(prefixed), saved, omitted))
        lines += filtered.lines
        steps += filtered.steps
    if unsorted:  # A section of nothing but blank lines.
        steps.append(Step("prefix", len(unsorted), 0, 0, dropped=unsorted))
    return Filtered(lines, steps)


def _without_prefix(line: Line, text: str) -> Line:
    if isinstance(line, Omitted) or line.text == text:
        return line
    return Rewritten(text, line.sources)


def _exit_code_of(section: LinesOfSource) -> int:
    """The runner's own code is not that of each program: `gh run view` succeeds in showing a failure."""
    return int(Severity.ERROR in severities_of(section.lines[-_CLOSING_LINES:]))

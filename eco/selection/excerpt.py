"""Decides whether a text is too long, and what of it to show if so.

A command that failed gets a summary: its reason, and how it ended. Any other gets a head-cap: its first
lines, whatever stands out, and its last. Each takes what must be shown, and leaves the rest to `Choice.fill`.
"""

from collections.abc import Sequence
from itertools import takewhile
from math import inf

from msgspec import Struct

from eco.budget import Budget
from eco.command.intent import Intent
from eco.guard import estimate_tokens
from eco.lines import Line, Omitted, Rewritten, Sources, sources_of, texts_of
from eco.marks import Text, lone_gap, written
from eco.recogniser import Output, Rendering
from eco.selection.blocks import Layout
from eco.selection.choice import Choice
from eco.selection.gaps import with_gaps_marked
from eco.selection.narrowing import narrowed_lines
from eco.selection.survey import Survey, TooVaried, indentation, survey
from eco.shapes.names import is_list_of_names
from eco.similarity.alike import sampled
from eco.text import MAX_SHOWN_CHARACTERS, counted
from eco.text.pattern import Pattern
from eco.text.severity import Severity

# The sizes in lines are those that the manual gives. The sizes in tokens are judgements: a summary's keeps
# failed CI commands near half the cost of `tail -100`.
_HEAD_CAP_TOKENS = 3000
_HEAD_CAP_HEAD = 60
_HEAD_CAP_TAIL = 5
_HEAD_CAP_ERRORS = 100
_SUMMARY_TOKENS = 1200
_MORE_FOR_REASON = 1300  # Only the blocks that are the failure itself may spend these.
_UNCUT_FAILURE_TOKENS = 1500
_SUMMARY_LINES = 37  # With a stream's label, the hint and the exit code, 40.
_SUMMARY_HEAD = 8
_SUMMARY_TAIL = 20
_TAIL_TOKENS_BESIDE_VERDICT = 180
_SLACK = 1.3  # A cut has to be worth its risk, so text is left whole up to this many times its budget.
_MOST_REPORT_TOKENS = 1800
_REPORT_SHARE = 0.8
_DIFF_FILES_SHARE = 0.6  # Of the budget, what the names of a diff's files may take.
_TOTALS_SHARE = 0.2

# These filters say what went wrong. The others only shorten what may well be beside the point.
_REPORTS = ("test_runner", "diagnostics", "diff", "prefix")
_TOTAL = Pattern(
    r"""(?ix) \b [1-9]\d* \ (?: \w++\ )? (?: errors? | problems? | fail(?:ed|ures?|ing) ) \b
    | \b (?: errors | failures | failed ) [:=] \ ? [1-9]
    """
)
_LONGEST_TOTAL = 150
_FEW_TOOLS = 4  # More totals of one pattern than this are one tool's progress, and the last says it all.


class Excerpt(Struct, frozen=True):
    filter: str
    lines: Sequence[Line]
    omitted: Sequence[str]
    first_gap: int | None
    """The first source that is left out."""


def excerpt_of(lines: Sequence[Line], output: Output, most_tokens: float = inf) -> Excerpt | None:
    """Return None if the lines can be shown whole. Raises TooVaried.

    With `most_tokens`, the lines are cut to about that, even if a filter wrote them all.
    """
    text = _LongOutput(lines, output, most_tokens)
    has_failed = bool(output.exit_code) and output.intent is Intent.OTHER
    if not (text.needs_summary() if has_failed else text.needs_head_cap()):
        return None
    found = survey(lines, reads_words=output.intent is Intent.OTHER)  # In a search, an error is one more hit.
    if has_failed or text.is_full_of_errors(found):
        return _excerpt("summary", lines, text.summary(found), found, output.has_gaps)
    return _excerpt("head-cap", lines, text.head_cap(found), found, output.has_gaps)


def selected(rows: Sequence[Text], tokens: int) -> Rendering:
    """For a filter's own use: return the rows, or those that tell the most in about this many tokens."""
    if estimate_tokens("\n".join(map(written, rows))) <= tokens * _SLACK:
        return Rendering(rows)
    lines, has_gaps = _numbered(rows), False
    try:
        found = survey(lines)
    except TooVaried:
        lines, has_gaps = narrowed_lines(lines), True
        found = survey(lines)
    choice = Choice(found, Layout(lines, found))
    choice.take_lines([len(lines) - 1, 0], tokens / 2)
    choice.fill(tokens, most_lines=inf, end_weight=1)
    if excerpt := _excerpt("", lines, choice.chosen, found, has_gaps):
        return Rendering([line.text for line in excerpt.lines], excerpt.omitted)
    return Rendering(rows)


def _numbered(rows: Sequence[Text]) -> list[Line]:
    """Give the rows sources of their own, so that a gap among them counts as many as it says."""
    lines: list[Line] = []
    source = 0
    for row in rows:
        gap = lone_gap(row)
        sources = Sources((range(source, source + (gap.count if gap else 1)),))
        lines.append(Omitted(row, sources, by="filter") if gap else Rewritten(row, sources))
        source += len(sources)
    return lines


def _excerpt(
    name: str, lines: Sequence[Line], chosen: set[int], found: Survey, has_gaps: bool
) -> Excerpt | None:
    shown, gaps = with_gaps_marked(lines, chosen, found.errors, by=name, has_unread_lines=has_gaps)
    if gaps:
        return Excerpt(name, shown, [counted(len(sources_of(gaps)), "line")], gaps[0].sources.spans[0].start)
    return None if shown == list(lines) else Excerpt(name, shown, ["part of a long line"], None)


class _LongOutput:
    """The lines of one output, some of them written by filters, and the limits on showing them."""

    def __init__(self, lines: Sequence[Line], output: Output, most_tokens: float) -> None:
        self._lines = lines
        self._texts = texts_of(lines)
        self._output = output
        self._budget = output.budget
        self._most_tokens = most_tokens
        self._filtered = [at for at, line in enumerate(lines) if line.by]
        self._reports = [at for at in self._filtered if lines[at].by in _REPORTS]

    def needs_summary(self) -> bool:
        if self._cannot_be_whole() or len(self._lines) - len(self._reports) > self._summary_threshold():
            return True
        report_characters = sum(len(self._texts[at]) for at in self._reports)
        if report_characters > _REPORT_SHARE * sum(map(len, self._texts)):
            return False
        # Whoever raises the threshold in lines means it for tokens too.
        scale = max(self._budget.summarize_threshold_lines / Budget().summarize_threshold_lines, 1)
        most_tokens = self._summary_tokens(self._reports, _UNCUT_FAILURE_TOKENS) * _SLACK * scale
        return estimate_tokens("\n".join(self._texts)) > most_tokens

    def needs_head_cap(self) -> bool:
        if self._cannot_be_whole():
            return True
        return len(self._lines) - len(self._filtered) > self._budget.most_lines and not self._is_document()

    def is_full_of_errors(self, found: Survey) -> bool:
        """Exit code 0 proves nothing, as after `| tail`."""
        is_long = (
            self._cannot_be_whole() or len(self._lines) - len(self._filtered) > self._summary_threshold()
        )
        return is_long and len({self._texts[at] for at in found.errors}) > _HEAD_CAP_ERRORS

    def summary(self, found: Survey) -> set[int]:
        """Return the lines that say why the command failed, and how it ended."""
        layout = Layout(self._lines, found, has_failed=True)
        choice = Choice(found, layout)
        reports = self._telling_reports(found)
        tokens = self._summary_tokens(reports)
        last = len(self._lines) - 1
        tail = [
            at for at in range(last, max(last - _SUMMARY_TAIL, -1), -1) if not found.traits[at].has_passed
        ]
        has_verdict = any(traits.is_verdict for traits in found.traits)

        choice.take_lines([last], inf)
        choice.take_lines(self._totals(found), choice.tokens + tokens * _TOTALS_SHARE)
        if self._may_keep_whole(reports):
            choice.take_lines(reports, inf)
        choice.take_lines(layout.diff_files, choice.tokens + tokens * _DIFF_FILES_SHARE)
        if not has_verdict:  # The answer is then as likely to be at the start.
            head = takewhile(lambda at: not found.traits[at].is_routine, range(min(_SUMMARY_HEAD, last)))
            choice.take_lines(head, choice.tokens + _TAIL_TOKENS_BESIDE_VERDICT)
        has_reason = has_verdict or layout.closing_list
        choice.take_blocks_at(tail, choice.tokens + _TAIL_TOKENS_BESIDE_VERDICT if has_reason else tokens)
        most_lines = _SUMMARY_LINES - len(set(tail) - choice.chosen)
        reason_tokens = min(tokens + self._budget.limit(_MORE_FOR_REASON, floor=400), self._most_tokens)
        choice.fill(tokens, most_lines=most_lines, end_weight=1, reason_tokens=reason_tokens)
        if not has_reason:
            choice.take_lines(tail, tokens)
        return choice.chosen

    def head_cap(self, found: Survey) -> set[int]:
        """Return the first lines, those that stand out, and the last."""
        own = self._budget.limit(_HEAD_CAP_TOKENS, floor=1000)
        tokens = min(own + min(self._tokens_of(self._filtered), _MOST_REPORT_TOKENS), self._most_tokens)
        layout = Layout(self._lines, found)
        choice = Choice(found, layout)
        positions = range(len(self._lines))
        choice.take_lines(positions[-1:], tokens / 4)
        choice.take_blocks_at(reversed(positions[-_HEAD_CAP_TAIL:]), tokens / 4)
        choice.take_lines(positions[: self._budget.limit(_HEAD_CAP_HEAD, floor=20)], tokens * 2 / 3)
        if self._may_keep_whole(self._filtered):
            choice.take_lines(self._filtered, inf)
        choice.take_lines(layout.diff_files, tokens * _DIFF_FILES_SHARE)
        choice.fill(tokens, most_lines=inf, end_weight=0 if found.is_uniform else 0.5)
        return choice.chosen

    def _telling_reports(self, found: Survey) -> list[int]:
        """Return what the filters wrote of the failure. A compiler's warnings beside it are not that."""
        diagnostics = {at for at in self._reports if self._lines[at].by == "diagnostics"}
        others = [at for at in self._reports if at not in diagnostics]
        only_warn = not any(found.traits[at].severity is Severity.ERROR for at in diagnostics)
        if only_warn and any(traits.is_verdict for traits in found.traits):
            return others
        if self._tokens_of(self._reports) > _MOST_REPORT_TOKENS:
            return [at for at in others if self._lines[at].by == "test_runner"] or self._reports
        return self._reports

    def _cannot_be_whole(self) -> bool:
        if self._output.has_gaps or sum(map(len, self._texts)) + len(self._texts) > MAX_SHOWN_CHARACTERS:
            return True
        return self._most_tokens < inf and estimate_tokens("\n".join(self._texts)) > self._most_tokens

    def _summary_threshold(self) -> int:
        return max(self._budget.limit(self._budget.summarize_threshold_lines, floor=120), _SUMMARY_LINES)

    def _summary_tokens(self, reports: Sequence[int], at_lite: int = _SUMMARY_TOKENS) -> float:
        own = self._budget.limit(at_lite, floor=800)
        with_reports = own / 2 + min(self._tokens_of(reports), _MOST_REPORT_TOKENS)
        return min(max(own, with_reports), self._most_tokens)

    def _tokens_of(self, positions: Sequence[int]) -> int:
        return estimate_tokens("\n".join(self._texts[at] for at in positions))

    def _may_keep_whole(self, filtered: Sequence[int]) -> bool:
        """What a filter wrote is kept whole, unless that is itself too long."""
        return self._tokens_of(filtered) < min(_MOST_REPORT_TOKENS, self._most_tokens * _REPORT_SHARE)

    def _is_document(self) -> bool:
        """A list of names is of no use in part. Nor is what is nested by indentation, as a manifest is."""
        if is_list_of_names(self._texts, self._budget):
            return True
        depths = [indentation(text) for text in sampled(self._texts) if text.strip()]
        is_nested = len(set(depths)) >= 3 and depths.count(0) <= len(depths) * 0.6
        return is_nested and not survey(self._lines).is_uniform

    def _totals(self, found: Survey) -> list[int]:
        """Return the lines in which a tool counts its failures, from the last up."""
        totals: dict[str, int] = {}
        for at in reversed(range(len(self._texts))):
            traits, text = found.traits[at], self._texts[at]
            may_be_total = traits.severity or "problem" in text
            if may_be_total and len(text) <= _LONGEST_TOTAL and _TOTAL.search(text):
                totals.setdefault(traits.pattern if traits.alike > _FEW_TOOLS else text, at)
        return list(totals.values())

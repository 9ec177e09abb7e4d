"""What is shown first of a long output. Whatever budget that leaves goes to `Choice.fill`.

a summary, for a failure                      a head-cap, for anything else
the last line                                 the last 5 lines
each tool's total                             the first 60 lines
what the filters wrote of the failure         what the filters wrote
the names of a diff's files                   the names of a diff's files
the last 20 lines, less tests that passed
"""

from collections.abc import Sequence
from itertools import takewhile
from math import inf

from eco.lines import Line
from eco.selection.blocks import Layout
from eco.selection.choice import Choice
from eco.selection.limits import SUMMARY_LINES, Limits
from eco.selection.survey import Survey
from eco.text.pattern import Pattern
from eco.text.severity import Severity

# As the manual gives them.
_HEAD_CAP_HEAD = 60
_HEAD_CAP_TAIL = 5
_SUMMARY_TAIL = 20

# Judgements, checked against failed CI commands.
_SUMMARY_HEAD = 8
_END_TOKENS = 180  # What either end may take where the reason is likely to be elsewhere.
_TOTALS_SHARE = 0.2  # Of the budget.
_DIFF_FILES_SHARE = 0.6
_LONGEST_TOTAL = 150
_FEW_TOOLS = 4  # More totals of one pattern than this are one tool's progress, and the last says it all.

_TOTAL = Pattern(
    r"""(?ix)
      \b [1-9]\d* \ (?: \w++\ )? (?: errors? | problems? | fail(?:ed|ures?|ing)? ) \b   # 3 tests failed
    | ^ \W*+ \d++ \ (?: tests?\ )? pass (?: ed | ing )? \b                             # 17 passing
    | \b (?: errors | failures | failed ) [:=] \ ? [1-9]                                # Failures: 3
    """
)


def choose_summary(lines: Sequence[Line], found: Survey, limits: Limits) -> set[int]:
    """Return the lines that say why the command failed, and how it ended."""
    layout = Layout(lines, found, has_failed=True)
    choice = Choice(found, layout)
    has_verdict = any(traits.is_verdict for traits in found.traits)
    reports = _reports_of_failure(lines, found, limits, has_verdict)
    tokens, reason_tokens = limits.summary_tokens(reports)
    positions = range(len(lines))
    tail = [at for at in reversed(positions[-_SUMMARY_TAIL:]) if not found.traits[at].has_passed]

    choice.take_lines(positions[-1:], inf)
    choice.take_lines(_totals(found), choice.tokens + tokens * _TOTALS_SHARE)
    if limits.may_keep_whole(reports):
        choice.take_lines(reports, inf)
    choice.take_lines(layout.diff_files, choice.tokens + tokens * _DIFF_FILES_SHARE)
    if not has_verdict:  # The answer is then as likely to be at the start.
        head = takewhile(lambda at: not found.traits[at].is_routine, positions[:_SUMMARY_HEAD])
        choice.take_lines(head, choice.tokens + _END_TOKENS)
    has_reason = has_verdict or layout.closing_list
    choice.take_blocks_at(tail, choice.tokens + _END_TOKENS if has_reason else tokens)
    most_lines = SUMMARY_LINES - len(set(tail) - choice.chosen)
    choice.fill(tokens, most_lines=most_lines, end_weight=1, reason_tokens=reason_tokens)
    if not has_reason:
        choice.take_lines(tail, tokens)
    return choice.chosen


def choose_head_cap(lines: Sequence[Line], found: Survey, limits: Limits) -> set[int]:
    """Return the first lines, those that stand out, and the last."""
    layout = Layout(lines, found)
    choice = Choice(found, layout)
    tokens = limits.head_cap_tokens()
    positions = range(len(lines))

    choice.take_lines(positions[-1:], tokens / 4)
    choice.take_blocks_at(reversed(positions[-_HEAD_CAP_TAIL:]), tokens / 4)
    choice.take_lines(positions[: limits.budget.limit(_HEAD_CAP_HEAD, floor=20)], tokens * 2 / 3)
    if limits.may_keep_whole(limits.filtered):
        choice.take_lines(limits.filtered, inf)
    choice.take_lines(layout.diff_files, tokens * _DIFF_FILES_SHARE)
    # Among rows that are all alike, the last are no more telling than the others.
    choice.fill(tokens, most_lines=inf, end_weight=0 if found.is_uniform else 0.5)
    return choice.chosen


def _reports_of_failure(lines: Sequence[Line], found: Survey, limits: Limits, has_verdict: bool) -> list[int]:
    """Return what the filters wrote of the failure. A compiler's warnings beside it are not that."""
    diagnostics = {at for at in limits.reports if lines[at].by == "diagnostics"}
    others = [at for at in limits.reports if at not in diagnostics]
    if has_verdict and max((found.traits[at].severity for at in diagnostics), default=0) is Severity.WARNING:
        return others
    if limits.may_keep_whole(limits.reports):
        return limits.reports
    return [at for at in others if lines[at].by == "test_runner"] or limits.reports


def _totals(found: Survey) -> list[int]:
    """Return the lines in which a tool counts its failures, from the last up."""
    totals: dict[str, int] = {}
    for at in reversed(range(len(found.texts))):
        traits, text = found.traits[at], found.texts[at]
        may_be_total = traits.severity or "problem" in text or " pass" in text
        if may_be_total and len(text) <= _LONGEST_TOTAL and _TOTAL.search(text):
            totals.setdefault(traits.pattern if traits.alike > _FEW_TOOLS else text, at)
    return list(totals.values())

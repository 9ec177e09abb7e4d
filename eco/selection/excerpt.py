"""When text is too long, what it may cost, and the excerpt that then stands for it."""

from bisect import bisect_left
from collections.abc import Collection, Mapping, Sequence
from math import inf

from msgspec import Struct

from eco.budget import Budget
from eco.command.intent import Intent
from eco.guard import estimate_tokens
from eco.recogniser import Output, Rendering
from eco.selection.choice import Choice, as_shown
from eco.selection.survey import Survey, survey
from eco.shapes.variety import is_list_of_names
from eco.text import MAX_SHOWN_CHARACTERS, counted
from eco.text.alike import sampled
from eco.text.pattern import Match, Pattern

_HEAD_CAP_TOKENS = 3000
_HEAD_CAP_TAIL = 5
_HEAD_CAP_ERRORS = 100

_SUMMARY_TOKENS = 1500
_SUMMARY_LINES = 37  # With a stream's label, the hint and the exit code, 40.
_SUMMARY_TAIL = 20
_TAIL_TOKENS_BESIDE_VERDICT = 180
_SLACK = 1.3  # A cut has to be worth its risk, so text is left whole up to this many times its budget.

# These filters say what went wrong. The others only shorten what may well be beside the point.
_REPORTS = ("test_runner", "diagnostics", "diff", "prefix")
_MOST_REPORT_TOKENS = 1800
_REPORT_SHARE = 0.8

_NOT_WORTH_A_MARK = 60
_MARK = Pattern(
    r"""(?x) \ ?\[\+ (?<count>\d{1,9}) \ (?:
        lines? (?: ,\ (?<errors>\d{1,9})\ with\ errors | \ as\ above )?    # [+12 lines, 3 with errors]
      | repeats\ of\ the\ (?<each>\d\d?)\ lines\ above
      | \w++\ (?:line|frame|result)s?                                      # [+40 library frames]
    ) \]"""
)


class Excerpt(Struct, frozen=True):
    filter: str
    rendering: Rendering
    first_gap: int
    """The position of the first line that is left out."""


def excerpt_of(output: Output, rendered: Mapping[int, str]) -> Excerpt | None:
    """None if the lines can be shown whole. `rendered` names the filter of each line that one wrote."""
    lines, budget = output.lines, output.budget
    is_over_cap = sum(map(len, lines[:MAX_SHOWN_CHARACTERS])) + len(lines) > MAX_SHOWN_CHARACTERS
    if output.exit_code and output.intent is Intent.OTHER:
        reports = [at for at, name in rendered.items() if name in _REPORTS]
        if not is_over_cap and not _needs_summary(output, reports):
            return None
        tests = [at for at in reports if rendered[at] == _REPORTS[0]]
        return _summary(output, reports if _if_few(lines, reports) or not tests else tests, survey(lines))
    if not is_over_cap and (len(lines) - len(rendered) <= budget.most_lines or _is_document(lines, budget)):
        return None
    return _head_cap(output, rendered, survey(lines))


def excerpt_of_long_text(output: Output) -> Excerpt | None:
    found = survey(output.lines)
    return _summary(output, (), found) if output.exit_code else _head_cap(output, (), found)


def _head_cap(output: Output, rendered: Collection[int], found: Survey) -> Excerpt | None:
    lines, budget = output.lines, output.budget
    is_long = len(lines) - len(rendered) > _summary_threshold(budget)
    if output.intent is not Intent.OTHER:  # In a search, an error is one more hit.
        found = Survey(
            {at: line for at, line in found.lines.items() if not line.severity}, (), found.is_uniform
        )
    elif is_long and len({lines[at] for at in found.errors}) > _HEAD_CAP_ERRORS:
        return _summary(output, rendered, found)
    tokens = budget.limit(_HEAD_CAP_TOKENS, floor=1000) + _tokens(lines, rendered)
    choice = Choice(lines, found)
    choice.take(reversed(range(len(lines))[-_HEAD_CAP_TAIL:]), tokens / 4)
    choice.take(range(min(budget.limit(60, floor=20), len(lines))), tokens * 2 / 3)
    choice.take(_if_few(lines, rendered), inf)
    choice.fill(tokens, most_lines=inf, end_weight=0 if found.is_uniform else 0.5)
    return _excerpt("head-cap", lines, choice.chosen, found)


def selected(lines: Sequence[str], tokens: int) -> Rendering:
    """The lines, or those that tell the most in about this many tokens."""
    if estimate_tokens("\n".join(lines)) <= tokens * _SLACK:
        return Rendering(lines)
    choice = Choice(lines, found := survey(lines))
    choice.take([len(lines) - 1, 0], tokens / 2)
    choice.fill(tokens, most_lines=inf, end_weight=1)
    excerpt = _excerpt("", lines, choice.chosen, found)
    return excerpt.rendering if excerpt else Rendering(lines)


def _needs_summary(output: Output, rendered: Collection[int]) -> bool:
    """Whoever raises the threshold in lines means it for tokens too."""
    lines, budget = output.lines, output.budget
    if len(lines) - len(rendered) > _summary_threshold(budget):
        return True
    scale = max(budget.summarize_threshold_lines / Budget().summarize_threshold_lines, 1)
    tokens = estimate_tokens("\n".join(lines))
    is_report = sum(len(lines[at]) for at in rendered) > _REPORT_SHARE * sum(map(len, lines))
    return not is_report and tokens > _summary_tokens(output, rendered) * _SLACK * scale


def _summary(output: Output, rendered: Collection[int], found: Survey) -> Excerpt | None:
    lines, tokens = output.lines, _summary_tokens(output, rendered)
    choice = Choice(lines, found)
    choice.take([len(lines) - 1], inf)
    tail = range(len(lines))[-_SUMMARY_TAIL:][::-1]
    choice.take(tail, _TAIL_TOKENS_BESIDE_VERDICT if choice.has_verdict else tokens)
    choice.take(_if_few(lines, rendered), inf)
    choice.fill(tokens, most_lines=_SUMMARY_LINES - len(set(tail) - choice.chosen), end_weight=1)
    choice.take(tail, tokens)
    return _excerpt("summary", lines, choice.chosen, found)


def _summary_threshold(budget: Budget) -> int:
    return max(budget.limit(budget.summarize_threshold_lines, floor=120), _SUMMARY_LINES)


def _summary_tokens(output: Output, rendered: Collection[int]) -> float:
    own = output.budget.limit(_SUMMARY_TOKENS, floor=800)
    return max(own, own / 2 + _tokens(output.lines, rendered))


def _tokens(lines: Sequence[str], rendered: Collection[int]) -> int:
    return min(estimate_tokens("\n".join(lines[at] for at in rendered)), _MOST_REPORT_TOKENS)


def _if_few(lines: Sequence[str], rendered: Collection[int]) -> Sequence[int]:
    """What a filter wrote is kept whole, unless that is itself too long."""
    return sorted(rendered) if _tokens(lines, rendered) < _MOST_REPORT_TOKENS else ()


def _is_document(lines: Sequence[str], budget: Budget) -> bool:
    """Of no use in part: a list of names, or what is nested by indentation, as source or a manifest is."""
    if is_list_of_names(lines, budget):
        return True
    depths = [len(line) - len(line.lstrip()) for line in sampled(lines) if line.strip()]
    return len(set(depths)) >= 3 and depths.count(0) <= len(depths) * 0.6 and not survey(lines).is_uniform


def _excerpt(name: str, lines: Sequence[str], chosen: set[int], found: Survey) -> Excerpt | None:
    shown: list[str] = []
    gaps: list[range] = []
    done = 0
    marks = {at: mark for at in found.lines if "[+" in lines[at][:3] and (mark := _MARK.fullmatch(lines[at]))}
    # A filter's own mark joins the gap beside it.
    text = chosen.difference(marks) | {-1, len(lines)}
    for at in [*sorted(at for at in chosen if at in text or {at - 1, at + 1} <= text), len(lines)]:
        gap = range(done, at)
        if not gap or (len(gap) == 1 and len(lines[done]) <= _NOT_WORTH_A_MARK):
            shown += lines[done:at]
        else:
            gaps.append(gap)
            shown.append(_mark(gap, found.errors, marks, is_exact=len(found.lines) == len(lines)))
        shown += [as_shown(line) for line in lines[at : at + 1]]
        done = at + 1
    if not gaps and shown == list(lines):
        return None
    omitted = counted(sum(map(len, gaps)), "line") if gaps else "part of a long line"
    return Excerpt(name, Rendering(shown, [omitted]), gaps[0].start if gaps else 0)


def _mark(gap: range, errors: Sequence[int], marks: Mapping[int, Match], *, is_exact: bool) -> str:
    """It counts the errors in the gap, so that those shown are not taken for all."""
    inner = [mark for at, mark in marks.items() if at in gap]
    size = len(gap) + sum(int(mark["count"]) * int(mark["each"] or 1) - 1 for mark in inner)
    hidden = bisect_left(errors, gap.stop) - bisect_left(errors, gap.start)
    hidden += sum(int(mark["errors"]) - 1 for mark in inner if mark["errors"])
    note = f", {'' if is_exact else 'at least '}{hidden} with errors" if hidden else ""
    return f"[+{counted(size, 'line')}{note}]"

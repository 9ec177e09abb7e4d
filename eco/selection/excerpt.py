"""When text is too long, what it may cost, and the excerpt that then stands for it."""

from bisect import bisect_left
from collections.abc import Collection, Mapping, Sequence
from math import inf

from msgspec import Struct
from msgspec.structs import replace

from eco.budget import Budget
from eco.command.intent import Intent
from eco.guard import estimate_tokens
from eco.lines import Line, Omitted, Rewritten, Sources, sources_of, texts_of
from eco.marks import Gap, Text, lone_gap, written
from eco.recogniser import Output, Rendering
from eco.selection.choice import Choice, as_shown
from eco.selection.narrowing import worth_reading
from eco.selection.survey import Survey, TooVaried, survey
from eco.shapes.names import is_list_of_names
from eco.similarity.alike import (
    sampled,
)
from eco.text import MAX_SHOWN_CHARACTERS, counted
from eco.text.long_text import LongText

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


class Excerpt(Struct, frozen=True):
    filter: str
    lines: Sequence[Line]
    omitted: Sequence[str]
    first_gap: int | None
    """The first source that is left out."""


def excerpt_of(lines: Sequence[Line], output: Output) -> Excerpt | None:
    """Return None if the lines can be shown whole. Raises TooVaried."""
    texts, budget = texts_of(lines), output.budget
    output = replace(output, lines=texts)
    rendered = {at: line.by for at, line in enumerate(lines) if line.by}
    is_over_cap = output.has_gaps or sum(map(len, texts)) + len(texts) > MAX_SHOWN_CHARACTERS
    read = [at for at, line in enumerate(lines) if line.by or not isinstance(line, Omitted)]
    if output.exit_code and output.intent is Intent.OTHER:
        reports = [at for at, name in rendered.items() if name in _REPORTS]
        if not is_over_cap and not _needs_summary(output, reports):
            return None
        tests = [at for at in reports if rendered[at] == _REPORTS[0]]
        found = survey(texts, read)
        name, chosen = _summary(output, reports if _if_few(texts, reports) or not tests else tests, found)
    elif not is_over_cap and (len(lines) - len(rendered) <= budget.most_lines or _is_document(texts, budget)):
        return None
    else:
        found = survey(texts, read)
        if output.intent is not Intent.OTHER:  # In a search, an error is one more hit.
            found = Survey(
                {at: line for at, line in found.lines.items() if not line.severity}, (), found.is_uniform
            )
        name, chosen = _head_cap(output, rendered, found)
    return _excerpt(name, lines, chosen, found)


def _head_cap(output: Output, rendered: Collection[int], found: Survey) -> tuple[str, set[int]]:
    lines, budget = output.lines, output.budget
    is_long = len(lines) - len(rendered) > _summary_threshold(budget)
    if (is_long or output.has_gaps) and len({lines[at] for at in found.errors}) > _HEAD_CAP_ERRORS:
        return _summary(output, rendered, found)
    tokens = budget.limit(_HEAD_CAP_TOKENS, floor=1000) + _tokens(lines, rendered)
    choice = Choice(lines, found)
    choice.take(reversed(range(len(lines))[-_HEAD_CAP_TAIL:]), tokens / 4)
    choice.take(range(min(budget.limit(60, floor=20), len(lines))), tokens * 2 / 3)
    choice.take(_if_few(lines, rendered), inf)
    choice.fill(tokens, most_lines=inf, end_weight=0 if found.is_uniform else 0.5)
    return "head-cap", choice.chosen


def selected(rows: Sequence[Text], tokens: int) -> Rendering:
    """The rows, or those that tell the most in about this many tokens."""
    texts = list(map(written, rows))
    if estimate_tokens("\n".join(texts)) <= tokens * _SLACK:
        return Rendering(rows)
    lines = _as_lines(rows)
    try:
        found = survey(texts, range(len(texts)))
    except TooVaried:
        found = survey(texts, worth_reading(LongText("\n".join([*texts, ""]).encode())))
    choice = Choice(texts, found)
    choice.take([len(texts) - 1, 0], tokens / 2)
    choice.fill(tokens, most_lines=inf, end_weight=1)
    if excerpt := _excerpt("", lines, choice.chosen, found):
        return Rendering([line.text for line in excerpt.lines], excerpt.omitted)
    return Rendering(rows)


def _as_lines(rows: Sequence[Text]) -> list[Line]:
    """Number the rows of a filter, each gap among them as the lines that it counts."""
    lines: list[Line] = []
    source = 0
    for row in rows:
        gap = lone_gap(row)
        span = range(source, source + (gap.count if gap and _is_plain(gap) else 1))
        lines.append(Omitted(row, Sources((span,))) if gap else Rewritten(row, Sources((span,))))
        source = span.stop
    return lines


def _needs_summary(output: Output, rendered: Collection[int]) -> bool:
    """Whoever raises the threshold in lines means it for tokens too."""
    lines, budget = output.lines, output.budget
    if len(lines) - len(rendered) > _summary_threshold(budget):
        return True
    scale = max(budget.summarize_threshold_lines / Budget().summarize_threshold_lines, 1)
    tokens = estimate_tokens("\n".join(lines))
    is_report = sum(len(lines[at]) for at in rendered) > _REPORT_SHARE * sum(map(len, lines))
    return not is_report and tokens > _summary_tokens(output, rendered) * _SLACK * scale


def _summary(output: Output, rendered: Collection[int], found: Survey) -> tuple[str, set[int]]:
    lines, tokens = output.lines, _summary_tokens(output, rendered)
    choice = Choice(lines, found)
    choice.take([len(lines) - 1], inf)
    tail = range(len(lines))[-_SUMMARY_TAIL:][::-1]
    choice.take(tail, _TAIL_TOKENS_BESIDE_VERDICT if choice.has_verdict else tokens)
    choice.take(_if_few(lines, rendered), inf)
    choice.fill(tokens, most_lines=_SUMMARY_LINES - len(set(tail) - choice.chosen), end_weight=1)
    choice.take(tail, tokens)
    return "summary", choice.chosen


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
    return (
        len(set(depths)) >= 3
        and depths.count(0) <= len(depths) * 0.6
        and not survey(lines, range(len(lines))).is_uniform
    )


def _excerpt(name: str, lines: Sequence[Line], chosen: set[int], found: Survey) -> Excerpt | None:
    shown: list[Line] = []
    gaps: list[Omitted] = []
    done = 0
    marks = {at: mark for at, line in enumerate(lines) if (mark := lone_gap(line.text)) and _is_plain(mark)}
    # A filter's own mark joins the gap beside it.
    text = chosen.difference(marks) | {-1, len(lines)}
    for at in [*sorted(at for at in chosen if at in text or {at - 1, at + 1} <= text), len(lines)]:
        gap = range(done, at)
        is_short = len(gap) == 1 and len(written(lines[done].text)) <= _NOT_WORTH_A_MARK
        if is_short or not sources_of(lines[done:at]):
            shown += lines[done:at]
        else:
            gaps.append(_mark(name, lines, gap, found, marks))
            shown.append(gaps[-1])
        shown += map(_folded, lines[at : at + 1])
        done = at + 1
    if not gaps and shown == list(lines):
        return None
    omitted = counted(len(sources_of(gaps)), "line") if gaps else "part of a long line"
    first_gap = next((line.sources.spans[0].start for line in gaps), None)
    return Excerpt(name, shown, [omitted], first_gap)


def _is_plain(gap: Gap) -> bool:
    if gap.naming:
        return False
    if gap.noun == "repeat":
        return True
    words = gap.noun.split()
    return gap.detail in ("", " as above") and words[-1] in (
        ("line", "frame", "result") if words[1:] else ("line",)
    )


def _folded(line: Line) -> Line:
    text = written(line.text)
    folded = as_shown(text)
    return line if folded == text else Rewritten(folded, line.sources, line.by or "fold")


def _mark(name: str, lines: Sequence[Line], gap: range, found: Survey, marks: Mapping[int, Gap]) -> Omitted:
    """It counts the errors in the gap, so that those shown are not taken for all."""
    errors = found.errors[bisect_left(found.errors, gap.start) : bisect_left(found.errors, gap.stop)]
    hidden = sum(at not in marks for at in errors) + sum(marks[at].errors for at in gap if at in marks)
    sources = sources_of(lines[gap.start : gap.stop])
    return Omitted.counting(
        sources, errors=hidden, may_hold_more_errors=len(found.lines) < len(lines), by=name
    )

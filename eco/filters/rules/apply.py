"""Applies line rules (eco.line_rule) to an output.

What a rule removes is either *ceremony*, which nobody needs and which goes without a trace, or is replaced by
a mark such as `[+212 refresh lines]`, and then the full output is saved. A user's rule always leaves a mark.
"""

import time
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

import msgspec

from eco.filters.listings.search import is_searched
from eco.line_rule import LineRule
from eco.marks import Gap
from eco.recogniser import Claim, Output, Rendering
from eco.text.pattern import TIMEOUT_SECONDS

_LEAST_OMITTED_CHARACTERS = 90  # About what the mark and the pointer to the saved copy cost.
_LONGEST_LINE = 2000  # No built-in rule is about a longer line. A judgement.
_MOST_SECONDS = 4 * TIMEOUT_SECONDS  # For one rule on all the lines: a pattern's own limit is for each.


class _BuiltInRule(LineRule, frozen=True):
    def __post_init__(self) -> None:
        """Skip the check of the rule, which compiles every pattern. The tests check these rules instead."""


@cache
def built_in(file: Path) -> Sequence[LineRule]:
    """Return the rules in one of eco's own TOML files."""
    return msgspec.toml.decode(file.read_bytes(), type=dict[str, tuple[_BuiltInRule, ...]])["rules"]


def apply_built_in(file: Path, output: Output, *, ceremony: bool) -> Iterator[Claim]:
    """Apply the file's rules in order. A line that one has changed is not offered to the next."""
    if not ceremony and is_searched(output):
        return
    text = "\n".join(output.lines)
    rules = [rule for rule in built_in(file) if _is_cued(rule, text) and rule.covers(output.command)]
    if not rules:
        return
    free = {at: line for at, line in enumerate(output.lines) if len(line) < _LONGEST_LINE}
    for rule in rules:
        dropped, trimmed = _find_changes(rule, free)
        if ceremony:
            blank_lines_below = [at + 1 for at in dropped if free.get(at + 1) == ""]
            dropped = sorted({*dropped, *blank_lines_below})
        elif sum(len(free[at]) for at in dropped) < _LEAST_OMITTED_CHARACTERS:
            dropped = []
        yield from _claim_changes(rule, dropped, trimmed, ceremony=ceremony)
        for at in (*dropped, *trimmed):
            del free[at]


def apply_user_rule(rule: LineRule, output: Output) -> Iterator[Claim]:
    if rule.covers(output.command):
        dropped, trimmed = _find_changes(rule, dict(enumerate(output.lines)))
        yield from _claim_changes(rule, dropped, trimmed, ceremony=False)


def _is_cued(rule: LineRule, text: str) -> bool:
    return not rule.cues or any(map(text.__contains__, rule.cues))


def _find_changes(rule: LineRule, lines: dict[int, str]) -> tuple[list[int], dict[int, str]]:
    """Return the indices of the lines to drop, and the new text of those to trim."""
    deadline = time.monotonic() + _MOST_SECONDS
    becomes: dict[str, str | None] = {}  # Equal lines are matched once.
    for line in set(lines.values()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"rule {rule.name!r} is too slow")
        becomes[line] = _apply_to_line(rule, line)

    dropped = []
    trimmed = {}
    for index, line in lines.items():
        new = becomes[line]
        if new is None:
            dropped.append(index)
        elif new != line:
            trimmed[index] = new
    if rule.keep_last:
        del dropped[-1:]
    return dropped, trimmed


def _apply_to_line(rule: LineRule, line: str) -> str | None:
    """Return what the rule makes of the line, or None if it drops it."""
    new: str | None = line
    if rule.drop and rule.dropped.match(line):
        new = None
    elif rule.trim:
        new = rule.trimmed.sub("", line)
    if new != line and rule.keep and rule.kept.search(line):
        return line
    return new


def _claim_changes(
    rule: LineRule, dropped: list[int], trimmed: dict[int, str], *, ceremony: bool
) -> Iterator[Claim]:
    """Yield one claim for all the dropped lines. Trimmed lines stay where they were."""
    if dropped and ceremony:
        yield Claim(dropped, Rendering())
    elif dropped:
        label = rule.label.removesuffix("s") if len(dropped) == 1 else rule.label
        yield Claim(dropped, Rendering.of_gap(Gap(len(dropped), "", label)))
    omitted = [] if ceremony else [f"text trimmed by {rule.name}"]
    for run in _split_into_runs(list(trimmed)):
        yield Claim(run, Rendering([trimmed[index] for index in run], omitted))


def _split_into_runs(indices: list[int]) -> list[list[int]]:
    """Return [[1, 2], [5]] for [1, 2, 5]."""
    runs: list[list[int]] = []
    for index in indices:
        if runs and runs[-1][-1] == index - 1:
            runs[-1].append(index)
        else:
            runs.append([index])
    return runs

"""Applies line rules to an output."""

import time
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import groupby
from pathlib import Path

import msgspec

from eco.filters.listings.search import is_searched
from eco.line_rule import LineRule
from eco.marks import Gap
from eco.recogniser import Claim, Output, Rendering
from eco.text.pattern import TIMEOUT_SECONDS

# Below this, the mark and the pointer to the saved copy cost what the lines did.
_LEAST_OMITTED_CHARACTERS = 90
_LONGEST_LINE = 2000


class _BuiltIn(LineRule, frozen=True):
    def __post_init__(self) -> None:
        """The tests check these rules, since checking compiles every pattern."""


@cache
def built_in(file: Path) -> Sequence[LineRule]:
    return msgspec.toml.decode(file.read_bytes(), type=dict[str, tuple[_BuiltIn, ...]])["rules"]


def apply_built_in(file: Path, output: Output, *, ceremony: bool) -> Iterator[Claim]:
    """The first rule to change a line has it."""
    if not ceremony and is_searched(output):
        return
    text = "\n".join(output.lines)
    free: dict[int, str] = {}
    for rule in built_in(file):
        if rule.covers(output.command) and (not rule.cues or any(cue in text for cue in rule.cues)):
            free = free or {at: line for at, line in enumerate(output.lines) if len(line) < _LONGEST_LINE}
            dropped, trimmed = _changes(rule, free)
            if ceremony:
                dropped = sorted({*dropped, *(at + 1 for at in dropped if free.get(at + 1) == "")})
            elif sum(len(free[index]) for index in dropped) < _LEAST_OMITTED_CHARACTERS:
                dropped = []
            yield from _claims(rule, dropped, trimmed, ceremony=ceremony)
            for index in (*dropped, *trimmed):
                del free[index]
            if not free:
                return


def apply_user_rule(rule: LineRule, output: Output) -> Iterator[Claim]:
    if rule.covers(output.command):
        yield from _claims(rule, *_changes(rule, dict(enumerate(output.lines))), ceremony=False)


def _changes(rule: LineRule, lines: dict[int, str]) -> tuple[list[int], dict[int, str]]:
    """The lines to drop, and the new text of those to trim."""
    # A pattern's own timeout starts again on each line.
    deadline = time.monotonic() + 4 * TIMEOUT_SECONDS
    becomes: dict[str, str | None] = {}
    for line in set(lines.values()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"rule {rule.name!r} is too slow")
        new = None if rule.drop and rule.dropped.match(line) else line
        if new and rule.trim:
            new = rule.trimmed.sub("", line)
        if new != line and not (rule.keep and rule.kept.search(line)):
            becomes[line] = new
    changed = {index: becomes[line] for index, line in lines.items() if line in becomes}
    dropped = [index for index, new in changed.items() if new is None]
    trimmed = {index: new for index, new in changed.items() if new is not None}
    return dropped[:-1] if rule.keep_last else dropped, trimmed


def _claims(
    rule: LineRule, dropped: list[int], trimmed: dict[int, str], *, ceremony: bool
) -> Iterator[Claim]:
    if dropped:
        label = rule.label.removesuffix("s") if len(dropped) == 1 else rule.label
        yield Claim(dropped, Rendering() if ceremony else Rendering.of_gap(Gap(len(dropped), "", label)))
    omitted = () if ceremony else (f"text trimmed by {rule.name}",)
    for run in _runs(list(trimmed)):
        yield Claim(run, Rendering([trimmed[index] for index in run], omitted))


def _runs(indices: list[int]) -> Iterator[list[int]]:
    for _, run in groupby(enumerate(indices), lambda pair: pair[1] - pair[0]):
        yield [index for _, index in run]

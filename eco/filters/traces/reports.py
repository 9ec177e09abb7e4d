"""Joins neighbouring stacks, and the text around them, into traces.

An error and its cause, or the threads of a dump, are stacks with a few lines between them. They are claimed
as one trace, so that they share their shortened paths and a stack that comes twice is shown once.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from eco.budget import Budget
from eco.filters.retries import find_tries_between
from eco.filters.traces.stacks import FoundStack, find_stacks
from eco.marks import Gap, Text
from eco.recogniser import Claim, Output, Rendering
from eco.shapes.stack_trace import Part, Stack, StackTrace
from eco.text.pattern import Pattern

_MARGIN_LINES = 10  # So many lines on each side of a stack may belong to its trace. A judgement.
# These are judgements, checked against failed CI commands.
_LONG_OUTPUT_CHARACTERS = 8000
_SPARE_SHARE = 1 / 8
_MOST_SPARE_CHARACTERS = 4000

# Each of these is removed from the text next to a stack.
_CEREMONY_PATTERNS = (
    # The sanitizers' banners, process id and registers
    r"^(?:={18}|={65}|==\d++==ABORTING|AddressSanitizer:DEADLYSIGNAL)\n",
    r"^==\d++==(?=[A-Z])",
    r" (?:at |\()pc 0x\w++ bp 0x\w++ sp 0x\w++(?: T\d++\))?",
    # Rust's title and advice
    r"^stack backtrace:\n",
    r"^note: Some details are omitted, run with `RUST_BACKTRACE=full`.*+\n",
    # The place where Node itself threw again, its version, the carets under a statement, and `file://`
    r"^node:[\w/]++:\d++\n.*+\n *+\^++\n\n",
    r"^Node\.js v[\d.]++\n",
    r"^ *+\^++\n\n",
    r"^file://(?=/\S+:\d++$)",
    # Blank lines, and Python's second title in a chain of exceptions
    r"^\n(?=The above exception was|During handling of the above|Node\.js v)",
    r"(?<=(?:following exception|exception occurred):\n)\nTraceback \(most recent call last\):\n",
)
_CEREMONY = Pattern("(?m)" + "|".join(_CEREMONY_PATTERNS))
# goroutine 18 [chan receive]:
_GOROUTINE = Pattern(r"goroutine \d++ (?:gp=.*? )?(?P<state>\[.*\]):")


def recognise_traces(output: Output) -> Iterator[Claim]:
    return _claim_traces(output.lines, spare_characters(output))


def fold_traces(lines: Sequence[str], budget: Budget, spare: int = 0) -> Rendering:
    """Return the lines with each trace in them folded. This is for filters whose own lines hold traces.

    The first stack stays whole if it takes no more than `spare` characters.
    """
    shown: list[Text] = []
    omitted: list[str] = []
    done = 0
    for claim in _claim_traces(lines, spare):
        trace = claim.shape.render(budget)
        shown += lines[done : claim.indices[0]]
        shown += trace.lines
        omitted += trace.omitted
        done = claim.indices[-1] + 1
    return Rendering([*shown, *lines[done:]], omitted)


def spare_characters(output: Output) -> int:
    """Return how long the first stack may be and stay whole: a small share of a long, failed output."""
    characters = sum(map(len, output.lines))
    if not output.exit_code or characters < _LONG_OUTPUT_CHARACTERS:
        return 0
    return min(int(characters * _SPARE_SHARE), _MOST_SPARE_CHARACTERS)


def _claim_traces(lines: Sequence[str], spare: int) -> Iterator[Claim]:
    shown: set[Stack] = set()
    for group in _group_neighbours(find_stacks(lines)):
        span, parts = _read_trace(lines, group)
        merged = _merge_goroutines(parts)
        omitted = []
        if len(merged) < len(parts):
            omitted.append("goroutine ids")
        if any(found.had_arguments for found in group):
            omitted.append("argument words")
        stacks = frozenset(found.stack for found in group)
        yield Claim(span, StackTrace(merged, omitted, spare, shown_earlier=stacks & shown))
        shown |= stacks
        spare = 0  # Only the first trace has characters to spare.


def _group_neighbours(stacks: Iterable[FoundStack]) -> list[list[FoundStack]]:
    """Put stacks in one group where their margins would touch."""
    groups: list[list[FoundStack]] = []
    for found in stacks:
        if groups and found.start - groups[-1][-1].end <= 2 * _MARGIN_LINES:
            groups[-1].append(found)
        else:
            groups.append([found])
    return groups


def _read_trace(lines: Sequence[str], group: list[FoundStack]) -> tuple[range, list[Part]]:
    """Return the lines that a group of stacks claims, and what stands on them once ceremony is gone.

    The margins are claimed only as far out as they hold ceremony, since other filters may know the rest.
    """
    start = max(group[0].start - _MARGIN_LINES, 0)
    above = _remove_ceremony(lines[start : group[0].start])
    while len(above) > 1 and above[0] == lines[start]:  # The last line above is the stack's title.
        del above[0]
        start += 1

    end = min(group[-1].end + _MARGIN_LINES, len(lines))
    text_ends = [found.start for found in group[1:]] + [end]
    parts: list[Part] = list(above)
    for found, text_end in zip(group, text_ends, strict=True):
        parts.append(found.stack)
        if found.after:
            parts.append(found.after)
        parts += _remove_ceremony(lines[found.end : text_end])

    if len(group) > 1:
        parts = _fold_tries(parts)
    while end > group[-1].end and parts[-1] == lines[end - 1]:
        parts.pop()
        end -= 1
    return range(start, end), parts


def _fold_tries(parts: list[Part]) -> list[Part]:
    """A program that prints its trace at each try keeps the first and the last, as any that retries does."""
    folded = list(parts)
    for between, gap in reversed(list(find_tries_between(parts))):
        folded[between.start : between.stop] = [gap]
    return folded


def _remove_ceremony(lines: Sequence[str]) -> list[str]:
    text = "".join(f"{line}\n" for line in lines)
    return _CEREMONY.sub("", text).split("\n")[:-1]


def _merge_goroutines(parts: list[Part]) -> list[Part]:
    """Of the goroutines that are in one state with one stack, keep the first and count the others."""
    titles_of: dict[tuple[str, Stack], list[int]] = defaultdict(list)
    for at, (title, stack) in enumerate(pairwise(parts)):
        if isinstance(title, str) and isinstance(stack, Stack) and (match := _GOROUTINE.fullmatch(title)):
            titles_of[match["state"], stack].append(at)

    merged = dict(enumerate(parts))
    for first, *others in titles_of.values():
        if others:
            merged[first] = (str(parts[first]), " ", Gap(len(others), "", "more with this stack"))
        for title_at in others:
            del merged[title_at], merged[title_at + 1]  # The title and its stack
            if parts[title_at - 1] == "":
                del merged[title_at - 1]
    return list(merged.values())

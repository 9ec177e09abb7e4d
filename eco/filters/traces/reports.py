"""Joins neighbouring stacks and the text around them into traces."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from eco.budget import Budget
from eco.filters.traces.stacks import FoundStack, find_stacks
from eco.marks import Gap, Text
from eco.recogniser import Claim, Output, Rendering
from eco.shapes.stack_trace import Stack, StackTrace
from eco.text.pattern import Pattern

_Part = str | tuple[Text, ...] | Stack

_MARGIN_LINES = 10
_MOST_SPARE_CHARACTERS = 4000

# Each is removed from the text next to a stack.
_CEREMONY = Pattern(
    r"(?m)^(?:={18}|={65}|==\d++==ABORTING|AddressSanitizer:DEADLYSIGNAL)\n"  # The sanitizers' banners
    r"|^==\d++==(?=[A-Z])| (?:at |\()pc 0x\w++ bp 0x\w++ sp 0x\w++(?: T\d++\))?"  # Their pid and registers
    r"|^(?:stack backtrace:|note: Some details are omitted, run with `RUST_BACKTRACE=full`.*+)\n"
    r"|^node:[\w/]++:\d++\n.*+\n *+\^++\n\n"  # Where Node itself rethrew
    r"|^Node\.js v[\d.]++\n|^ *+\^++\n\n|^file://(?=/\S+:\d++$)"
    r"|^\n(?=The above exception was|During handling of the above|Node\.js v)"
    r"|(?<=(?:following exception|exception occurred):\n)\nTraceback \(most recent call last\):\n"
)
_GOROUTINE = Pattern(r"goroutine (\d++) (?:gp=.*? )?(\[.*\]):")


def fold_traces(lines: Sequence[str], budget: Budget, spare: int = 0) -> Rendering:
    """The lines, with any stack traces or bare runs of frames in them folded."""
    shown: list[Text] = []
    omitted: list[str] = []
    at = 0
    for claim in _claims(lines, spare):
        rendering = claim.shape.render(budget)
        shown += [*lines[at : claim.indices[0]], *rendering.lines]
        omitted += rendering.omitted
        at = claim.indices[-1] + 1
    return Rendering([*shown, *lines[at:]], omitted)


def recognise_traces(output: Output) -> Iterator[Claim]:
    return _claims(output.lines, spare_characters(output))


def spare_characters(output: Output) -> int:
    """How long the first stack of a failed command may be and stay whole: a small share of the output."""
    return min(sum(map(len, output.lines)) // 8, _MOST_SPARE_CHARACTERS) if output.exit_code else 0


def _claims(lines: Sequence[str], spare: int) -> Iterator[Claim]:
    shown: set[Stack] = set()
    for group in _neighbours(find_stacks(lines)):
        start = max(group[0].start - _MARGIN_LINES, 0)
        before, lead = _untouched_start(lines[start : group[0].start])
        parts: list[_Part] = [*lead]
        for found, following in zip(group, [*group[1:], None], strict=True):
            end = following.start if following else min(found.end + _MARGIN_LINES, len(lines))
            parts += [found.stack, *filter(None, [found.after]), *_tidy(lines[found.end : end])]
        while end > group[-1].end and parts[-1] == lines[end - 1]:  # Other filters may know these.
            parts.pop()
            end -= 1
        parts, omitted = _merge_goroutines(parts)
        if any(found.had_arguments for found in group):
            omitted.append("argument words")
        stacks = frozenset(found.stack for found in group)
        yield Claim(range(start + before, end), StackTrace(parts, omitted, spare, stacks & shown))
        shown |= stacks
        spare = 0


def _neighbours(stacks: Iterator[FoundStack]) -> list[list[FoundStack]]:
    groups: list[list[FoundStack]] = []
    for found in stacks:
        if groups and found.start - groups[-1][-1].end <= 2 * _MARGIN_LINES:
            groups[-1].append(found)
        else:
            groups.append([found])
    return groups


def _tidy(lines: Sequence[str]) -> list[str]:
    return _CEREMONY.sub("", "".join(f"{line}\n" for line in lines)).split("\n")[:-1]


def _untouched_start(lines: Sequence[str]) -> tuple[int, list[str]]:
    """How many leading lines need not be claimed, and the rest tidied. The last is the stack's title."""
    tidy = _tidy(lines)
    same = 0
    while same < len(tidy) - 1 and tidy[same] == lines[same]:
        same += 1
    return same, tidy[same:]


def _merge_goroutines(parts: list[_Part]) -> tuple[list[_Part], list[str]]:
    """Goroutines in one state with one stack are shown once, and counted."""
    alike: dict[tuple[str, Stack], list[int]] = {}
    for at, (title, stack) in enumerate(pairwise(parts)):
        is_title = isinstance(title, str) and title.startswith("goroutine ")
        if is_title and isinstance(stack, Stack) and (match := _GOROUTINE.fullmatch(title)):
            alike.setdefault((match[2], stack), []).append(at)
    dropped = set()
    for first, *others in alike.values():
        if others:
            parts[first] = (str(parts[first]), " ", Gap(len(others), "", "more with this stack"))
            dropped |= {at + step for at in others for step in (0, 1)}
            dropped |= {at - 1 for at in others if parts[at - 1] == ""}
    return [part for at, part in enumerate(parts) if at not in dropped], ["goroutine ids"] if dropped else []

"""What memory checkers print besides stacks: AddressSanitizer's shadow bytes, and valgrind's margin."""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from eco.filters.traces.reports import fold_traces
from eco.recogniser import Claim, Output, Rendering
from eco.text.pattern import Pattern
from eco.text.scanning import MAX_SCANNED_CHARACTERS

SHADOW_TITLE = "Shadow bytes around the buggy address:"

_SHADOW_LINE = Pattern(
    r"Shadow byte legend.*:"
    r"|(?:  |=>)0x[0-9a-f]++:[ \[\]0-9a-f]++"  # =>0x0c047fff8000: fa fa 00[04]fa
    r"|  [A-Z][A-Za-z ]++: ++(?:[0-9a-f]{2} ?)++"  # Heap left redzone: fa
)
_VALGRIND_MARGIN = Pattern(r"(?P<process>==\d++==)(?: |$)")
_VALGRIND_CEREMONY = Pattern(
    r"$"
    r"|\w++, a .* (?:detector|profiler)$"  # Memcheck, a memory error detector
    r"|Copyright \(C\)|Using Valgrind-|For (?:lists|counts) of detected"
    r"|(?:HEAP|LEAK) SUMMARY:"
    r"| *+(?:\w++ lost|still reachable|suppressed): 0 bytes in 0 blocks"
)


def recognise_shadow_bytes(output: Output) -> Iterator[Claim]:
    """Drop the map of memory, and its legend, with which AddressSanitizer ends a report."""
    lines = output.lines
    for start, line in enumerate(lines):
        if line != SHADOW_TITLE:
            continue
        end = start + 1
        while end < len(lines) and _SHADOW_LINE.fullmatch(lines[end]):
            end += 1
        if end < len(lines) and lines[end].endswith("==ABORTING"):
            end += 1
        yield Claim(range(start, end), Rendering(omitted=["shadow bytes"]))


class _Passage(Struct):
    """Neighbouring lines that valgrind printed about one process."""

    process: str
    indices: list[int]
    texts: list[str]
    """The lines without their margin."""


def recognise_valgrind(output: Output) -> Iterator[Claim]:
    """Take the `==71==` off valgrind's lines, drop its banner and empty totals, and fold its stacks."""
    if sum(map(len, output.lines)) > MAX_SCANNED_CHARACTERS:
        return
    passages = _find_passages(output.lines)
    has_several_processes = len({passage.process for passage in passages}) > 1
    for passage in passages:
        kept = [text for text in passage.texts if not _VALGRIND_CEREMONY.match(text)]
        if has_several_processes:
            kept.insert(0, passage.process)
        yield Claim(passage.indices, fold_traces(kept, output.budget))


def _find_passages(lines: Sequence[str]) -> list[_Passage]:
    passages: list[_Passage] = []
    for at, line in enumerate(lines):
        margin = line.startswith("==") and _VALGRIND_MARGIN.match(line)
        if not margin:
            continue
        process = margin["process"]
        goes_on = passages and passages[-1].process == process and passages[-1].indices[-1] == at - 1
        if not goes_on:
            passages.append(_Passage(process, [], []))
        passages[-1].indices.append(at)
        passages[-1].texts.append(line[margin.end() :])
    return passages

"""What memory checkers print besides stacks."""

from collections.abc import Iterator
from itertools import groupby

from eco.filters.traces.reports import fold_traces
from eco.recogniser import Claim, Output, Rendering
from eco.text.pattern import Pattern
from eco.text.scanning import MAX_SCANNED_CHARACTERS

_SHADOW = Pattern(
    r"Shadow byte.*:"
    r"|(?:  |=>)0x[0-9a-f]++:[ \[\]0-9a-f]++"  # =>0x0c047fff8000: fa fa 00[04]fa
    r"|  [A-Z][A-Za-z ]++: ++(?:[0-9a-f]{2} ?)++"  # Heap left redzone: fa
)
_VALGRIND = Pattern(r"(==\d++==)(?: |$)")
_VALGRIND_CEREMONY = Pattern(
    r"$|\w++, a .* (?:detector|profiler)$|Copyright \(C\)|Using Valgrind-|For (?:lists|counts) of detected"
    r"|(?:HEAP|LEAK) SUMMARY:| *+(?:\w++ lost|still reachable|suppressed): 0 bytes in 0 blocks"
)


def shadow_bytes(output: Output) -> Iterator[Claim]:
    lines = output.lines
    for start in (at for at, line in enumerate(lines) if line == "Shadow bytes around the buggy address:"):
        end = start + 1
        while end < len(lines) and lines[end] != lines[start] and _SHADOW.fullmatch(lines[end]):
            end += 1
        if end < len(lines) and lines[end].endswith("==ABORTING"):
            end += 1
        yield Claim(range(start, end), Rendering(omitted=["shadow bytes"]))


def valgrind(output: Output) -> Iterator[Claim]:
    if sum(map(len, output.lines)) > MAX_SCANNED_CHARACTERS:
        return
    marked = {
        at: m for at, line in enumerate(output.lines) if line[:2] == "==" and (m := _VALGRIND.match(line))
    }
    several_processes = len({match[1] for match in marked.values()}) > 1
    for (process, _), run in groupby(enumerate(marked), lambda item: (marked[item[1]][1], item[1] - item[0])):
        indices = [at for _, at in run]
        bodies = (output.lines[at][marked[at].end() :] for at in indices)
        kept = [body for body in bodies if not _VALGRIND_CEREMONY.match(body)]
        yield Claim(indices, fold_traces([process, *kept] if several_processes else kept, output.budget))

"""The diff that a frontend shows, in time linear in the size of the file.

It is a greedy diff with anchors. Equal lines are skipped. At a difference, both sides are read on in step
until a run of lines turns up that the other side has had too: the anchor. difflib then refines the short
stretch before it. For `a b c` and `a x c`, the one hunk has the lines " a", "-b", "+x" and " c".
"""

from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import Any, NamedTuple

from eco.text import readable
from tools.user_files.line_ends import LF, lines_of

CONTEXT_LINES = 3
# Fewer equal lines, such as a blank one and a brace, are often equal by chance.
ANCHOR_LINES = 4
# difflib is quadratic at best, so it only refines stretches of up to this many lines.
MAX_REFINED_LINES = 400
# The patch travels in one frame, and clients refuse frames over 1 MiB.
MAX_PATCH_BYTES = 150_000
# The equal ends of a large file are compared this many bytes at a time, and never split into lines.
BLOCK_BYTES = 1 << 14


class Change(NamedTuple):
    old_start: int
    old_end: int
    new_start: int
    new_end: int


def patch_fields(before: bytes, after: bytes) -> dict[str, Any]:
    """Returns `structuredPatch`. Hunks that do not fit are left off, whole, and `patchTruncated` says so."""
    start, end = _equal_ends(before, after)
    old, new = lines_of(before[start : len(before) - end]), lines_of(after[start : len(after) - end])
    skipped = before.count(LF, 0, start)
    hunks: list[dict[str, object]] = []
    changes: list[Change] = []
    room = MAX_PATCH_BYTES
    for change in _changes(old, new):
        if changes and change.old_start - changes[-1].old_end > 2 * CONTEXT_LINES:
            hunks.append(_hunk(changes, old, new, skipped))
            changes = []
        changes.append(change)
        nearby = old[max(change.old_start - CONTEXT_LINES, 0) : change.old_end + CONTEXT_LINES]
        lines = nearby + new[change.new_start : change.new_end]
        room -= sum(len(line) + 1 for line in lines)
        if room < 0:
            return {"structuredPatch": hunks, "patchTruncated": True}
    if changes:
        hunks.append(_hunk(changes, old, new, skipped))
    return {"structuredPatch": hunks}


def _equal_ends(before: bytes, after: bytes) -> tuple[int, int]:
    """How many bytes at the start and at the end are whole lines that no hunk needs."""
    most = min(len(before), len(after)) - BLOCK_BYTES
    start = end = 0
    while start <= most and before[start : start + BLOCK_BYTES] == after[start : start + BLOCK_BYTES]:
        start += BLOCK_BYTES
    while start + end <= most and _block_from_end(before, end) == _block_from_end(after, end):
        end += BLOCK_BYTES
    # Both move outwards to whole lines, and leave room for the context.
    stop = len(before) - end
    for _ in range(CONTEXT_LINES + 1):
        start = before.rfind(LF, 0, max(start - 1, 0)) + 1
        stop = before.find(LF, stop) + 1 or len(before)
    return start, len(before) - stop


def _block_from_end(text: bytes, distance: int) -> bytes:
    stop = len(text) - distance
    return text[stop - BLOCK_BYTES : stop]


def _changes(old: list[bytes], new: list[bytes]) -> Iterator[Change]:
    """Yields the stretches that differ, in order. `i` counts lines in `old`, and `j` in `new`."""
    i = j = 0
    while True:
        while i < len(old) and j < len(new) and old[i] == new[j]:
            i, j = i + 1, j + 1
        if i == len(old) and j == len(new):
            return
        old_end, new_end = _next_anchor(old, new, i, j)
        if max(old_end - i, new_end - j) > MAX_REFINED_LINES:
            yield Change(i, old_end, j, new_end)
        else:
            matcher = SequenceMatcher(None, old[i:old_end], new[j:new_end])
            for tag, old_from, old_to, new_from, new_to in matcher.get_opcodes():
                if tag != "equal":
                    yield Change(i + old_from, i + old_to, j + new_from, j + new_to)
        i, j = old_end, new_end


def _next_anchor(old: list[bytes], new: list[bytes], i: int, j: int) -> tuple[int, int]:
    """The nearest places from which the two agree again. Gives up once no patch could hold the change."""
    seen_old: dict[tuple[bytes, ...], int] = {}
    seen_new: dict[tuple[bytes, ...], int] = {}
    for step in range(min(max(len(old) - i, len(new) - j), MAX_PATCH_BYTES)):
        a, b = min(i + step, len(old)), min(j + step, len(new))
        old_run, new_run = tuple(old[a : a + ANCHOR_LINES]), tuple(new[b : b + ANCHOR_LINES])
        seen_old.setdefault(old_run, a)
        seen_new.setdefault(new_run, b)
        if old_run in seen_new:
            return a, seen_new[old_run]
        if new_run in seen_old:
            return seen_old[new_run], b
    return len(old), len(new)


def _hunk(changes: list[Change], old: list[bytes], new: list[bytes], skipped: int) -> dict[str, object]:
    first, last = changes[0], changes[-1]
    lead, trail = min(first.old_start, CONTEXT_LINES), min(len(old) - last.old_end, CONTEXT_LINES)
    lines: list[str] = []
    at = first.old_start - lead
    for change in changes:
        lines += _marked(" ", old[at : change.old_start])
        lines += _marked("-", old[change.old_start : change.old_end])
        lines += _marked("+", new[change.new_start : change.new_end])
        at = change.old_end
    lines += _marked(" ", old[at : at + trail])
    return {
        "oldStart": skipped + first.old_start - lead + 1,
        "oldLines": lead + last.old_end - first.old_start + trail,
        "newStart": skipped + first.new_start - lead + 1,
        "newLines": lead + last.new_end - first.new_start + trail,
        "lines": lines,
    }


def _marked(mark: str, lines: list[bytes]) -> Iterator[str]:
    for line in lines:
        yield mark + readable(line.removesuffix(LF))
        if not line.endswith(LF):
            yield "\\ No newline at end of file"

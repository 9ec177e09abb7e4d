"""Diffs: claimed so that no other filter takes the quoted source for a tool's output."""

from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from posixpath import basename

from msgspec import Struct

from eco.command.diffs import prints_patch
from eco.command.parse import Command, Part
from eco.command.programs import Role, role_of
from eco.filters.git.generated import is_generated, is_lock_file, package_changes
from eco.recogniser import Claim, Output, Rendering, Shape
from eco.shapes.diff import FileDiff, FoldedDiff
from eco.text.pattern import Pattern

_LEAST_FOLDED_CHARACTERS = 800
_HEADERS = (
    *("index ", "old mode ", "new mode ", "new file mode ", "deleted file mode ", "similarity index "),
    *("dissimilarity index ", "rename from ", "rename to ", "copy from ", "copy to ", "Binary files "),
)
_RANGES = Pattern(r"@@ -\d+(?:,(\d{1,9}))? \+\d+(?:,(\d{1,9}))? @@")  # @@ -3,7 +3,8 @@
_PLAIN_RANGES = Pattern(r"\d++(?:,\d++)?[acd]\d++(?:,\d++)?\r?$")  # 3,4c3


class _Section(Struct, frozen=True):
    indices: range
    header: Sequence[str]
    hunks: Sequence[Sequence[str]]


def recognise_diffs(output: Output) -> Iterator[Claim]:
    sections = list(_sections(output.lines))
    folded = [_folded(section, output.command) for section in sections]
    exact = [len(section.indices) for section, fold in zip(sections, folded, strict=True) if not fold]
    files, lines = len(exact), sum(exact)
    for section, fold in zip(sections, folded, strict=True):
        yield Claim(section.indices, fold or FileDiff(section.header, section.hunks, files, lines))


def recognise_asked_diffs(output: Output) -> Iterator[Claim]:
    """If the command prints nothing else, all is exact: word diffs, or a hunk that a pipe has cut."""
    claims = list(recognise_diffs(output))
    yield from claims
    if all(map(_adds_only_diffs, output.command.parts)):
        starts = [0, *(claim.indices[-1] + 1 for claim in claims)]
        ends = [*(claim.indices[0] for claim in claims), len(output.lines)]
        for start, end in zip(starts, ends, strict=True):
            yield Claim(range(start, end), Rendering(output.lines[start:end]))


def _adds_only_diffs(part: Part) -> bool:
    quiet = part.fed or not part.prints or part.runs("git", "add")
    return quiet or prints_patch(part) or role_of(part.program) in (Role.SILENT, Role.ECHO)


def _sections(lines: Sequence[str]) -> Iterator[_Section]:
    end = 0
    for start, line in enumerate(lines):
        if start < end or not (line.startswith(("diff -", "--- ", "@@")) or line[:1].isdigit()):
            continue
        body = end = _header_end(lines, start)
        hunks = []
        while end < len(lines) and (after := _hunk_end(lines, end)) > end:
            hunks.append(lines[end:after])
            end = after
        if hunks or line.startswith("diff --git "):
            yield _Section(range(start, end), lines[start:body], hunks)


def _header_end(lines: Sequence[str], at: int) -> int:
    if lines[at].startswith("diff -"):
        at += 1
        while at < len(lines) and lines[at].startswith(_HEADERS):
            at += 1
    names_files = at + 1 < len(lines) and lines[at].startswith("--- ") and lines[at + 1].startswith("+++ ")
    return at + 2 if names_files else at


def _hunk_end(lines: Sequence[str], at: int) -> int:
    """`at` itself if no hunk starts there."""
    line = lines[at]
    if line.startswith("@@ ") and (ranges := _RANGES.match(line)):
        return _unified_end(lines, at + 1, int(ranges[1] or 1), int(ranges[2] or 1))
    if line.startswith("@@@ -"):
        marks: tuple[str, ...] = (" ", "+", "-", "\\")
    elif at + 1 < len(lines) and lines[at + 1].startswith(("< ", "> ")) and _PLAIN_RANGES.match(line):
        marks = ("<", ">", "---", "\\")
    else:
        return at
    return next((end for end in range(at + 1, len(lines)) if not lines[end].startswith(marks)), len(lines))


def _unified_end(lines: Sequence[str], at: int, old: int, new: int) -> int:
    """The end of a hunk that has `old` lines before the change and `new` after it."""
    while at < len(lines):
        mark = lines[at][:1]
        if mark in ("", " ", "-"):
            old -= 1
        if mark in ("", " ", "+"):
            new -= 1
        if min(old, new) < 0 or mark not in " +-\\":
            break
        at += 1
    return at


def _folded(section: _Section, command: Command) -> Shape | None:
    """A lock file's or generated file's diff as one line, unless it is short, in conflict or asked for."""
    if not section.header or not section.hunks or not section.hunks[0][0].startswith("@@ "):
        return None
    body = [line for hunk in section.hunks for line in hunk]
    if sum(map(len, body)) < _LEAST_FOLDED_CHARACTERS or any(line[1:9] == "<<<<<<< " for line in body):
        return None
    paths = [line[4:].partition("\t")[0].strip('"\r') for line in section.header[-2:]]
    name = basename(paths[0] if paths[-1] == "/dev/null" else paths[-1])
    is_lock = is_lock_file(name)
    if not (is_lock or is_generated(name, section.hunks)) or _is_named(name, command):
        return None
    header = section.header
    if header[0].startswith("diff --git "):
        header = [line for line in header if not line.startswith(("index ", "--- ", "+++ "))]
    if is_lock:
        return FoldedDiff(header, len(body), "lock file", package_changes(section.hunks))
    return FoldedDiff(header, len(body), "generated file")


def _is_named(name: str, command: Command) -> bool:
    operands = (operand for part in command.parts if not part.runs("git", "add") for operand in part.operands)
    return any(fnmatchcase(name, basename(operand)) for operand in operands if basename(operand) != "*")

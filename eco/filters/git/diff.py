"""Diffs: claimed so that no other filter takes the quoted source for a tool's output."""

from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from itertools import chain
from posixpath import basename

from msgspec import Struct

from eco.command.diffs import prints_patch
from eco.command.parse import Command, Part
from eco.command.programs import Role, role_of
from eco.filters.git.generated import is_generated, is_lock_file, package_changes
from eco.recogniser import Claim, Output, Rendering
from eco.shapes.diff import FileDiff, FoldedDiff
from eco.text.pattern import Pattern

_LEAST_FOLDED_CHARACTERS = 800  # A shorter diff costs little more than the mark and hint would. A judgement.
_GIT_HEADERS = (
    "Binary files ",
    "copy from ",
    "copy to ",
    "deleted file mode ",
    "dissimilarity index ",
    "index ",
    "new file mode ",
    "new mode ",
    "old mode ",
    "rename from ",
    "rename to ",
    "similarity index ",
)
_UNIFIED_HUNK = Pattern(r"@@ -\d+(?:,(?P<old>\d{1,9}))? \+\d+(?:,(?P<new>\d{1,9}))? @@")  # @@ -3,7 +3,8 @@
_PLAIN_HUNK = Pattern(r"\d++(?:,\d++)?[acd]\d++(?:,\d++)?\r?$")  # 3,4c3


class _Section(Struct, frozen=True):
    """One file's part of a diff."""

    indices: range
    header: Sequence[str]
    hunks: Sequence[Sequence[str]]


def recognise_diffs(output: Output) -> Iterator[Claim]:
    """Claim each file's part of any diff in the output."""
    sections = list(_sections(output.lines))
    folds = [_fold_if_generated(section, output.command) for section in sections]
    exact_sizes = [len(section.indices) for section, fold in zip(sections, folds, strict=True) if not fold]
    files, lines = len(exact_sizes), sum(exact_sizes)
    for section, fold in zip(sections, folds, strict=True):
        yield Claim(section.indices, fold or FileDiff(section.header, section.hunks, files, lines))


def recognise_asked_diffs(output: Output) -> Iterator[Claim]:
    """Claim the diffs, and if the command prints nothing else, all the lines between them as they are.

    Those may be a word diff, or a hunk whose start a pipe has cut off.
    """
    claims = list(recognise_diffs(output))
    yield from claims
    if not all(map(_prints_only_diffs, output.command.parts)):
        return
    starts = [0, *(claim.indices[-1] + 1 for claim in claims)]
    ends = [*(claim.indices[0] for claim in claims), len(output.lines)]
    for start, end in zip(starts, ends, strict=True):
        yield Claim(range(start, end), Rendering(output.lines[start:end]))


def _prints_only_diffs(part: Part) -> bool:
    if part.fed or not part.prints or part.runs("git", "add"):
        return True
    return prints_patch(part) or role_of(part.program) in (Role.SILENT, Role.ECHO)


def _sections(lines: Sequence[str]) -> Iterator[_Section]:
    end = 0
    for start, line in enumerate(lines):
        may_start_section = line.startswith(("diff -", "--- ", "@@")) or line[:1].isdigit()
        if start < end or not may_start_section:
            continue
        header_end = _header_end(lines, start)
        hunks = []
        end = header_end
        while hunk_end := _hunk_end(lines, end):
            hunks.append(lines[end:hunk_end])
            end = hunk_end
        if hunks or line.startswith("diff --git "):  # A rename or a binary file has no hunks.
            yield _Section(range(start, end), lines[start:header_end], hunks)


def _header_end(lines: Sequence[str], at: int) -> int:
    """Return the position after the file's header that starts at `at`, which is `at` if there is none."""
    if lines[at].startswith("diff -"):
        at += 1
        while at < len(lines) and lines[at].startswith(_GIT_HEADERS):
            at += 1
    names_files = at + 1 < len(lines) and lines[at].startswith("--- ") and lines[at + 1].startswith("+++ ")
    return at + 2 if names_files else at


def _hunk_end(lines: Sequence[str], at: int) -> int | None:
    """Return the position after the hunk that starts at `at`, or None if none starts there."""
    if at >= len(lines):
        return None
    line = lines[at]
    if line.startswith("@@ ") and (sizes := _UNIFIED_HUNK.match(line)):
        return _unified_end(lines, at + 1, int(sizes["old"] or 1), int(sizes["new"] or 1))
    if line.startswith("@@@ -"):  # The combined diff of a merge.
        return _end_of_signed_lines(lines, at + 1, (" ", "+", "-", "\\"))
    if at + 1 < len(lines) and lines[at + 1].startswith(("< ", "> ")) and _PLAIN_HUNK.match(line):
        return _end_of_signed_lines(lines, at + 1, ("<", ">", "---", "\\"))
    return None


def _end_of_signed_lines(lines: Sequence[str], at: int, signs: tuple[str, ...]) -> int:
    while at < len(lines) and lines[at].startswith(signs):
        at += 1
    return at


def _unified_end(lines: Sequence[str], at: int, old: int, new: int) -> int:
    """Return the end of a hunk whose header promises `old` lines before the change and `new` after it."""
    while at < len(lines):
        sign = lines[at][:1] or " "  # Some programs strip the space from a blank line of context.
        if sign in " -":
            old -= 1
        if sign in " +":
            new -= 1
        if old < 0 or new < 0 or sign not in " +-\\":
            break
        at += 1
    return at


def _fold_if_generated(section: _Section, command: Command) -> FoldedDiff | None:
    """Return the one line for a lock file or generated file, unless it is short, in conflict or asked for."""
    if not section.header or not section.hunks or not section.hunks[0][0].startswith("@@ "):
        return None
    body = list(chain.from_iterable(section.hunks))
    has_conflict = any(line.startswith("<<<<<<< ", 1) for line in body)
    if has_conflict or sum(map(len, body)) < _LEAST_FOLDED_CHARACTERS:
        return None
    name = _file_name(section.header)
    if not is_lock_file(name) and not is_generated(name, section.hunks):
        return None
    if _names_file(command, name):
        return None
    header = section.header
    if header[0].startswith("diff --git "):  # That line has both paths already.
        header = [line for line in header if not line.startswith(("index ", "--- ", "+++ "))]
    if is_lock_file(name):
        return FoldedDiff(header, len(body), "lock file", package_changes(section.hunks))
    return FoldedDiff(header, len(body), "generated file")


def _file_name(header: Sequence[str]) -> str:
    """Return the name in the closing `+++ b/dir/name` line, or in the `---` line if the file was deleted."""
    paths = [line[len("+++ ") :].partition("\t")[0].strip('"\r') for line in header[-2:]]
    return basename(paths[0] if paths[-1] == "/dev/null" else paths[-1])


def _names_file(command: Command, name: str) -> bool:
    """Tell whether the command asks for a file of this name, as `git diff '*.lock'` does."""
    for part in command.parts:
        if part.runs("git", "add"):
            continue
        for pattern in map(basename, part.operands):
            if pattern != "*" and fnmatchcase(name, pattern):
                return True
    return False

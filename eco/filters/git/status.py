"""`git status`: its state lines and files as they are, without the advice."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from posixpath import basename, splitext

from eco.budget import Budget
from eco.marks import Gap
from eco.recogniser import Claim, Output, Rendering
from eco.shapes.folders import common_folder, fair_share
from eco.similarity.alike import Ignore, pattern_of
from eco.similarity.odd import odd_ones
from eco.text.pattern import Pattern

# For each kind of change under each heading. Both are judgements.
_MOST_FILES = 200
_MOST_ODD_FILES = 20

_CONFLICTS = "Unmerged paths:"
HEADINGS = (
    "Changes to be committed:",
    "Changes not staged for commit:",
    _CONFLICTS,
    "Untracked files:",
    "Ignored files:",
)

_ADVICE = Pattern(
    r"""(?x)
    [ ]{2} \(
    (?: use\ "git [ ]
        (?! [\w-]+ \ --continue | commit"\ to\ conclude )   # How to go on with a merge or rebase is state.
      | commit\ or\ discard\ the [ ]
    )
    .* \) $
    """
)
# nothing added to commit but untracked files present (use "git add" to track)
_VERDICT = Pattern(r'((?:no changes|nothing) added to commit[\w ]*) \(use "git add')
_FILE = Pattern(r"\t(?:(?P<kind>[a-z ]+): +)?(?P<path>.*)")  # modified:   src/a.py
_SHORT_FILE = Pattern(r"(?P<kind>[ MTADRC]{2}|\?\?|!!) (?P<path>.+)")  # ` M src/a.py`, but no `UU` conflict
_SHORT_CONFLICTS = ("AA ", "DD ")  # The two without a U.


def recognise_status(output: Output) -> Iterator[Claim]:
    """Claim each heading with its files, and drop the advice between them."""
    lines = output.lines
    only_asks = output.command.runs("git", "status") and not output.command.runs("git", "commit")
    ceremony = []
    section_end = 0
    for at, line in enumerate(lines):
        if at < section_end:
            continue
        if line in HEADINGS and (claim := _section(lines, at, output.budget)):
            section_end = claim.indices[-1] + 1
            yield claim
        elif _is_advice(line) or _is_blank_above_heading(lines, at):
            ceremony.append(at)
        elif line.startswith("no") and (verdict := _VERDICT.match(line)):
            # Below a list of files it says nothing new. After `git commit`, it is why that failed.
            follows_files = section_end > 0 and at == section_end
            yield Claim([at], Rendering([] if only_asks and follows_files else [verdict[1]]))
    yield Claim(ceremony, Rendering())


def recognise_short_status(output: Output) -> Iterator[Claim]:
    """Claim the files of `git status --short` if they are too many to show. Conflicts all stay."""
    if len(output.lines) <= output.budget.most_lines or not output.command.runs("git", "status"):
        return
    indices = []
    for at, line in enumerate(output.lines):
        if _SHORT_FILE.match(line) and line[:2].strip() and not line.startswith(_SHORT_CONFLICTS):
            indices.append(at)
    shown, gaps = _limited([output.lines[at] for at in indices], _SHORT_FILE, output.budget)
    if gaps:
        yield Claim(indices, Rendering([*shown, *gaps], [gap.summary for gap in gaps]))


def _is_advice(line: str) -> bool:
    return line.startswith("  (") and bool(_ADVICE.match(line))


def _is_blank_above_heading(lines: Sequence[str], at: int) -> bool:
    return not lines[at] and at + 1 < len(lines) and lines[at + 1] in HEADINGS


def _section(lines: Sequence[str], start: int, budget: Budget) -> Claim | None:
    """Claim the heading at `start` with its advice and files, or return None if it lists no file."""
    first_file = start + 1
    while first_file < len(lines) and _is_advice(lines[first_file]):
        first_file += 1
    end = first_file
    while end < len(lines) and lines[end].startswith("\t"):
        end += 1
    heading, files = lines[start], lines[first_file:end]
    if not files:
        return None
    if end < len(lines) and not lines[end]:
        end += 1
    if heading == _CONFLICTS:
        return Claim(range(start, end), Rendering([heading, *files]))
    shown, gaps = _limited(files, _FILE, budget)
    return Claim(range(start, end), Rendering([heading, *shown, *gaps], [gap.summary for gap in gaps]))


def _limited(files: Sequence[str], form: Pattern, budget: Budget) -> tuple[list[str], list[Gap]]:
    """Return the lines to show, and marks for the others. `form` finds a line's kind and path.

    Each kind of change has a limit of its own, so that a flood of modified files hides no deleted one.
    """
    paths_by_kind: dict[str, dict[int, str]] = defaultdict(dict)
    for at, line in enumerate(files):
        if file := form.match(line):
            paths_by_kind[file["kind"] or "files"][at] = file["path"]
    hidden: set[int] = set()
    gaps = []
    for kind, paths in paths_by_kind.items():
        kept = _worth_showing(list(paths.values()), budget)
        left_out = [at for place, at in enumerate(paths) if place not in kept]
        if left_out:
            folder = common_folder([paths[at] for at in left_out])
            place = f" in {folder}" if folder else ""
            gaps.append(Gap(len(left_out), "", f"more {kind.strip()}{place}"))
            hidden.update(left_out)
    return [line for at, line in enumerate(files) if at not in hidden], gaps


def _worth_showing(paths: Sequence[str], budget: Budget) -> set[int]:
    """Return the positions of a fair share of each folder's paths, and of those with an unusual name."""
    kept = set(fair_share(paths, budget.limit(_MOST_FILES, floor=10)))
    if len(kept) < len(paths):
        extensions = [splitext(path)[1] for path in paths]
        names = [pattern_of(basename(path), Ignore.NUMBERS) for path in paths]
        kept.update(odd_ones([extensions, names], most=_MOST_ODD_FILES))
    return kept

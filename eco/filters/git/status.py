"""The long form of `git status`: its state lines and files as they are, without the advice."""

from collections import Counter
from collections.abc import Iterator, Sequence

from eco.marks import Gap
from eco.recogniser import Claim, Output, Rendering
from eco.text.pattern import Pattern

MOST_FILES = 200
HEADINGS = (
    "Changes to be committed:",
    "Changes not staged for commit:",
    "Unmerged paths:",
    "Untracked files:",
    "Ignored files:",
)

# Advice on how to go on with a merge or rebase is state, and is not matched.
_ADVICE = Pattern(r'  \((?:use "git (?![\w-]+ --continue|commit" to conclude)|commit or discard the ).*\)$')
_VERDICT = Pattern(r'((?:no changes|nothing) added to commit[\w ]*) \(use "git add')
_CHANGE = Pattern(r"\t([a-z ]+): ")


def recognise_status(output: Output) -> Iterator[Claim]:
    lines, end, ceremony = output.lines, 0, []
    most = output.budget.limit(MOST_FILES, floor=10)
    only_status = output.command.runs("git", "status") and not output.command.runs("git", "commit")
    for index, line in enumerate(lines):
        if index < end:
            continue
        if line in HEADINGS and (claim := _section(lines, index, most)):
            end = claim.indices[-1] + 1
            yield claim
        elif _is_advice(line) or (not line and index + 1 < len(lines) and lines[index + 1] in HEADINGS):
            ceremony.append(index)
        elif line.startswith("no") and (verdict := _VERDICT.match(line)):
            # After `git commit`, this is the reason for the failure.
            yield Claim([index], Rendering([] if only_status and index == end > 0 else [verdict[1]]))
    yield Claim(ceremony, Rendering())


def _is_advice(line: str) -> bool:
    return line.startswith("  (") and bool(_ADVICE.match(line))


def _section(lines: Sequence[str], start: int, most: int) -> Claim | None:
    """Each kind of change has its own limit, so that a flood of one hides no other. Conflicts have none."""
    heading, end = lines[start], start + 1
    while end < len(lines) and _is_advice(lines[end]):
        end += 1
    counts: Counter[str] = Counter()
    shown = []
    while end < len(lines) and lines[end].startswith("\t"):
        kind = change[1] if (change := _CHANGE.match(lines[end])) else "files"
        counts[kind] += 1
        if counts[kind] <= most or heading == "Unmerged paths:":
            shown.append(lines[end])
        end += 1
    if not counts:
        return None
    if end < len(lines) and not lines[end]:
        end += 1
    cut = len(shown) < counts.total()
    gaps = [Gap(count - most, "", f"more {kind}") for kind, count in counts.items() if cut and count > most]
    return Claim(range(start, end), Rendering([heading, *shown, *gaps], [gap.summary for gap in gaps]))

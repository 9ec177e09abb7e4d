"""The long form of `git status`: its state lines as they are, and its files grouped by change."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from eco.filters.git.names import Names, quoted
from eco.pattern import Pattern
from eco.recogniser import Claim, Output, Rendering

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
_CHANGE = Pattern(r"\t([a-z ]+:) +(.+)")
_SUBMODULE_NOTES = (" content)", " commits)")


def recognise_status(output: Output) -> Iterator[Claim]:
    lines, end, ceremony = output.lines, 0, []
    only_status = output.command.runs("git", "status") and not output.command.runs("git", "commit")
    for index, line in enumerate(lines):
        if index < end:
            continue
        if line in HEADINGS and (claim := _section(lines, index)):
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


def _section(lines: Sequence[str], start: int) -> Claim | None:
    heading, end = lines[start], start + 1
    while end < len(lines) and _is_advice(lines[end]):
        end += 1
    groups = defaultdict(list)
    while end < len(lines) and lines[end].startswith("\t"):
        words, name = _entry(lines[end], has_change=not heading.endswith(" files:"))
        groups[words].append(name)
        end += 1
    if not groups:
        return None
    end += end < len(lines) and not lines[end]
    return Claim(range(start, end), Names(groups, None if "Unmerged" in heading else MOST_FILES, [heading]))


def _entry(line: str, *, has_change: bool) -> tuple[str, str]:
    if not has_change or not (change := _CHANGE.match(line)):
        return "", quoted(line[1:])
    kind, path = change.groups()
    if " -> " in path:
        old, _, new = path.partition(" -> ")
        return f" {kind} {quoted(old)} ->", quoted(new)
    return f" {kind}", path if path.endswith(_SUBMODULE_NOTES) else quoted(path)

"""The lists of files and refs that commit, merge, pull and fetch print."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby, takewhile

from eco.recogniser import Claim, Output, Rendering
from eco.selection.excerpt import selected
from eco.text.pattern import Pattern

MOST_NAMES = 30
CUES = (" create mode ", " delete mode ", "Auto-merging ", " * [new ", "Fast-forward\n", "Merge made by ")

_ENTRY = Pattern(
    r"(?P<words> (?:create|delete) mode \d{6}|Auto-merging) (?P<name>.+)"
    # * [new branch]      topic      -> origin/topic
    r"|(?P<words> \* \[new (?:branch|tag)\]) +(?P<remote>\S+) +-> (?P<name>(?:\S+/)?(?P=remote))$"
)
_STARTS = (" create ", " delete ", "Auto-merging ", " * [new ")
_CONFLICT = Pattern(r"CONFLICT \([\w/]+\): Merge conflict in (.+)")


def recognise_changes(output: Output) -> Iterator[Claim]:
    lines, most = output.lines, output.budget.limit(MOST_NAMES, floor=10)
    yield from _merged_files(output)
    # A rename or a conflict may stand inside a list, but any other line ends it.
    in_list = [line.startswith((*_STARTS, " rename ", " mode change ", "CONFLICT (")) for line in lines]
    for listed, run in groupby(range(len(lines)), in_list.__getitem__):
        if listed:
            yield from _regrouped({index: lines[index] for index in run}, most)


def _regrouped(run: dict[int, str], most: int) -> Iterator[Claim]:
    conflicted = {found[1] for line in run.values() if (found := _CONFLICT.match(line))}
    entries = {index: found for index, line in run.items() if (found := _ENTRY.match(line))}
    if len(entries) < 2 and not conflicted:
        return
    groups = defaultdict(list)
    for entry in entries.values():
        if entry["name"] not in conflicted:
            groups[entry["words"].removesuffix(" mode 100644")].append(_quoted(entry["name"]))
    shown, omitted = [], []
    for words, names in groups.items():
        more = [f"{len(names) - most} more"] if len(names) > most else []
        shown.append(" ".join([words, *names[:most], *(f"[+{note}]" for note in more)]))
        omitted += [f"{note} names after {words.strip()}" for note in more]
    yield Claim(list(entries), Rendering(shown, omitted))


def _quoted(path: str) -> str:
    """git quotes unusual characters itself, but not spaces."""
    return f'"{path}"' if " " in path and not path.startswith('"') else path


def _merged_files(output: Output) -> Iterator[Claim]:
    """The table of files after a merge, which nobody asked for."""
    lines = output.lines
    for start, line in enumerate(lines, 1):
        if line == "Fast-forward" or line.startswith("Merge made by "):
            table = list(takewhile(lambda at: " | " in lines[at], range(start, len(lines))))
            yield Claim(table, selected([lines[at] for at in table], output.budget.limit(400, floor=150)))

"""Lists of packages that installers print a line each."""

from collections import defaultdict
from collections.abc import Iterator

from eco.recogniser import Claim, Output, Rendering
from eco.text.pattern import Pattern

MOST_DEPENDENCIES = 30
LATEST_VERSIONS = 12

_SATISFIED = Pattern(
    r"Requirement already satisfied: (?<name>[\w.-]++)\S*+ in (?<folder>\S++)"
    r"(?: \(from (?<parent>.*)\))? \((?<version>\d[^ )]*+)\)$"
)
_OFFERED = Pattern(
    r"(.{0,40}Could not find a version that satisfies the requirement [^ =<>~]++[=<>~]*+(\d+\.\d+)?.*"
    r"\(from versions: )(.*)\)$"
)
_SET_UP = Pattern(r"Setting up ([\w.+-]++)(?::\w+)? \((\d\S*)\) \.\.\.$")
_PLANS = (
    "The following NEW packages will be installed:",
    "The following additional packages will be installed:",
)
_OFFERS = ("Suggested packages:", "Recommended packages:")
_SCRIPT = Pattern(r"> \S+@\d\S* [\w:-]+(?: /.*)?$")


def recognise_satisfied(output: Output) -> Iterator[Claim]:
    """pip's packages that needed no work: those asked for, or else those they depend on."""
    found = {
        index: match
        for index, line in enumerate(output.lines)
        if line.startswith("Requirement ") and (match := _SATISFIED.match(line))
    }
    if len(found) < 2:
        return
    asked = [match for match in found.values() if (match["parent"] or "-r ").startswith("-r ")]
    shown = asked or list(found.values())[: output.budget.limit(MOST_DEPENDENCIES, floor=10)]
    folders = defaultdict(list)
    for match in shown:
        folders[match["folder"]].append(f"{match['name']} {match['version']}")
    lines = [f"Requirement already satisfied in {at}: {', '.join(names)}" for at, names in folders.items()]
    if more := len(found) - len(shown):
        lines[-1] += f" [+{more} dependencies]"
    yield Claim(list(found), Rendering(lines, ["what required each package"]))


def recognise_offered(output: Output) -> Iterator[Claim]:
    """Of the versions that pip offers instead: the oldest, the latest, and those of the series asked for."""
    for index, line in enumerate(output.lines):
        if "(from versions: " in line and (found := _OFFERED.match(line)):
            opening, series, listed = found.groups()
            oldest, *versions = listed.split(", ")
            older, latest = versions[:-LATEST_VERSIONS], versions[-LATEST_VERSIONS:]
            near = [version for version in older if f"{version}.".startswith(f"{series}.")]
            if (more := len(older) - len(near)) > LATEST_VERSIONS:
                note = f"{more} more versions"
                shown = ", ".join([oldest, *near, *latest])
                yield Claim([index], Rendering([f"{opening}{shown} [+{note}])"], [note]))


def recognise_set_up(output: Output) -> Iterator[Claim]:
    """apt's packages on one line, and no plan where it was carried out."""
    lines = output.lines
    if any(line.startswith(("dpkg: ", "E: ")) for line in lines):
        return
    found = {
        index: match
        for index, line in enumerate(lines)
        if line.startswith("Setting up ") and (match := _SET_UP.match(line))
    }
    versions = [f"{match[1]} {match[2]}" for match in found.values()]
    yield Claim(list(found), Rendering([f"Setting up {', '.join(versions)}"]))
    names = {match[1] for match in found.values()}
    for start, line in enumerate(lines):
        if line in _PLANS or line in _OFFERS:
            end = next((at for at in range(start + 1, len(lines)) if lines[at][:2] != "  "), len(lines))
            if names and (line in _OFFERS or names.issuperset(" ".join(lines[start + 1 : end]).split())):
                yield Claim(range(start, end), Rendering())


def recognise_script_banner(output: Output) -> Iterator[Claim]:
    """npm's `> name@1.0.0 script`. Where there are several, they tell the sections apart."""
    banners = [at for at, line in enumerate(output.lines) if line.startswith("> ") and _SCRIPT.match(line)]
    if len(banners) == 1 and output.command.runs_any("npm", "pnpm"):
        yield Claim(banners, Rendering())

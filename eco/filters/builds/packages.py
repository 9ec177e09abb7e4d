"""The lists of packages that installers print. A long one keeps what was asked for, removals and problems."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise

from eco.filters.listings.search import is_searched
from eco.marks import Gap, Text
from eco.recogniser import Claim, Output, Rendering
from eco.text.pattern import Match, Pattern
from eco.text.severity import is_error

CUES = ("Setting up ", "\nInst ", "\n + ", "\n  + ", "info All dependencies")
APT_CUES = ("The following ", "Suggested packages:")

_FEW_DEPENDENCIES = 12
_FEW_PACKAGES = 40
_LATEST_VERSIONS = 12

_NAME, _VERSION = r"(?P<name>@?[\w./+-]++)", r"(?P<version>\d[^\s)]*+)"
_INSTALLED = Pattern(
    rf"(?P<apt>Setting up) {_NAME}(?::\w+)? \({_VERSION}\) \.\.\."
    rf"|Inst {_NAME}(?::\w+)? (?:\[\S+\] )?\({_VERSION} .*"  # apt-get --simulate
    rf"| \+ {_NAME}=={_VERSION}"  # uv
    rf"|  \+ {_NAME} ++{_VERSION} ++\S++ ++\S++ ++(?:\d+ ?[kMG]?B|Cached) *+"  # mamba
    rf"|[├└]─ {_NAME}@{_VERSION}"  # Yarn
)
_REMOVED = Pattern(r"(?m)^(?: ++-|\s*Successfully uninstalled) (?P<name>[\w.-]+?)(?:==| ++|-)\d")
_WORD = Pattern(r"@?[\w./+-]++")
_SATISFIED = Pattern(
    # Requirement already satisfied: idna>=2.5 in /venv/site-packages (from requests) (3.7)
    r"Requirement already satisfied: (?<name>[\w.-]++)\S*+ in (?<folder>\S++)"
    r"(?: \(from (?<parent>.*)\))? \((?<version>\d[^ )]*+)\)$"
)
_OFFERED = Pattern(
    r"(?P<opening>.{0,40}Could not find a version that satisfies the requirement "
    r"[^ =<>~]++[=<>~]*+(?P<series>\d+\.\d+)?.*\(from versions: )(?P<versions>.*)\)$"
)
_PIP_INSTALLED = "Successfully installed "
_APT_NEW = "The following NEW packages will be installed:"
_APT_UNUSED = "The following packages were automatically installed and are no longer required:"
_APT_ADVICE = (
    "The following additional packages will be installed:",
    "Suggested packages:",
    "Recommended packages:",
)
_SCRIPT = Pattern(r"> \S+@\d\S* [\w:-]+(?: /.*)?$")  # > shop@1.0.0 build


def recognise_installed(output: Output) -> Iterator[Claim]:
    """Packages that are printed a line each."""
    lines = output.lines
    found = {at: match for at, line in enumerate(lines) if (match := _INSTALLED.fullmatch(line))}
    if not found or is_searched(output):
        return
    # A package's line heads what its scripts print, so it stays above an error.
    spans = pairwise([*found, min(max(found) + 10, len(lines))])
    found = {at: found[at] for at, end in spans if not any(map(is_error, lines[at + 1 : end]))}
    wanted = _wanted([match["name"] for match in found.values()], output)
    kept = [match for match in found.values() if match["name"] in wanted]
    gaps = [Gap(len(found) - len(kept), "more package")] if len(kept) < len(found) else []
    if gaps or any(match["apt"] for match in kept):
        yield Claim(list(found), Rendering([*_listed(kept), *gaps], [gap.summary for gap in gaps]))


def _listed(packages: Sequence[Match]) -> list[str]:
    set_up = ", ".join(f"{match['name']} {match['version']}" for match in packages if match["apt"])
    others = list(dict.fromkeys(match[0] for match in packages if not match["apt"]))
    return [*others, f"Setting up {set_up}"] if set_up else others


def _wanted(names: Sequence[str], output: Output) -> set[str]:
    """All of a short list. Of a long one, the names in the command and those that replace another version."""
    named = set(_WORD.findall(_plain(output.command.text)))
    asked = {name for name in names if _plain(name) in named}
    if len(names) - len(asked) <= (_FEW_DEPENDENCIES if asked else _FEW_PACKAGES):
        return set(names)
    return asked | set(_REMOVED.findall("\n".join(output.lines)))


def _plain(name: str) -> str:
    return name.lower().replace("_", "-")


def recognise_pip_installed(output: Output) -> Iterator[Claim]:
    """`Successfully installed flask-3.1.3 click-8.5.1`. Only the last such line can be long and asked for."""
    for at in [at for at, line in enumerate(output.lines) if line.startswith(_PIP_INSTALLED)][-1:]:
        packages = {word.rpartition("-")[0]: word for word in output.lines[at].split()[2:]}
        wanted = _wanted(list(packages), output)
        kept = [word for name, word in packages.items() if name in wanted]
        if len(packages) > _FEW_PACKAGES and len(kept) < len(packages):
            gap = Gap(len(packages) - len(kept), "more package")
            line = (_PIP_INSTALLED + "".join(f"{word} " for word in kept), gap)
            yield Claim([at], Rendering([line], [gap.summary]))


def recognise_apt_plan(output: Output) -> Iterator[Claim]:
    """apt's lists of names. Those of upgrades and removals are left whole."""
    lines = output.lines
    done = {match["name"] for line in lines if (match := _INSTALLED.fullmatch(line))}
    for start, title in enumerate(lines):
        if title not in (_APT_NEW, _APT_UNUSED, *_APT_ADVICE):
            continue
        end = next((at for at in range(start + 1, len(lines)) if lines[at][:2] != "  "), len(lines))
        names = " ".join(lines[start + 1 : end]).split()
        if title in _APT_ADVICE or (title == _APT_NEW and done.issuperset(names)):
            yield Claim(range(start, end), Rendering())
        elif len(names) > (_FEW_PACKAGES if title == _APT_NEW else _FEW_DEPENDENCIES):
            gap = Gap(len(names), "package")
            yield Claim(range(start, end), Rendering([(title, " ", gap)], [gap.summary]))


def recognise_satisfied(output: Output) -> Iterator[Claim]:
    """pip's packages that needed no work: those asked for, or else those they depend on."""
    found = {at: match for at, line in enumerate(output.lines) if (match := _SATISFIED.match(line))}
    if len(found) < 2:
        return
    asked = [match for match in found.values() if (match["parent"] or "-r ").startswith("-r ")]
    shown = (asked or list(found.values()))[: output.budget.limit(_FEW_PACKAGES, floor=10)]
    folders = defaultdict(list)
    for match in shown:
        folders[match["folder"]].append(f"{match['name']} {match['version']}")
    lines: list[Text] = [
        f"Requirement already satisfied in {at}: {', '.join(names)}" for at, names in folders.items()
    ]
    if more := len(found) - len(shown):
        lines[-1] = (lines[-1], " ", Gap(more, "", "more"))
    yield Claim(list(found), Rendering(lines, ["what required each package"]))


def recognise_offered(output: Output) -> Iterator[Claim]:
    """Of the versions that pip offers instead: the oldest, the latest, and those of the series asked for."""
    for index, line in enumerate(output.lines):
        if "(from versions: " in line and (found := _OFFERED.match(line)):
            oldest, *versions = found["versions"].split(", ")
            older, latest = versions[:-_LATEST_VERSIONS], versions[-_LATEST_VERSIONS:]
            near = [version for version in older if f"{version}.".startswith(f"{found['series']}.")]
            if (more := len(older) - len(near)) > _LATEST_VERSIONS:
                gap = Gap(more, "more version")
                shown = ", ".join([oldest, *near, *latest])
                yield Claim([index], Rendering([(found["opening"], shown, " ", gap, ")")], [gap.summary]))


def recognise_script_banner(output: Output) -> Iterator[Claim]:
    """npm's `> name@1.0.0 script`. Where there are several, they tell the sections apart."""
    banners = [at for at, line in enumerate(output.lines) if line.startswith("> ") and _SCRIPT.match(line)]
    if len(banners) == 1 and output.command.runs_any("npm", "pnpm"):
        yield Claim(banners, Rendering())

"""The lists of packages that installers print.

A short list stays whole. A long one keeps the packages that the command names, those that replace another
version, and any that had a problem. For `pip install flask pandas ...`, that is:

    Successfully installed flask-3.1.3 pandas-2.3.0 [+58 more packages]
"""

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

# All of these are judgements.
_FEW_PACKAGES = 40
_FEW_DEPENDENCIES = 12  # Beside the packages that were asked for, others are of less interest.
_LATEST_VERSIONS = 12
_LINES_BELOW_LAST_PACKAGE = 10

_NAME = r"(?P<name>@?[\w./+-]++)"
_VERSION = r"(?P<version>\d[^\s)]*+)"
_INSTALLED = Pattern(
    rf"(?P<apt>Setting up) {_NAME}(?::\w+)? \({_VERSION}\) \.\.\."
    rf"|Inst {_NAME}(?::\w+)? (?:\[\S+\] )?\({_VERSION} .*"  # apt-get --simulate
    rf"| \+ {_NAME}=={_VERSION}"  # uv
    rf"|  \+ {_NAME} ++{_VERSION} ++\S++ ++\S++ ++(?:\d+ ?[kMG]?B|Cached) *+"  # mamba
    rf"|[├└]─ {_NAME}@{_VERSION}"  # Yarn
)
# ` - idna==3.6` from uv or mamba, and pip's `Successfully uninstalled idna-3.6`
_REMOVED = Pattern(r"(?m)^(?: ++-|\s*Successfully uninstalled) (?P<name>[\w.-]+?)(?:==| ++|-)\d")
_NAME_IN_COMMAND = Pattern(_NAME)
# Requirement already satisfied: idna>=2.5 in /venv/site-packages (from requests) (3.7)
_SATISFIED = Pattern(
    r"Requirement already satisfied: (?P<name>[\w.-]++)\S*+ in (?P<folder>\S++)"
    r"(?: \(from (?P<needed_by>.*)\))? \((?P<version>\d[^ )]*+)\)$"
)
# ERROR: Could not find a version that satisfies the requirement idna==2.99 (from versions: 0.2, 0.3)
_OFFERED = Pattern(
    r"(?P<opening>.{0,40}Could not find a version that satisfies the requirement "
    r"[^ =<>~]++[=<>~]*+(?P<series>\d+\.\d+)?.*\(from versions: )(?P<versions>.*)\)$"
)
_SCRIPT_BANNER = Pattern(r"> \S+@\d\S* [\w:-]+(?: /.*)?$")  # > shop@1.0.0 build

_PIP_INSTALLED = "Successfully installed "
_APT_NEW = "The following NEW packages will be installed:"
_APT_UNUSED = "The following packages were automatically installed and are no longer required:"
_APT_ADVICE = (
    "The following additional packages will be installed:",
    "Suggested packages:",
    "Recommended packages:",
)


def recognise_installed(output: Output) -> Iterator[Claim]:
    """Shorten a list that has a line for each package, as apt, uv, mamba and Yarn print."""
    packages = _find_installed(output.lines)
    if not packages or is_searched(output):
        return
    packages = _without_failed(packages, output.lines)
    wanted = _choose_names([match["name"] for match in packages.values()], output)
    kept = [match for match in packages.values() if match["name"] in wanted]
    if len(kept) < len(packages):
        gap = Gap(len(packages) - len(kept), "more package")
        yield Claim(list(packages), Rendering([*_write_installed(kept), gap], [gap.summary]))
    elif any(match["apt"] for match in kept):
        yield Claim(list(packages), Rendering(_write_installed(kept)))


def _find_installed(lines: Sequence[str]) -> dict[int, Match]:
    return {at: match for at, line in enumerate(lines) if (match := _INSTALLED.fullmatch(line))}


def _without_failed(packages: dict[int, Match], lines: Sequence[str]) -> dict[int, Match]:
    """Leave out each package with an error below it: its line must stay, to say whose error that is."""
    end = max(packages) + _LINES_BELOW_LAST_PACKAGE
    return {
        at: packages[at]
        for at, following in pairwise([*packages, end])
        if not any(map(is_error, lines[at + 1 : following]))
    }


def _write_installed(packages: Sequence[Match]) -> list[str]:
    """Return the packages' own lines, except that apt's `Setting up` lines become one."""
    lines = list(dict.fromkeys(match[0] for match in packages if not match["apt"]))
    set_up = [f"{match['name']} {match['version']}" for match in packages if match["apt"]]
    if set_up:
        lines.append(f"Setting up {', '.join(set_up)}")
    return lines


def _choose_names(names: Sequence[str], output: Output) -> set[str]:
    """Return all of a short list. Of a long one, return those in the command and those that were replaced."""
    in_command = set(_NAME_IN_COMMAND.findall(_normalise(output.command.text)))
    asked_for = {name for name in names if _normalise(name) in in_command}
    most_others = _FEW_DEPENDENCIES if asked_for else _FEW_PACKAGES
    if len(names) - len(asked_for) <= most_others:
        return set(names)
    return asked_for | set(_REMOVED.findall("\n".join(output.lines)))


def _normalise(name: str) -> str:
    """To an installer, `Flask_Login` and `flask-login` are one name."""
    return name.lower().replace("_", "-")


def recognise_pip_installed(output: Output) -> Iterator[Claim]:
    """Shorten the last `Successfully installed flask-3.1.3 ...`. An earlier one is of a build's own tools."""
    indices = [at for at, line in enumerate(output.lines) if line.startswith(_PIP_INSTALLED)]
    if not indices:
        return
    words = output.lines[indices[-1]].removeprefix(_PIP_INSTALLED).split()
    with_version = {word.rpartition("-")[0]: word for word in words}
    wanted = _choose_names(list(with_version), output)
    kept = [word for name, word in with_version.items() if name in wanted]
    if len(with_version) > _FEW_PACKAGES and len(kept) < len(with_version):
        gap = Gap(len(with_version) - len(kept), "more package")
        start = _PIP_INSTALLED + "".join(f"{word} " for word in kept)
        yield Claim(indices[-1:], Rendering([(start, gap)], [gap.summary]))


def recognise_apt_plan(output: Output) -> Iterator[Claim]:
    """Drop or count the names that apt lists before it acts. Upgrades and removals are left whole."""
    lines = output.lines
    installed = {match["name"] for match in _find_installed(lines).values()}
    for start, title in enumerate(lines):
        if title not in (_APT_NEW, _APT_UNUSED, *_APT_ADVICE):
            continue
        end = start + 1
        while end < len(lines) and lines[end].startswith("  "):
            end += 1
        names = " ".join(lines[start + 1 : end]).split()
        is_listed_again_below = title == _APT_NEW and installed.issuperset(names)
        most_names = _FEW_PACKAGES if title == _APT_NEW else _FEW_DEPENDENCIES
        if title in _APT_ADVICE or is_listed_again_below:
            yield Claim(range(start, end), Rendering())
        elif len(names) > most_names:
            gap = Gap(len(names), "package")
            yield Claim(range(start, end), Rendering([(title, " ", gap)], [gap.summary]))


def recognise_satisfied(output: Output) -> Iterator[Claim]:
    """Make one line of pip's packages that needed no work. Dependencies are named only if no others are."""
    found = {at: match for at, line in enumerate(output.lines) if (match := _SATISFIED.match(line))}
    if len(found) < 2:
        return
    packages = list(found.values())
    asked_for = [match for match in packages if not _is_dependency(match)]
    shown = (asked_for or packages)[: output.budget.limit(_FEW_PACKAGES, floor=10)]
    names_in = defaultdict(list)
    for match in shown:
        names_in[match["folder"]].append(f"{match['name']} {match['version']}")
    lines: list[Text] = [
        f"Requirement already satisfied in {folder}: {', '.join(names)}" for folder, names in names_in.items()
    ]
    if len(shown) < len(packages):
        lines[-1] = (lines[-1], " ", Gap(len(packages) - len(shown), "", "more"))
    yield Claim(list(found), Rendering(lines, ["what required each package"]))


def _is_dependency(satisfied: Match) -> bool:
    """Tell whether another package needed it, and not the command or a file such as `-r requirements.txt`."""
    needed_by = satisfied["needed_by"]
    return bool(needed_by) and not needed_by.startswith("-r ")


def recognise_offered(output: Output) -> Iterator[Claim]:
    """Of the versions that pip offers instead, keep the oldest, the latest and the series asked for."""
    for index, line in enumerate(output.lines):
        match = "(from versions: " in line and _OFFERED.match(line)
        if not match:
            continue
        oldest, *versions = match["versions"].split(", ")
        older, latest = versions[:-_LATEST_VERSIONS], versions[-_LATEST_VERSIONS:]
        # With the dots, the series 2.1 has 2.1 and 2.1.4 in it, but not 2.10.
        in_series = [version for version in older if f"{version}.".startswith(f"{match['series']}.")]
        gap = Gap(len(older) - len(in_series), "more version")
        if gap.count > _LATEST_VERSIONS:
            shown = ", ".join([oldest, *in_series, *latest])
            yield Claim([index], Rendering([(match["opening"], shown, " ", gap, ")")], [gap.summary]))


def recognise_script_banner(output: Output) -> Iterator[Claim]:
    """Drop npm's `> name@1.0.0 script`, unless there are several to tell the scripts' outputs apart."""
    lines = output.lines
    banners = [at for at, line in enumerate(lines) if line.startswith("> ") and _SCRIPT_BANNER.match(line)]
    if len(banners) == 1 and output.command.runs_any("npm", "pnpm"):
        yield Claim(banners, Rendering())

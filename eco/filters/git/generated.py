"""Files that tools write, and what a lock file's diff does to its packages."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise

from eco.text.pattern import Pattern

Hunks = Sequence[Sequence[str]]

_LOCK_ENDINGS = (".lock", ".lockfile", "-lock.json", "-lock.yaml", ".lock.json", ".lock.hcl")
_LOCK_NAMES = ("go.sum", "go.work.sum", "npm-shrinkwrap.json", "Package.resolved")
_GENERATED_ENDINGS = (".min.js", ".min.css", ".js.map", ".css.map", "_pb2.py", "_pb2_grpc.py", ".pb.go")
_BANNER = Pattern(r"[ +-](?://|#|/?\*) *(?:Code generated .*DO NOT EDIT|@generated\b)")
_BANNER_WITHIN_LINES = 5  # It may follow a few lines of licence or build tags. A judgement.
_TOP_OF_FILE = Pattern(r"@@ -[01]\b")

_NAME = Pattern(
    r' *+"(?:[^"]*/)?node_modules/(?P<name>[^"]++)": \{'  # "node_modules/ms": {
    r'| *+"?name"?(?::| =) "(?P<name>[^"]++)"'  # name = "ms"
    r'|"?(?P<name>@?[\w./-]++)@.*:$'  # ms@^2.1:
)
_VERSION = Pattern(r' *+"?version"?(?::| =)? "?(v?\d[^" ,]*+)')  # "version": "2.1.3"
_NAME_AND_VERSION = Pattern(
    r"(?P<name>\S++) (?P<version>v[^ /]++) h1:"  # go.sum
    r"|    (?P<name>[\w.-]++) \((?P<version>\d[^)]*+)\)$"  # Gemfile.lock
    r"|  '?/?(?P<name>@?[\w./-]++)@(?P<version>\d[^(:']*+)'?:$"  # pnpm-lock.yaml
)


def is_lock_file(name: str) -> bool:
    return name in _LOCK_NAMES or name.endswith(_LOCK_ENDINGS)


def is_generated(name: str, hunks: Hunks) -> bool:
    """Tell whether a tool wrote the file, by its name or by a banner at its top that the diff shows."""
    if name.endswith(_GENERATED_ENDINGS):
        return True
    ranges, *lines = hunks[0][: _BANNER_WITHIN_LINES + 1]
    return bool(_TOP_OF_FILE.match(ranges)) and any(map(_BANNER.match, lines))


def package_changes(hunks: Hunks) -> list[str]:
    """Return what a lock file's diff does: `ms 2.1.2 -> 2.1.3` first, then `-left 1.0`, then `+right 2.0`."""
    old, new = _versions(hunks, "-"), _versions(hunks, "+")
    changed, removed, added = [], [], []
    for name in old | new:
        before = "/".join(sorted(old[name] - new[name]))
        after = "/".join(sorted(new[name] - old[name]))
        if before and after:
            changed.append(f"{name} {before} -> {after}")
        elif before:
            removed.append(f"-{name} {before}")
        elif after:
            added.append(f"+{name} {after}")
    return changed + removed + added


def _versions(hunks: Hunks, sign: str) -> dict[str, set[str]]:
    """Return each package's versions in the old file, for the sign "-", or in the new one, for "+"."""
    versions = defaultdict(set)
    for hunk in hunks:
        lines = [line[1:].rstrip() for line in hunk if line.startswith((sign, " "))]
        for name, version in _packages(lines):
            versions[name].add(version)
    return versions


def _packages(lines: list[str]) -> Iterator[tuple[str, str]]:
    """Yield each name and version, whether the lock file gives them on one line or on two."""
    for previous, line in pairwise(["", *lines]):
        if "version" in line and (version := _VERSION.match(line)):
            if name := _NAME.match(previous):
                yield name["name"].rpartition("node_modules/")[2], version[1]
        elif both := _NAME_AND_VERSION.match(line):
            yield both["name"], both["version"]

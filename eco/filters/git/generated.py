"""Files that tools write, and what a lock file's diff does to its packages."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from eco.text.pattern import Pattern

Hunks = Sequence[Sequence[str]]

_LOCK_ENDINGS = (".lock", ".lockfile", "-lock.json", "-lock.yaml", ".lock.json", ".lock.hcl")
_LOCK_NAMES = ("go.sum", "go.work.sum", "npm-shrinkwrap.json", "Package.resolved")
_GENERATED_ENDINGS = (".min.js", ".min.css", ".js.map", ".css.map", "_pb2.py", "_pb2_grpc.py", ".pb.go")
_BANNER = Pattern(r"[ +-](?://|#|/?\*) *(?:Code generated .*DO NOT EDIT|@generated\b)")
_TOP_OF_FILE = Pattern(r"@@ -[01]\b")

_NAME = Pattern(
    r' *+"(?:[^"]*/)?node_modules/(?P<name>[^"]++)": \{'  # "node_modules/ms": {
    r'| *+"?name"?(?::| =) "(?P<name>[^"]++)"'  # name = "ms"
    r'|"?(?P<name>@?[\w./-]++)@.*:$'  # ms@^2.1:
)
_VERSION = Pattern(r' *+"?version"?(?::| =)? "?(v?\d[^" ,]*+)')  # "version": "2.1.3"
_BOTH = Pattern(
    r"(?P<name>\S++) (?P<version>v[^ /]++) h1:"  # go.sum
    r"|    (?P<name>[\w.-]++) \((?P<version>\d[^)]*+)\)$"  # Gemfile.lock
    r"|  '?/?(?P<name>@?[\w./-]++)@(?P<version>\d[^(:']*+)'?:$"  # pnpm-lock.yaml
)


def is_lock_file(name: str) -> bool:
    return name in _LOCK_NAMES or name.endswith(_LOCK_ENDINGS)


def is_generated(name: str, hunks: Hunks) -> bool:
    top = hunks[0][1:6] if _TOP_OF_FILE.match(hunks[0][0]) else ()
    return name.endswith(_GENERATED_ENDINGS) or any(map(_BANNER.match, top))


def package_changes(hunks: Hunks) -> list[str]:
    """Changed versions, then removals, then additions."""
    old, new = _versions(hunks, "-"), _versions(hunks, "+")
    changed, removed, added = [], [], []
    for name in old | new:
        before, after = "/".join(sorted(old[name] - new[name])), "/".join(sorted(new[name] - old[name]))
        if before and after:
            changed.append(f"{name} {before} -> {after}")
        elif before:
            removed.append(f"-{name} {before}")
        elif after:
            added.append(f"+{name} {after}")
    return changed + removed + added


def _versions(hunks: Hunks, side: str) -> dict[str, set[str]]:
    versions = defaultdict(set)
    for hunk in hunks:
        for name, version in _packages([line[1:].rstrip() for line in hunk if line.startswith((side, " "))]):
            versions[name].add(version)
    return versions


def _packages(lines: list[str]) -> Iterator[tuple[str, str]]:
    for previous, line in zip(["", *lines], lines, strict=False):
        if "version" in line and (version := _VERSION.match(line)):
            if name := _NAME.match(previous):
                yield name["name"].rpartition("node_modules/")[2], version[1]
        elif both := _BOTH.match(line):
            yield both["name"], both["version"]

"""The files that deny rules cover: by the name that a call gives, by where it leads, and by links to them."""

import os
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from agent_server.permissions.files.disk import walk
from agent_server.permissions.rules import Rule
from tools.paths import is_within, resolved

# Looking for links may take one part in this many of the time, so a large project is not walked each call.
_REUSE_FACTOR = 20


class DeniedFiles:
    def __init__(self, rules: Sequence[Rule], working_folders: Sequence[Path], *, writing: bool) -> None:
        self.rules = [rule for rule in rules if rule.paths and rule.writes == writing]
        self._folders = working_folders
        self._writing = writing
        self._targets: dict[str, Rule] = {}
        self._fresh_until = 0.0

    def rule_for(self, path: Path) -> Rule | None:
        if not self.rules:
            return None
        name, target = os.path.normpath(path), os.path.realpath(path)
        return self.rule_for_resolved(target) or (self._rule_naming(name) if name != target else None)

    def rule_for_resolved(self, path: str) -> Rule | None:
        for target, rule in self._link_targets().items():
            if f"{path}/".startswith(f"{target}/"):
                return rule
        return self._rule_naming(path)

    def existing(self) -> Iterator[Path]:
        """Those in the working folders and where the rules start. A folder stands for all that is in it."""
        if not self.rules:
            return
        yield from map(Path, filter(os.path.exists, self._link_targets()))
        starts = {start for rule in self.rules if rule.paths for start in rule.paths.starts} - {Path("/")}
        places = {*self._folders, *(start for start in starts if start == resolved(start))}
        for place in sorted(filter(os.path.exists, places)):
            if self._rule_naming(str(place)):
                yield place
            elif not is_within(place, places - {place}):
                entries = walk(place, lambda folder: not self._rule_naming(folder.path))
                yield from (Path(e.path) for e in entries if not e.is_symlink() and self._rule_naming(e.path))

    def _rule_naming(self, path: str) -> Rule | None:
        return next((rule for rule in self.rules if rule.covers_path(path, writing=self._writing)), None)

    def _link_targets(self) -> dict[str, Rule]:
        if (started := time.monotonic()) > self._fresh_until:
            self._targets = dict(self._find_link_targets())
            self._fresh_until = time.monotonic() + (time.monotonic() - started) * _REUSE_FACTOR
        return self._targets

    def _find_link_targets(self) -> Iterator[tuple[str, Rule]]:
        for folder in self._folders:
            for entry in walk(folder):
                if entry.is_symlink() and (rule := self._rule_naming(entry.path)):
                    target = resolved(Path(entry.path))
                    # Denying `.venv/**` or `node_modules/**` is not denying the system's python or a package.
                    is_incidental = self._rule_naming(os.path.dirname(entry.path)) and not (
                        os.path.isfile(target) and is_within(target, self._folders)
                    )
                    if not is_incidental:
                        yield str(target), rule

"""The files that deny rules cover: by the name that a call gives, by where it leads, and by links to them.

With the rule `Read(.env)` and a link `.env -> config/local`, all of these are denied:

    .env            by its name
    config/local    as the target of a link with a denied name
    alias           if it is a link to either

The second takes a walk of the working folders, to find the links.
"""

import os
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from agent_server.permissions.files.disk import walk
from agent_server.permissions.rules import Rule
from tools.paths import is_within, resolved

# A walk's result is reused for this many times as long as the walk took. A judgement: so a small project is
# walked for nearly every call, and a large one never takes more than a twentieth of the time.
_REUSE_FACTOR = 20


class DeniedFiles:
    """The files that may not be read or, with `writing`, those that may not be changed."""

    def __init__(self, rules: Sequence[Rule], working_folders: Sequence[Path], *, writing: bool) -> None:
        self.rules = [rule for rule in rules if rule.paths and rule.writes == writing]
        self._folders = working_folders
        self._writing = writing
        self._targets: dict[str, Rule] = {}
        self._targets_fresh_until = 0.0

    def rule_for(self, path: Path) -> Rule | None:
        """Return a rule that denies an absolute path, as it is written or where it leads."""
        if not self.rules:
            return None
        written, target = os.path.normpath(path), os.path.realpath(path)
        if rule := self.rule_for_resolved(target):
            return rule
        return self._rule_naming(written) if written != target else None

    def rule_for_resolved(self, path: str) -> Rule | None:
        """Return a rule that denies a path which holds no symlink."""
        for target, rule in self._link_targets().items():
            if f"{path}/".startswith(f"{target}/"):
                return rule
        return self._rule_naming(path)

    def existing(self) -> Iterator[Path]:
        """Yield the denied files that exist, in the working folders and where the rules' patterns start.

        A denied folder is yielded alone, and stands for all that is in it.
        """
        if not self.rules:
            return
        for target in self._link_targets():
            if os.path.exists(target):
                yield Path(target)

        places = self._places_to_look()
        for place in sorted(filter(os.path.exists, places)):
            if self._rule_naming(str(place)):
                yield place
            elif not is_within(place, places - {place}):  # Otherwise the outer place's walk covers it.
                yield from self._find_denied_in(place)

    def _places_to_look(self) -> set[Path]:
        """Return the working folders and the rules' starts. The root is left out, as it is too large."""
        places = set(self._folders)
        for rule in self.rules:
            starts = rule.paths.starts if rule.paths else ()
            places.update(start for start in starts if start != Path("/") and start == resolved(start))
        return places

    def _find_denied_in(self, folder: Path) -> Iterator[Path]:
        for entry in walk(folder, enters=lambda inner: not self._rule_naming(inner.path)):
            if not entry.is_symlink() and self._rule_naming(entry.path):
                yield Path(entry.path)

    def _rule_naming(self, path: str) -> Rule | None:
        """Return the first rule whose pattern matches the text of a path. The disk is not looked at."""
        for rule in self.rules:
            if rule.covers_path(path, writing=self._writing):
                return rule
        return None

    def _link_targets(self) -> dict[str, Rule]:
        """Return where each link with a denied name leads, as of the last walk."""
        started = time.monotonic()
        if started > self._targets_fresh_until:
            self._targets = dict(self._find_link_targets())
            finished = time.monotonic()
            self._targets_fresh_until = finished + (finished - started) * _REUSE_FACTOR
        return self._targets

    def _find_link_targets(self) -> Iterator[tuple[str, Rule]]:
        for folder in self._folders:
            for entry in walk(folder):
                rule = self._rule_naming(entry.path) if entry.is_symlink() else None
                if rule and self._is_target_meant(entry.path):
                    yield os.path.realpath(entry.path), rule

    def _is_target_meant(self, link: str) -> bool:
        """Say whether the writer of a rule that covers a link would want its target denied too.

        Denying `.venv/**` is not denying the system's python, to which a link in there leads. So a link that
        is only denied with its whole folder passes that on only to a file of the project.
        """
        if not self._rule_naming(os.path.dirname(link)):
            return True
        target = resolved(link)
        return os.path.isfile(target) and is_within(target, self._folders)

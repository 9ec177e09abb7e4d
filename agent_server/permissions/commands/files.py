"""Applies the policy for files to the files that a command names, reads and changes."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from agent_server.permissions.commands.parts import git_folder, sets_git_config, shows_git_remotes
from agent_server.permissions.commands.paths import CommandPaths
from agent_server.permissions.commands.plain_reads import Reading
from agent_server.permissions.files.policy import FilePolicy
from agent_server.permissions.files.tracked import find_git_config, list_untracked
from agent_server.permissions.verdict import Allowed, Denied, MustAsk
from eco.command.parse import Part
from protocol.commands import Mode
from tools.paths import is_within, resolved

_TOO_MUCH = "it would search too many files to check for denied and secret ones"
_WAY_OUT = "use the Grep tool, which leaves those out, or narrow the search"


class CommandFiles:
    """Each check returns its objection, or None if it has none."""

    def __init__(self, paths: CommandPaths, policy: FilePolicy) -> None:
        self._paths = paths
        self._policy = policy
        self._parts = list(dict.fromkeys(paths.command.parts))

    def check_deny_rules(self) -> Denied | None:
        """Refuse a command that names, writes or redirects a denied file."""
        for path, writing in self._touched():
            if denial := self._policy.denial(path, writing=writing):
                return denial
        return None

    def check_inside_folders(self) -> Denied | None:
        """Refuse a command that reaches a denied file through its folder: `grep -r x .` or `rm -r src`."""
        if self._policy.unreadable.rules and self._paths.searches_too_much():
            return Denied(f"{_TOO_MUCH}; {_WAY_OUT}")
        for part in self._parts:
            if denial := self._check_searched_files(part) or self._check_removed_folders(part):
                return denial
        return None

    def _check_searched_files(self, part: Part) -> Denied | None:
        unreadable = self._policy.unreadable
        if not unreadable.rules:
            return None
        for file in self._paths.searched(part):
            if rule := unreadable.rule_for_resolved(file):
                return Denied(f"it would search {file}, which the deny rule {rule.text} hides; {_WAY_OUT}")
        return None

    def _check_removed_folders(self, part: Part) -> Denied | None:
        if part.program not in ("rm", "mv"):
            return None
        changed = self._paths.changed(part)
        folders = [resolved(path) for path in changed if os.path.isdir(path) and not os.path.islink(path)]
        if not folders:
            return None
        for path in self._policy.unwritable.existing():
            if is_within(path, folders):
                return self._policy.denial(path, writing=True)
        return None

    def check_protected(self) -> MustAsk | None:
        """Ask about a command that may change a file which runs later, such as a git hook."""
        if any(map(sets_git_config, self._parts)):
            return MustAsk("git's config can start programs")
        suspects = self.written()
        for part in self._parts:
            if self._paths.readings(part):
                continue
            # Any other program that is given a file of git's may change it.
            for path in self._paths.named(part):
                is_pattern = "*" in str(path)  # find . -not -path './.git/*'
                if ".git" in path.parent.parts and not is_pattern:
                    suspects.append(path)
        for path in dict.fromkeys(suspects):
            if question := self._policy.protection(path):
                return question
        return None

    def check_secrets(self) -> MustAsk | None:
        """Ask about a command that may show a secret file, by its name or in a search."""
        if secrets := self.secrets_opened():
            return MustAsk(f"{min(secrets)} may hold secrets")
        searched = (file for part in self._parts for file in self._paths.searched(part))
        suspects = map(Path, self._policy.secrets.suspects_among(searched))
        if secrets := self._policy.secrets_among(suspects):
            return MustAsk(
                f"it would search {min(secrets)}, which may hold secrets (the Grep tool would not)"
            )
        if self._paths.searches_too_much():
            return MustAsk(_TOO_MUCH)
        return None

    def check_staged_secrets(self, parts: Sequence[Part]) -> MustAsk | None:
        """Ask about a `git add` that would take in a secret file, which would then count as a shared one."""
        for part in parts:
            adds_only_changes = part.argv[2:3] in (("-u",), ("--update",))
            if not part.runs("git", "add") or adds_only_changes:
                continue
            operands = part.operands[part.operands.index("add") + 1 :]
            pathspecs = operands or [":/"]  # `git add -A` takes the whole repository.
            for folder in self._paths.folders.of(part):
                if secrets := self._policy.secrets_among(
                    list_untracked(folder / git_folder(part), pathspecs)
                ):
                    return MustAsk(f"it would add {min(secrets)} to git, and that file may hold secrets")
        return None

    def check_redirections(self, mode: Mode) -> str | None:
        """Return why a redirection needs a question: it is judged as a Read or a Write of its file."""
        for target, paths, writing in self._paths.redirections():
            if paths is None:
                return f"it cannot be told where {target.text[:200]} leads"
            judge = self._policy.judge_write if writing else self._policy.judge_read
            for path in paths:
                verdict = judge(path, mode)
                if not isinstance(verdict, Allowed):
                    return verdict.reason
        return None

    def may_read_unasked(self, reading: Reading, targets: list[Path]) -> bool:
        """Say whether all the resolved paths of a plain read lie where the Read tool would not ask."""
        for target in targets:
            if not self._policy.is_readable(target) or self._policy.denial(target, writing=False):
                return False
        if reading.descends and not reading.shows_content:  # `find` would list what is in a denied folder.
            denied_folders = filter(os.path.isdir, self._policy.unreadable.existing())
            return not any(is_within(folder, targets) for folder in denied_folders)
        return True

    def secrets_opened(self) -> set[Path]:
        """Return the secret files that the command names or redirects from. Searches do not count."""
        opened: list[Path] = []
        for redirection in self._paths.redirections():
            if redirection.paths and not redirection.writing:
                opened += redirection.paths
        for part in self._parts:
            if shows_git_remotes(part):
                opened += filter(None, map(find_git_config, self._paths.folders.of(part)))
            readings = self._paths.readings(part)
            if readings is None:
                opened += self._paths.named(part)
            else:
                opened += [path for reading in readings if reading.shows_content for path in reading.paths]
        return self._policy.secrets_among(opened)

    def written(self) -> list[Path]:
        """Return the paths that the command would write or remove, as far as its text shows."""
        return [path for path, writing in self._touched() if writing]

    def _touched(self) -> Iterator[tuple[Path, bool]]:
        """Yield each path that the command may read or write, and whether it would write."""
        for part in self._parts:
            for path in self._paths.named(part):
                yield path, False
            for path in self._paths.changed(part):
                yield path, True
        for redirection in self._paths.redirections():
            for path in redirection.paths or ():
                yield path, redirection.writing

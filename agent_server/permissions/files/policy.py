"""The verdict on reading or changing one file."""

import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from agent_server.permissions.files.denied import DeniedFiles
from agent_server.permissions.files.disk import changed_at
from agent_server.permissions.files.protected import is_protected
from agent_server.permissions.files.secrets import SecretFiles
from agent_server.permissions.rules import Rule
from agent_server.permissions.verdict import PLANNING, Allowed, Denied, MustAsk, Verdict, denied_by
from protocol.commands import Mode
from tools.paths import is_within, resolved


class FilePolicy:
    """Judges files for one session. Each path that it is given is absolute, and may hold symlinks.

    `denial` applies the deny rules, and callers ask it first. The `judge_` methods apply everything else.
    """

    def __init__(self, root: Path, saved_outputs: Path, settings_file: Path) -> None:
        self.folders = [resolved(root)]
        """The working folders: the project, and each folder that the user has added."""
        self.saved_outputs = resolved(saved_outputs)
        self.sandbox_tmp = self.saved_outputs.parent / "tmp"
        """What the sandbox shows as /tmp. It is in the session's folder, so it lasts as long."""
        self.readable_folders = [self.saved_outputs, self.sandbox_tmp]
        """Further folders that are read unasked."""
        self.settings_file = resolved(settings_file)
        self.allow: Sequence[Rule] = ()
        self.secrets = SecretFiles()
        self._adopted: dict[Path, int] = {}
        self.deny([])

    def deny(self, rules: Sequence[Rule]) -> None:
        """Replace the deny rules."""
        self.unreadable = DeniedFiles(rules, self.folders, writing=False)
        self.unwritable = DeniedFiles(rules, self.folders, writing=True)

    def denial(self, path: Path, *, writing: bool) -> Denied | None:
        """Return the refusal if a deny rule covers the path. Saved output can always be read."""
        denied_files = self.unwritable if writing else self.unreadable
        rule = denied_files.rule_for(path)
        if rule is None:
            return None
        if not writing and resolved(path).is_relative_to(self.saved_outputs):
            return None
        return denied_by(rule.text)

    def judge_read(self, path: Path, mode: Mode) -> Verdict:
        """Decide whether showing a file needs a question. Deny rules are not checked here."""
        if mode is Mode.BYPASS:
            return Allowed()
        target = resolved(path)
        if self.secrets_among([path]):
            return MustAsk(f"{path} may hold secrets", rule_for("Read", target))
        if self.is_readable(target):
            return Allowed()
        return MustAsk(f"{target} is outside the working folders", rule_for("Read", target))

    def judge_write(self, path: Path, mode: Mode, *, whole_tool: bool = False) -> Verdict:
        """Decide whether a file may be changed. Deny rules are not checked here.

        `whole_tool` says that a rule without a path, such as `Edit`, allows the tool that would write.
        """
        if mode is Mode.PLAN:
            return PLANNING
        if mode is Mode.BYPASS:
            return Allowed()
        target = resolved(path)
        if question := self.protection(path):
            return question
        if self.secrets_among([path]):  # An edit's result shows some of the file.
            return MustAsk(f"{path} may hold secrets", rule_for("Edit", target))
        is_scratch = mode is Mode.SANDBOX and target.is_relative_to(self.sandbox_tmp)
        if is_scratch or self._is_allowed(target, writing=True):
            return Allowed()
        if not is_within(target, self.folders):
            return MustAsk(f"{target} is outside the working folders", rule_for("Edit", target))
        if whole_tool or mode in (Mode.ACCEPT_EDITS, Mode.SANDBOX):
            return Allowed()
        return MustAsk(f"no rule allows changing {target}", ("Edit", "Write"))

    def is_readable(self, target: Path) -> bool:
        """Say whether a resolved path lies where reads need no question."""
        folders = self.folders + self.readable_folders
        return is_within(target, folders) or self._is_allowed(target, writing=False)

    def protection(self, path: Path) -> MustAsk | None:
        """Return a question if the file would run later or grant permissions, as a git hook does."""
        if resolved(path).is_relative_to(self.sandbox_tmp):
            return None
        if is_protected(path, self.settings_file, self.folders):
            return MustAsk(f"{resolved(path)} can start programs or grant permissions")
        return None

    def secrets_among(self, paths: Iterable[Path]) -> set[Path]:
        """Return the secret files among the paths, less those that have been opened to the agent.

        A rule that starts inside a credential store, such as `Read(~/.kube/**)`, opens that much of it.
        """
        starts = (start for rule in self.allow if rule.paths for start in rule.paths.starts)
        opened_stores = [start for start in starts if self.secrets.is_in_store(start)]
        secrets = self.secrets.among(paths, opened_stores)
        return {path for path in secrets if not self.is_opened(resolved(path))}

    def is_opened(self, secret: Path) -> bool:
        """Say whether a secret file is the agent's own, or an allow rule names it.

        `Read(.env)` and `Read(*.pem)` name files. `Read(src/**)` only happens to cover some.
        """
        if is_within(secret, (self.saved_outputs, self.sandbox_tmp)):
            return True
        if self.is_adopted(secret):
            return True
        for rule in self.allow:
            is_about_names = rule.file_name.strip("*") != ""
            if rule.paths and is_about_names:
                covers_its_folder = rule.paths.covers(str(secret.parent))
                if rule.paths.covers(str(secret)) and not covers_its_folder:
                    return True
        return False

    def adopt(self, path: Path) -> None:
        """Record that the agent made a file, which then counts as no secret until it changes again."""
        if not path.is_symlink():
            self._adopted[resolved(path)] = changed_at(path)

    def is_adopted(self, target: Path) -> bool:
        return target in self._adopted and self._adopted[target] == changed_at(target)

    def add_folder(self, folder: str) -> None:
        """Add a working folder. A relative path starts at the project."""
        self.folders.append(resolved(self.folders[0] / os.path.expanduser(folder)))

    def _is_allowed(self, target: Path, *, writing: bool) -> bool:
        return any(rule.covers_path(str(target), writing=writing) for rule in self.allow)


def rule_for(tool: str, path: Path) -> tuple[str, ...]:
    """Build the rule that covers just this file, such as `Read(//etc/hosts)`."""
    escaped = re.sub(r"[\\*?\[{($]", r"\\\g<0>", str(path))
    return (f"{tool}(/{escaped})",)

"""Looks at the disk before, during and after sandboxed commands, and works out what they may have changed.

The kernel does not say who wrote a file. A change counts as the user's if no command could have made it: none
was running, the file was read-only to all that were, or all their processes have slept since the last look.
"""

import os
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path

from agent_server.paths import xdg_folder
from agent_server.permissions.files.disk import changed_at
from agent_server.permissions.files.policy import FilePolicy
from agent_server.permissions.files.protected import named_by_git
from agent_server.permissions.files.repositories import controls_of
from agent_server.permissions.files.secrets import without_logins
from agent_server.permissions.sandbox.git import use as git_use
from agent_server.permissions.sandbox.git.checkouts import Checkouts
from agent_server.permissions.sandbox.git.config import (
    ConfigDrafts,
    is_being_copied,
    read_plain_file,
    rewrite_in_place,
    unlink_copied_config,
)
from agent_server.permissions.sandbox.git.leftovers import HeadMoves
from agent_server.permissions.sandbox.journal import Journal, Reach
from agent_server.permissions.sandbox.secrets import SecretsInView, values_in
from agent_server.permissions.sandbox.stored import ProjectRecord
from agent_server.permissions.sandbox.survey import FolderFindings, SandboxSurvey
from agent_server.permissions.sandbox.versions import FileCopy
from agent_server.permissions.sandbox.view import MachineView, with_links
from agent_server.permissions.sandbox.watch import Doubt, RunsLaterWatch
from agent_server.settings import SandboxSettings
from eco.command.parse import parse_command
from tools.paths import is_within, resolved
from tools.process.activity import Activity, read_activity
from tools.process.holder import Holder
from tools.process.mounts import ROOT, SandboxPlan
from tools.process.sandbox import SandboxedCommand

_MOST_NEW_SECRETS = 50  # Whose text is kept out of the output. A person saves one or two; more are generated.


@dataclass(eq=False)
class Writer:
    """A command of which a process may be alive."""

    command: SandboxedCommand
    plan: SandboxPlan
    mounts: dict[Path, int]
    """The inode under each mount that still holds. Replacing a file from outside drops its mount."""
    head_moves: list[HeadMoves] = field(default_factory=list)
    cleanup: ExitStack = field(default_factory=ExitStack)
    is_reviewed: bool = False
    """Whether it has been over for a whole inspection, and now stands only for what it left running."""

    @classmethod
    def starting(cls, command: SandboxedCommand, plan: SandboxPlan) -> "Writer":
        return cls(
            command, plan, {path: _inode(path) for path in (*plan.read_only, *plan.hidden, *plan.links)}
        )

    @classmethod
    def of_reach(cls, reach: Reach) -> "Writer":
        command = SandboxedCommand(os.fsdecode(reach.command), ROOT, opened=reach.opened, is_over=True)
        return cls(command, SandboxPlan(writable=reach.writable), reach.mounts, is_reviewed=reach.is_reviewed)

    @property
    def reach(self) -> Reach:
        text = self.command.text.encode(errors="replace")
        return Reach(text, self.command.opened, self.plan.writable, self.mounts, self.is_reviewed)

    def holding_mounts(self) -> dict[Path, int]:
        return {path: inode for path, inode in self.mounts.items() if _inode(path) == inode}

    def can_write(self, path: Path) -> bool:
        return is_within(path, self.plan.writable) and self.mounts.keys().isdisjoint((path, *path.parents))


class Inspector:
    def __init__(self, files: FilePolicy, settings: SandboxSettings, folder: Path) -> None:
        record = ProjectRecord(files.folders[0])
        self.extra_folders = [resolved(os.path.expanduser(name)) for name in settings.writable]
        self.checkouts = Checkouts(files.folders, record)
        self.drafts = ConfigDrafts(folder / "drafts")
        self.secrets = SecretsInView(files, record)
        self.watch = RunsLaterWatch(self.checkouts, record, folder / "held")
        self.writers: list[Writer] = []
        self.findings = FolderFindings()
        self.denied: list[Path] = []
        """What the `Read` deny rules cover."""
        self.watched: list[Path] = []
        """The files and folders that run later, less git's own. Some do not exist."""
        self._files = files
        self._view = MachineView([*files.folders, *self.extra_folders])
        self._survey = SandboxSurvey(files.secrets)
        self._named_by_git = cache(lambda work_tree, config_version: list(named_by_git(work_tree)))
        self._reached: set[Path] = set()
        self._holder: Holder | None = None
        self._activity: Activity | None = None
        """As it was before the last inspection began."""

    def project_paths(self) -> list[Path]:
        """All that some command may write."""
        paths = [*self._files.folders, *self.extra_folders]
        for checkout in self.checkouts.around_working_folders():
            paths += [checkout.work_tree, checkout.common_folder]
        return paths

    def granted_paths(self) -> list[Path]:
        """What Read opens unasked elsewhere: the folders of skills, and what an allow rule covers whole."""
        files = self._files
        paths = [
            path for path in files.readable_folders if path not in (files.saved_outputs, files.sandbox_tmp)
        ]
        for rule in files.allow:
            for start in sorted(rule.paths.starts - {ROOT}) if rule.paths else ():
                # A link in the project must not widen what is shown.
                if rule.covers_path(str(start), writing=False) and resolved(start) == start:
                    paths.append(start)
        return with_links(paths)

    def shown_paths(self) -> list[Path]:
        elsewhere = [self._files.saved_outputs, *self.granted_paths(), *self.checkouts.needed_elsewhere()]
        return [*self._view.readable, *self.project_paths(), *elsewhere]

    def hidden_in_project(self) -> list[Path]:
        starts = tuple(f"{path}/" for path in self.project_paths())
        return [
            path
            for path in dict.fromkeys([*self.secrets.hidden, *self.denied])
            if str(path).startswith(starts)
        ]

    def drafted_configs(self) -> list[Path]:
        """The configs of the user's repositories. A submodule's is only watched, unless it holds a login."""
        configs = []
        for checkout in self.checkouts.users:
            config = checkout.common_folder / "config"
            content = read_plain_file(config) if is_within(config, self.project_paths()) else None
            is_submodule = (
                "modules" in checkout.common_folder.parts[1:] and checkout.common_folder.name != ".git"
            )
            if content is not None and (not is_submodule or without_logins(content) != content):
                configs.append(config)
        return list(dict.fromkeys(configs))

    def inspect(self, holder: Holder | None, *, only_urgent: bool = False) -> list[Doubt]:
        """Returns what needs the user's word. Only git's own settings cannot wait for a command to end."""
        self._holder = holder
        # Noted first: what happens during the inspection may change something after it was looked at.
        ended = [writer for writer in self.writers if writer.command.is_over]
        has_orphans = bool(ended and holder and holder.has_orphans())
        mounts = {writer: writer.holding_mounts() for writer in self.writers}
        activity = self._read_activity()
        for writer in ended:
            writer.cleanup.close()

        self._survey_folders()
        self._update_secrets()
        doubts = self._find_doubts(only_urgent=only_urgent)
        self._activity = activity
        for writer, holding in mounts.items():
            writer.mounts = holding
        if not only_urgent:
            self._retire(ended, has_orphans)
        return doubts

    def journal(self, doubts: Iterable[Doubt]) -> Journal:
        """Returns what `resume` needs. `doubts` are those that await an answer."""
        return Journal(
            folders=list(self._files.folders),
            extra_folders=self.extra_folders,
            saved_outputs=self._files.saved_outputs,
            settings_file=self._files.settings_file,
            reaches=[writer.reach for writer in self.writers],
            watch=self.watch.state(),
            reached=self._reached,
            tips=[(checkout, history.tips) for checkout, history in self.checkouts.users.items()],
            held_back=[doubt for doubt in doubts if doubt.is_held_back],
        )

    def resume(self, journal: Journal) -> list[Doubt]:
        """Makes the inspection that a killed session would have made next."""
        self.extra_folders = journal.extra_folders
        self.writers = list(map(Writer.of_reach, journal.reaches))
        self.watch.restore(journal.watch)
        self._reached = journal.reached
        for checkout, tips in journal.tips:
            self.checkouts.users[checkout] = self.checkouts.new_history(checkout)
            self.checkouts.users[checkout].tips = tips
        self._survey_folders()
        return self._find_doubts(only_urgent=False)

    def _find_doubts(self, *, only_urgent: bool) -> list[Doubt]:
        project = self.project_paths()
        work_trees = [path for path in self.findings.checkouts if is_within(path, project)]
        self.checkouts.update(work_trees, self._is_within_reach)
        for checkout in self.checkouts.agents:
            if is_within(checkout.common_folder, project):
                unlink_copied_config(checkout.common_folder)
        has_fetched = any(git_use.only_fetches(parse_command(command.text)) for command in self._commands())
        for checkout, history in self.checkouts.users.items():
            may_be_agents = partial(self._is_within_reach, checkout.common_folder)
            history.update(may_be_agents=may_be_agents, has_fetched=has_fetched)

        doubts = self.watch.git_doubts(self._git_controls(project), self._may_be_agents)
        if only_urgent:
            self.watch.glance([*self._named_files(project), *self._reached], self._may_be_agents)
            return doubts
        return [*doubts, *self._merge_drafts(), *self._compare_files(project)]

    def _commands(self) -> list[SandboxedCommand]:
        return [writer.command for writer in self.writers if not writer.is_reviewed]

    def _may_be_agents(self, path: Path) -> bool:
        is_approved = any(is_within(path, command.opened) for command in self._commands())
        return not is_approved and self._is_within_reach(path)

    def _is_within_reach(self, path: Path) -> bool:
        """Whether a command could have written it since the last inspection. Ask after reading the file."""
        return any(writer.can_write(path) for writer in self.writers) and not self._has_slept()

    def _has_slept(self) -> bool:
        """Whether nothing in the sandbox has run from before the last inspection until now."""
        if self._activity is not None and self._activity != self._read_activity():
            self._activity = None
        return self._activity is not None

    def _read_activity(self) -> Activity | None:
        launchers = [writer.command.launcher for writer in self.writers]
        if not self._holder or not launchers or None in launchers:
            return None
        return read_activity(self._holder.pid, filter(None, launchers))

    def _survey_folders(self) -> None:
        project = self.project_paths()
        roots = [*project, *self.granted_paths(), *self._view.search_paths]
        roots = [root for root in roots if root.name != ".git" and not os.path.islink(root)]
        self.findings = self._survey.of(roots, always_listed=self._files.folders)
        self.denied = [resolved(path) for path in self._files.unreadable.existing()]

    def _update_secrets(self) -> None:
        project = self.project_paths()
        # Where git's config gets no draft, one that holds a login is hidden like any secret file.
        elsewhere = [*self.checkouts.needed_elsewhere(), *(path / ".git" for path in self.findings.checkouts)]
        configs = [folder / "config" for folder in elsewhere if not is_within(folder, project)]
        suspects = [*self.findings.suspects, *configs]
        changed, saved = self.secrets.update(suspects, self._commands(), self._has_slept)
        if not self.writers or not changed:
            return
        for writer in self.writers:
            for path in changed[:_MOST_NEW_SECRETS]:
                if path not in writer.command.opened:
                    writer.command.secrets |= values_in(path)
        # Only the user can have replaced a hidden file. Any other new one may be a command's own, and in use.
        users = set(changed).intersection(*(writer.plan.hidden for writer in self.writers)).union(saved)
        users.difference_update(*(command.opened for command in self._commands()))
        if self._holder and users:
            self._holder.hide_from_running(sorted(users))

    def _git_controls(self, project: list[Path]) -> list[Path]:
        folders = [checkout.common_folder for checkout in self.checkouts.all]
        folders += self.findings.bare_repositories
        reachable = [*project, self._files.sandbox_tmp]
        controls: list[Path] = []
        for folder in set(folders):
            if is_within(folder, reachable):
                controls += controls_of(folder)
        return [control for control in controls if not is_being_copied(control)]

    def _merge_drafts(self) -> list[Doubt]:
        doubts = []
        for config, edit in self.drafts.take_edits().items():
            current = read_plain_file(config)
            if current is None:
                continue
            harmless = edit.apply(current, harmless_only=True)
            rewrite_in_place(config, harmless)
            self.watch.accept([config])
            before = self.watch.trusted.get(config)
            if before and not edit.is_harmless:
                after = FileCopy.of_content(edit.apply(current, harmless_only=False), before.mode)
                doubts += [Doubt(config, before, after, is_held_back=True)] if after != before else []
        return doubts

    def _named_files(self, project: list[Path]) -> list[Path]:
        """Returns the files and folders that are watched for their names."""
        own_settings = [self._files.settings_file, resolved(xdg_folder("XDG_CONFIG_HOME", ".config"))]
        paths = (*own_settings, *self.findings.runs_later)
        return [path for path in paths if self._is_watched(path, project)]

    def _compare_files(self, project: list[Path]) -> list[Doubt]:
        named = self._named_files(project)
        doubts = self.watch.doubts([*named, *self._reached], self._may_be_agents)

        # What a trusted link or git's config leads to is watched from now on, as it is now.
        reached = set(self.watch.link_targets())
        for checkout in self.checkouts.users:
            config_version = changed_at(checkout.common_folder / "config")
            reached.update(self._named_by_git(checkout.work_tree, config_version))
        reached = {path for path in reached if self._is_watched(path, project)}
        self.watch.accept(path for path in reached - self._reached if not is_within(path, named))
        self._reached = reached
        self.watched = [*named, *sorted(reached)]
        return doubts

    def _is_watched(self, path: Path, project: list[Path]) -> bool:
        if not is_within(path, project) or any(is_within(folder, [path]) for folder in project):
            return False
        # A clone that the agent made brings its own such files, which run only if the user goes there.
        return self.checkouts.holding(path) not in self.checkouts.agents

    def _retire(self, ended: Iterable[Writer], has_orphans: bool) -> None:
        """A process that was left behind may be any ended command's, so those stay on while there is one."""
        for writer in ended:
            is_repeat = any(other.is_reviewed and other.plan == writer.plan for other in self.writers)
            if not has_orphans or (is_repeat and not writer.is_reviewed):
                self.writers.remove(writer)
            writer.is_reviewed = True


def _inode(path: Path) -> int:
    with suppress(OSError):
        return os.lstat(path).st_ino
    return 0

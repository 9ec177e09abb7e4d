"""The mode, the rules and the working folders of one session. Its subagents share them."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import assert_never

from msgspec.structs import replace

from agent_server.errors import UsageError
from agent_server.permissions.approvals import Approvals
from agent_server.permissions.commands.policy import CommandCheck
from agent_server.permissions.files.policy import FilePolicy, rule_for
from agent_server.permissions.rules import Rule, split_listed
from agent_server.permissions.verdict import PLANNING, Allowed, Denied, MustAsk, Verdict, denied_by
from protocol.commands import Allow, Mode
from tools.base import Access, Harmless, ReadsPath, RunsCommand, Unknown, WritesPath
from tools.bash.tool import BASH
from tools.paths import is_within, resolved
from tools.process.holder import sandbox_problem

_MOST_NAMED = 8  # Files in one question.


class Policy:
    """Gives the verdict on each call. Deny rules come first, then the mode and the allow rules."""

    def __init__(self, root: Path, saved_outputs: Path, settings_file: Path, initial: Allow) -> None:
        self.mode = Mode.DEFAULT
        self.on_mode_set: Callable[[], None] = lambda: None
        self.sandbox_has_network = False
        """Whether the settings give every sandboxed command the network."""
        self.files = FilePolicy(root, saved_outputs, settings_file)
        self.approvals = Approvals(root)
        self._root = resolved(root)
        self._allow_rule = cache(partial(Rule, root=self._root, denies=False))
        self._session_allow: list[Rule] = []
        self._deny: list[Rule] = []
        # Only these are split: a rule for one very command may hold any text.
        self.update(replace(initial, allow_rules=tuple(split_listed(initial.allow_rules))))

    def update(self, change: Allow) -> str | None:
        """Apply a new mode, rules and folders. Return a warning if the rules could not be stored.

        Raises UsageError for a change that cannot be used, and then changes nothing.
        """
        deny = [Rule(text, self._root, denies=True) for text in split_listed(change.deny_rules)]
        allow = list(map(self._allow_rule, change.allow_rules))
        self.set_mode(change.mode or self.mode)
        self._deny += deny
        self.files.deny(self._deny)
        for folder in change.folders:
            self.files.add_folder(folder)
        warning = None
        if change.lasting and allow:
            try:
                self.approvals.add(change.allow_rules)
                allow = []  # So that removing them from the store is enough.
            except UsageError as error:
                warning = f"The approval holds for this session only, as {error}"
        self._session_allow += allow
        self._load_allow_rules()
        return warning

    def set_mode(self, mode: Mode) -> None:
        if mode is Mode.SANDBOX and (problem := sandbox_problem()):
            raise UsageError(f"sandbox mode cannot start: {problem}")
        self.mode = mode
        self.on_mode_set()

    def let_read(self, folder: Path) -> None:
        """Let a folder be read unasked. Deny rules and secret files still count in it."""
        self.files.readable_folders.append(resolved(folder))

    def offers(self, tool: str) -> bool:
        return not any(rule.covers_tool(tool) for rule in self._deny)

    def deny_misspelt(self, mcp_tools: Sequence[str]) -> list[str]:
        """Deny each MCP tool that a deny rule names but for a slip, and return a notice for each.

        A misspelt built-in tool stops the start, but MCP tools are known too late for that.
        """
        notices = []
        for rule in list(self._deny):
            meant = rule.nearest_mcp_name(mcp_tools)
            if meant and not any(other.text == meant for other in self._deny):
                self._deny.append(Rule(meant, self._root, denies=True))
                notices.append(
                    f"The deny rule {rule.text} covers no tool, so {meant} is denied in its place."
                )
        return notices

    def may_read(self, path: Path) -> bool:
        """Say whether a file is covered by no `Read` deny rule."""
        return not self.files.denial(path, writing=False)

    def may_include(self, path: Path) -> bool:
        """Say whether a file may reach the model with no call to ask about, as instructions do."""
        return self.may_read(path) and not self.files.secrets_among([path])

    def reads_unasked(self, path: Path) -> bool:
        return self.may_read(path) and isinstance(self.files.judge_read(path, self.mode), Allowed)

    def secrets_among(self, paths: Iterable[Path]) -> set[Path]:
        """Return the files whose content must not be shown without a question."""
        return set() if self.mode is Mode.BYPASS else self.files.secrets_among(paths)

    def only_reads(self, access: Access, cwd: Path) -> bool:
        if isinstance(access, RunsCommand):
            return not access.is_input and self._check(access, cwd).only_reads()
        return isinstance(access, Harmless | ReadsPath)

    def denial(self, tool: str, access: Access, cwd: Path) -> Denied | None:
        """Check a call against the deny rules alone, which hold in every mode and whoever asks."""
        tools = (tool, BASH.name) if isinstance(access, RunsCommand) else (tool,)
        for rule in self._deny:
            if any(map(rule.covers_tool, tools)):
                return denied_by(rule.text)
        match access:
            case ReadsPath(path):
                return self.files.denial(path, writing=False)
            case WritesPath(path):
                # What an edit reports, and whether it matches, tell what the file holds.
                as_read = self.files.denial(path, writing=False) if os.path.exists(path) else None
                return self.files.denial(path, writing=True) or as_read
            case RunsCommand():
                confined = self.mode is Mode.SANDBOX and not access.outside_sandbox
                return self._check(access, cwd).denial(confined=confined)
        return None

    def denial_unasked(self, tool: str, access: Access, cwd: Path) -> Denied | None:
        """Check the deny rules for a call that no question can follow, such as a frontend's own.

        A command that hides what it runs would be asked about. Here it is denied if it holds a rule's words.
        """
        denied = self.denial(tool, access, cwd)
        if not denied and isinstance(access, RunsCommand):
            return self._check(access, cwd).denial_by_name()
        return denied

    def judge(self, tool: str, access: Access, cwd: Path) -> Verdict:
        if denied := self.denial(tool, access, cwd):
            return denied
        allow = self._load_allow_rules()
        whole_tool = any(rule.covers_tool(tool) for rule in allow)
        match access:
            case Harmless():
                return Allowed()
            case ReadsPath(path):
                return self.files.judge_read(path, self.mode)
            case WritesPath(path):
                return self.files.judge_write(path, self.mode, whole_tool=whole_tool)
            case RunsCommand() if self.mode is Mode.SANDBOX:
                return self._judge_in_sandbox(access, cwd, allow)
            case RunsCommand(is_input=True):
                return self._judge_input(access, cwd, allow)
            case RunsCommand():
                return self._check(access, cwd).judge(allow, whole_tool=whole_tool)
            case Unknown():
                if self.mode is Mode.PLAN:
                    return PLANNING
                is_allowed = whole_tool or self.mode is Mode.BYPASS
                return Allowed() if is_allowed else MustAsk(f"no rule allows {tool}", (tool,))
            case _:
                assert_never(access)

    def _judge_in_sandbox(self, access: RunsCommand, cwd: Path, allow: list[Rule]) -> Verdict:
        """A command asks only for what the sandbox would keep from it, and for all of that at once."""
        if access.outside_sandbox:
            return MustAsk("it would run outside the sandbox")
        check = self._check(access, cwd)
        wants_network = access.network and not self.sandbox_has_network
        if access.is_input:
            return (
                self._judge_input(access, cwd, allow) if wants_network else check.judge([], whole_tool=True)
            )

        if wants_network:
            allows_every_command = any(rule.covers_tool(BASH.name) for rule in allow)
            verdict = check.judge_network(allow, whole_tool=allows_every_command)
        else:
            verdict = check.judge(allow, whole_tool=True)
        questions = list(self._questions_about_files(check))
        if isinstance(verdict, MustAsk):
            lead = "it needs the network, and " if wants_network else ""
            questions.insert(0, replace(verdict, reason=lead + verdict.reason))
        if not questions or isinstance(verdict, Denied):
            return verdict
        return MustAsk(
            "; ".join(question.reason for question in questions),
            tuple(rule for question in questions for rule in question.suggested_rules),
            tuple(path for question in questions for path in question.opens),
        )

    def _questions_about_files(self, check: CommandCheck) -> Iterator[MustAsk]:
        """Asking first keeps a command from going on without a file that it names."""
        written = check.written()
        secrets = sorted(set(map(resolved, check.secrets_opened() | self.files.secrets_among(written))))
        # Of a repository's config, commands get a copy without its logins.
        secrets = [path for path in secrets if ".git" not in path.parts]
        if secrets:
            names = ", ".join(map(str, secrets[:_MOST_NAMED]))
            rules = tuple(rule for path in secrets for rule in rule_for("Read", path))
            yield MustAsk(
                f"it names {names}, which the sandbox hides as it may hold secrets", rules, (*secrets,)
            )
        for path in dict.fromkeys(written):
            # The rest of a git folder is git's everyday work, and its config is reviewed setting by setting.
            is_gits_work = ".git" in path.parts and "hooks" not in path.parts
            is_writable = is_within(resolved(path), self.files.folders)
            if is_writable and not is_gits_work and (question := self.files.protection(path)):
                yield replace(question, opens=(resolved(path),))

    def _judge_input(self, access: RunsCommand, cwd: Path, allow: list[Rule]) -> Verdict:
        """Judge input for a background job. That may be a shell, so it asks unless any command may run."""
        if self.mode is Mode.PLAN:
            return PLANNING
        if self.mode is Mode.BYPASS or any(rule.covers_tool(BASH.name) for rule in allow):
            return self._check(access, cwd).judge([], whole_tool=True)
        return MustAsk("input to a running command may make it do anything")

    def _check(self, access: RunsCommand, cwd: Path) -> CommandCheck:
        return CommandCheck(access.command, cwd, self.files, self._deny, self.mode)

    def _load_allow_rules(self) -> list[Rule]:
        rules = list(self._session_allow)
        with suppress(UsageError):  # A damaged store grants nothing, and `/permissions` says why.
            rules += list(map(self._allow_rule, self.approvals.read()))
        self.files.allow = rules
        return rules

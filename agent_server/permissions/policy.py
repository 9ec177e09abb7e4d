"""The mode, the rules and the working folders of one session. Its subagents share them."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import assert_never

from agent_server.permissions import shell
from agent_server.permissions.rules import Rule, exact_command_rule, parse_rules
from agent_server.permissions.verdict import Allowed, Denied, MustAsk, Verdict
from eco.command.parse import Command, Part, parse_command
from protocol.commands import Allow, Mode
from tools.base import Access, Harmless, ReadsPath, RunsCommand, Unknown, WritesPath

_PLANNING = Denied("the session is in plan mode, which only reads files; describe what you would do instead")


class Policy:
    def __init__(self, root: Path, saved_outputs: Path, settings_file: Path, initial: Allow) -> None:
        self.mode = Mode.DEFAULT
        self._root = root
        self._saved = _resolved(saved_outputs)
        self._settings_file = _resolved(settings_file)
        self._folders = [root]
        self._allow: list[Rule] = []
        self._deny: list[Rule] = []
        self.update(initial)

    def update(self, change: Allow) -> None:
        deny = parse_rules(change.deny_rules, self._root, denies=True)
        self._allow += parse_rules(change.allow_rules, self._root, denies=False)
        self._deny += deny
        self._folders += [_resolved(self._root / os.path.expanduser(folder)) for folder in change.folders]
        self.mode = change.mode or self.mode

    def offers(self, tool: str) -> bool:
        return not any(rule.covers_tool(tool) for rule in self._deny)

    def may_read(self, path: Path) -> bool:
        return not self._path_denial([path], writing=False)

    def denial(self, tool: str, access: Access, cwd: Path) -> Denied | None:
        """The deny rules alone. They hold in every mode, whoever asks."""
        if denied := _denied_by(rule for rule in self._deny if rule.covers_tool(tool)):
            return denied
        if isinstance(access, ReadsPath | WritesPath):
            return self._path_denial([access.path], writing=isinstance(access, WritesPath))
        if isinstance(access, RunsCommand) and self._deny:
            return self._command_denial(parse_command(access.command), cwd)
        return None

    def denial_unasked(self, tool: str, access: Access, cwd: Path) -> Denied | None:
        """Where nobody is asked, a command that hides what it runs may not name what is denied."""
        denied = self.denial(tool, access, cwd)
        if denied or not (self._deny and isinstance(access, RunsCommand)):
            return denied
        named = [rule for rule in self._deny if rule.is_named_in(access.command)]
        return _denied_by(named) if named and self._is_hidden(parse_command(access.command)) else None

    def judge(self, tool: str, access: Access, cwd: Path) -> Verdict:
        return self.denial(tool, access, cwd) or self._judge(tool, access, cwd)

    def _judge(self, tool: str, access: Access, cwd: Path) -> Verdict:
        whole_tool = any(rule.covers_tool(tool) for rule in self._allow)
        match access:
            case Harmless():
                return Allowed()
            case ReadsPath(path):
                return self._judge_read(path)
            case WritesPath(path):
                return self._judge_write(path, whole_tool)
            case RunsCommand(command):
                return self._judge_command(command, cwd, whole_tool)
            case Unknown():
                if self.mode is Mode.PLAN:
                    return _PLANNING
                return (
                    Allowed()
                    if whole_tool or self.mode is Mode.BYPASS
                    else MustAsk(f"no rule allows {tool}", (tool,))
                )
            case _:
                assert_never(access)

    def _judge_read(self, path: Path) -> Verdict:
        if self._is_inside(path) or path.is_relative_to(self._saved) or self._is_allowed(path, writing=False):
            return Allowed()
        return MustAsk(f"{path} is outside the working folders", _rule_for("Read", path))

    def _judge_write(self, path: Path, whole_tool: bool = False) -> Verdict:
        if self.mode is Mode.PLAN:
            return _PLANNING
        if self.mode is not Mode.BYPASS and (
            ".git" in map(str.lower, path.parts) or path == self._settings_file
        ):
            return MustAsk(f"{path} can start programs or grant permissions")
        if self._is_allowed(path, writing=True):
            return Allowed()
        if not self._is_inside(path):
            return MustAsk(f"{path} is outside the working folders", _rule_for("Edit", path))
        accepted = whole_tool or self.mode is Mode.ACCEPT_EDITS
        return Allowed() if accepted else MustAsk(f"no rule allows changing {path}", ("Edit", "Write"))

    def _judge_command(self, text: str, cwd: Path, whole_tool: bool) -> Verdict:
        unrestricted = (whole_tool or self.mode is Mode.BYPASS) and self.mode is not Mode.PLAN
        if unrestricted and not any(rule.tool == "bash" for rule in self._deny):
            return Allowed()
        command = parse_command(text)
        hidden = self._is_hidden(command)
        parts = shell.beyond_saved_output(command, self._saved, cwd)
        if self.mode is Mode.PLAN:
            return _PLANNING if parts or hidden else Allowed()
        if any(rule.is_exactly(text) for rule in self._allow):
            return Allowed()
        exact = (exact_command_rule(text),)
        if hidden:
            return MustAsk("the rules cannot be checked, as the command hides what it runs", exact)
        if unrestricted:
            return Allowed()
        if reason := self._redirect_to_ask(command, cwd):
            return MustAsk(reason, exact)
        unallowed = [
            part
            for part in parts
            if (words := shell.allowable_words(part))
            and not any(rule.covers_words(words) for rule in self._allow)
        ]
        if not unallowed:
            return Allowed()
        first = " ".join(shell.allowable_words(unallowed[0]))
        return MustAsk(f"no rule allows `{first[:200]}`", shell.rules_for_always(command, unallowed))

    def _is_hidden(self, command: Command) -> bool:
        return shell.hides_what_it_runs(command) or any(map(self._may_be_denied, command.parts))

    def _may_be_denied(self, part: Part) -> bool:
        unexpanded = shell.unexpanded(part)
        forms = shell.deniable_forms(part) if unexpanded else ()
        return any(rule.may_cover_words(form, unexpanded) for form in forms for rule in self._deny)

    def _redirect_to_ask(self, command: Command, cwd: Path) -> str | None:
        folders = shell.directories(command, cwd)
        for target, writing in shell.redirections(command):
            if (paths := shell.paths_of(target, folders)) is None:
                return f"it cannot be told where {target.text[:200]} leads"
            for verdict in map(self._judge_write if writing else self._judge_read, paths):
                if not isinstance(verdict, Allowed):
                    return verdict.reason
        return None

    def _command_denial(self, command: Command, cwd: Path) -> Denied | None:
        forms = [form for part in command.parts for form in shell.deniable_forms(part)]
        denied = _denied_by(
            r for r in self._deny if r.covers_line(command.text) or any(map(r.covers_words, forms))
        )
        if denied or not any(rule.content and rule.tool != "bash" for rule in self._deny):
            return denied
        folders = shell.directories(command, cwd) or [cwd]
        arguments = dict.fromkeys((word, False) for part in command.parts for word in part.words[1:])
        for word, writing in (*arguments, *shell.redirections(command)):
            if denied := self._path_denial(shell.paths_of(word, folders) or [], writing=writing):
                return denied
        return None

    def _path_denial(self, paths: Sequence[Path], *, writing: bool) -> Denied | None:
        return _denied_by(
            rule for rule in self._deny for path in paths if rule.covers_path(path, writing=writing)
        )

    def _is_inside(self, path: Path) -> bool:
        return any(map(path.is_relative_to, self._folders))

    def _is_allowed(self, path: Path, *, writing: bool) -> bool:
        return self.mode is Mode.BYPASS or any(
            rule.covers_path(path, writing=writing) for rule in self._allow
        )


def _denied_by(rules: Iterable[Rule]) -> Denied | None:
    return next((Denied(f"the deny rule {rule.text} forbids it") for rule in rules), None)


def _rule_for(tool: str, path: Path) -> tuple[str, ...]:
    """None for a name that a rule would take as a pattern."""
    return () if {"*", "?"} & set(str(path)) else (f"{tool}(/{path})",)


def _resolved(path: Path) -> Path:
    return Path(os.path.realpath(path))

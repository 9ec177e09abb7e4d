"""The verdict on one shell command.

A command is denied if a deny rule covers any of its parts or files. It runs unasked if it touches no secret
or protected file, and each part is a plain read or is covered by an allow rule. Anything else is a question.

    git status && cat a.py | head     `git status` needs a rule; `cat` and `head` are plain reads
"""

import re
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from agent_server.permissions.commands import parts
from agent_server.permissions.commands.always import RuleOffer
from agent_server.permissions.commands.files import CommandFiles
from agent_server.permissions.commands.paths import CommandPaths
from agent_server.permissions.commands.patterns import CommandPattern, exact_command_rule
from agent_server.permissions.files.policy import FilePolicy
from agent_server.permissions.rules import Rule
from agent_server.permissions.verdict import PLANNING, Allowed, Denied, MustAsk, Verdict, denied_by
from eco.command.parse import Command, Part, parse_command
from eco.command.syntax.heredocs import STAND_IN
from protocol.commands import Mode
from tools.files import READ
from tools.paths import resolved
from tools.search import GREP

_BASH_SOCKET = re.compile(r"/dev/(?:tcp|udp)/")
_QUOTING = re.compile(r"""\\\n|[\\'"]""")


class CommandCheck:
    """Parses the command, and looks at the disk, only as far as a verdict needs.

    Callers ask `denial` first. The `judge` methods apply everything but the deny rules.
    """

    def __init__(self, text: str, cwd: Path, files: FilePolicy, deny: Sequence[Rule], mode: Mode) -> None:
        self._text = text
        self._cwd = cwd
        self._files = files
        self._deny = [(rule.text, rule.command) for rule in deny if rule.command]
        self._is_read_denied = any(rule.covers_tool(READ.name) for rule in deny)
        self._is_grep_denied = any(rule.covers_tool(GREP.name) for rule in deny)
        self._mode = mode

    @cached_property
    def _command(self) -> Command:
        command = parse_command(self._text)
        if command.understood or "\\\n" not in self._text:
            return command
        # The grammar splits a word at a backslash and newline, where bash joins it. Both readings count.
        joined = parse_command(self._text.replace("\\\n", ""))
        return Command(self._text, command.parts + joined.parts, understood=False)

    @cached_property
    def _paths(self) -> CommandPaths:
        return CommandPaths(self._command, self._cwd, self._files.saved_outputs, self._files.folders)

    @cached_property
    def _its_files(self) -> CommandFiles:
        return CommandFiles(self._paths, self._files)

    def denial(self, *, confined: bool = False) -> Denied | None:
        """Return the refusal if a deny rule covers a part of the command, or a file that it would touch."""
        if self._deny:
            forms = [form for part in self._command.parts for form in parts.deniable_forms(part)]
            for rule, pattern in self._deny:
                if pattern.denies_line(self._text) or any(map(pattern.denies, forms)):
                    return denied_by(rule)

        if not self._files.unreadable.rules and not self._files.unwritable.rules:
            return None
        if denial := self._its_files.check_deny_rules():
            return denial
        if confined:  # The sandbox keeps a search from denied files, so it need not be refused.
            return None
        return self._its_files.check_inside_folders()

    def denial_by_name(self) -> Denied | None:
        """Refuse a command that hides what it runs and holds a deny rule's words, as `eval "rm a"` does."""
        with_and_without_quoting = f"{self._text} {_QUOTING.sub('', self._text)}"
        for rule, pattern in self._deny:
            if pattern.is_named_in(with_and_without_quoting) and self._is_hidden:
                return denied_by(rule)
        return None

    def judge(self, allow: Sequence[Rule], *, whole_tool: bool) -> Verdict:
        """Decide whether the command needs a question. `whole_tool` says that a rule allows all of Bash."""
        if self._mode is Mode.PLAN:
            return Allowed() if self._reads_unasked() else PLANNING

        if self._mode in (Mode.BYPASS, Mode.SANDBOX):  # The sandbox guards files itself.
            whole_tool = True
        elif question := self._its_files.check_protected() or self._its_files.check_secrets():
            return question

        patterns = [rule.command for rule in allow if rule.command]
        if verdict := self._judge_as_a_whole(patterns, whole_tool=whole_tool):
            return verdict
        if reason := self._its_files.check_redirections(self._mode):
            return self._ask_about_whole_text(reason)
        return self._judge_parts(patterns)

    def judge_network(self, allow: Sequence[Rule], *, whole_tool: bool) -> Verdict:
        """Decide whether the command may run in the sandbox with the host's network.

        Its parts need rules as in the default mode. Files raise no question, since the sandbox guards them.
        """
        patterns = [rule.command for rule in allow if rule.command]
        if verdict := self._judge_as_a_whole(patterns, whole_tool=whole_tool):
            return verdict
        for target, paths, _ in self._paths.redirections():
            if paths is None or any(_BASH_SOCKET.match(str(path)) for path in paths):
                return self._ask_about_whole_text(f"{target.text[:200]} may be a network connection")
        return self._judge_parts(patterns)

    def only_reads(self) -> bool:
        """Say whether the command changes nothing, wherever it reads. Such calls may run side by side."""
        if any(redirection.writing for redirection in self._paths.redirections()):
            return False
        return not self._is_hidden and all(map(self._paths.readings, self._command.parts))

    def secrets_opened(self) -> set[Path]:
        """Return the secret files that the command names or redirects from. Searches do not count."""
        return self._its_files.secrets_opened()

    def written(self) -> list[Path]:
        """Return the paths that the command would write or remove, as far as its text shows."""
        return self._its_files.written()

    def _judge_as_a_whole(self, patterns: Sequence[CommandPattern], *, whole_tool: bool) -> Verdict | None:
        """Return a verdict that needs no look at each part, or None if there is none."""
        if whole_tool and not self._deny:
            return Allowed()
        if any(pattern.is_exactly(self._text) for pattern in patterns):
            return Allowed()
        if self._is_hidden:
            return self._ask_about_whole_text(
                "the rules cannot be checked, as the command hides what it runs"
            )
        return Allowed() if whole_tool else None

    def _judge_parts(self, patterns: Sequence[CommandPattern]) -> Verdict:
        """Allow the command if every part is allowed. Otherwise ask, and offer rules for the other parts."""
        unallowed = [part for part in self._command.parts if not self._is_allowed(part, patterns)]
        if not unallowed:
            return Allowed()
        if question := self._its_files.check_staged_secrets(unallowed):
            return question
        project = self._files.folders[0]
        offer = RuleOffer(self._paths, self._cwd, project, hides_files=bool(self._files.unreadable.rules))
        return MustAsk(f"no rule allows `{_quote(unallowed[0])}`", offer.for_parts(unallowed))

    def _is_allowed(self, part: Part, patterns: Sequence[CommandPattern]) -> bool:
        """Say whether a part needs no rule, or has one."""
        if not parts.allowable_words(part):
            return True
        covering = [pattern for pattern in patterns if pattern.allows(part)]
        if any(not pattern.routine for pattern in covering):
            return True
        if covering:  # `:usual-options` is for the project's own files.
            return self._paths.stays_inside(part) and not self._its_files.check_staged_secrets([part])
        return self._is_plain_read(part) or self._paths.only_passes_on_text(part)

    def _ask_about_whole_text(self, reason: str) -> MustAsk:
        return MustAsk(reason, (exact_command_rule(self._text),))

    def _reads_unasked(self) -> bool:
        """Say whether all that the command does is read what Read and Grep would open unasked."""
        if self._is_hidden or not all(map(self._is_plain_read, self._command.parts)):
            return False
        return not self._its_files.check_redirections(self._mode) and not self._its_files.check_secrets()

    def _is_plain_read(self, part: Part) -> bool:
        """Say whether a part only reads, and only where the Read and Grep tools would not ask."""
        if not self._paths.is_plain(part):
            return False
        for reading in self._paths.readings(part) or ():
            targets = [resolved(path) for path in {*reading.paths, *self._paths.glob_matches(part)}]
            if all(target.is_relative_to(self._files.saved_outputs) for target in targets):
                continue  # Saved output can be read whatever is denied.
            if self._is_read_denied:
                return False
            if self._is_grep_denied and reading.program in ("grep", "rg"):
                return False
            if not self._its_files.may_read_unasked(reading, targets):
                return False
        return True

    @cached_property
    def _is_hidden(self) -> bool:
        """Whether the text leaves open what would run, or whether a deny rule would cover it."""
        if parts.hides_what_it_runs(self._command):
            return True
        return any(map(self._may_become_denied, self._command.parts))

    def _may_become_denied(self, part: Part) -> bool:
        """Say whether a deny rule could cover a part once expanded, as `git $verb` may be `git push`."""
        unexpanded = parts.unexpanded_words(part)
        if not unexpanded:
            return False
        for form in parts.deniable_forms(part):
            if any(pattern.may_deny(form, unexpanded) for _, pattern in self._deny):
                return True
        return False


def _quote(part: Part) -> str:
    """Return the start of a part, for a question. The parse has no heredocs, so it is cut at the first."""
    text, heredoc, _ = " ".join(parts.allowable_words(part)).partition(f"{STAND_IN}0")
    return text[:200] + ("<<…" if heredoc else "")

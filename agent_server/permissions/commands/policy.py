"""The verdict on one shell command."""

import os
import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

from agent_server.permissions.commands import parts
from agent_server.permissions.commands.paths import CommandPaths
from agent_server.permissions.commands.patterns import CommandPattern, exact_command_rule
from agent_server.permissions.files.policy import FilePolicy
from agent_server.permissions.rules import Rule
from agent_server.permissions.verdict import PLANNING, Allowed, Denied, MustAsk, Verdict, denied_by
from eco.command.parse import Command, Part, parse_command
from protocol.commands import Mode
from tools.files import READ
from tools.paths import is_within, resolved
from tools.search import GREP

_BASH_SOCKET = re.compile(r"/dev/(?:tcp|udp)/")
_TOO_MUCH = "it would search too many files to check for denied and secret ones"
_WAY_OUT = "use the Grep tool, which leaves those out, or narrow the search"


class CommandCheck:
    """Parses the command, and looks at the disk, only as far as a verdict needs."""

    def __init__(self, text: str, cwd: Path, files: FilePolicy, deny: Sequence[Rule], mode: Mode) -> None:
        self._text = text
        self._cwd = cwd
        self._files = files
        self._deny = [(rule.text, rule.command) for rule in deny if rule.command]
        self._may_open_files = not any(rule.covers_tool(READ.name) for rule in deny)
        self._may_search = not any(rule.covers_tool(GREP.name) for rule in deny)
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

    def denial(self, *, confined: bool = False) -> Denied | None:
        """A search that is `confined` to the sandbox cannot see denied files, so it need not be refused."""
        each_part = self._command.parts if self._deny else ()
        forms = [form for part in each_part for form in parts.deniable_forms(part)]
        for rule, pattern in self._deny:
            if pattern.denies_line(self._text) or any(map(pattern.denies, forms)):
                return denied_by(rule)
        if not (self._files.unreadable.rules or self._files.unwritable.rules):
            return None
        denials = (self._files.denial(path, writing=writing) for path, writing in self._touched())
        return next(filter(None, denials), None) or (None if confined else self._denial_inside_folders())

    def denial_by_name(self) -> Denied | None:
        """A command that hides what it runs may not hold the words of a deny rule."""
        texts = self._text + " " + re.sub(r"""\\\n|[\\'"]""", "", self._text)  # Also without its quoting.
        named = next((rule for rule, pattern in self._deny if pattern.is_named_in(texts)), None)
        return denied_by(named) if named and self._is_hidden else None

    def judge(self, allow: Sequence[Rule], *, whole_tool: bool) -> Verdict:
        """Deny rules aside. `whole_tool` says that a rule allows every command."""
        if self._mode is Mode.PLAN:
            return Allowed() if self._reads_unasked() else PLANNING
        unguarded = self._mode in (Mode.BYPASS, Mode.SANDBOX)  # The sandbox guards files itself.
        if not unguarded and (question := self._protection() or self._secret()):
            return question
        unrestricted = unguarded or whole_tool
        patterns = [rule.command for rule in allow if rule.command]
        if (unrestricted and not self._deny) or any(pattern.is_exactly(self._text) for pattern in patterns):
            return Allowed()
        exact = (exact_command_rule(self._text),)
        if self._is_hidden:
            return MustAsk("the rules cannot be checked, as the command hides what it runs", exact)
        if unrestricted:
            return Allowed()
        if reason := self._redirect_to_ask():
            return MustAsk(reason, exact)
        return self._judge_parts(patterns)

    def judge_network(self, allow: Sequence[Rule], *, whole_tool: bool) -> Verdict:
        """Judge a command that is to run in the sandbox with the host's network.

        Its parts need rules as in the default mode. Files raise no question, since the sandbox guards them.
        """
        patterns = [rule.command for rule in allow if rule.command]
        if (whole_tool and not self._deny) or any(pattern.is_exactly(self._text) for pattern in patterns):
            return Allowed()
        exact = (exact_command_rule(self._text),)
        if self._is_hidden:
            return MustAsk("the rules cannot be checked, as the command hides what it runs", exact)
        if whole_tool:
            return Allowed()
        for target, paths, _ in self._paths.redirections():
            if paths is None or any(map(_BASH_SOCKET.match, map(str, paths))):
                return MustAsk(f"{target.text[:200]} may be a network connection", exact)
        return self._judge_parts(patterns)

    def secrets_opened(self) -> set[Path]:
        """Return the secret files that the command names or redirects from. Searches do not count."""
        opened = [
            path for _, paths, writing in self._paths.redirections() if not writing for path in paths or ()
        ]
        for part in dict.fromkeys(self._command.parts):
            readings = self._paths.readings(part)
            opened += [path for reading in readings or () if reading.shows_content for path in reading.paths]
            opened += () if readings else self._paths.named(part)
        return self._files.secrets_among(opened)

    def written(self) -> list[Path]:
        """Return the paths that the command would write or remove, as far as its text shows."""
        return [path for path, writing in self._touched() if writing]

    def _judge_parts(self, patterns: Sequence[CommandPattern]) -> Verdict:
        unallowed = [
            part
            for part in self._command.parts
            if (words := parts.allowable_words(part))
            and not any(pattern.allows(words, parts.unexpanded(part)) for pattern in patterns)
            and not self._is_plain_read(part)
        ]
        if not unallowed:
            return Allowed()
        first = " ".join(parts.allowable_words(unallowed[0]))
        # In another folder, `rm *` would remove other files than those that were approved.
        depends_on_folder = self._cwd != self._files.folders[0] and any(map(parts.unexpanded, unallowed))
        always = () if depends_on_folder else parts.rules_for_always(self._command, unallowed)
        return MustAsk(f"no rule allows `{first[:200]}`", always)

    def only_reads(self) -> bool:
        writes = any(writing for _, _, writing in self._paths.redirections())
        return not writes and not self._is_hidden and all(map(self._paths.readings, self._command.parts))

    def _reads_unasked(self) -> bool:
        """Whether all that it does is read what Read and Grep would open unasked."""
        is_plain = not self._is_hidden and all(map(self._is_plain_read, self._command.parts))
        return is_plain and not (self._redirect_to_ask() or self._secret())

    @cached_property
    def _is_hidden(self) -> bool:
        return parts.hides_what_it_runs(self._command) or any(map(self._may_be_denied, self._command.parts))

    def _may_be_denied(self, part: Part) -> bool:
        unexpanded = parts.unexpanded(part)
        forms = parts.deniable_forms(part) if unexpanded else ()
        return any(pattern.may_deny(form, unexpanded) for form in forms for _, pattern in self._deny)

    def _is_plain_read(self, part: Part) -> bool:
        if not self._paths.is_plain(part):
            return False
        for reading in self._paths.readings(part) or ():
            targets = list(map(resolved, {*reading.paths, *self._paths.expansions(part)}))
            if all(target.is_relative_to(self._files.saved_outputs) for target in targets):
                continue
            if not self._may_open_files or (reading.program in ("grep", "rg") and not self._may_search):
                return False
            if not all(self._files.is_readable(target) for target in targets):
                return False
            if any(self._files.denial(target, writing=False) for target in targets):
                return False
            lists_all = reading.descends and not reading.shows_content
            hidden_folders = filter(os.path.isdir, self._files.unreadable.existing() if lists_all else ())
            if any(is_within(folder, targets) for folder in hidden_folders):
                return False
        return True

    def _redirect_to_ask(self) -> str | None:
        for target, paths, writing in self._paths.redirections():
            if paths is None:
                return f"it cannot be told where {target.text[:200]} leads"
            for path in paths:
                verdict = (self._files.judge_write if writing else self._files.judge_read)(path, self._mode)
                if not isinstance(verdict, Allowed):
                    return verdict.reason
        return None

    def _touched(self) -> Iterator[tuple[Path, bool]]:
        """Each path that it may read or write, and whether it would write."""
        for part in dict.fromkeys(self._command.parts):
            yield from ((path, False) for path in self._paths.named(part))
            yield from ((path, True) for path in self._paths.changed(part))
        for _, paths, writing in self._paths.redirections():
            yield from ((path, writing) for path in paths or ())

    def _denial_inside_folders(self) -> Denied | None:
        unreadable, unwritable = self._files.unreadable, self._files.unwritable
        if unreadable.rules and self._paths.searches_too_much():
            return Denied(f"{_TOO_MUCH}; {_WAY_OUT}")
        for part in self._command.parts:
            for file in self._paths.searched(part) if unreadable.rules else ():
                if rule := unreadable.rule_for_resolved(file):
                    return Denied(
                        f"it would search {file}, which the deny rule {rule.text} hides; {_WAY_OUT}"
                    )
            changed = self._paths.changed(part) if part.program in ("rm", "mv") else ()
            folders = [resolved(path) for path in changed if os.path.isdir(path) and not os.path.islink(path)]
            for path in unwritable.existing() if folders else ():
                if is_within(path, folders):
                    return self._files.denial(path, writing=True)
        return None

    def _protection(self) -> MustAsk | None:
        if any(map(parts.sets_git_config, self._command.parts)):
            return MustAsk("git's config can start programs")
        suspects = self.written()
        for part in self._command.parts:
            if not self._paths.readings(part):  # Any program that is given a file of git's may change it.
                inside_git = (path for path in self._paths.named(part) if ".git" in path.parent.parts)
                suspects += (path for path in inside_git if "*" not in str(path))
        return next(filter(None, map(self._files.protection, dict.fromkeys(suspects))), None)

    def _secret(self) -> MustAsk | None:
        searched = []
        for part in dict.fromkeys(self._command.parts):
            files = self._paths.searched(part)
            searched += [Path(file) for file in files if self._files.secrets.is_suspect(file)]
        if secrets := self.secrets_opened():
            return MustAsk(f"{min(secrets)} may hold secrets")
        if secrets := self._files.secrets_among(searched):
            return MustAsk(
                f"it would search {min(secrets)}, which may hold secrets (the Grep tool would not)"
            )
        return MustAsk(_TOO_MUCH) if self._paths.searches_too_much() else None

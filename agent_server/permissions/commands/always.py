"""The rules that a question offers for "always allow": a narrow one for each part that needs one.

    git status                    Bash(git status:*), and the same for `git diff` and `git log`
    git commit -m "Fix it"        Bash(git commit:usual-options)
    ./check.sh --fast | tail      Bash(./check.sh --fast)
    cd build && rm -r out         Bash(cd build && rm -r out)

A rule never covers a more destructive form. So where a part's effect rests on the rest of the command, as
that of the `rm` does on the `cd`, the rule is for the whole text.
"""

import shlex
from collections.abc import Sequence
from pathlib import Path

from agent_server.permissions.commands.expansion import WILDCARD
from agent_server.permissions.commands.parts import allowable_words, unexpanded_words
from agent_server.permissions.commands.paths import CommandPaths
from agent_server.permissions.commands.patterns import USUAL_OPTIONS, CommandPattern, exact_command_rule
from agent_server.permissions.commands.routines import count_name_words
from eco.command.parse import Part
from tools.paths import resolved

# With any arguments but `--output`, these only read.
_GIT_READS = "blame check-ignore describe diff log ls-files ls-tree merge-base rev-parse show status"
# Nearly every commit is preceded by these three, and none can do more than the others.
_GIT_READS_BEFORE_A_COMMIT = ("status", "diff", "log")
_GIT_START_WORDS = {"-C": 3, "--no-pager": 2}
_GIT_DISCARDS = {"branch", "checkout", "clean", "reset", "restore", "rm", "stash", "switch", "worktree"}


class RuleOffer:
    """Chooses the rules for one command.

    `hides_files` says that a deny rule hides some files, whose content `git diff` might show.
    """

    def __init__(self, paths: CommandPaths, cwd: Path, project: Path, *, hides_files: bool) -> None:
        self._paths = paths
        self._command = paths.command
        self._cwd = resolved(cwd)
        self._project = project
        self._hides_files = hides_files

    def for_parts(self, parts: Sequence[Part]) -> tuple[str, ...]:
        """Return rules that would allow these parts, or none if no rule is narrow enough."""
        rules = []
        for part in parts:
            if self._cwd != self._project and self._depends_on_folder(part):
                return ()  # A rule knows no folder, and in the project's own it would reach other files.
            if patterns := self._wide_patterns(part) or self._own_words(part):
                rules += [f"Bash({pattern})" for pattern in patterns]
            else:
                rules.append(exact_command_rule(self._command.text))
        return tuple(dict.fromkeys(rules))

    def _wide_patterns(self, part: Part) -> list[str]:
        """Return patterns that also cover a part's harmless variants, if those are known."""
        return self._git_read_patterns(part) or self._routine_patterns(part)

    def _git_read_patterns(self, part: Part) -> list[str]:
        """Return `git show:*` for `git show HEAD`. Options before the subcommand stay in the rule."""
        if part.program != "git" or part.subcommand not in _GIT_READS.split():
            return []
        start = shlex.join(part.argv[: _GIT_START_WORDS.get(part.argv[1], 1)])
        if WILDCARD.search(start) or "$" in start or not _covers(f"{start} {part.subcommand}:*", part):
            return []
        if part.subcommand in _GIT_READS_BEFORE_A_COMMIT and not self._hides_files:
            return [f"{start} {subcommand}:*" for subcommand in _GIT_READS_BEFORE_A_COMMIT]
        return [f"{start} {part.subcommand}:*"]

    def _routine_patterns(self, part: Part) -> list[str]:
        """Return `uv run pytest:usual-options` for `uv run pytest -q tests`."""
        name_length = count_name_words(part.argv)
        if not name_length or not self._paths.stays_inside(part):
            return []
        words = allowable_words(part)
        argument_count = len(part.argv) - name_length
        pattern = shlex.join(words[: len(words) - argument_count]) + USUAL_OPTIONS
        return [pattern] if _covers(pattern, part) else []

    def _own_words(self, part: Part) -> list[str]:
        """Return a pattern of just the part's words, if they mean the same in any other command."""
        takes_input = part.fed or any(not redirect.writes for redirect in part.redirects)
        if takes_input or part.looped or not part.words:  # `... | xargs rm` removes whatever it is given.
            return []
        if part.program == "cd" or self._may_have_moved(part):
            return []
        # What came before may be what made it safe: `git stash && git reset --hard`.
        if part is not self._command.parts[0] and self._may_destroy(part):
            return []
        pattern = shlex.join(allowable_words(part))
        is_plain_text = exact_command_rule(pattern) == f"Bash({pattern})"
        return [pattern] if is_plain_text and _covers(pattern, part) else []

    def _may_have_moved(self, part: Part) -> bool:
        """Say whether a part may run in another folder than the command starts in."""
        folders = self._paths.folders
        return not folders.are_certain or any(resolved(folder) != self._cwd for folder in folders.of(part))

    def _depends_on_folder(self, part: Part) -> bool:
        """Say whether the same words could destroy other files in another folder, as `rm -r out` would."""
        if self._wide_patterns(part):
            return False
        return bool(unexpanded_words(part)) or self._may_destroy(part)

    def _may_destroy(self, part: Part) -> bool:
        """Say whether a part is known to be able to remove or overwrite files."""
        if part.program == "git":
            return part.subcommand in _GIT_DISCARDS
        return part.program == "find" or bool(self._paths.changed(part))


def _covers(pattern: str, part: Part) -> bool:
    """Say whether an allow rule with this pattern would cover the part."""
    try:
        return CommandPattern(pattern, denies=False).allows(part)
    except ValueError:
        return False

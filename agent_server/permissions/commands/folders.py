"""The folders in which each part of a command may run.

The command is followed step by step, keeping the set of folders that the shell may be in:

    mkdir -p build     runs in .
    && cd build        runs in .
    && make            runs in build, since `&&` means that the `cd` worked
    && cd ..           runs in build
    ; ls               runs in . or in build, since `make` may have failed

A `cd` inside a subshell, a pipeline or an `if` may or may not count, so it only adds to the set.
"""

import os
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from eco.command.parse import Command, Part, Word, parse_command
from eco.command.syntax.steps import ShellStep, split_steps

# Each uncertain `cd` may double the set. A judgement: this allows five of them.
_MAX_FOLDERS = 32
_MOVES = ("cd", "pushd", "popd")


class _UnknownFolder(Exception):
    """The text does not show where the shell goes."""


class PartFolders:
    def __init__(self, command: Command, cwd: Path) -> None:
        self.are_certain = True
        """False if the command may go somewhere that its text does not show, as with `cd $x`."""
        self._visited = {cwd}
        # Parts with the same words share an entry, which then holds the folders of them all.
        self._by_words: dict[tuple[Word, ...], set[Path]] = defaultdict(set)
        if not command.runs_any(*_MOVES):
            return
        try:
            if command.understood:
                self._follow(split_steps(command.text), cwd)
            else:
                self._widen({cwd}, command.parts)
        except _UnknownFolder:
            self.are_certain = False
            self._visited = {cwd}
            self._by_words.clear()

    def of(self, part: Part) -> list[Path]:
        """Return the folders that a part may run in. Unless `are_certain`, that is just the first."""
        return sorted(self._by_words.get(part.words, self._visited))

    def _follow(self, steps: Sequence[ShellStep], cwd: Path) -> None:
        """Record the folders of every step's parts."""
        # What comes before a `&` runs in a subshell, so then no `cd` is sure to count.
        has_background = any(step.operator == "&" for step in steps)
        anywhere = {cwd}  # Where the shell may be, whatever has worked or failed.
        after_success = {cwd}  # Where it may be if the last step worked.
        for step in steps:
            start = after_success if step.operator == "&&" else anywhere
            parts = parse_command(step.text).parts

            if _is_lone_cd(step, parts) and not has_background:
                end = self._move(start, parts[0])
                ran_in = start
                is_sure = step.operator == ";" and all(map(_can_enter, end))
            else:
                end = ran_in = self._widen(start, parts)
                is_sure = False
            for part in parts:
                self._by_words[part.words] |= ran_in

            anywhere = end if is_sure else anywhere | end
            # In `a || b && c`, c also runs when a worked and b was skipped.
            after_success = after_success | end if step.operator == "||" else end

    def _widen(self, start: set[Path], parts: Sequence[Part]) -> set[Path]:
        """Return where the shell may be if any of the moves among these parts happen, or none."""
        folders = start
        for part in parts:
            if part.program in _MOVES:
                folders = folders | self._move(folders, part)
        return folders

    def _move(self, start: set[Path], cd: Part) -> set[Path]:
        """Return where a `cd` that works leads from each of the starting folders."""
        target = cd.words[-1]
        if len(cd.words) != 2 or cd.looped or not target.literal:
            raise _UnknownFolder
        if cd.argv == ("cd", "-"):  # Each command starts without OLDPWD, so this goes back to one of its own.
            return set(self._visited)
        if target.text.startswith(("-", "+")):
            raise _UnknownFolder
        if os.environ.get("CDPATH") and not target.text.startswith(("/", "./", "../")):
            raise _UnknownFolder

        end = set()
        for folder in start:
            # Bash takes `link/..` by its text, and failing that by where the link leads.
            end.add(Path(os.path.normpath(folder / target.text)))
            end.add(Path(os.path.realpath(folder / target.text)))
        self._visited |= end
        if len(self._visited) > _MAX_FOLDERS:
            raise _UnknownFolder
        return end


def _is_lone_cd(step: ShellStep, parts: Sequence[Part]) -> bool:
    """Say whether a step is bash's own `cd` and nothing else, so that it works just when the shell moves."""
    if len(parts) != 1 or step.text.split()[0] != "cd":
        return False
    # A redirection that cannot be opened would keep it from running.
    return (
        all(redirect.target.text == "/dev/null" for redirect in parts[0].redirects) and "&" not in step.text
    )


def _can_enter(folder: Path) -> bool:
    return os.path.isdir(folder) and os.access(folder, os.X_OK)

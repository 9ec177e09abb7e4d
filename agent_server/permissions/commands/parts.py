"""What a parsed command would run, in the terms that rules use."""

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path
from posixpath import basename

from agent_server.permissions.commands.patterns import OPERANDS, exact_command_rule
from eco.command.parse import Command, Part, Word, parse_command
from eco.command.programs import Role, role_of, usual_name

BUILTINS = {"cd", "echo", "pwd", "true"}

_MAX_DIRECTORIES = 32
_MAX_WRAPPER_WORDS = 32
# Other variables, such as PATH and LD_PRELOAD, change what an allowed command does.
_HARMLESS_VARIABLE = re.compile(
    r"(?:CI|NO_COLOR|FORCE_COLOR|LANG|LC_ALL|TZ|RUST_BACKTRACE|PYTHONUNBUFFERED)="
)
_SCRIPT_VARIABLE = re.compile(r"[a-z][a-z\d]*=")
_RUNS_TEXT = {"eval", "trap", "alias", "watch", "su"}
# They run some of their arguments, and only their own options tell which.
_LAUNCHERS = {
    "busybox",
    "caffeinate",
    "chroot",
    "doas",
    "fish",
    "flock",
    "ionice",
    "npx",
    "parallel",
    "script",
}
_LAUNCHERS |= {"strace", "taskset", "unbuffer", "unshare"}
_EXEC_OPTION = re.compile(r"--?exec(?:dir|-batch)?|-ok(?:dir)?|-[xX]")
_FROM_HOME = re.compile(r'(?:~|"?\$(?:HOME|\{HOME\})"?)/[\w./-]*"?')  # ~/bin/x, "$HOME/.cargo/env"
_GIT_IDENTITY = {"user.name", "user.email"}
# "Always allow" goes beyond the very command only for these.
_GIT_READS = {"blame", "diff", "log", "ls-files", "rev-parse", "show", "status"}
_CHECKERS = [("pytest",), ("mypy",), ("cargo", "test"), ("go", "test"), ("go", "vet"), ("npm", "test")]
_PLAIN_WORD = re.compile(r"[\w./:=,+-]+")
_MAY_TAKE_VALUE = re.compile(r"-(?![qsvx]+$)[^=]+")  # `-k`, but not `-xq` or `--tb=short`


def allowable_words(part: Part) -> list[str]:
    """What an allow rule has to match. Empty if the part needs no rule."""
    harmless = _HARMLESS_VARIABLE if part.words else _SCRIPT_VARIABLE
    return [setting for setting in part.assignments if not harmless.match(setting)] + _texts(part.words)


def deniable_forms(part: Part) -> Iterator[Sequence[str]]:
    """Each way to read a part, and each command that it may start."""
    for each in (part, *(inner for text in _launched(part) for inner in parse_command(text).parts)):
        words = _texts(each.words)
        yield [*each.assignments, *words]
        for start in range(min(len(words) - len(each.argv) + 1, len(words), _MAX_WRAPPER_WORDS)):
            yield [basename(words[start]), *words[start + 1 :]]  # Inside each wrapper.
        yield each.argv
        if each.subcommand:  # Without the options before it.
            yield [each.program, *each.argv[each.argv.index(each.subcommand, 1) :]]


def _launched(part: Part) -> list[str]:
    """The commands that may stand among its arguments, as in `find -exec` and `flock FILE`."""
    words = _texts(part.words)
    if usual_name(part.program) in ("find", "fd"):
        starts = [at + 1 for at, word in enumerate(words) if _EXEC_OPTION.fullmatch(word)]
    elif part.program in _LAUNCHERS or " " in part.program:  # env -S 'rm a'
        starts = list(range(1, len(words)))
    else:
        return []
    rests = [words[start:] for start in starts[:_MAX_WRAPPER_WORDS] if start < len(words)]
    return [rest[0] if " " in rest[0] else shlex.join(rest) for rest in rests]


def hides_what_it_runs(command: Command) -> bool:
    return not command.understood or any(map(_hides, command.parts))


def _hides(part: Part) -> bool:
    wrappers = len(part.words) - len(part.argv)
    if not all(map(_is_known, part.words[: wrappers + 1])):
        return True
    if part.program in ("source", "."):
        return part.fed or not all(map(_is_known, part.words[:2]))
    if role_of(part.program) is Role.SHELL:
        script_at = wrappers + part.argv.index(part.script, 1) if part.script else len(part.words)
        return part.fed or not all(map(_is_known, part.words[: script_at + 1]))
    launches = sum(1 for word in part.argv if _EXEC_OPTION.fullmatch(word))
    return max(wrappers, launches) >= _MAX_WRAPPER_WORDS or part.program in _RUNS_TEXT


def unexpanded(part: Part) -> set[str]:
    """The words that bash may turn into anything."""
    return {word.text for word in part.words if not _is_known(word)}


def _is_known(word: Word) -> bool:
    return word.literal or bool(_FROM_HOME.fullmatch(word.source))


def directories(command: Command, cwd: Path) -> list[Path] | None:
    """Every directory that a part might run in, or None if that cannot be told."""
    found = {cwd: None}
    for part in command.parts:
        if part.program in ("cd", "pushd", "popd"):
            target = part.words[-1]
            if (
                len(part.words) != 2
                or part.looped
                or not target.literal
                or target.text.startswith(("-", "+"))
                or (os.environ.get("CDPATH") and not target.text.startswith(("/", "./", "../")))
            ):
                return None
            # Bash takes `link/..` by its text, and failing that by where the link leads.
            ways = (os.path.normpath, os.path.realpath)
            found |= {Path(way(folder / target.text)): None for folder in found for way in ways}
            if len(found) > _MAX_DIRECTORIES:
                return None
    return list(found)


def argument_words(part: Part) -> Sequence[Word]:
    """The words after the program's name, inside any wrappers."""
    return part.words[len(part.words) - len(part.argv) + 1 :]


def sets_git_config(part: Part) -> bool:
    """Whether it sets more than a name or an address: `git config core.hooksPath x`."""
    if not part.runs("git", "config"):
        return False
    arguments = part.argv[part.argv.index("config") + 1 :]
    operands = [word for word in arguments if not word.startswith("-") and word != "set"]
    reads = any(word.startswith("--get") or word == "get" for word in arguments[:2])
    return len(operands) > 1 and not reads and not (len(operands) == 2 and operands[0] in _GIT_IDENTITY)


def rules_for_always(command: Command, parts: Sequence[Part]) -> tuple[str, ...]:
    """Rules that also cover the harmless variants of each part, or else a rule for this very command."""
    patterns = list(map(_widened, parts))
    if patterns and all(patterns):
        return tuple(dict.fromkeys(f"Bash({pattern})" for pattern in patterns))
    return (exact_command_rule(command.text),)


def _widened(part: Part) -> str | None:
    words = allowable_words(part)
    if len(words) > 1 and words[0] == "git" and words[1] in _GIT_READS and "--output" not in " ".join(words):
        return f"git {words[1]}:*"
    checker = next((name for name in _CHECKERS if part.argv[: len(name)] == name), None)
    if not checker or not all(map(_PLAIN_WORD.fullmatch, words)):
        return None
    # Other tests may follow, but no other options: those fix, update and delete.
    fewest = len(words) - len(part.argv) + len(checker)
    while len(words) > fewest and not words[-1].startswith("-") and not _MAY_TAKE_VALUE.fullmatch(words[-2]):
        words.pop()
    return " ".join(words) + OPERANDS


def _texts(words: Sequence[Word]) -> list[str]:
    return [word.text for word in words]

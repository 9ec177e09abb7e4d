"""What a parsed command would run, in the terms that rules use.

A part is one simple command:

    part          sudo /usr/bin/git -C src push
    allow rules   sudo /usr/bin/git -C src push
    deny rules    that, and also `git -C src push` and `git push`

Allow rules see it exactly as written, and deny rules see every way to read it.
"""

import re
import shlex
from collections.abc import Iterator, Sequence
from itertools import pairwise
from posixpath import basename, join

from eco.command.parse import Command, Part, Word, parse_command
from eco.command.programs import Role, role_of, usual_name

# Far more than people write (a judgement). It bounds the ways to read one part; past it, the part is hidden.
_MAX_WRAPPER_WORDS = 32
# Other variables, such as PATH and LD_PRELOAD, change what an allowed command does.
_HARMLESS_VARIABLE = re.compile(
    r"(?:CI|NO_COLOR|FORCE_COLOR|LANG|LC_ALL|TZ|RUST_BACKTRACE|PYTHONUNBUFFERED)="
)
# A script's own variable, as in `name=x; echo $name`. Programs take no settings from such names.
_SCRIPT_VARIABLE = re.compile(r"[a-z][a-z\d]*=")
# These run text that was never parsed.
_RUNS_TEXT = {"eval", "trap", "alias", "watch", "su"}
# These run some of their arguments, and only their own options tell which.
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
    "strace",
    "taskset",
    "unbuffer",
    "unshare",
}
_EXEC_OPTION = re.compile(
    r"""
      -exec | -execdir | -ok | -okdir     # find
    | --exec | --exec-batch | -x | -X     # fd
    """,
    re.VERBOSE,
)
_PATH_FROM_HOME = re.compile(r'(?:~|"?\$(?:HOME|\{HOME\})"?)/[\w./-]*"?')  # ~/bin/x, "$HOME/.cargo/env"
_GIT_IDENTITY = {"user.name", "user.email"}


def allowable_words(part: Part) -> list[str]:
    """Return the words that an allow rule has to match, or none if the part needs no rule.

    `CI=1 make test` gives `make test`, while `PATH=. make test` keeps its assignment.
    """
    harmless = _HARMLESS_VARIABLE if part.words else _SCRIPT_VARIABLE
    assignments = [assignment for assignment in part.assignments if not harmless.match(assignment)]
    return assignments + _texts(part.words)


def deniable_forms(part: Part) -> Iterator[Sequence[str]]:
    """Yield each list of words that deny rules are matched against: for the part, and for what it starts."""
    yield from _forms_of(part)
    for text in _launched_commands(part):
        for launched in parse_command(text).parts:
            yield from _forms_of(launched)


def _forms_of(part: Part) -> Iterator[Sequence[str]]:
    """Yield a part as written, from each word of its wrappers on, and without options before a subcommand."""
    words = _texts(part.words)
    yield [*part.assignments, *words]

    starts = min(_count_wrapper_words(part) + 1, len(words), _MAX_WRAPPER_WORDS)
    for start in range(starts):
        yield [basename(words[start]), *words[start + 1 :]]
    yield part.argv

    if part.subcommand:
        subcommand_at = part.argv.index(part.subcommand, 1)
        yield [part.program, *part.argv[subcommand_at:]]


def _launched_commands(part: Part) -> list[str]:
    """Return the commands that may stand among a part's arguments, as in `find -exec rm`."""
    words = _texts(part.words)
    if usual_name(part.program) in ("find", "fd"):
        starts = [index + 1 for index, word in enumerate(words[:-1]) if _EXEC_OPTION.fullmatch(word)]
    elif part.program in _LAUNCHERS or " " in part.program:  # The second is `env -S 'rm a'`.
        starts = list(range(1, len(words)))
    else:
        return []

    commands = []
    for start in starts[:_MAX_WRAPPER_WORDS]:
        is_quoted_command = " " in words[start]  # script -c 'ls; rm a'
        commands.append(words[start] if is_quoted_command else shlex.join(words[start:]))
    return commands


def hides_what_it_runs(command: Command) -> bool:
    """Say whether a command may run a program that its parts do not show, as `eval "$x"` may."""
    return not command.understood or any(_hides_program(part) for part in command.parts)


def _hides_program(part: Part) -> bool:
    """Say whether a part takes the program to run from a variable, from its input or from unparsed text."""
    program_at = _count_wrapper_words(part)
    if not _are_known(part.words[: program_at + 1]):
        return True

    if part.program in ("source", "."):
        return part.fed or not _are_known(part.words[:2])

    if role_of(part.program) is Role.SHELL:
        # Words after the script are only its arguments, so they may be anything.
        script_at = program_at + part.argv.index(part.script, 1) if part.script else len(part.words)
        return part.fed or not _are_known(part.words[: script_at + 1])

    launches = sum(1 for word in part.argv if _EXEC_OPTION.fullmatch(word))
    if program_at >= _MAX_WRAPPER_WORDS or launches >= _MAX_WRAPPER_WORDS:
        return True
    return part.program in _RUNS_TEXT


def unexpanded_words(part: Part) -> set[str]:
    """Return the words that bash may yet turn into anything, such as `$name` and `*`."""
    return {word.text for word in part.words if not _are_known([word])}


def argument_words(part: Part) -> Sequence[Word]:
    """Return the words after the program's name: `-q` for `uv run pytest -q`."""
    return part.words[_count_wrapper_words(part) + 1 :]


def git_folder(part: Part) -> str:
    """Return where `git -C` moves to before it reads its operands, or "" for any other part."""
    if part.program != "git" or not part.subcommand:
        return ""
    leading = part.argv[: part.argv.index(part.subcommand, 1)]
    return join("", *(value for option, value in pairwise(leading) if option == "-C"))


def sets_git_config(part: Part) -> bool:
    """Say whether a part stores a git setting other than the user's name or address."""
    if not part.runs("git", "config"):
        return False
    arguments = part.argv[part.argv.index("config") + 1 :]
    if any(word.startswith("--get") or word == "get" for word in arguments[:2]):
        return False
    operands = [word for word in arguments if not word.startswith("-") and word != "set"]
    if len(operands) == 2 and operands[0] in _GIT_IDENTITY:
        return False
    return len(operands) > 1  # A name alone only prints its value.


def shows_git_remotes(part: Part) -> bool:
    """Say whether a part prints the addresses of git's remotes, in which a login may stand."""
    if part.runs("git", "remote"):
        return any(word in ("-v", "--verbose", "show", "get-url") for word in part.argv)
    if part.runs("git", "config"):
        return any(
            word in ("-l", "--list", "list", "--get-regexp") or word.endswith("url") for word in part.argv
        )
    return False


def _count_wrapper_words(part: Part) -> int:
    """Count the words before the program's name: two in `timeout 5 make`."""
    return len(part.words) - len(part.argv)


def _are_known(words: Sequence[Word]) -> bool:
    """Say whether the text shows what bash will make of each word."""
    return all(word.literal or _PATH_FROM_HOME.fullmatch(word.source) for word in words)


def _texts(words: Sequence[Word]) -> list[str]:
    return [word.text for word in words]

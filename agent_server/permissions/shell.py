"""What a parsed command would run and touch, in the terms that rules use."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from posixpath import basename

from agent_server.permissions.rules import exact_command_rule
from eco.command.parse import Command, Part, Word
from eco.command.readback import named_file, plain_read_operands
from eco.command.syntax.parts import SHELLS
from eco.tee import VARIABLE

_MAX_DIRECTORIES = 32
_MAX_WRAPPER_WORDS = 32
_MAX_PATH_CHARACTERS = 4096
_STREAMS = {"/dev/null", "/dev/stdin", "/dev/stdout", "/dev/stderr"}
# Other variables, such as PATH and LD_PRELOAD, change what an allowed command does.
_HARMLESS_VARIABLE = re.compile(
    r"(?:CI|NO_COLOR|FORCE_COLOR|LANG|LC_ALL|TZ|RUST_BACKTRACE|PYTHONUNBUFFERED)="
)
_SCRIPT_VARIABLE = re.compile(r"[a-z][a-z\d]*=")
_RUNS_TEXT = {"eval", "trap", "alias", "watch", "su"}
_FROM_HOME = re.compile(r"(?:~|\"?\$HOME\"?|\"?\$\{HOME\}\"?)(/[\w./-]*)\"?")
# "Always allow" widens to every use of these programs, or of one of their subcommands.
_SINGLE_PURPOSE = {"cd", "ls", "pwd", "echo", "head", "tail", "wc", "grep", "pytest", "mypy", "ruff", "tsc"}
_WITH_SUBCOMMANDS = {"git", "cargo", "go", "make", "npm", "pnpm", "yarn", "mvn", "gradle"}


def allowable_words(part: Part) -> list[str]:
    """What an allow rule has to match. Empty if the part needs no rule."""
    harmless = _HARMLESS_VARIABLE if part.words else _SCRIPT_VARIABLE
    return [setting for setting in part.assignments if not harmless.match(setting)] + _texts(part.words)


def deniable_forms(part: Part) -> Iterator[Sequence[str]]:
    """Each way to read a part: as written, inside each wrapper, and without options before a subcommand."""
    words = _texts(part.words)
    yield [*part.assignments, *words]
    starts = [*range(min(len(words) - len(part.argv) + 1, _MAX_WRAPPER_WORDS))] if words else []
    if part.runs("find"):
        starts += [at + 1 for at, word in enumerate(words[:-1]) if word.startswith(("-exec", "-ok"))]
    for start in starts[: 2 * _MAX_WRAPPER_WORDS]:
        yield [basename(words[start]), *words[start + 1 :]]
    yield part.argv
    if part.subcommand:
        yield [part.program, *part.argv[part.argv.index(part.subcommand, 1) :]]


def hides_what_it_runs(command: Command) -> bool:
    return not command.understood or any(map(_hides, command.parts))


def _hides(part: Part) -> bool:
    wrappers = len(part.words) - len(part.argv)
    if not all(map(_is_known, part.words[: wrappers + 1])):
        return True
    if part.program in ("source", "."):
        return part.fed or not all(map(_is_known, part.words[:2]))
    if part.program in SHELLS:
        script_at = wrappers + part.argv.index(part.script, 1) if part.script else len(part.words)
        return part.fed or not all(map(_is_known, part.words[: script_at + 1]))
    too_many = (
        max(wrappers, sum(word.startswith(("-exec", "-ok")) for word in part.argv)) >= _MAX_WRAPPER_WORDS
    )
    return too_many or part.program in _RUNS_TEXT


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
            ):
                return None
            # Bash takes `link/..` by its text, and failing that by where the link leads.
            ways = (os.path.normpath, os.path.realpath)
            found |= {Path(way(folder / target.text)): None for folder in found for way in ways}
            if len(found) > _MAX_DIRECTORIES:
                return None
    return list(found)


def paths_of(word: Word, folders: Sequence[Path] | None) -> list[Path] | None:
    """Where a word may lead, symlinks resolved, or None if that cannot be told."""
    if word.text in _STREAMS:
        return []
    if len(word.text) > _MAX_PATH_CHARACTERS or "\0" in word.text:
        return None
    from_home = _FROM_HOME.fullmatch(word.source)
    text = os.path.expanduser(f"~{from_home[1]}") if from_home else word.text
    if not (word.literal or from_home) or (folders is None and not os.path.isabs(text)):
        return None
    if os.path.normpath(text).lstrip("/").startswith(("proc/", "dev/fd/")):
        return None  # These lead elsewhere for the shell than for us.
    return [Path(os.path.realpath(folder / text)) for folder in folders or [Path("/")]]


def redirections(command: Command) -> list[tuple[Word, bool]]:
    """Each target, and whether it may be written to."""
    redirects = dict.fromkeys(redirect for part in command.parts for redirect in part.redirects)
    # `<f >/dev/stdin` opens f again, for writing.
    reopens = any(r.writes and r.target.text.startswith("/dev/std") for r in redirects)
    return [(redirect.target, redirect.writes or reopens) for redirect in redirects]


def beyond_saved_output(command: Command, saved: Path, cwd: Path) -> list[Part]:
    """The parts that do more than read the session's saved output or filter such a read."""
    if re.search(rf"(?<![$\w])(?<!\$\{{){VARIABLE}\b", command.text):  # It may be given another value.
        return list(command.parts)
    moves = command.runs_any("cd", "pushd", "popd")

    def is_saved(word: Word) -> bool:
        file = None if moves and word.literal and word.text[:1] != "/" else named_file(word, saved, cwd)
        return file is not None and file.parent == saved

    others, after_read = [], False
    for part in command.parts:
        operands = plain_read_operands(part)
        discards = all(r.writes and r.target.text in _STREAMS for r in part.redirects)
        is_read = operands is not None and discards and (bool(operands) or (part.fed and after_read))
        is_read = is_read and all(map(is_saved, operands or ()))
        after_read = is_read and part.piped
        others += [] if is_read else [part]
    return others


def rules_for_always(command: Command, parts: Sequence[Part]) -> tuple[str, ...]:
    """Prefix rules where each of `parts` has a safe one; otherwise a rule for this very command."""
    prefixes = [_safe_prefix(allowable_words(part)) for part in parts]
    if prefixes and all(prefixes):
        return tuple(dict.fromkeys(f"Bash({prefix}:*)" for prefix in prefixes))
    return (exact_command_rule(command.text),)


def _safe_prefix(words: list[str]) -> str | None:
    if words[0] in _SINGLE_PURPOSE:
        return words[0]
    prefix = words[:3] if words[1:2] == ["run"] else words[:2]
    plain = (
        len(prefix) > 1 and all(re.fullmatch(r"\w[\w:-]*", word) for word in prefix) and prefix[-1] != "run"
    )
    return (
        " ".join(prefix)
        if plain and words[0] in _WITH_SUBCOMMANDS and words[1] not in ("exec", "dlx", "x")
        else None
    )


def _texts(words: Sequence[Word]) -> list[str]:
    return [word.text for word in words]

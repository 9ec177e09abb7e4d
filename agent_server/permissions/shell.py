"""What a parsed command would run and touch, in the terms that rules use."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from posixpath import basename

from agent_server.permissions.rules import exact_command_rule
from eco.command import Command, Part, Word
from eco.readback import named_file, plain_read_operands
from eco.tee import VARIABLE

_MAX_DIRECTORIES = 32
_MAX_WRAPPER_WORDS = 32
_STREAMS = {"/dev/null", "/dev/stdin", "/dev/stdout", "/dev/stderr"}
# Other variables, such as PATH and LD_PRELOAD, change what an allowed command does.
_HARMLESS_VARIABLE = re.compile(
    r"(?:CI|NO_COLOR|FORCE_COLOR|LANG|LC_ALL|TZ|RUST_BACKTRACE|PYTHONUNBUFFERED)="
)
_SCRIPT_VARIABLE = re.compile(r"[a-z][a-z\d]*=")
_RUNS_TEXT = {"eval", "trap", "alias", "watch", "su"}
_SHELLS = {"bash", "sh", "zsh", "dash"}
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
    for start in starts:
        yield [basename(words[start]), *words[start + 1 :]]
    yield part.argv
    if part.subcommand:
        yield [part.program, *part.argv[part.argv.index(part.subcommand, 1) :]]


def hides_what_it_runs(command: Command) -> bool:
    def hides(part: Part) -> bool:
        named_late = not all(word.literal for word in part.words[: len(part.words) - len(part.argv) + 1])
        takes_script = part.program in _SHELLS and (part.fed or not all(word.literal for word in part.words))
        return named_late or takes_script or part.program in _RUNS_TEXT

    return not command.understood or any(map(hides, command.parts))


def directories(command: Command, cwd: Path) -> list[Path] | None:
    """Every directory that a part might run in, or None if that cannot be told."""
    found = [cwd]
    for part in command.parts:
        if part.program in ("cd", "pushd", "popd"):
            if len(part.words) != 2 or not part.words[1].literal or part.words[1].text.startswith("-"):
                return None
            found += [Path(os.path.normpath(folder / part.words[1].text)) for folder in found]
            if len(found) > _MAX_DIRECTORIES:
                return None
    return found


def paths_of(word: Word, folders: Sequence[Path] | None) -> list[Path] | None:
    """Where a word may lead, symlinks resolved, or None if that cannot be told."""
    if word.text in _STREAMS:
        return []
    from_home = not word.literal and re.fullmatch(r"~/[\w./-]*", word.text)
    text = os.path.expanduser(word.text) if from_home else word.text
    if not (word.literal or from_home) or (folders is None and not os.path.isabs(text)):
        return None
    return [Path(os.path.realpath(folder / text)) for folder in folders or [Path("/")]]


def reads_saved_output(part: Part, command: Command, saved: Path, cwd: Path) -> bool:
    """Whether this part only reads the session's saved output, or filters such a read."""
    operands = plain_read_operands(part)
    if operands is None or any(redirect.target.text not in _STREAMS for redirect in part.redirects):
        return False
    if not operands:
        sources = [other for other in command.parts if not other.fed]
        return part.fed and bool(sources) and all(reads_saved_output(p, command, saved, cwd) for p in sources)
    reassigned = re.search(rf"(?<![${{\w]){VARIABLE}\b", command.text)
    moved = command.runs_any("cd", "pushd", "popd") and any(w.literal and w.text[:1] != "/" for w in operands)
    files = [named_file(word, saved, cwd) for word in operands]
    return not reassigned and not moved and all(file and file.parent == saved for file in files)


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

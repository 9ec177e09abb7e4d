"""Keeps track of the secret files that commands could see, and of whose they are.

The kernel does not say who wrote a file, so one that appears while a command runs is taken for the user's,
unless the command accounts for it:

    cp .env.example .env; echo PORT=80 >> .env     the agent's: it could read every word already
    openssl genrsa -out test.key                   the agent's: the command names it as a new key
    npm test                                       the user's, whoever wrote it
"""

import codecs
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from agent_server.permissions.files.disk import changed_at
from agent_server.permissions.files.policy import FilePolicy
from eco.command.parse import parse_command
from tools.paths import resolved
from tools.process.sandbox import SandboxedCommand

_MOST_BYTES = 1 << 18  # Read of one file. A judgement: keys and .env files are far smaller.
_LEAST_SECRET_BYTES = 8  # A judgement. Shorter values, such as `true` and `8000`, are all over any output.
_WORD = re.compile(rb"[^\W_]+")
_VALUE = re.compile(rb"""[^\s"',;]+""")
_ASSIGNMENT = re.compile(
    rb"""
    \s* (?:export\ )? ["']? [\w.-]+ ["']? \s*
    (?: = (?!=|$) | :\s )     # KEY=value or key: value, but not the padding of base64
    (?P<value> .*)
    """,
    re.VERBOSE,
)
_TEMPLATE_ENDS = (".example", ".sample", ".template", ".dist")
# Programs that make keys, each with the options that name the new file.
_KEY_MAKERS = {
    "openssl": ("-out", "-keyout"),
    "ssh-keygen": ("-f",),
    "mkcert": ("-key-file",),
    "keytool": ("-keystore",),
    "age-keygen": ("-o",),
}


class SecretsInView:
    def __init__(self, files: FilePolicy) -> None:
        self.hidden: list[Path] = []
        """The secret files as of the last `update`, resolved."""
        self._files = files
        self._verdicts: dict[Path, tuple[int, Path | None]] = {}
        self._rules: object = None
        self._once_hidden: set[Path] = set()
        self._own_words: set[bytes] = set()

    def update(self, suspects: list[Path], commands: Iterable[SandboxedCommand]) -> list[Path]:
        """Judges the suspects that have changed. Returns the secret files that are new or have changed."""
        if self._rules != list(self._files.allow):
            self._rules, self._verdicts = list(self._files.allow), {}
        versions = {path: changed_at(path) for path in suspects}
        changed = [path for path in suspects if not self._is_judged(path, versions[path])]

        secrets = self._files.secrets_among(changed)
        for command in commands:
            for path in self._made_by(command, secrets - self._once_hidden):
                self._files.adopt(path)
                secrets.remove(path)
        for path in changed:
            # Once hidden it stays so, or a command could uncover it by having git track its name.
            is_secret = path in secrets or (path in self._once_hidden and not self._files.is_opened(path))
            self._verdicts[path] = (versions[path], resolved(path) if is_secret else None)
            if self._files.is_adopted(path):
                self._own_words.update(_WORD.findall(_read(path)))

        self.hidden = [target for path in suspects if (target := self._verdicts[path][1])]
        return [resolved(path) for path in secrets]

    def settle(self) -> None:
        """Notes that a command starts with the present secret files hidden."""
        self._once_hidden.update(self.hidden)

    def _is_judged(self, path: Path, version: int) -> bool:
        """A new secret file is judged again until a command starts, as git may be in mid-checkout."""
        judged_version, secret = self._verdicts.get(path, (None, None))
        return judged_version == version and (secret is None or secret in self._once_hidden)

    def _made_by(self, command: SandboxedCommand, secrets: set[Path]) -> list[Path]:
        if not secrets:
            return []
        named, new_keys = _files_named(command)
        known = self._own_words.union(_WORD.findall(os.fsencode(command.text.replace("\\n", " "))))
        templates = {Path(f"{path}{end}") for path in secrets for end in _TEMPLATE_ENDS}
        sources = [path for path in named | templates if os.path.isfile(path)]
        for source in set(sources) - self._files.secrets_among(sources):
            if not self._files.denial(source, writing=False):
                known.update(_WORD.findall(_read(source)))

        made = []
        for path in secrets:
            content = _read(path)
            is_known = len(content) < _MOST_BYTES and known.issuperset(_WORD.findall(content))
            if not os.path.islink(path) and (path in new_keys or is_known):
                made.append(path)
        return made


def values_in(secret: Path) -> set[bytes]:
    """Returns the pieces of a secret file to keep out of output: its lines, and the values in them."""
    values = set()
    for line in _read(secret).removeprefix(codecs.BOM_UTF8).splitlines():
        if line.startswith((b"#", b"-----")):  # A comment, or the first or last line of a key.
            continue
        assignment = _ASSIGNMENT.match(line)
        values.update(_VALUE.findall(assignment["value"] if assignment else line))
        if assignment and assignment["value"].strip():
            values.add(line.strip())  # The value alone may be too short to tell.
    return {value for value in values if len(value) >= _LEAST_SECRET_BYTES}


def _files_named(command: SandboxedCommand) -> tuple[set[Path], set[Path]]:
    """Returns all that the command's words may name, and those of them that it makes as new keys."""
    folder = command.cwd
    named: set[Path] = set()
    new_keys: set[Path] = set()
    for part in parse_command(command.text).parts:
        words = [word for word in part.argv[1:] if "\n" not in word]
        if part.program == "cd" and words:
            folder = resolved(folder / words[-1])
        named.update(folder / word for word in words)
        for option, value in pairwise(words):
            if option in _KEY_MAKERS.get(part.program, ()):
                new_keys.add(resolved(folder / value))
    return named, new_keys


def _read(path: Path) -> bytes:
    with suppress(OSError):
        if path.is_file():  # Opening a pipe would wait for ever.
            with path.open("rb") as file:
                return file.read(_MOST_BYTES)
    return b""

"""Keeps track of the secret files that commands could see, and of whose they are.

The kernel does not say who wrote a file, so one that appears while a command runs is taken for the user's,
unless the command accounts for it:

    cp .env.example .env; echo PORT=80 >> .env     the agent's: it could read every word already
    openssl genrsa -out test.key                   the agent's: the command names it as a new key
    npm test, which leaves build/test.key          the agent's: a new key among a build's output
    npm test, which leaves any other secret file   the user's, whoever wrote it
"""

import codecs
import glob
import hashlib
import os
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from agent_server.permissions.files.disk import changed_at
from agent_server.permissions.files.policy import FilePolicy
from agent_server.permissions.files.secrets import is_private_key
from agent_server.permissions.sandbox.git.use import parts_with_folders
from agent_server.permissions.sandbox.stored import ProjectRecord
from eco.command.parse import parse_command
from tools.paths import is_within, resolved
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
_RECURSIVE = re.compile(r"-\w*[rR]\w*|--recursive")
_TEMPLATE_ENDS = (".example", ".sample", ".template", ".dist")
# Folders that builds and tests fill, and in which people keep nothing: `build`, `.tmp`, `test-output`.
_OUTPUT_FOLDER = re.compile(
    r"(?i)(?:.*[._-])?(?:build|dist|target|out|output|obj|generated|tmp|temp|cache|tox|nox)(?:[._-].*)?"
)
# Programs that make keys, each with the options that name the new file.
_KEY_MAKERS = {
    "openssl": ("-out", "-keyout"),
    "ssh-keygen": ("-f",),
    "mkcert": ("-key-file",),
    "keytool": ("-keystore",),
    "age-keygen": ("-o",),
}


class SecretsInView:
    def __init__(self, files: FilePolicy, record: ProjectRecord) -> None:
        self.hidden: list[Path] = []
        """The secret files as of the last `update`, resolved."""
        self._files = files
        self._record = record
        self._verdicts: dict[Path, tuple[int, Path | None]] = {}
        self._rules: object = None
        self._once_hidden: set[Path] = set()
        self._saved_by_user: set[Path] = set()
        self._own_words: set[bytes] = set()

    def update(
        self, suspects: list[Path], commands: Iterable[SandboxedCommand], has_slept: Callable[[], bool]
    ) -> tuple[list[Path], list[Path]]:
        """Judges the suspects that have changed.

        Returns the secret files that are new or have changed, and those of them that the user is known to
        have just saved, since the sandbox `has_slept`.
        """
        earlier = {path: version for path, (version, _) in self._verdicts.items()}
        if self._rules != list(self._files.allow):
            self._rules, self._verdicts = list(self._files.allow), {}
        versions = {path: changed_at(path) for path in suspects}
        changed = [path for path in suspects if not self._is_judged(path, versions[path])]

        secrets = self._files.secrets_among(changed)
        saved = [path for path in secrets if earlier.get(path) != versions[path]]
        saved = saved if saved and has_slept() else []
        self._saved_by_user.update(saved)
        secrets -= self._adopt(secrets - self._once_hidden - self._saved_by_user, commands)
        for path in changed:
            # Once hidden it stays so, or a command could uncover it by having git track its name.
            is_secret = path in secrets or (path in self._once_hidden and not self._files.is_opened(path))
            self._verdicts[path] = (versions[path], resolved(path) if is_secret else None)
        self._remember_own(changed)

        self.hidden = [target for path in suspects if (target := self._verdicts[path][1])]
        return list(map(resolved, secrets)), list(map(resolved, saved))

    def settle(self) -> None:
        """Notes that a command starts with the present secret files hidden."""
        self._once_hidden.update(self.hidden)

    def removed_by(self, command: SandboxedCommand) -> list[Path]:
        """Returns the hidden files that an `rm -r` in the command would fail on, after removing the rest."""
        removed = []
        for part, folder in parts_with_folders(parse_command(command.text), command.cwd):
            if part.program == "rm" and any(map(_RECURSIVE.fullmatch, part.argv)):
                names = (name for word in part.argv[1:] for name in glob.glob(word, root_dir=folder))
                removed += [Path(os.path.normpath(folder / name)) for name in names]
        return [
            path for path in self.hidden if is_within(path.parent, removed) and path not in command.opened
        ]

    def _adopt(self, secrets: set[Path], commands: Iterable[SandboxedCommand]) -> set[Path]:
        """Opens those that are the agent's own to it, and returns them."""
        if not secrets:
            return set()
        recorded = self._record.read().own_secrets
        own = {path for path in secrets if recorded and _digest(path, _read(path)) in recorded}
        for command in commands:
            own.update(self._made_by(command, secrets - own))
        for path in own:
            self._files.adopt(path)
        return own

    def _remember_own(self, paths: Iterable[Path]) -> None:
        """The agent's own files are recorded, or the next session would hide them."""
        digests = []
        for path in filter(self._files.is_adopted, paths):
            content = _read(path)
            if self._files.is_adopted(path):  # The user may have saved it just now.
                self._own_words.update(_WORD.findall(content))
                digests += [_digest(path, content)] if len(content) < _MOST_BYTES else []
        if digests and not self._record.read().own_secrets.issuperset(digests):
            self._record.add(own_secrets=digests)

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
            # A server may run for hours, in which the user may well put a key in `tmp`.
            is_generated = not command.in_background and self._is_generated_key(path, content)
            if not os.path.islink(path) and (path in new_keys or is_known or is_generated):
                made.append(path)
        return made

    def _is_generated_key(self, path: Path, content: bytes) -> bool:
        """A copy of a hidden file is none: the user's own build, or their IDE's, has put it there."""
        working_folders = self._files.folders
        inner = (
            folder
            for folder in path.parents
            if not any(is_within(each, [folder]) for each in working_folders)
        )
        is_output = is_within(path, working_folders) and any(
            _OUTPUT_FOLDER.fullmatch(folder.name) for folder in inner
        )
        return is_output and is_private_key(path) and content not in map(_read, self._once_hidden)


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
    named: set[Path] = set()
    new_keys: set[Path] = set()
    for part, folder in parts_with_folders(parse_command(command.text), command.cwd):
        words = [word for word in part.argv[1:] if "\n" not in word]
        named.update(folder / word for word in words)
        for option, value in pairwise(words):
            if option in _KEY_MAKERS.get(part.program, ()):
                new_keys.add(resolved(folder / value))
    return named, new_keys


def _digest(path: Path, content: bytes) -> str:
    return hashlib.sha256(bytes(path) + b"\0" + content).hexdigest()[:32]


def _read(path: Path) -> bytes:
    with suppress(OSError):
        if path.is_file():  # Opening a pipe would wait for ever.
            with path.open("rb") as file:
                return file.read(_MOST_BYTES)
    return b""

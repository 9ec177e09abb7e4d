"""The rules that the user has allowed for good in one project. They are kept in the state folder."""

import fcntl
import os
from collections.abc import Callable
from pathlib import Path

import msgspec
from msgspec import Struct

from agent_server.errors import UsageError
from agent_server.paths import opaque_name, state_folder
from eco.private_files import make_private_folder, open_private, write_private
from protocol.framing import encode_json

VERSION = 1


class _Stored(Struct):
    version: int
    project: str = ""
    allow: list[str] = []


class Approvals:
    """Every use reads the file, so that sessions see each other's changes."""

    def __init__(self, project: Path) -> None:
        self._project = os.path.realpath(project)
        self.path = state_folder() / "approvals" / f"{opaque_name(self._project)}.json"

    def read(self) -> list[str]:
        """Return the stored rules. Raises UsageError for a file that cannot be used, and keeps the file."""
        try:
            stored = msgspec.json.decode(self.path.read_text("utf-8-sig"), type=_Stored)
        except (FileNotFoundError, NotADirectoryError):
            return []
        except (OSError, ValueError, msgspec.DecodeError, RecursionError) as error:
            raise UsageError(f"{self.path} cannot be read: {error}") from None
        if stored.version != VERSION:
            raise UsageError(f"{self.path} has format {stored.version}, and this release reads {VERSION}")
        return stored.allow

    def add(self, rules: tuple[str, ...]) -> None:
        """Store the rules that are not stored yet."""
        self._change(lambda stored: list(dict.fromkeys([*stored, *rules])))

    def command(self, argument: str) -> str:
        """Carry out `/permissions` or `/permissions remove NUMBER|RULE|all`, and return its reply."""
        verb, _, chosen = argument.strip().partition(" ")
        if verb.lower() in ("", "list"):
            return self._describe()
        if verb.lower() == "remove" and chosen:
            return self._remove(chosen.strip())
        raise UsageError("usage: /permissions [remove NUMBER|RULE|all]")

    def _describe(self) -> str:
        rows = [f"  {number}. {rule}" for number, rule in enumerate(self.read(), 1)]
        if not rows:
            return "Nothing is always allowed in this project."
        return "\n".join(["Always allowed in this project:", *rows, "/permissions remove NUMBER ends one."])

    def _remove(self, chosen: str) -> str:
        """Remove the rule with this number or text, or all of them."""
        stored = self.read()
        by_number = {str(number): rule for number, rule in enumerate(stored, 1)}
        if chosen.lower() == "all":
            removed = stored
        elif chosen in by_number:
            removed = [by_number[chosen]]
        elif chosen in stored:
            removed = [chosen]
        else:
            raise UsageError(f"{chosen} is not always allowed here; /permissions lists what is")
        self._change(lambda rules: [rule for rule in rules if rule not in removed])
        return f"Removed {', '.join(removed) or 'nothing'}."

    def _change(self, change: Callable[[list[str]], list[str]]) -> None:
        """Rewrite the stored rules under a lock, so that two sessions lose none of each other's."""
        try:
            make_private_folder(self.path.parent)
            with open(self.path.with_suffix(".lock"), "wb", opener=open_private) as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                changed = _Stored(VERSION, self._project, change(self.read()))
                write_private(self.path, encode_json(changed))
        except OSError as error:
            raise UsageError(f"{self.path} cannot be written: {error.strerror}") from None

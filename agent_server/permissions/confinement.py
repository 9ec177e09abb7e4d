"""Joins a session's sandbox to its permissions and its frontend."""

import uuid
from contextlib import suppress
from pathlib import Path
from typing import Protocol

from anyio.abc import TaskGroup
from msgspec.structs import replace

from agent_server.permissions.policy import Policy
from agent_server.permissions.sandbox.stored import journals_folder, record_mode, was_sandboxed
from agent_server.settings import SandboxSettings
from protocol.commands import Allow, Mode
from protocol.events import PermissionQuestion
from protocol.messages import ToolUse
from tools.base import ToolError
from tools.process.sandbox import Sandbox, Supervisor

KEEP_CHANGES = "KeepChanges"
"""The tool that is named in a question about changed files. No such tool is ever run."""

_RULES = (
    "Commands run in a sandbox: only the project and /tmp are writable, and most other folders are hidden."
)
_NO_NETWORK = (
    "There is no network: set `network` for installs, servers that the user opens and local databases."
)


class _Frontend(Protocol):
    def notice(self, text: str) -> None: ...

    async def ask(self, question: PermissionQuestion) -> object:
        """Raises ToolError if no answer comes."""


def sandbox_for(
    tasks: TaskGroup, policy: Policy, settings: SandboxSettings, frontend: _Frontend, *, can_ask: bool
) -> Sandbox:
    """The session's sandbox. It costs nothing until it is used."""

    def is_on() -> bool:
        return policy.mode is Mode.SANDBOX

    async def ask_to_keep(reason: str, details: dict[str, str]) -> bool:
        call = ToolUse(f"keep_{uuid.uuid4().hex}", KEEP_CHANGES, details)
        try:
            return can_ask and isinstance(await frontend.ask(PermissionQuestion(call, reason, ())), Allow)
        except ToolError:
            return False

    def make_supervisor() -> Supervisor:
        from agent_server.permissions.sandbox.supervisor import (
            SessionSupervisor,
        )  # Other modes start without it.

        return SessionSupervisor(tasks, policy.files, settings, frontend.notice, ask_to_keep)

    for text in _news_of_killed_sessions(policy.files.folders[0]):
        frontend.notice(text)
    policy.sandbox_has_network = settings.network
    policy.on_mode_set = lambda: record_mode(policy.files.saved_outputs.parent, is_sandboxed=is_on())
    policy.on_mode_set()
    rules = _RULES if settings.network else f"{_RULES} {_NO_NETWORK}"
    return Sandbox(tasks, is_on, policy.files.sandbox_tmp, make_supervisor, rules=rules, can_ask=can_ask)


def settle_killed_sessions(project: Path) -> None:
    """Takes back what a killed session's commands left unreviewed, if its guard has not. Raises OSError."""
    if any(journals_folder(project).glob("*.json")):
        from agent_server.permissions.sandbox.recovery import recover  # Most starts do without it.

        recover(project)


def _news_of_killed_sessions(project: Path) -> list[str]:
    """Returns, once, what was taken back after each."""
    news = []
    try:
        settle_killed_sessions(project)
    except OSError as error:
        news.append(f"What an earlier session's sandboxed commands changed could not be checked: {error}")
    for note in journals_folder(project).glob("*.txt"):
        with suppress(OSError):  # Another session has just told it.
            news.append(note.read_text(encoding="utf-8"))
            note.unlink()
    return news


def resumed_permissions(permissions: Allow, session_folder: Path) -> Allow:
    """What a resumed session starts with if no mode was asked for: one that was sandboxed stays so."""
    return replace(permissions, mode=Mode.SANDBOX) if was_sandboxed(session_folder) else permissions

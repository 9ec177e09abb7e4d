"""What a session can be told. A dialect makes these; `id` is its own, and comes back in the reply."""

from enum import StrEnum
from typing import Any

from msgspec import Struct

from protocol.messages import Image, Text


class Mode(StrEnum):
    DEFAULT = "default"
    ACCEPT_EDITS = "acceptEdits"
    PLAN = "plan"
    DONT_ASK = "dontAsk"
    BYPASS = "bypassPermissions"
    SANDBOX = "sandbox"


class Priority(StrEnum):
    """What a prompt does about a turn that is running. The names are the Agent SDK's."""

    NOW = "now"
    """Interrupts it, and goes before the prompts that wait."""
    NEXT = "next"
    """Joins it before its next model request. If it ends first, the prompt waits like any other."""
    LATER = "later"
    """Waits for a turn of its own."""


class Prompt(Struct, frozen=True):
    """Ends in exactly one TurnEnded: its own, or that of the turn which it joined."""

    content: tuple[Text | Image, ...]
    id: Any = None
    verbatim: bool = False
    """Even if it looks like a slash command, it is for the model."""
    problem: str = ""
    """Why it could not be read. It fails in its turn, so that results stay in the order of prompts."""
    priority: Priority = Priority.LATER


class _Request(Struct, frozen=True, kw_only=True):
    """Ends in exactly one Done or Failed."""

    id: Any = None


class Interrupt(_Request, frozen=True):
    pass


class Eco(_Request, frozen=True):
    arg: str = ""


class CallTool(_Request, frozen=True):
    name: str
    input: dict[str, Any] = {}


class Compress(_Request, frozen=True):
    command: str
    exit_code: int = 0
    stdout: str = ""
    stderr: str = ""


class SetMode(_Request, frozen=True):
    mode: Mode


class SetModel(_Request, frozen=True):
    model: str | None = None


class GetContextUsage(_Request, frozen=True):
    pass


class RewindFiles(_Request, frozen=True):
    user_message_id: str


class GetMcpStatus(_Request, frozen=True):
    pass


class Hook(Struct, frozen=True):
    event: str
    matcher: str
    callback_id: str
    timeout_seconds: float
    blocks_on_failure: bool


class Initialize(_Request, frozen=True):
    hooks: tuple[Hook, ...] = ()
    skills: tuple[str, ...] | None = None
    """The only skills that the model is told of; None for all."""
    system_prompt: str = ""
    """In place of the built-in one."""
    appended_prompt: str = ""
    mcp_servers: dict[str, Any] = {}
    """Servers that live in the frontend, in the format of `--mcp-config`."""
    problem: str = ""
    """Why it must be refused, if the dialect could not read it."""


class Allow(Struct, frozen=True):
    updated_input: dict[str, Any] | None = None
    allow_rules: tuple[str, ...] = ()
    """Like the rest, for the remainder of the session."""
    deny_rules: tuple[str, ...] = ()
    folders: tuple[str, ...] = ()
    mode: Mode | None = None
    lasting: bool = False
    """The allow rules are also kept for this project's later sessions."""


class Deny(Struct, frozen=True):
    message: str = ""
    interrupt: bool = False


class Answer(Struct, frozen=True):
    """To an Asked event: Allow or Deny for a permission, otherwise a JSON object. Or else an `error`."""

    question_id: str
    value: Allow | Deny | dict[str, Any] | None = None
    error: str = ""


Request = (
    Initialize | Eco | CallTool | Compress | SetMode | SetModel | GetContextUsage | GetMcpStatus | RewindFiles
)
Command = Prompt | Interrupt | Answer | Request

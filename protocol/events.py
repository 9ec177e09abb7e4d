"""What a session reports. `parent` is the id of the Task call behind a subagent's event, else None."""

from enum import StrEnum
from typing import Any

from msgspec import Struct

from protocol.commands import Mode
from protocol.messages import Image, Reply, Text, ToolResult, ToolUse, Usage
from protocol.stream import Retrying, StreamEvent


class SlashCommand(Struct, frozen=True):
    name: str
    description: str
    hint: str = ""


class SessionInfo(Struct, frozen=True):
    session_id: str
    cwd: str
    model: str
    mode: Mode
    eco_enabled: bool
    tools: tuple[str, ...]
    slash_commands: tuple[SlashCommand, ...]
    mcp_servers: tuple[dict[str, Any], ...]


class Started(Struct, frozen=True):
    info: SessionInfo


class TurnStarted(Struct, frozen=True):
    info: SessionInfo


class Prompted(Struct, frozen=True):
    """A prompt goes to the model. Files can be rewound to its id."""

    prompt_id: str
    content: tuple[Text | Image, ...]
    joined: bool = False
    """It has joined the running turn, and gets no TurnStarted or TurnEnded of its own."""


class Streamed(Struct, frozen=True):
    event: StreamEvent | Retrying
    parent: str | None


class Replied(Struct, frozen=True):
    reply: Reply
    parent: str | None


class ToolRunning(Struct, frozen=True):
    """Sent when a permitted call starts, then with the latest output while it prints."""

    call_id: str
    latest_output: str
    parent: str | None


class ToolFinished(Struct, frozen=True):
    result: ToolResult
    output: Any
    parent: str | None


class Compacted(Struct, frozen=True):
    trigger: str
    tokens_before: int
    parent: str | None


class Notice(Struct, frozen=True):
    """Something went wrong that the session can live with."""

    text: str


class Outcome(StrEnum):
    COMPLETED = "completed"
    INTERRUPTED = "interrupted"
    MAX_TURNS = "max_turns"
    MAX_BUDGET = "max_budget"
    CUT_SHORT = "cut_short"
    """The model's last reply did not end properly, and it could not be continued."""
    REFUSED = "refused"
    FAILED = "failed"


class TurnEnded(Struct, frozen=True):
    id: Any
    outcome: Outcome
    text: str
    usage: Usage = Usage()
    """Of this turn, subagents included."""
    requests: int = 0
    seconds: float = 0
    api_seconds: float = 0
    stop_reason: str | None = None
    denials: tuple[ToolUse, ...] = ()
    local: bool = False
    """A slash command: `text` came from no model, and no other event carried it."""
    total_cost_usd: float | None = None
    """Of the session since this process opened it. None if a model's price is unknown."""
    allowed_nothing: bool = False
    """Calls were denied, the agent found no other way, and it changed and ran nothing."""
    joined_ids: tuple[Any, ...] = ()
    """The ids of the prompts that joined this turn, which end with it."""


class PermissionQuestion(Struct, frozen=True):
    call: ToolUse
    reason: str
    suggested_rules: tuple[str, ...]
    """What "always allow" should add."""


class HookQuestion(Struct, frozen=True):
    callback_id: str
    input: dict[str, Any]
    call_id: str | None


class McpQuestion(Struct, frozen=True):
    """A JSON-RPC message for an MCP server that lives in the frontend."""

    server: str
    message: dict[str, Any]


Question = PermissionQuestion | HookQuestion | McpQuestion


class Asked(Struct, frozen=True):
    question_id: str
    question: Question


class Withdrawn(Struct, frozen=True):
    question_id: str


class EcoReport(Struct, frozen=True, omit_defaults=True):
    ok: bool
    enabled: bool
    text: str
    level: str
    stats: dict[str, Any]
    error: str | None = None


class ToolReport(Struct, frozen=True):
    result: ToolResult
    output: Any


class CompressReport(Struct, frozen=True):
    content: str
    baseline: str
    filter: str | None


class ContextReport(Struct, frozen=True):
    model: str
    tokens: int
    window: int
    categories: dict[str, int]
    instruction_files: dict[str, int]
    total_cost_usd: float | None = None


Report = SessionInfo | EcoReport | ToolReport | CompressReport | ContextReport | dict[str, Any]


class Done(Struct, frozen=True):
    id: Any
    report: Report = {}


class Failed(Struct, frozen=True):
    id: Any
    error: str


Event = (
    Started
    | TurnStarted
    | Prompted
    | Streamed
    | Replied
    | ToolRunning
    | ToolFinished
    | Compacted
    | Notice
    | TurnEnded
    | Asked
    | Withdrawn
    | Done
    | Failed
)

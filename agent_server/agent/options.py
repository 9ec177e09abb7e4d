"""How one session is set up."""

from pathlib import Path

from msgspec import Struct

from agent_server.mcp_settings import McpServerConfig
from protocol.commands import Allow


class SessionOptions(Struct, frozen=True):
    cwd: Path
    model: str
    permissions: Allow
    """The mode, rules and folders to start with."""
    mode_is_given: bool = False
    """If not, a resumed session that was sandboxed stays so."""
    can_ask: bool = True
    """Whether the frontend answers permission questions."""
    tools: tuple[str, ...] | None = None
    """The built-in tools on offer; None for all."""
    mcp_servers: dict[str, McpServerConfig] = {}
    system_prompt: str = ""
    appended_prompt: str = ""
    instruction_authors: tuple[str, ...] = ("user", "project")
    """Whose instruction files, skills and commands are loaded."""
    max_turns: int | None = None
    max_budget_usd: float | None = None
    thinking: str | int | None = None
    effort: str | None = None
    session_id: str | None = None
    """The id for a new session."""
    store_at_once: bool = False
    """A new session can be resumed even if nothing was said in it."""
    resume: str | None = None
    fork: bool = False
    """Go on in a copy of the resumed session."""

"""What a session's agents share."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import anyio

from agent_server.agent.frontend import Frontend
from agent_server.agent.hooks import Hooks
from agent_server.agent.options import SessionOptions
from agent_server.agent.runtime import Runtime
from agent_server.mcp_client.servers import McpServers
from agent_server.permissions.policy import Policy
from eco.engine import Engine
from tools.base import Tool

MAX_SUBAGENT_DEPTH = 3
MAX_SUBAGENTS_AT_A_DEPTH = 64


@dataclass
class SessionServices:
    runtime: Runtime
    options: SessionOptions
    frontend: Frontend
    policy: Policy
    hooks: Hooks
    engine: Engine
    mcp: McpServers
    builtin_tools: Sequence[Tool[Any]]
    instructions: dict[Path, str]
    model: str
    subagents: Sequence[anyio.Semaphore] = field(
        default_factory=lambda: [anyio.Semaphore(MAX_SUBAGENTS_AT_A_DEPTH) for _ in range(MAX_SUBAGENT_DEPTH)]
    )
    """One limit for each depth, so that parents never hold the places that their children wait for."""

    @property
    def window(self) -> int:
        return self.runtime.context_window(self.model)

    def offers(self, tool: str) -> bool:
        """For a built-in tool."""
        chosen = self.options.tools is None or tool in self.options.tools
        return chosen and self.policy.offers(tool)

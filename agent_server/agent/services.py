"""What a session's agents share."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import anyio

from agent_server.agent.frontend import Frontend
from agent_server.agent.hooks import Hooks
from agent_server.agent.options import SessionOptions
from agent_server.agent.runtime import Runtime
from agent_server.agent.spending import Spending
from agent_server.instructions.loaded import Instructions
from agent_server.mcp_client.servers import McpServers
from agent_server.permissions.policy import Policy
from agent_server.savings.bill import SessionBill
from eco import Engine
from tools.base import Tool
from tools.process.sandbox import Sandbox
from tools.user_files.checkpoints import Checkpoints
from tools.user_files.store import UserFiles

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
    instructions: Instructions
    model: str
    files: UserFiles
    checkpoints: Checkpoints
    sandbox: Sandbox
    session_id: str = ""
    spending: Spending = field(default_factory=Spending)
    subagents: Sequence[anyio.Semaphore] = field(
        default_factory=lambda: [anyio.Semaphore(MAX_SUBAGENTS_AT_A_DEPTH) for _ in range(MAX_SUBAGENT_DEPTH)]
    )
    """One limit for each depth, so that parents never hold the places that their children wait for."""
    _warnings_given: set[str] = field(default_factory=set)

    @cached_property
    def bill(self) -> SessionBill:
        return SessionBill(self.engine.store.folder.with_name("bill.json"))

    @property
    def window(self) -> int:
        return self.runtime.context_window(self.model)

    def warn_of_guessed_window(self) -> None:
        """Tells the user, once for each model, if its context window is not known."""
        warning = self.runtime.window_warning(self.model)
        if warning and warning not in self._warnings_given:
            self._warnings_given.add(warning)
            self.frontend.notice(warning)

    def use_model(self, model: str) -> None:
        self.runtime.require_price(model, self.options.max_budget_usd)
        self.model = model

    async def mcp_ready(self) -> None:
        """Waits for the MCP servers' tools, and holds the deny rules against their names."""
        await self.mcp.ready()
        for notice in self.policy.deny_misspelt([tool.name for tool in self.mcp.tools]):
            self.frontend.notice(notice)

    def offers(self, tool: str) -> bool:
        """For a built-in tool."""
        chosen = self.options.tools is None or tool in self.options.tools
        return chosen and self.policy.offers(tool)

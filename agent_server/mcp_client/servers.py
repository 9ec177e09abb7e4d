"""A session's MCP servers, and their tools."""

from collections.abc import Awaitable, Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import anyio
import anyio.to_thread
from anyio.abc import TaskGroup

from agent_server.errors import UsageError
from agent_server.mcp_client.client import ListedTool
from agent_server.mcp_client.connection import Connection, ServerFault
from agent_server.mcp_client.frontend import relay
from agent_server.mcp_client.names import ToolNames
from agent_server.mcp_client.results import tool_result
from agent_server.mcp_client.schemas import repaired
from agent_server.mcp_client.server import Notify, Server
from agent_server.mcp_client.stdio import run_process
from agent_server.mcp_settings import McpServerConfig, servers_from
from eco import Receipt
from eco.text import both_ends
from protocol.jsonrpc import Json
from tools.base import Tool, ToolResult, Unknown
from tools.builtin import subject_of
from tools.context import ToolContext
from tools.process.reaper import Reaper
from tools.recall import with_eco

# Both are judgements.
START_WAIT_SECONDS = 5.0
MAX_DESCRIPTION_CHARACTERS = 8000


class McpServers:
    def __init__(
        self,
        configs: Mapping[str, McpServerConfig],
        *,
        cwd: Path,
        environment: Mapping[str, str],
        reaper: Reaper,
        ask_frontend: Callable[[str, Json], Awaitable[Json]],
        notify: Notify,
    ) -> None:
        self._cwd = cwd
        self._environment = environment
        self._reaper = reaper
        self._ask_frontend = ask_frontend
        self._notify = notify
        self._configs = dict(configs)
        self._servers: list[Server] = []
        self._built: dict[Server, tuple[list[ListedTool], list[Tool[Any]]]] = {}
        """Each server's latest listing, and the tools that were made of it."""
        self._names = ToolNames()
        self._first_use = anyio.Event()
        self._waited = False

    def start(self, tasks: TaskGroup) -> None:
        """Start the servers without waiting for them. Cancelling `tasks` ends them."""
        self._tasks = tasks
        for name, config in self._configs.items():
            self._start_server(name, config)

    def add(self, entries: Mapping[str, Any]) -> None:
        """Start further servers, given in the format of `--mcp-config`. A name that is in use is skipped."""
        try:
            configs = servers_from(entries)
        except ValueError as error:
            raise UsageError(str(error)) from None
        for name, config in configs.items():
            if name not in self._configs:
                self._configs[name] = config
                self._start_server(name, config)

    async def ready(self) -> None:
        """Bring the tools up to date before a turn. Only the first call waits for servers to start."""
        self._first_use.set()
        if not self._waited:
            await self._wait_for_starts()
        async with anyio.create_task_group() as tasks:
            for server in self._servers:
                tasks.start_soon(server.catch_up)

    @property
    def tools(self) -> list[Tool[Any]]:
        """All the servers' tools. Repairing schemas is slow, so each listing is converted only once."""
        every_tool = []
        for server in self._servers:
            listing, tools = self._built[server]
            if listing is not server.tools:
                tools = [self._tool(server, listed) for listed in server.tools]
                self._built[server] = (server.tools, tools)
            every_tool += tools
        return every_tool

    @property
    def status(self) -> list[Json]:
        statuses = []
        for server in self._servers:
            status = {"name": server.name, "status": server.state}
            if server.error:
                status["error"] = server.error
            statuses.append(status)
        return statuses

    def _start_server(self, name: str, config: McpServerConfig) -> None:
        server = Server(name, partial(self._run_transport, name, config), config.timeout, self._notify)
        self._servers.append(server)
        self._built[server] = ([], [])
        # A frontend may not be ready for questions until it has sent a prompt.
        self._tasks.start_soon(server.run, self._first_use if config.type == "sdk" else None)

    async def _run_transport(self, name: str, config: McpServerConfig, connection: Connection) -> None:
        try:
            config = config.expanded(self._environment)
        except ValueError as error:
            raise ServerFault(str(error)) from None
        if config.type == "sdk":
            await relay(partial(self._ask_frontend, name), connection)
        elif config.url:
            from agent_server.mcp_client.http import run_http  # The HTTP stack is slow to load.

            await run_http(config, connection)
        else:
            await run_process(config, self._cwd, self._environment, self._reaper, connection)

    async def _wait_for_starts(self) -> None:
        with anyio.move_on_after(START_WAIT_SECONDS):
            for server in self._servers:
                await server.settled.wait()
        self._waited = True
        for server in self._servers:
            if not server.settled.is_set():
                await self._notify(
                    f'MCP server "{server.name}" is still starting. Its tools will join later.'
                )

    def _tool(self, server: Server, listed: ListedTool) -> Tool[Json]:
        name = self._names.of(server.name, listed.name)

        async def run(arguments: Json, context: ToolContext) -> ToolResult:
            answer = await server.call(listed.name, arguments)
            result = await anyio.to_thread.run_sync(tool_result, answer, abandon_on_cancel=True)
            receipt = Receipt(name, subject_of(name, arguments))
            return await anyio.to_thread.run_sync(with_eco, result, receipt, context)

        return Tool(
            name=name,
            description=both_ends(listed.description or listed.name, "[...]", MAX_DESCRIPTION_CHARACTERS),
            input_type=dict,
            run=run,
            access=lambda arguments, context: Unknown(),
            parallel=(listed.annotations or {}).get("readOnlyHint") is True,
            given_schema=repaired(listed.input_schema),
        )

"""The life of one MCP server. Whatever it does, the session goes on."""

from collections.abc import Awaitable, Callable
from typing import Literal

import anyio
from anyio.abc import TaskGroup

from agent_server.mcp_client.client import CallResult, Client, ListedTool
from agent_server.mcp_client.connection import Connection, Refusal, ServerFault
from eco.text import both_ends
from protocol.jsonrpc import Json
from tools.base import ToolError

Transport = Callable[[Connection], Awaitable[None]]
Notify = Callable[[str], Awaitable[None]]

# Both are judgements.
_RELIST_WAIT_SECONDS = 2.0
_MAX_CAUSE_CHARACTERS = 4000


class Server:
    def __init__(self, name: str, transport: Transport, call_timeout: float, notify: Notify) -> None:
        self.name = name
        self.tools: list[ListedTool] = []
        """The list is kept after a failure, so that a call is told the cause and the prompt cache holds."""
        self.state: Literal["pending", "connected", "failed"] = "pending"
        self.error = ""
        self.settled = anyio.Event()
        """Set once it is no longer pending."""
        self._transport = transport
        self._call_timeout = call_timeout
        self._notify = notify
        self._connection = Connection()
        self._client = Client(self._connection)
        self._listing = anyio.Lock()
        self._tasks: TaskGroup | None = None
        self._told_of_bad_call = False

    async def run(self, start_after: anyio.Event | None) -> None:
        """Connect to the server, and keep the connection until it fails or this task is cancelled."""
        try:
            if start_after:
                await start_after.wait()
            async with anyio.create_task_group() as self._tasks:
                self._tasks.start_soon(self._connect)
                await self._transport(self._connection)
        except* ServerFault as faults:
            await self._fail(str(faults.exceptions[0]))
        finally:
            self.state = "failed"
            self._connection.close("was stopped")
            self.settled.set()

    async def call(self, tool: str, arguments: Json) -> CallResult:
        try:
            result = await self._client.call(tool, arguments, self._call_timeout)
        except Refusal as refusal:
            raise ToolError(self._named(str(refusal))) from refusal
        except ServerFault as fault:
            report = self._report(str(fault))
            if self.state == "connected" and not self._told_of_bad_call:
                self._told_of_bad_call = True
                await self._notify(report)
            raise ToolError(report) from fault
        await self.catch_up()
        return result

    async def catch_up(self) -> None:
        """List the tools again if the server said that they changed, waiting only briefly for the list."""
        if self._tasks and self.state == "connected" and self._connection.tools_changed:
            self._connection.tools_changed = False
            done = anyio.Event()
            self._tasks.start_soon(self._relist, done)
            with anyio.move_on_after(_RELIST_WAIT_SECONDS):
                await done.wait()

    async def _connect(self) -> None:
        await self._client.open()
        self.tools = await self._client.list_tools()
        self.state = "connected"
        self.settled.set()

    async def _relist(self, done: anyio.Event) -> None:
        try:
            async with self._listing:
                self.tools = await self._client.list_tools()
        except ServerFault as fault:
            await self._notify(self._report(f"keeps its earlier tools, as it {fault}"))
        finally:
            done.set()

    async def _fail(self, cause: str) -> None:
        self.state, self.error = "failed", self._report(cause)
        self._connection.close(cause)
        await self._notify(self.error)

    def _named(self, cause: str) -> str:
        return f'MCP server "{self.name}" {both_ends(cause, "[...]", _MAX_CAUSE_CHARACTERS)}'

    def _report(self, cause: str) -> str:
        output = self._connection.last_output
        return self._named(cause) + (f". Its last output:\n{output}" if output else "")

"""The MCP requests that we make, in whichever revision a server speaks."""

from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from agent_server import __version__
from agent_server.mcp_client.connection import Connection, Refusal, ServerFault
from protocol import jsonrpc
from protocol.jsonrpc import Json
from protocol.mcp import HANDSHAKE_REVISIONS, STATELESS_REVISION

# Both are judgements.
SETUP_SECONDS = 120.0  # Long enough for `npx` or `uvx` to fetch a server first.
MAX_PAGES = 1000  # Stops a server whose cursors never end.
INITIALIZED = "notifications/initialized"

_CLIENT = {"name": "agent-server", "version": __version__}
_STATELESS_META = {
    "io.modelcontextprotocol/protocolVersion": STATELESS_REVISION,
    "io.modelcontextprotocol/clientCapabilities": {},
    "io.modelcontextprotocol/clientInfo": _CLIENT,
}
T = TypeVar("T")


class ListedTool(Struct, frozen=True, rename="camel"):
    name: str
    description: str | None = None
    input_schema: Any = None
    annotations: Json | None = None


class CallResult(Struct, frozen=True, rename="camel", omit_defaults=True):
    content: list[Any] | None = None
    structured_content: Any = None
    is_error: bool | None = None
    result_type: str = "complete"


class _Greeting(Struct, rename="camel"):
    capabilities: dict[str, Any] = {}
    protocol_version: str = ""
    supported_versions: list[str] = []


class _Page(Struct, rename="camel"):
    tools: list[ListedTool]
    next_cursor: str | None = None


class Client:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._envelope: Json = {}
        """Added to each request's params. The stateless revision needs it, in place of a handshake."""
        self._offers_tools = False

    async def open(self) -> None:
        # The handshake goes first: some older servers exit or fall silent on any other opening.
        try:
            greeting = await self._shake_hands()
        except Refusal as refusal:
            greeting = await self._discover(refusal)
        self._offers_tools = "tools" in greeting.capabilities

    async def list_tools(self) -> list[ListedTool]:
        tools: dict[str, ListedTool] = {}
        params: Json = {}
        followed_empty = False
        for _ in range(MAX_PAGES):
            try:
                page = await self._request("tools/list", params, _Page, SETUP_SECONDS)
            except Refusal:
                if not self._offers_tools or params == {"cursor": ""}:  # There was nothing more to list.
                    break
                raise
            tools |= {tool.name: tool for tool in page.tools}
            # An empty cursor is a real one, but some servers send it on every last page.
            if page.next_cursor is None or (page.next_cursor == "" and followed_empty):
                break
            params = {"cursor": page.next_cursor}
            followed_empty |= page.next_cursor == ""
        else:
            raise ServerFault(f"lists its tools on over {MAX_PAGES} pages")
        return [tools[name] for name in sorted(tools)]

    async def call(self, name: str, arguments: Json, timeout: float) -> CallResult:
        result = await self._request(
            "tools/call", {"name": name, "arguments": arguments}, CallResult, timeout
        )
        if result.result_type != "complete":
            raise Refusal(f'answered with a result of type "{result.result_type}", which is not supported')
        return result

    async def _shake_hands(self) -> _Greeting:
        params = {"protocolVersion": HANDSHAKE_REVISIONS[-1], "capabilities": {}, "clientInfo": _CLIENT}
        greeting = await self._request("initialize", params, _Greeting, SETUP_SECONDS)
        if greeting.protocol_version not in HANDSHAKE_REVISIONS:
            raise Refusal(f'speaks MCP revision "{greeting.protocol_version}", which is not supported')
        self._connection.post(jsonrpc.notification(INITIALIZED, {}))
        return greeting

    async def _discover(self, handshake_refusal: Refusal) -> _Greeting:
        self._envelope = {"_meta": _STATELESS_META}
        try:
            greeting = await self._request("server/discover", {}, _Greeting, SETUP_SECONDS)
        except Refusal:
            raise handshake_refusal from None
        if STATELESS_REVISION not in greeting.supported_versions:
            raise handshake_refusal
        match greeting.capabilities:
            case {"tools": {"listChanged": True}}:
                wanted = {"notifications": {"toolsListChanged": True}}
                self._connection.post_request("subscriptions/listen", wanted | self._envelope)
        return greeting

    async def _request(self, method: str, params: Json, shape: type[T], timeout: float) -> T:
        result = await self._connection.request(method, params | self._envelope, timeout)
        try:
            return msgspec.convert(result, shape)
        except msgspec.ValidationError as error:
            raise ServerFault(f"sent an invalid answer to {method}: {error}") from error

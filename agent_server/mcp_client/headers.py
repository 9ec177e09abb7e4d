"""The HTTP headers that MCP asks for on each request."""

import base64
import re
from collections.abc import Iterator
from typing import Any

import msgspec

from protocol.jsonrpc import Json
from protocol.mcp import HANDSHAKE_REVISIONS, STATELESS_REVISION

_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)


class RequestHeaders:
    def __init__(self) -> None:
        self.session = ""
        self.revision = ""
        """The revision that the handshake agreed on. It is empty for a stateless server."""
        self._schemas: dict[str, Any] = {}

    def learn(self, method: str, result: Any) -> None:
        """Note what later headers need from a server's answer."""
        match method, result:
            case "initialize", {"protocolVersion": revision} if revision in HANDSHAKE_REVISIONS:
                self.revision = revision
            case "tools/list", {"tools": list(tools)}:
                for tool in tools:
                    if isinstance(tool, dict):
                        self._schemas[str(tool.get("name"))] = tool.get("inputSchema")

    def of(self, message: Json) -> dict[str, str]:
        method, params = message.get("method", ""), message.get("params", {})
        if method == "initialize":
            return {}
        if self.revision:
            session = {"mcp-session-id": self.session} if self.session else {}
            return {"mcp-protocol-version": self.revision} | session
        headers = {"mcp-protocol-version": STATELESS_REVISION, "mcp-method": method}
        if method == "tools/call":
            headers["mcp-name"] = _encoded(params["name"])
            headers |= _mirrored(self._schemas.get(params["name"]), params["arguments"])
        return headers


def _mirrored(schema: Any, value: Any) -> Iterator[tuple[str, str]]:
    """Yield a header for each argument that a tool's schema marks with `x-mcp-header`."""
    match schema, value:
        case {"properties": dict(properties)}, dict():
            for name, inner in value.items():
                yield from _mirrored(properties.get(name), inner)
        case {"x-mcp-header": str(name)}, str() | int() | float() if _HEADER_NAME.fullmatch(name):
            text = value if isinstance(value, str) else msgspec.json.encode(value).decode()
            yield f"mcp-param-{name}", _encoded(text)


def _encoded(text: str) -> str:
    """Return text as a header's value, in MCP's base64 form if it would not survive as it is."""
    is_safe = text.isascii() and text.isprintable() and text == text.strip() and not text.startswith("=?")
    return text if is_safe else f"=?base64?{base64.b64encode(text.encode()).decode()}?="

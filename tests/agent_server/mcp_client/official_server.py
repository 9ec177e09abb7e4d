"""A server made with the official package. With the argument `stateless`, it has no handshake."""

import io
import json
import os
import sys
from pathlib import Path

import anyio
import PIL.Image
from mcp.server.mcpserver import Context, Image, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

STATELESS = "stateless" in sys.argv
server = MCPServer("official")


@server.tool(annotations=ToolAnnotations(read_only_hint=True))
def add(a: int, b: int) -> int:
    """Adds two numbers."""
    return a + b


@server.tool()
def picture():
    PIL.Image.new("RGB", (1, 1)).save(file := io.BytesIO(), "GIF")
    return Image(data=file.getvalue(), format="gif")


@server.tool()
def fail():
    raise ToolError("no such ticket")


@server.tool()
async def wait():
    try:
        Path("waiting").touch()
        await anyio.sleep_forever()
    finally:
        Path("cancelled").touch()


@server.tool()
async def grow(context: Context):
    server.add_tool(lambda: "new", name="grown")
    await (context.notify_tools_changed() if STATELESS else context.session.send_tool_list_changed())


if STATELESS:
    opening = json.loads(os.read(0, 4096))
    error = {"code": -32022, "message": "Unsupported protocol version", "data": {"supported": ["2026-07-28"]}}
    print(json.dumps({"jsonrpc": "2.0", "id": opening["id"], "error": error}), flush=True)
server.run()

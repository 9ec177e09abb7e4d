"""A server made with the official package. With `stateless` in its argument it has no handshake.

With `http` in it, it serves a loopback port that it writes to the file `port`, and logs to `requests`.
"""

import io
import json
import os
import socket
import sys
from pathlib import Path
from typing import Annotated

import anyio
import PIL.Image
import uvicorn
from mcp.server.mcpserver import Context, Image, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.server.streamable_http import EventMessage, EventStore
from mcp.types import ToolAnnotations
from pydantic import Field
from starlette.responses import Response

OPTIONS = sys.argv[1].split()
STATELESS = "stateless" in OPTIONS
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


@server.tool()
def region(name: Annotated[str, Field(json_schema_extra={"x-mcp-header": "Region"})]) -> str:
    return name


@server.tool()
async def hang_up(context: Context) -> str:
    await context.close_sse_stream()
    await anyio.sleep(0.05)
    return "resumed"


class Events(EventStore):
    def __init__(self):
        self.events = []

    async def store_event(self, stream_id, message):
        self.events.append((stream_id, message))
        return str(len(self.events))

    async def replay_events_after(self, last_event_id, send_callback):
        stream = self.events[int(last_event_id) - 1][0]
        for number, (owner, message) in enumerate(self.events, 1):
            if number > int(last_event_id) and owner == stream and message:
                await send_callback(EventMessage(message, str(number)))
        return stream


def serve_http():
    events = Events() if "resumable" in OPTIONS else None
    inner = server.streamable_http_app(json_response="json" in OPTIONS, event_store=events, retry_interval=10)

    async def app(scope, receive, send):
        if scope["type"] != "http":
            return await inner(scope, receive, send)
        headers = {name.decode(): value.decode() for name, value in scope["headers"]}
        with open("requests", "a") as log:
            print(json.dumps({"method": scope["method"]} | headers), file=log)
        if headers.get("authorization") != "Bearer opensesame":
            return await Response(status_code=401)(scope, receive, send)
        if STATELESS and "mcp-method" not in headers:
            return await Response(status_code=400)(scope, receive, send)
        return await inner(scope, receive, send)

    listener = socket.create_server(("127.0.0.1", 0))
    Path("port").write_text(f"{listener.getsockname()[1]}\n")
    uvicorn.Server(uvicorn.Config(app, log_level="error")).run([listener])


if "http" in OPTIONS:
    sys.exit(serve_http())
if STATELESS:
    opening = json.loads(os.read(0, 4096))
    error = {"code": -32022, "message": "Unsupported protocol version", "data": {"supported": ["2026-07-28"]}}
    print(json.dumps({"jsonrpc": "2.0", "id": opening["id"], "error": error}), flush=True)
server.run()

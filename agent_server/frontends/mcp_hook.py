"""Serves a host's hook as an MCP tool, so that no process has to start for each command."""

import json
import os
from collections.abc import Callable, Iterator

from agent_server import __version__
from agent_server.hosts.base import MCP_TOOL, Host, Json
from agent_server.hosts.hook import answer_event
from agent_server.logs import log_fault
from agent_server.savings.host_session import HostSession
from protocol import mcp
from protocol.framing import LineSplitter, Oversized, encode_json

_TOOL = mcp.OfferedTool(MCP_TOOL, "For hooks only. Never call it.", {"type": "object"}, mcp.Annotations())


def hook_replies(host: Host, open_session: Callable[[str], HostSession]) -> Iterator[str]:
    """Yield the line that answers each request on stdin. A call takes milliseconds, so they take turns."""
    dialect = mcp.McpDialect(__version__, [_TOOL])

    def reply_to(message: mcp.Received) -> Json | None:
        if isinstance(message, mcp.ToolCall):
            answer = json.dumps(_answer(host, message.arguments, open_session) or {})
            return dialect.result(message, answer, (), is_error=False)
        return message.frame if isinstance(message, mcp.Reply) else None

    for line in _input_lines():
        received = dialect.read(line)
        reply: Json | list[Json] | None
        if isinstance(received, list):  # A batch, in which notifications get no reply.
            reply = [frame for frame in map(reply_to, received) if frame]
        else:
            reply = reply_to(received)
        if reply:
            yield encode_json(reply).decode()


def _input_lines() -> Iterator[bytes | Oversized]:
    splitter = LineSplitter()
    while data := os.read(0, 1 << 20):
        yield from splitter.feed(data)
    yield from splitter.feed(b"")


def _answer(host: Host, arguments: Json, open_session: Callable[[str], HostSession]) -> Json | None:
    try:
        return answer_event(host, host.event_from_mcp(arguments), open_session)
    except Exception as error:
        log_fault("the hook changed nothing", error)
        return None

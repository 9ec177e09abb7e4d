"""MCP as a server of tools speaks it. Each request says which revision it follows, so nothing is kept."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, assert_never

import msgspec
from msgspec import Struct

from protocol import jsonrpc
from protocol.framing import FrameError, Oversized, decode_json
from protocol.jsonrpc import Code, Id, Json

HANDSHAKE_REVISIONS = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")
STATELESS_REVISION = "2026-07-28"
MAX_BATCH = 100

_UNSUPPORTED_REVISION = -32022
_CAPABILITIES: Json = {"tools": {}}
# The tools follow the settings, which may differ at the next start.
_UNCACHED = {"ttlMs": 0, "cacheScope": "private"}


class Annotations(Struct, frozen=True, rename="camel"):
    read_only_hint: bool = False
    destructive_hint: bool = False
    idempotent_hint: bool = False
    open_world_hint: bool = False


class OfferedTool(Struct, frozen=True, rename="camel"):
    name: str
    description: str
    input_schema: Json
    annotations: Annotations


class ToolCall(Struct, frozen=True):
    id: Id
    name: str
    arguments: Json
    progress_token: Id | None
    stateless: bool


class Cancel(Struct, frozen=True):
    id: Id


class Reply(Struct, frozen=True):
    """To a line that needs no work."""

    frame: Json


Received = ToolCall | Cancel | Reply | None


class _Meta(Struct, frozen=True):
    revision: str | None = msgspec.field(default=None, name="io.modelcontextprotocol/protocolVersion")
    progress_token: Id | None = msgspec.field(default=None, name="progressToken")


class _Params(Struct, frozen=True):
    meta: _Meta | None = msgspec.field(default=None, name="_meta")
    name: str = ""
    arguments: Json | None = None


class McpDialect:
    def __init__(self, version: str, tools: Sequence[OfferedTool]) -> None:
        self._server = {"name": "agent-server", "version": version}
        self._tools = tools

    def read(self, line: bytes | Oversized) -> Received | list[Received]:
        """A list is a batch, which 2025-03-26 allows. Its replies go back as one list, if it has any."""
        if isinstance(line, bytes) and line.lstrip().startswith(b"["):
            with suppress(FrameError):
                if len(batch := decode_json(line)) > MAX_BATCH:
                    complaint = f"a batch may hold {MAX_BATCH} messages"
                    return Reply(jsonrpc.error(None, Code.INVALID_REQUEST, complaint))
                if batch:
                    return [self._received(message) for message in jsonrpc.from_batch(batch)]
        return self._received(jsonrpc.parse(line))

    def _received(self, message: jsonrpc.Message) -> Received:
        match message:
            case jsonrpc.Request():
                outcome = self._answer(message)
                return outcome if isinstance(outcome, ToolCall) else Reply(outcome)
            case jsonrpc.Notification():
                target: Any = message.params.get("requestId")
                cancels = message.method == "notifications/cancelled" and type(target) in (int, str)
                return Cancel(target) if cancels else None
            case jsonrpc.Invalid():
                return Reply(message.reply) if message.reply else None
            case jsonrpc.Response():
                return None
            case _:
                assert_never(message)

    def result(self, call: ToolCall, text: str, images: Sequence[tuple[str, str]], is_error: bool) -> Json:
        """Each image is its media type and its base64."""
        content = [{"type": "image", "mimeType": kind, "data": data} for kind, data in images]
        if text or not content:  # Model APIs refuse an empty text block.
            content.append({"type": "text", "text": text or "(no output)"})
        return self._result(call.id, {"content": content, "isError": is_error}, call.stateless)

    def _answer(self, request: jsonrpc.Request) -> ToolCall | Json:
        try:
            params = msgspec.convert(request.params, _Params)
        except msgspec.ValidationError as error:
            return jsonrpc.error(request.id, Code.INVALID_PARAMS, str(error))
        meta = params.meta or _Meta()
        if meta.revision not in (None, STATELESS_REVISION, *HANDSHAKE_REVISIONS):
            data = {"supported": [STATELESS_REVISION], "requested": meta.revision}
            return jsonrpc.error(request.id, _UNSUPPORTED_REVISION, "Unsupported protocol version", data)
        stateless = meta.revision == STATELESS_REVISION
        match request.method:
            case "initialize":
                return jsonrpc.result(request.id, self._greeting(request.params.get("protocolVersion")))
            case "server/discover":
                found = {"supportedVersions": [STATELESS_REVISION], "capabilities": _CAPABILITIES}
                return self._result(request.id, found | _UNCACHED, stateless=True)
            case "ping":
                return self._result(request.id, {}, stateless)
            case "tools/list":
                listing = {"tools": self._tools, **(_UNCACHED if stateless else {})}
                return self._result(request.id, listing, stateless)
            case "tools/call" if any(tool.name == params.name for tool in self._tools):
                return ToolCall(
                    request.id, params.name, params.arguments or {}, meta.progress_token, stateless
                )
            case "tools/call":
                names = ", ".join(tool.name for tool in self._tools)
                complaint = f"No tool named {params.name!r} is available. These are: {names}."
                return jsonrpc.error(request.id, Code.INVALID_PARAMS, complaint)
        return jsonrpc.method_not_found(request)

    def _greeting(self, asked: object) -> Json:
        revision = asked if asked in HANDSHAKE_REVISIONS else HANDSHAKE_REVISIONS[-1]
        return {"protocolVersion": revision, "capabilities": _CAPABILITIES, "serverInfo": self._server}

    def _result(self, id: Id, value: Json, stateless: bool) -> Json:
        envelope = {"resultType": "complete", "_meta": {"io.modelcontextprotocol/serverInfo": self._server}}
        return jsonrpc.result(id, value | envelope if stateless else value)


def progress(call: ToolCall, count: int, latest_output: str) -> Json:
    """`count` has to rise with each report."""
    last_line = latest_output.rstrip().replace("\r", "\n").rpartition("\n")[2]
    params = {"progressToken": call.progress_token, "progress": count, "message": last_line[-200:]}
    return jsonrpc.notification("notifications/progress", params)


def id_in_use(call: ToolCall) -> Json:
    return jsonrpc.error(call.id, Code.INVALID_REQUEST, "a call with this id is still running")

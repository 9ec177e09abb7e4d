"""Serves any number of sessions in the Agent Client Protocol. Messages take effect in the order sent."""

import os
import sys
import uuid
from collections.abc import Sequence
from pathlib import Path
from typing import assert_never

import anyio
import anyio.to_thread
import msgspec
from anyio.abc import TaskGroup
from msgspec.structs import replace

from agent_server import __version__
from agent_server.agent.options import SessionOptions
from agent_server.agent.runtime import Runtime
from agent_server.errors import UsageError
from agent_server.frontends.acp import choices, history
from agent_server.frontends.acp.buffers import EditorBuffers
from agent_server.frontends.acp.login import CredentialsMissing, require_credentials
from agent_server.frontends.acp.session import EditorSession
from agent_server.frontends.wire import Wire
from agent_server.logs import log_fault
from agent_server.mcp_settings import McpServerConfig
from protocol import jsonrpc
from protocol.acp import config, requests
from protocol.acp.updates import AUTH_REQUIRED, failure
from protocol.events import Notice
from protocol.jsonrpc import Code, Id

MAX_SESSIONS = 500


async def serve(runtime: Runtime, defaults: SessionOptions, models: Sequence[str], wire: Wire) -> int:
    async with runtime.running(), anyio.create_task_group() as tasks:
        connection = _Connection(runtime, defaults, models, wire, tasks)
        async for line in wire.lines():
            await connection.receive(jsonrpc.parse(line))
            await wire.drain()
        for session in connection.sessions.values():
            session.end_input()
    return 0


class _Connection:
    def __init__(
        self, runtime: Runtime, defaults: SessionOptions, models: Sequence[str], wire: Wire, tasks: TaskGroup
    ) -> None:
        self.sessions: dict[str, EditorSession] = {}
        self._runtime = runtime
        self._defaults = defaults
        self._models = models
        self._wire = wire
        self._tasks = tasks
        self._client = requests.ClientCapabilities()

    async def receive(self, message: jsonrpc.Message) -> None:
        match message:
            case jsonrpc.Request():
                await self._serve(message)
            case jsonrpc.Notification("session/cancel", {"sessionId": str(named)}) if named in self.sessions:
                self.sessions[named].cancel()
            case jsonrpc.Response():
                for session in list(self.sessions.values()):
                    await session.offer(message)
            case jsonrpc.Invalid(reply=reply) if reply:
                self._wire.send(reply)

    async def _serve(self, request: jsonrpc.Request) -> None:
        if request.method not in requests.METHODS:
            return self._wire.send(jsonrpc.method_not_found(request))
        try:
            await self._act(request.id, msgspec.convert(request.params, requests.METHODS[request.method]))
        except (msgspec.ValidationError, UsageError) as error:
            self._wire.send(failure(request.id, f"{request.method}: {error}", Code.INVALID_PARAMS))
        except CredentialsMissing as error:
            self._wire.send(failure(request.id, str(error), AUTH_REQUIRED))
        except Exception as error:
            log_fault("request failed", error)
            self._wire.send(failure(request.id, f"Internal error: {error!r}"))
        return None

    async def _act(self, request_id: Id, params: requests.Params) -> None:
        match params:
            case requests.Initialize():
                self._client = params.client_capabilities or requests.ClientCapabilities()
                command = [sys.executable, *sys.orig_argv[1:]]
                self._wire.send(
                    jsonrpc.result(request_id, config.initialized(__version__, self._client, command))
                )
            case requests.Authenticate():
                if params.method_id != config.LOGIN_METHOD:
                    raise UsageError(f"the only method is {config.LOGIN_METHOD}")
                require_credentials(self._runtime)
                self._wire.send(jsonrpc.result(request_id, {}))
            case requests.New():
                await (await self._open(params)).greet(request_id, params)
            case requests.List():
                cwd = None if params.cwd is None else _resolved(params.cwd)
                listing = await anyio.to_thread.run_sync(history.listing, cwd, int(params.cursor or 0))
                self._wire.send(jsonrpc.result(request_id, listing))
            case requests.Close():
                session = self._session(params.session_id)
                session.cancel()
                session.end_input()
                self._tasks.start_soon(self._confirm_closed, request_id, session)
            case requests.Steer():
                await self._session(params.session_id).steer(request_id, params)
            case requests.Prompt() | requests.SetMode() | requests.SetOption():
                await self._session(params.session_id).submit(request_id, params)
            case _:
                assert_never(params)

    def _session(self, session_id: str) -> EditorSession:
        session = self.sessions.get(session_id)
        if not session or session.closing:
            raise UsageError(f"session {session_id[:100]!r} is not open; load or resume it first")
        return session

    async def _open(self, params: requests.New) -> EditorSession:
        session_id = params.session_id if isinstance(params, requests.Resume) else str(uuid.uuid4())
        if session := self.sessions.get(session_id):
            if not session.closing:
                return session
            await session.closed.wait()
        # Each holds a descriptor for its lock.
        if len(self.sessions) >= min(MAX_SESSIONS, os.sysconf("SC_OPEN_MAX") // 4):
            raise UsageError(f"{len(self.sessions)} sessions are open already; close one first")
        options = _with_editor_options(self._defaults, params)
        if isinstance(params, requests.Resume):
            options = choices.resuming(session_id, options, self._models)
        else:
            options = replace(options, session_id=session_id)
        folders = [params.cwd, *(params.additional_directories or ())]
        buffers = EditorBuffers(
            session_id, self._wire, self._client.fs or requests.FileCapabilities(), folders
        )
        session = EditorSession(session_id, self._wire, buffers, self._models, self._announce_changes)
        await self._tasks.start(session.run, self._runtime, options)
        for server in params.mcp_servers or ():
            if not _mcp_config(server):
                session.emit(
                    Notice(f'MCP server "{server.name}" is left out: it needs a command, or an HTTP URL.')
                )
        self.sessions[session_id] = session
        return session

    async def _confirm_closed(self, request_id: Id, session: EditorSession) -> None:
        await session.closed.wait()
        if self.sessions.get(session.id) is session:
            del self.sessions[session.id]
        self._wire.send(jsonrpc.result(request_id, {}))

    def _announce_changes(self) -> None:
        """The eco switch belongs to the process, so one session's command can change them all."""
        for session in self.sessions.values():
            if not session.closed.is_set():
                session.announce_changes()


def _with_editor_options(defaults: SessionOptions, params: requests.New) -> SessionOptions:
    cwd = _resolved(params.cwd)
    if not os.path.isdir(cwd):
        raise UsageError(f"{params.cwd[:500]} is not a folder")
    folders = (
        *defaults.permissions.folders,
        *(str(_resolved(f)) for f in params.additional_directories or ()),
    )
    servers = {server.name: found for server in params.mcp_servers or () if (found := _mcp_config(server))}
    return replace(
        defaults,
        cwd=cwd,
        permissions=replace(defaults.permissions, folders=folders),
        mcp_servers=defaults.mcp_servers | servers,
        store_at_once=True,
    )


def _mcp_config(server: requests.McpServer) -> McpServerConfig | None:
    """An editor's list may come from the project, so it cannot name our variables."""
    if server.type not in ("stdio", "http"):
        return None
    try:
        return McpServerConfig(
            type=server.type,
            command=server.command,
            args=server.args,
            env={variable.name: variable.value for variable in server.env},
            url=server.url,
            headers={header.name: header.value for header in server.headers},
            expand_variables=False,
        )
    except ValueError:
        return None


def _resolved(path: str) -> Path:
    if not os.path.isabs(path) or "\0" in path:
        raise UsageError(f"{path[:500]!r} is not an absolute path")
    return Path(os.path.realpath(path))

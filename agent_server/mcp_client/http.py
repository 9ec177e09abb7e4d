"""Carries a connection's messages to and from a URL, by MCP's streamable HTTP."""

from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager, suppress
from uuid import uuid4

import anyio
import httpx2
import msgspec
from anyio.abc import TaskGroup

from agent_server import __version__
from agent_server.mcp_client.client import INITIALIZED, SETUP_SECONDS
from agent_server.mcp_client.connection import CANCELLED, Connection, ServerFault
from agent_server.mcp_client.headers import RequestHeaders
from agent_server.mcp_settings import McpServerConfig
from eco.text import readable
from protocol import jsonrpc
from protocol.framing import MAX_LINE_BYTES, FrameError, decode_json
from protocol.jsonrpc import Id, Json, Response

# These are judgements.
_CONNECT_SECONDS = 10
_CLOSE_SECONDS = 1
_RETRY_MS = 1000  # The wait before a stream is resumed, unless the server names one.
_LEAST_RETRY_MS = 100
_MAY_MEAN_FORGOTTEN = (400, 401, 403, 410, 422)
_ACCEPTED = "application/json, text/event-stream"


async def run_http(config: McpServerConfig, connection: Connection) -> None:
    """Exchange messages until cancelled. No error quotes the URL or a header, which may hold a token."""
    url = _checked_url(config.url)
    client = _new_client(config.headers)
    tasks = anyio.create_task_group()
    exchange = _Exchange(client, url, connection, tasks)
    try:
        async with tasks:
            async for message in connection.outbox:
                await exchange.send(message)
    finally:
        with anyio.move_on_after(_CLOSE_SECONDS, shield=True):
            async with aclosing(client):
                await exchange.end_session()


def _checked_url(text: str) -> httpx2.URL:
    with suppress(httpx2.InvalidURL, UnicodeError):
        url = httpx2.URL(text)
        if url.scheme in ("http", "https") and url.host and 0 <= (url.port or 0) < 65536:
            return url
    raise ServerFault("has a `url` that is not of the form http(s)://HOST[:PORT][/PATH]")


def _new_client(given_headers: dict[str, str]) -> httpx2.AsyncClient:
    headers = {"user-agent": f"agent-server/{__version__}"}
    for name, value in given_headers.items():
        line = name + value.strip()
        if not (line.isascii() and line.isprintable()):
            raise ServerFault(f"has a character that no header can hold in {name!r}")
        headers[name.lower()] = value.strip()
    try:
        return httpx2.AsyncClient(headers=headers, timeout=httpx2.Timeout(None, connect=_CONNECT_SECONDS))
    except (OSError, ValueError, ImportError, httpx2.InvalidURL) as error:
        raise ServerFault(f"needs valid proxy and certificate variables ({type(error).__name__})") from None


class _Exchange:
    """One server's session: each request is a POST in a task of its own, and may be answered by a stream."""

    def __init__(
        self, client: httpx2.AsyncClient, url: httpx2.URL, connection: Connection, tasks: TaskGroup
    ) -> None:
        self._client = client
        self._tasks = tasks
        self._url = url
        self._connection = connection
        self._headers = RequestHeaders()
        self._open_requests: dict[Id, anyio.CancelScope] = {}
        self._handshake: Json = {}
        self._renewing = anyio.Lock()

    async def send(self, message: Json) -> None:
        method = message.get("method")
        if method and "id" in message:
            scope = self._open_requests[message["id"]] = anyio.CancelScope()
            self._tasks.start_soon(self._request, message, scope)
        elif method == INITIALIZED:
            await self._send_one_way(message)  # It must arrive before the next request.
            self._tasks.start_soon(self._listen)
        else:
            if method == CANCELLED and (request := self._open_requests.get(message["params"]["requestId"])):
                request.cancel()
            if self._headers.revision:  # Without a handshake, closing the stream is the cancellation.
                self._tasks.start_soon(self._send_one_way, message)

    async def end_session(self) -> None:
        if self._headers.session:
            with suppress(httpx2.HTTPError):
                async with self._open("DELETE", self._headers.of({})):
                    pass

    async def _send_one_way(self, message: Json) -> None:
        with anyio.move_on_after(_CONNECT_SECONDS), suppress(httpx2.HTTPError):
            async with self._open("POST", self._headers.of(message), message):
                pass

    async def _listen(self) -> None:
        """Read what the server says unasked, such as that its tools changed, if it offers such a stream."""
        with suppress(httpx2.HTTPError, ServerFault):
            async with self._open("GET", self._headers.of({})) as response:
                await self._read(response, {})

    async def _request(self, request: Json, scope: anyio.CancelScope) -> None:
        cause = "ended its reply without an answer"
        with scope:
            try:
                await self._post(request, may_renew=True)
            except httpx2.LocalProtocolError:
                cause = "has a header that cannot be sent"
            except httpx2.HTTPError as error:
                cause = f"could not be reached: {str(error) or type(error).__name__}"
            except ServerFault as fault:
                cause = str(fault)
        del self._open_requests[request["id"]]
        self._connection.settle(request["id"], cause)  # Does nothing once it has been answered.

    async def _post(self, request: Json, *, may_renew: bool) -> None:
        """Send a request and read its answer. If the server has forgotten the session, start a new one."""
        is_handshake = request["method"] == "initialize"
        if is_handshake:
            self._handshake = request["params"]
        headers = self._headers.of(request)
        session = headers.get("mcp-session-id")
        async with self._open("POST", headers, request) as response:
            if is_handshake and response.is_success:
                self._headers.session = response.headers.get("mcp-session-id", "")
            must_renew = session and may_renew and await self._is_forgotten(response.status_code, headers)
            if not must_renew:
                await self._read(response, request)
                return
        # A server that does not know the session has not run the request, so it is safe to send again.
        async with self._renewing:
            if self._headers.session == session:
                await self._connection.request("initialize", self._handshake, SETUP_SECONDS)
                await self.send(jsonrpc.notification(INITIALIZED, {}))
                self._connection.tools_changed = True  # A restart may have brought new ones.
        await self._post(request, may_renew=False)

    async def _is_forgotten(self, status: int, headers: dict[str, str]) -> bool:
        """Return whether a request with these headers got this status because its session is unknown.

        The specification says 404, but servers on the TypeScript SDK's pattern say 400, and others 401 or
        the like. That may also be about the call, which may have run. A harmless request tells the two apart.
        """
        if status not in _MAY_MEAN_FORGOTTEN:
            return status == 404
        probe = jsonrpc.request(f"probe-{uuid4().hex}", "tools/list", {})
        async with self._open("POST", headers, probe) as response:
            return response.status_code in (status, 404)

    async def _read(self, response: httpx2.Response, request: Json) -> None:
        """Read until the answer to `request`. A stream that ends sooner is resumed after its last event."""
        last_event, retry_ms = await self._read_one(response, request)
        while last_event:
            await anyio.sleep(max(retry_ms, _LEAST_RETRY_MS) / 1000)
            async with self._open("GET", self._headers.of({}) | {"last-event-id": last_event}) as resumed:
                last_event, retry_ms = await self._read_one(resumed, request, last_event)

    async def _read_one(
        self, response: httpx2.Response, request: Json, last_event: str = ""
    ) -> tuple[str, int]:
        """Read one response. Return the event id to resume after, or "" if it is done, and the wait in ms."""
        if not (response.is_success and "text/event-stream" in response.headers.get("content-type", "")):
            body = await _body_of(response)
            if response.is_success:
                self._take(body, request)
            elif request:
                self._connection.settle(request["id"], _refusal(response, body))
            return "", 0
        retry_ms = _RETRY_MS
        try:
            async for event in httpx2.EventSource(response, MAX_LINE_BYTES):
                last_event = event.id or last_event
                retry_ms = event.retry or retry_ms
                if event.event == "message" and event.data and self._take(event.data, request):
                    return "", 0
        except (httpx2.ReadError, httpx2.RemoteProtocolError):
            if not last_event:
                raise
        if not last_event.isascii():  # A header could not carry it.
            last_event = ""
        return last_event, retry_ms

    def _take(self, text: str, request: Json) -> bool:
        """Pass on the messages in a body or event, and return whether one was the answer to `request`."""
        try:
            messages = jsonrpc.from_batch(decode_json(text.encode()))
        except FrameError as error:
            raise ServerFault(f"sent a message that cannot be read: {error}") from None
        is_answered = False
        for message in messages:
            if request and isinstance(message, Response) and message.id == request["id"]:
                self._headers.learn(request["method"], message.result)
                is_answered = True
            self._connection.receive(message)
        return is_answered

    @asynccontextmanager
    async def _open(
        self, method: str, headers: dict[str, str], message: Json | None = None
    ) -> AsyncIterator[httpx2.Response]:
        body = None if message is None else msgspec.json.encode(message)
        headers["accept"] = _ACCEPTED
        if body:
            headers["content-type"] = "application/json"
        async with self._client.stream(method, self._url, headers=headers, content=body) as response:
            moved = response.next_request
            # Many servers redirect `/mcp` to `/mcp/`. The user's headers go to no other origin.
            if not (moved and moved.method == method and _origin(moved.url) == _origin(self._url)):
                yield response
                return
        async with aclosing(await self._client.send(moved, stream=True)) as response:
            yield response


def _origin(url: httpx2.URL) -> tuple[str, bytes]:
    return url.scheme, url.netloc


async def _body_of(response: httpx2.Response) -> str:
    body = bytearray()
    async for chunk in response.aiter_bytes():
        body += chunk
        if len(body) > MAX_LINE_BYTES:
            raise ServerFault(f"sent a message of over {MAX_LINE_BYTES >> 20} MiB")
    return readable(bytes(body))


def _refusal(response: httpx2.Response, body: str) -> Response:
    """Return the JSON-RPC error in a failed response's body, or else one made from its status."""
    with suppress(FrameError):
        value = decode_json(body.encode())
        message = jsonrpc.from_value(value)
        if isinstance(message, Response) and message.error and "jsonrpc" in value:
            return message
    reason = f"HTTP {response.reason_phrase}"
    if response.status_code in (401, 403):
        reason += "; check its `headers`"
    elif not response.is_server_error:
        reason += "; check its `url`"
    return Response(None, error=jsonrpc.Error(response.status_code, reason))

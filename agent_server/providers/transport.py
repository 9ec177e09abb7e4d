"""Sends a request to either API, and sends it again when that may help."""

import os
import random
import re
from contextlib import aclosing, suppress
from typing import Annotated

import anyio
import httpx2
import msgspec
from msgspec import Meta, Struct

from agent_server import __version__
from agent_server.providers.anthropic import MessagesApi
from agent_server.providers.api import Api
from agent_server.providers.base import Fault, ModelRequest, OnStream, ProviderError
from agent_server.providers.endpoint import Endpoint
from agent_server.providers.failures import CHECK_KEY, CHECK_URL, RequestFailure, Timeout, network_failure
from agent_server.providers.openai import ChatApi
from agent_server.providers.response import read_reply
from agent_server.providers.workarounds import Workarounds
from protocol.messages import Reply
from protocol.stream import Retrying

_CONNECT_SECONDS = 5
_FIRST_DELAY_SECONDS = 0.5
_MOST_DOUBLINGS = 6
_LONGEST_WAIT_SECONDS = 120
_MOST_TIMEOUTS = 3
_MAX_CAUSE_CHARACTERS = 600


class _Limits(Struct, frozen=True, rename=lambda name: f"AGENT_SERVER_{name.upper()}"):
    max_retries: Annotated[int, Meta(ge=0)] = 5
    # A reasoning model, or a local one reading a long prompt, can be silent for minutes.
    stall_seconds: Annotated[float, Meta(gt=0)] = 300


class HttpProvider:
    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self._api: Api = MessagesApi() if endpoint.provider == "anthropic" else ChatApi()
        self._workarounds = Workarounds()
        self._client: httpx2.AsyncClient | None = None
        self._has_connected = False

    async def complete(self, request: ModelRequest, on_stream: OnStream) -> Reply:
        try:
            return await self._persist(request, on_stream, _limits(self._endpoint))
        except RequestFailure as failure:
            fix = failure.fix.format(**msgspec.structs.asdict(self._endpoint.vendor))
            raise ProviderError(failure.fault, f"{self._printable(failure.cause)}. {fix}") from None

    async def aclose(self) -> None:
        if self._client:
            await self._client.aclose()

    async def _persist(self, request: ModelRequest, on_stream: OnStream, limits: _Limits) -> Reply:
        attempt = timeouts = 0
        while True:
            attempt += 1
            sent = self._workarounds.apply(request)
            try:
                return await self._attempt(sent, on_stream, limits.stall_seconds)
            except RequestFailure as failure:
                timeouts += isinstance(failure, Timeout)
                if failure.fault in (Fault.INVALID_REQUEST, Fault.SERVER):
                    self._workarounds.learn(sent, failure.cause)
                if attempt > limits.max_retries or timeouts == _MOST_TIMEOUTS:
                    raise
                delay = 0 if self._workarounds.apply(request) != sent else _delay(failure, attempt)
                await on_stream(Retrying(attempt, limits.max_retries, delay, self._printable(failure.cause)))
            await anyio.sleep(delay)

    async def _attempt(self, request: ModelRequest, on_stream: OnStream, stall_seconds: float) -> Reply:
        base = _base_url(self._endpoint)
        url = base.copy_with(path=self._api.path(base.path.rstrip("/")))
        headers = self._api.headers(_api_key(self._endpoint))
        body = msgspec.json.encode(self._api.body(request))
        timeout = httpx2.Timeout(stall_seconds, connect=_CONNECT_SECONDS)
        self._client = self._client or _new_client()
        post = self._client.build_request("POST", url, headers=headers, content=body, timeout=timeout)
        try:
            async with aclosing(await self._send(self._client, post)) as response:
                return await read_reply(response, request, self._api.translator(), on_stream)
        except httpx2.HTTPError as error:
            raise network_failure(error, url.netloc.decode(), stall_seconds) from None

    async def _send(self, client: httpx2.AsyncClient, post: httpx2.Request) -> httpx2.Response:
        if self._has_connected:
            # A server may close a kept connection just as it is reused; llama.cpp does after each stream.
            with suppress(httpx2.RemoteProtocolError, httpx2.ReadError, httpx2.WriteError):
                return await client.send(post, stream=True)
        response = await client.send(post, stream=True)
        self._has_connected = True
        return response

    def _printable(self, cause: str) -> str:
        """An endpoint's words may echo the key, run to pages, or hold terminal escapes."""
        # A stand-in key such as "x" is no secret, and hiding it would garble the text.
        if len(self._endpoint.api_key) > 3:
            cause = cause.replace(self._endpoint.api_key, "[key]")
        cause = re.sub(r"[\s\x00-\x1f\x7f-\x9f\ud800-\udfff]+", " ", cause)
        return cause if len(cause) <= _MAX_CAUSE_CHARACTERS else f"{cause[:_MAX_CAUSE_CHARACTERS]} [...]"


def _delay(failure: RequestFailure, attempt: int) -> float:
    """Raises when waiting will not help."""
    if not failure.retry:
        raise failure
    if failure.retry_after is None:
        longest = _FIRST_DELAY_SECONDS * 2.0 ** min(attempt - 1, _MOST_DOUBLINGS)
        return round(longest * random.uniform(0.75, 1), 2)
    if failure.retry_after > _LONGEST_WAIT_SECONDS:
        raise RequestFailure(failure.fault, failure.cause, f"Try again in {failure.retry_after:.0f} s.")
    return failure.retry_after


def _limits(endpoint: Endpoint) -> _Limits:
    try:
        return msgspec.convert(endpoint.limits, _Limits, strict=False)
    except msgspec.ValidationError as error:
        cause = f"A variable has a bad value ({str(error).replace('$.', '')})"
        raise RequestFailure(Fault.INVALID_REQUEST, cause, "Correct it or unset it.") from None


def _base_url(endpoint: Endpoint) -> httpx2.URL:
    # The URL may hold a password, so it is not quoted.
    cause = "The base URL is not of the form http(s)://HOST[:PORT][/PATH]"
    try:
        url = httpx2.URL(endpoint.base_url)
    except (httpx2.InvalidURL, UnicodeError):
        raise RequestFailure(Fault.INVALID_REQUEST, cause, CHECK_URL) from None
    if url.scheme not in ("http", "https") or not url.host or not 0 <= (url.port or 0) < 65536:
        raise RequestFailure(Fault.INVALID_REQUEST, cause, CHECK_URL)
    return url


def _api_key(endpoint: Endpoint) -> str:
    if endpoint.lacks_credentials:
        fix = "Set ANTHROPIC_API_KEY or OPENAI_API_KEY, or name a local model server with --base-url."
        raise RequestFailure(
            Fault.AUTHENTICATION, f"No API key is set for the {endpoint.provider} provider", fix
        )
    if not (endpoint.api_key.isascii() and endpoint.api_key.isprintable()):
        raise RequestFailure(Fault.AUTHENTICATION, "The API key holds a character that no key has", CHECK_KEY)
    return endpoint.api_key


def _new_client() -> httpx2.AsyncClient:
    headers = {"content-type": "application/json", "user-agent": f"agent-server/{__version__}"}
    # Commands need most of the descriptors, of which macOS gives a process 256.
    limits = httpx2.Limits(max_connections=os.sysconf("SC_OPEN_MAX") // 4, max_keepalive_connections=20)
    try:
        return httpx2.AsyncClient(headers=headers, limits=limits)
    except (OSError, ValueError, ImportError, httpx2.InvalidURL) as error:
        # The error's own text may quote a proxy's password.
        cause = f"The HTTP client cannot start ({type(error).__name__})"
        fix = "Check HTTPS_PROXY, HTTP_PROXY, ALL_PROXY and SSL_CERT_FILE. A SOCKS proxy needs httpx2[socks]."
        raise RequestFailure(Fault.INVALID_REQUEST, cause, fix) from None

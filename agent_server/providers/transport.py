"""Sends a request to a model API, and sends it again when that may help."""

import os
import random
import re
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager, suppress
from typing import Annotated

import anyio
import httpx2
import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from agent_server import __version__
from agent_server.providers import catalogue
from agent_server.providers.apis.base import Api
from agent_server.providers.apis.chat import ChatApi
from agent_server.providers.apis.messages import MessagesApi
from agent_server.providers.apis.responses import ResponsesApi
from agent_server.providers.base import Fault, ModelRequest, OnStream, ProviderError
from agent_server.providers.endpoint import Endpoint
from agent_server.providers.failures import RequestFailure, Timeout, network_failure
from agent_server.providers.quirks import Quirks, known_quirks, learn
from agent_server.providers.request import request_body, request_headers, request_url
from agent_server.providers.response import read_reply
from protocol.messages import Reply
from protocol.stream import Retrying

APIS: dict[str, Api] = {"anthropic": MessagesApi(), "openai": ChatApi(), "openai-responses": ResponsesApi()}

# These are judgements. The backoff starts where the official SDKs' does, and stops doubling at 32 s.
_CONNECT_SECONDS = 5
_FIRST_DELAY_SECONDS = 0.5
_MOST_DOUBLINGS = 6
# Limits by the minute ask for far less. A longer wait means an hourly or daily one, and the user decides.
_LONGEST_WAIT_SECONDS = 300
# Each timeout has already cost the user a long wait.
_MOST_TIMEOUTS = 3
# Enough for a server that names the fields that it refuses one at a time.
_MOST_AMENDMENTS = 8
_MAX_CAUSE_CHARACTERS = 600


class _Limits(Struct, frozen=True, rename=lambda name: f"AGENT_SERVER_{name.upper()}"):
    max_retries: Annotated[int, Meta(ge=0)] = 5
    # A reasoning model, or a local one reading a long prompt, can be silent for minutes.
    stall_seconds: Annotated[float, Meta(gt=0)] = 300


class HttpProvider:
    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self._api = APIS[endpoint.provider]
        self._quirks: dict[str, Quirks] = {}
        """By model, once something has been learnt."""
        self._client: httpx2.AsyncClient | None = None
        self._has_connected = False

    async def complete(self, request: ModelRequest, on_stream: OnStream) -> Reply:
        try:
            return await self._send_until_answered(request, on_stream, _limits(self._endpoint))
        except RequestFailure as failure:
            fix = failure.fix.format(**msgspec.structs.asdict(self._endpoint.vendor))
            raise ProviderError(failure.fault, f"{self._printable(failure.cause)}. {fix}") from None

    async def aclose(self) -> None:
        if self._client:
            await self._client.aclose()

    async def _send_until_answered(
        self, request: ModelRequest, on_stream: OnStream, limits: _Limits
    ) -> Reply:
        """Send the request, and send it again after each failure that allows it.

        If the failure shows what the model refuses, the request is amended and goes again at once.
        Otherwise it goes again after a wait, which counts against the limit on retries.
        """
        url = request_url(self._api, self._endpoint)
        origin = f"{self._api.name} {url.host} {request.model}".lower()
        first_quirks = self._quirks.get(request.model) or known_quirks(request.model)
        quirks = first_quirks
        body = request_body(self._api, request, origin, quirks)
        retries = amendments = timeouts = 0
        while True:
            try:
                async with self._post(url, body, limits.stall_seconds) as response:
                    reply = await read_reply(response, request, self._api.translator(), origin, on_stream)
            except RequestFailure as error:
                failure = error
            else:
                if quirks != first_quirks:  # Only an amendment that helped is kept.
                    self._quirks[request.model] = quirks
                return reply

            if isinstance(failure, Timeout):
                timeouts += 1
            learnt = learn(quirks, failure, request.messages)
            amended_body = request_body(self._api, request, origin, learnt)
            if amended_body != body and amendments < _MOST_AMENDMENTS:
                quirks, body = learnt, amended_body
                amendments += 1
                delay = 0.0
            elif failure.retry and retries < limits.max_retries and timeouts < _MOST_TIMEOUTS:
                retries += 1
                delay = _delay_before(retries, failure)
            else:
                raise failure
            cause = self._printable(failure.cause)
            await on_stream(Retrying(retries + amendments, limits.max_retries + amendments, delay, cause))
            await anyio.sleep(delay)
            if delay and request.renewed:
                request = replace(await request.renewed(), model=request.model)  # The quirks are this one's.
                body = request_body(self._api, request, origin, quirks)

    @asynccontextmanager
    async def _post(
        self, url: httpx2.URL, body: bytes, stall_seconds: float
    ) -> AsyncIterator[httpx2.Response]:
        headers = request_headers(self._api, self._endpoint)
        timeout = httpx2.Timeout(stall_seconds, connect=_CONNECT_SECONDS)
        self._client = self._client or _new_client()
        post = self._client.build_request("POST", url, headers=headers, content=body, timeout=timeout)
        try:
            async with aclosing(await self._send(self._client, post)) as response:
                yield response
        except httpx2.HTTPError as error:
            raise network_failure(error, url.netloc.decode(), stall_seconds) from None

    async def _send(self, client: httpx2.AsyncClient, post: httpx2.Request) -> httpx2.Response:
        if self._has_connected:
            # A server may close a kept connection just as it is reused; llama.cpp does after each stream.
            with suppress(httpx2.RemoteProtocolError, httpx2.ReadError, httpx2.WriteError):
                return await client.send(post, stream=True)
        response = await client.send(post, stream=True)
        if not self._has_connected:
            catalogue.preload()  # The reply will need its price, and the model takes longer than this.
            self._has_connected = True
        return response

    def _printable(self, cause: str) -> str:
        """Return a cause that is safe to show: a server may echo the key, or send pages of escapes."""
        endpoint = self._endpoint
        header_values = " ".join(line.partition(":")[2] for line in endpoint.headers.split("\n"))
        for secret in (endpoint.api_key, endpoint.token, *header_values.split()):
            # A stand-in key such as "x" is no secret, and hiding it would garble the text.
            if len(secret) > 3:
                cause = cause.replace(secret, "[key]")
        cause = re.sub(r"[\s\x00-\x1f\x7f-\x9f\ud800-\udfff]+", " ", cause)
        return cause if len(cause) <= _MAX_CAUSE_CHARACTERS else f"{cause[:_MAX_CAUSE_CHARACTERS]} [...]"


def _delay_before(retry: int, failure: RequestFailure) -> float:
    """Return the seconds to wait before the nth retry. Raises if the server asks for too long a wait."""
    if failure.retry_after is None:
        longest = _FIRST_DELAY_SECONDS * 2.0 ** min(retry - 1, _MOST_DOUBLINGS)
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

"""Carries a connection's messages to a server that lives in the frontend, as the SDK's do."""

from collections.abc import Awaitable, Callable
from contextlib import suppress

import anyio

from agent_server.mcp_client.connection import CANCELLED, Connection
from protocol import jsonrpc
from protocol.framing import MAX_FRAME_BYTES, fits
from protocol.jsonrpc import Id, Json, Response
from tools.base import ToolError

Ask = Callable[[Json], Awaitable[Json]]


async def relay(ask: Ask, connection: Connection) -> None:
    """Pass each outgoing message to the frontend, and each answer back, until cancelled."""
    open_requests: dict[Id, anyio.CancelScope] = {}

    async def forward(message: Json) -> None:
        with open_requests[message["id"]]:
            connection.settle(message["id"], await _outcome(ask, message))
        del open_requests[message["id"]]

    async with anyio.create_task_group() as requests:
        async for message in connection.outbox:
            if "id" in message:
                open_requests[message["id"]] = anyio.CancelScope()
                requests.start_soon(forward, message)
                await anyio.lowlevel.checkpoint()  # So that its cancellation cannot overtake it.
                continue
            with suppress(ToolError):
                await ask(message)
            if message["method"] == CANCELLED:
                scope = open_requests.get(message["params"]["requestId"])
                if scope:
                    scope.cancel()


async def _outcome(ask: Ask, request: Json) -> Response | str:
    if not fits(request):
        return f"cannot be sent a call of over {MAX_FRAME_BYTES:,} bytes"
    try:
        answer = jsonrpc.from_value(await ask(request))
    except ToolError as error:
        return f"could not be reached: {error}"
    return answer if isinstance(answer, Response) else "sent an answer that is not a JSON-RPC response"

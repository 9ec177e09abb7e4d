"""One model request of a session: held to the budget, streamed to the frontend, and counted."""

import time
from contextlib import AbstractAsyncContextManager, nullcontext

import msgspec

from agent_server.agent.services import SessionServices
from agent_server.agent.turn import Turn
from agent_server.providers.base import ModelRequest
from protocol.events import Streamed
from protocol.messages import Reply, Usage
from protocol.stream import Retrying, StreamEvent

# Judgements that err on the dear side, for what a request may cost before its bill is known.
_LEAST_BYTES_IN_A_TOKEN = 2
_LONG_REPLY_TOKENS = 32_000


async def complete(
    services: SessionServices, request: ModelRequest, turn: Turn, parent: str | None, *, stream: bool = True
) -> Reply:
    async def on_stream(event: StreamEvent | Retrying) -> None:
        if stream or isinstance(event, Retrying):
            services.frontend.emit(Streamed(event, parent))
            await services.frontend.drain()

    await services.frontend.drain()
    async with _within_budget(services, request):
        services.runtime.note_model(request.model)
        started = time.monotonic()
        try:
            reply = await services.runtime.provider.complete(request, on_stream)
        finally:
            turn.api_seconds += time.monotonic() - started
        turn.usage += reply.usage
        cost = services.runtime.cost_of(request.model, reply.usage)
        services.spending.add(request.model, reply.usage, cost)
    return reply


def _within_budget(services: SessionServices, request: ModelRequest) -> AbstractAsyncContextManager[None]:
    budget = services.options.max_budget_usd
    if budget is None:
        return nullcontext()
    size = len(request.system) + len(msgspec.json.encode([request.tools, request.messages]))
    prompt_tokens = min(size // _LEAST_BYTES_IN_A_TOKEN, services.window)
    at_most = Usage(cache_creation_input_tokens=prompt_tokens, output_tokens=_LONG_REPLY_TOKENS)
    return services.spending.within_budget(budget, services.runtime.cost_of(request.model, at_most) or 0)

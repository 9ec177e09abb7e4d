"""One model request of a session: held to the budget, streamed to the frontend, and counted."""

import time

from agent_server.agent.services import SessionServices
from agent_server.agent.turn import Turn, TurnStopped
from agent_server.providers.base import ModelRequest
from protocol.events import Outcome, Streamed
from protocol.messages import Reply
from protocol.stream import Retrying, StreamEvent


async def complete(
    services: SessionServices, request: ModelRequest, turn: Turn, parent: str | None, *, stream: bool = True
) -> Reply:
    async def on_stream(event: StreamEvent | Retrying) -> None:
        if stream or isinstance(event, Retrying):
            services.frontend.emit(Streamed(event, parent))
            await services.frontend.drain()

    await services.frontend.drain()
    _check_budget(services.options.max_budget_usd, services.spending.total_usd)
    services.runtime.note_model(request.model)
    started = time.monotonic()
    try:
        reply = await services.runtime.provider.complete(request, on_stream)
    finally:
        turn.api_seconds += time.monotonic() - started
    turn.usage += reply.usage
    services.spending.add(request.model, reply.usage, services.runtime.cost_of(request.model, reply.usage))
    return reply


def _check_budget(budget: float | None, spent: float | None) -> None:
    if budget is None:
        return
    if spent is None:
        raise TurnStopped(
            Outcome.MAX_BUDGET, "The endpoint reports no token counts, so --max-budget-usd cannot be kept to."
        )
    if spent >= budget:
        raise TurnStopped(
            Outcome.MAX_BUDGET,
            f"Reached the budget of ${budget:g} (--max-budget-usd), with ${spent:.4f} spent.",
        )

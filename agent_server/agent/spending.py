"""What a session's model requests have cost, and the budget that they are held to.

A request's cost is known only when it ends, so one that is under way counts at the most that it is likely
to cost. With a budget of $1 and requests of up to $0.40, three start and the fourth waits for their bills.
So however many agents run, only the last request to start can pass the budget.
"""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

import anyio

from agent_server.agent.turn import TurnStopped
from protocol.events import Outcome
from protocol.messages import Usage


@dataclass
class Spending:
    usage: dict[str, Usage] = field(default_factory=dict)
    """By model."""
    known_usd: float = 0
    unpriced: set[str] = field(default_factory=set)
    """The models for which a price, or a reply's token count, is unknown."""
    _dearest_usd: float = 0
    _reserved_usd: list[float] = field(default_factory=list)
    """One for each request that is under way."""
    _one_ended: anyio.Event = field(default_factory=anyio.Event)

    @property
    def total_usd(self) -> float | None:
        return None if self.unpriced else self.known_usd

    def add(self, model: str, usage: Usage, usd: float | None) -> None:
        self.usage[model] = self.usage.get(model, Usage()) + usage
        if usd is None:
            self.unpriced.add(model)
        else:
            self.known_usd += usd
            self._dearest_usd = max(self._dearest_usd, usd)

    @asynccontextmanager
    async def within_budget(self, budget_usd: float, estimate_usd: float) -> AsyncIterator[None]:
        """Waits until there is room for one request. Raises TurnStopped once the budget is spent."""
        while self._left_of(budget_usd) <= sum(self._reserved_usd):
            await self._one_ended.wait()
        reserved = max(estimate_usd, self._dearest_usd)
        self._reserved_usd.append(reserved)
        try:
            yield
        finally:
            self._reserved_usd.remove(reserved)
            self._one_ended.set()
            self._one_ended = anyio.Event()

    def _left_of(self, budget_usd: float) -> float:
        spent = self.total_usd
        if spent is None:
            reason = "The endpoint reports no token counts, so --max-budget-usd cannot be kept to."
            raise TurnStopped(Outcome.MAX_BUDGET, reason)
        if spent >= budget_usd:
            reason = f"Reached the budget of ${budget_usd:g} (--max-budget-usd), with ${spent:.4f} spent."
            raise TurnStopped(Outcome.MAX_BUDGET, reason)
        return budget_usd - spent

    def report(self) -> str:
        if not self.usage:
            return "No model has been called yet."
        if self.unpriced:
            total = (
                f"Cost: unknown, for want of a price or token counts for {', '.join(sorted(self.unpriced))}. "
                "The settings can give a price."
            )
        else:
            total = f"Cost: about ${self.known_usd:.4f} since this session was opened."
        rows = (
            f"  {model}: {usage.input_tokens:,} tokens in, {usage.cache_read_input_tokens:,} read from "
            f"the cache, {usage.cache_creation_input_tokens:,} written to it, {usage.output_tokens:,} out"
            for model, usage in self.usage.items()
        )
        return "\n".join([total, *rows])

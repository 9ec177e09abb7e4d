"""What all sessions of one process share."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cached_property
from pathlib import Path

import anyio
from msgspec.structs import replace

from agent_server.errors import UsageError
from agent_server.providers.base import Provider
from agent_server.providers.catalogue import GUESSED_WINDOW, Price, listed_price, listed_window
from agent_server.providers.credentials import child_environment
from agent_server.providers.endpoint import Endpoint
from agent_server.settings import Settings
from agent_server.storage.api_keys import stored_keys
from agent_server.storage.ledger import append_entry
from eco.state import EcoState
from protocol.messages import Usage
from tools.process.limits import ProcessLimits
from tools.process.reaper import Reaper


class Runtime:
    def __init__(self, settings: Settings, settings_file: Path, endpoint: Endpoint) -> None:
        self.settings = settings
        self.settings_file = settings_file
        self.endpoint = endpoint
        self.eco = EcoState(settings.eco, append_entry)
        self.reaper = Reaper()
        self.limits = ProcessLimits()
        self.child_environment = child_environment()
        self.load_stored_key()

    def load_stored_key(self) -> None:
        """A login's key is used only at the vendor's own URL, and only if no variable gives one."""
        if self.endpoint.lacks_credentials and (key := stored_keys().get(self.endpoint.vendor.key_variable)):
            self.endpoint = replace(self.endpoint, api_key=key)
            vars(self).pop("provider", None)  # Without a key it has opened no connection.

    @cached_property
    def provider(self) -> Provider:
        """The HTTP stack loads here, at the first request, to keep start-up quick."""
        from agent_server.providers.transport import HttpProvider

        return HttpProvider(self.endpoint)

    def context_window(self, model: str, *, may_load: bool = True) -> int:
        """Return the model's window in tokens, which is a guess for a model that is not listed.

        Unless it may load the price list, only the settings and the usual families are known.
        """
        return self._known_window(model, may_load) or GUESSED_WINDOW

    def window_warning(self, model: str) -> str | None:
        """Return what to tell the user if the model's window is a guess. It may load the price list."""
        if self._known_window(model, may_load=True):
            return None
        return (
            f"The context window of {model} is unknown, so {GUESSED_WINDOW:,} tokens is a guess. "
            f"Set context_window under [model] in {self.settings_file}."
        )

    def _known_window(self, model: str, may_load: bool) -> int | None:
        name = self.endpoint.full_name(model)
        return self.endpoint.context_window or listed_window(name, self.endpoint.base_url, may_load=may_load)

    def price_of(self, model: str, prompt_tokens: int = 0) -> Price | None:
        """For a prompt of this size; None if unknown. The first call may load the price list."""
        name = self._billed_name(model)
        return listed_price(
            name, self.endpoint.base_url, prompt_tokens, override=self.settings.price_for(name)
        )

    def require_price(self, model: str, budget_usd: float | None) -> None:
        """Raises UsageError if there is a budget, which a model with no known price could not be held to."""
        if budget_usd is not None and not self.price_of(model):
            raise UsageError(
                f"--max-budget-usd needs the price of {model}, which is unknown; "
                f'give it under [prices."{self.endpoint.full_name(model)}"] in {self.settings_file}'
            )

    def cost_of(self, model: str, usage: Usage) -> float | None:
        """One request's cost in US dollars. None if the price is unknown or the server counted nothing."""
        price = self.price_of(model, usage.context_tokens - usage.output_tokens)
        return price.cost(usage) if price and usage.context_tokens else None

    def note_model(self, model: str) -> None:
        """eco's savings are priced for this model from now on."""
        self.eco.model = self._billed_name(model)

    def _billed_name(self, model: str) -> str:
        """Empty on a server that asks for no key: it bills nobody at list prices, whatever the name."""
        endpoint, name = self.endpoint, self.endpoint.full_name(model)
        is_sold = endpoint.has_credentials or endpoint.is_vendors_own
        return name if is_sold or self.settings.price_for(name) else ""

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        try:
            yield
        finally:
            self.reaper.close()
            if "provider" in vars(self):
                with anyio.move_on_after(1, shield=True):
                    await self.provider.aclose()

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
from eco import EcoState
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
        """Use the key that a login stored, if the URL is the vendor's own and no variable gives a key."""
        if not self.endpoint.lacks_credentials:
            return
        if key := stored_keys().get(self.endpoint.vendor.key_variable):
            self.endpoint = replace(self.endpoint, api_key=key)
            # Forget the cached provider. Without a key it has opened no connection that needs closing.
            vars(self).pop("provider", None)

    @cached_property
    def provider(self) -> Provider:
        """The client for the model API. It is imported at the first request, to keep start-up quick."""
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
        """Return the model's price for a prompt of this size, or None. It may load the price list."""
        name = self._billed_name(model)
        override = self.settings.price_for(name)
        return listed_price(name, self.endpoint.base_url, prompt_tokens, override=override)

    def require_price(self, model: str, budget_usd: float | None) -> None:
        """Raises UsageError if there is a budget, which a model with no known price could not be held to."""
        if budget_usd is not None and not self.price_of(model):
            raise UsageError(
                f"--max-budget-usd needs the price of {model}, which is unknown; "
                f'give it under [prices."{self.endpoint.full_name(model)}"] in {self.settings_file}'
            )

    def cost_of(self, model: str, usage: Usage) -> float | None:
        """Return a request's cost in US dollars, or None if the price or the token counts are unknown."""
        price = self.price_of(model, usage.context_tokens - usage.output_tokens)
        return price.cost(usage) if price and usage.context_tokens else None

    def note_model(self, model: str) -> None:
        """Record eco's savings under this model from now on, so that they can be priced."""
        self.eco.model = self._billed_name(model)

    def _billed_name(self, model: str) -> str:
        """Return the name under which to look up a model's price, or "" if it has none.

        A server that asks for no key, such as a local one, does not bill list prices, whatever the name.
        """
        name = self.endpoint.full_name(model)
        is_billed = self.endpoint.has_credentials or self.endpoint.is_vendors_own
        if is_billed or self.settings.price_for(name):
            return name
        return ""

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """On leaving, close the reaper and any connections to the model API."""
        try:
            yield
        finally:
            self.reaper.close()
            if "provider" in vars(self):
                with anyio.move_on_after(1, shield=True):
                    await self.provider.aclose()

"""Models' prices and context windows, from the data that ships with genai-prices.

That library takes longer to import than the server takes to start, so it loads at the first look-up.
"""

import re
import threading
from datetime import UTC, datetime
from functools import lru_cache
from typing import TYPE_CHECKING

from msgspec import Struct

from agent_server.settings import PriceSettings
from protocol.messages import Usage

if TYPE_CHECKING:
    from genai_prices.data_snapshot import DataSnapshot
    from genai_prices.types import ModelInfo

# The most input that each family takes; the first match counts. These spare the usual models a
# look-up before their first request, and the library's figure for GPT includes the output.
_WINDOWS = (
    (r"claude-[a-z]+-(4[-.][6-9]|[5-9])", 1_000_000),  # claude-opus-4-6
    (r"claude|\bo[134]\b", 200_000),
    (r"gpt-4\.1", 1_000_000),
    (r"gpt-[5-9].*chat", 128_000),
    (r"gpt-[5-9]", 272_000),
)
_UNKNOWN_WINDOW = 128_000
_LOADING = threading.Lock()


class Price(Struct, frozen=True):
    """US dollars for a million tokens."""

    input: float
    output: float
    cache_read: float
    cache_write: float

    def cost(self, usage: Usage) -> float:
        return (
            usage.input_tokens * self.input
            + usage.output_tokens * self.output
            + usage.cache_read_input_tokens * self.cache_read
            + usage.cache_creation_input_tokens * self.cache_write
        ) / 1e6


def listed_window(model: str, base_url: str, *, may_load: bool = True) -> int:
    for family, size in _WINDOWS:
        if re.search(family, model.lower()):
            return size
    # A reseller's entry may have no window, so the maker's is next.
    for name, url in ((model, base_url), (model.rpartition("/")[2], "")) if may_load else ():
        if (listing := _listing(name, url)) and listing.context_window:
            return listing.context_window
    return _UNKNOWN_WINDOW


def listed_price(
    model: str, base_url: str = "", prompt_tokens: int = 0, *, override: PriceSettings | None = None
) -> Price | None:
    """The price now, for a prompt of this size. None if it is unknown."""
    if not model or not (given := override or _library_price(model, base_url, prompt_tokens)):
        return None
    # Where the cache has no price of its own, its tokens cost what other input does.
    read, write = (given.input if rate is None else rate for rate in (given.cache_read, given.cache_write))
    return Price(given.input, given.output, read, write)


def _library_price(model: str, base_url: str, prompt_tokens: int) -> PriceSettings | None:
    if not (listing := _listing(model, base_url)):
        return None
    from genai_prices.types import ModelPrice, TieredPrices

    prices = listing.get_prices(datetime.now(UTC))
    if prices == ModelPrice():  # How the library lists a free model.
        return PriceSettings(0, 0)

    def rate(name: str) -> float | None:
        price = getattr(prices, f"{name}_mtok")
        if isinstance(price, TieredPrices):
            reached = [tier.price for tier in price.tiers if prompt_tokens > tier.start]
            price = reached[-1] if reached else price.base
        return None if price is None else float(price)

    input, output, write = rate("input"), rate("output"), rate("cache_write")
    if input is None or output is None:
        return None
    if write is not None and write < input:  # OpenRouter lists only Gemini's charge for storage.
        write += input
    return PriceSettings(input, output, rate("cache_read"), write)


def preload() -> None:
    threading.Thread(target=_snapshot).start()


def _snapshot() -> "DataSnapshot":
    with _LOADING:  # Two threads that import a package's modules at once can deadlock.
        from genai_prices.data_snapshot import get_snapshot

        return get_snapshot()


@lru_cache
def _listing(model: str, base_url: str) -> "ModelInfo | None":
    """The host's own entry. A gateway hides the host, so behind one the model's name decides."""
    snapshot, model = _snapshot(), model.removeprefix("models/")  # As Gemini's API lists them.
    seller = next((each.id for each in snapshot.providers if re.match(each.api_pattern, base_url)), None)
    if not seller and "/" in model:
        seller = "openrouter"
    if not seller and ":" in model:  # Ollama's deepseek-r1:8b is not the model that DeepSeek sells.
        return None
    try:
        return snapshot.find_provider_model(model, None, seller, None)[1]
    except LookupError:
        return None

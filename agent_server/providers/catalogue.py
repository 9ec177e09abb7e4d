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

# The most input that each family takes; the first match counts. These spare the usual models a look-up
# before their first request, and cover those for which the library has no figure. Its figure for GPT
# includes the output. The sizes are the makers', as the model lists of @earendil-works/pi-ai 1.12 give them.
_WINDOWS = (
    (r"claude-[a-z]+-(4[-.][6-9]|[5-9]|latest)", 1_000_000),  # claude-opus-4-6, claude-sonnet-latest
    (r"claude|\bo[134]\b", 200_000),
    (r"gpt-4\.1", 1_000_000),
    (r"gpt-[5-9].*chat", 128_000),
    (r"gpt-([5-9]|daybreak)", 272_000),
    (r"gemini-(?!.*(image|banana|tts|audio|live|robotics|decision))", 1_048_576),
    (r"deepseek-(v4|flash-latest)", 1_000_000),
    (r"mistral-large-latest", 1_048_576),
    (r"(mistral-(medium|small)|magistral-medium|ministral-(8|14)b)-latest", 262_144),
    (r"ministral-3b-latest", 131_072),
    (r"^k3-256k|kimi-for-coding-highspeed", 262_144),
    (r"^k3\b|kimi-(k3|for-coding|(pro|fast)-latest)", 1_048_576),
    (r"glm-(5[-.p][2-9]|(fast-|flash-)?latest)", 1_000_000),  # Fireworks writes 5.3 as 5p3.
    (r"(z-ai/|zai\.)glm-(4\.[67]|5)(?![\w.])", 200_000),
    (r"qwen(3\.[5-9]|4)-(flash|plus|max)", 1_000_000),
    # Open models count only under their maker's prefix. Under a bare name they run locally, on far less.
    (r"\bqwen[/.]qwen(3\.[5-9]|4|3-(next|vl|coder(-next|-30b|$)|.*2507))", 262_144),
    (r"google[/.]gemma-4-(26|31)b|moonshot(ai)?\.kimi-k2", 262_144),
    (r"deepseek/deepseek-(chat|r1-0528)", 128_000),
    (r"mimo-v2\.6|muse-(ember|spark|wonder)", 1_048_576),
)
GUESSED_WINDOW = 128_000
"""For a model that is not listed. A judgement: few models that can call tools take less."""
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


def listed_window(model: str, base_url: str, *, may_load: bool = True) -> int | None:
    """Return the most tokens of input that the model takes, or None if that is unknown."""
    for family, size in _WINDOWS:
        if re.search(family, model.lower()):
            return size
    if not may_load:
        return None
    entries = [(model, base_url)]
    if "/" in model:  # A reseller's entry may have no window: moonshotai/kimi-k2.6:nitro is kimi-k2.6.
        without_variant = model.partition(":")[0]
        without_maker = without_variant.rpartition("/")[2]
        entries += [(without_variant, base_url), (without_maker, "")]
    else:
        entries.append((model, ""))
    for name, url in entries:
        listing = _listing(name, url)
        if listing and listing.context_window:
            return listing.context_window
    return None


def listed_price(
    model: str, base_url: str = "", prompt_tokens: int = 0, *, override: PriceSettings | None = None
) -> Price | None:
    """Return the model's price today for a prompt of this size, or None if it is unknown."""
    if not model:
        return None
    given = override or _library_price(model, base_url, prompt_tokens)
    if not given:
        return None
    # Where the cache has no price of its own, its tokens cost what other input does.
    read = given.input if given.cache_read is None else given.cache_read
    write = given.input if given.cache_write is None else given.cache_write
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
    """Start loading the price list in the background."""
    threading.Thread(target=_snapshot).start()


def _snapshot() -> "DataSnapshot":
    with _LOADING:  # Two threads that import a package's modules at once can deadlock.
        from genai_prices.data_snapshot import get_snapshot

        return get_snapshot()


@lru_cache
def _listing(model: str, base_url: str) -> "ModelInfo | None":
    """Return the library's entry for a model at this host. Behind a gateway the model's name decides."""
    snapshot = _snapshot()
    model = model.removeprefix("models/")  # As Gemini's API lists them.
    seller = next((each.id for each in snapshot.providers if re.match(each.api_pattern, base_url)), None)
    if not seller and "/" in model:
        seller = "openrouter"
    if not seller and ":" in model:  # Ollama's deepseek-r1:8b is not the model that DeepSeek sells.
        return None
    try:
        return snapshot.find_provider_model(model, None, seller, None)[1]
    except LookupError:
        return None

"""What saved tokens are worth. Tool output is written to the prompt cache once, then read by each request."""

import math
from collections.abc import Callable, Mapping

from msgspec import Struct

from agent_server.providers.catalogue import Price

LATER_REQUESTS = 20
"""How many requests are taken to read a result. In published agent runs about this many follow one."""

PriceOf = Callable[[str], Price | None]
"""Looks up a price by the model's name, which is empty for output whose model was not recorded."""


class Worth(Struct, frozen=True):
    """Estimates in US dollars, or None if no price is known."""

    total_usd: float | None
    first_request_usd: float | None
    each_later_request_usd: float | None
    unpriced_tokens: int


def worth_of(saved_by_model: Mapping[str, int], price_of: PriceOf) -> Worth:
    priced: list[tuple[float, Price]] = []
    unpriced = 0
    for model, tokens in saved_by_model.items():
        if not tokens:
            continue
        if price := price_of(model):
            priced.append((tokens / 1e6, price))
        else:
            unpriced += tokens
    if not priced:
        return Worth(None, None, None, unpriced)
    write = sum(millions * price.cache_write for millions, price in priced)
    read = sum(millions * price.cache_read for millions, price in priced)
    return Worth(write + LATER_REQUESTS * read, write, read, unpriced)


def describe_worth(worth: Worth) -> str:
    if worth.total_usd is None:
        return "The saving in money is unknown, as the model's price is." if worth.unpriced_tokens else ""
    text = (
        f"That is an estimated {dollars(worth.total_usd)}, "
        f"if each result is written to the prompt cache once and read by {LATER_REQUESTS} later requests."
    )
    if worth.unpriced_tokens:
        text += f" The price of {worth.unpriced_tokens:,} of the tokens is unknown."
    return text


def dollars(amount: float) -> str:
    """Write an amount to the cent, or to two significant digits if that is finer: $12.35, $0.0042."""
    size = abs(amount)
    places = max(2, 1 - math.floor(math.log10(size))) if size else 2
    sign = "-" if amount < 0 else ""
    return f"{sign}${size:,.{places}f}"

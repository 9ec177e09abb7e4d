"""When to mask: once keeping the spent pieces has cost more than masking them would.

Editing the history makes the provider cache all that follows the edit again, so pieces are masked in
batches. This is the rent-or-buy problem, and its usual answer needs no guess at how long the session will
last: keep paying rent until it adds up to the price.

    rent    what requests have paid to carry the spent pieces and the old reasoning after them
    price   caching the rest again, and thinking again if the API drops the reasoning of a task in hand

Take a model whose cache costs 0.1 to read and 1.25 to write. 20,000 tokens have been spent for 12 requests,
and 10,000 others would stay. The rent is 20,000 x 12 x 0.1 = 24,000, and the price is
10,000 x (1.25 - 0.1) = 11,500. That is over twice the price, so the batch is masked.

When the cache has gone cold everything is cached again anyway, so that part of the price is nothing.
"""

from msgspec import Struct

from agent_server.history.pieces import RECENT_TURNS, Piece
from agent_server.providers.catalogue import Price

USUAL_PRICE = Price(input=1, output=5, cache_read=0.1, cache_write=1.25)
"""Stands in for an unknown price. Only the proportions matter, and these are those of most Claude models."""

# In the middle of a prompt the model is using its history, and may be about to finish.
_RENT_PER_PRICE_MID_PROMPT = 2
# The reasoning of this many turns is taken to be needed again. This is a judgement.
_RETHOUGHT_TURNS = 8
# A compaction comes at 85% of the window and loses far more. From this share on, a batch that frees a
# good part of the window goes whatever its price.
_CROWDED_SHARE = 0.7
_RELIEF_SHARE = 0.05


class Reasoning(Struct, frozen=True):
    """The reasoning of one reply."""

    position: int
    turn: int
    tokens: int


class Situation(Struct, frozen=True):
    """All that the rule looks at before one request."""

    spent: dict[Piece, int]
    """As `Pieces.spent` gives them."""
    reasoning: list[Reasoning]
    """What the API would drop after an edit. Empty for a model that keeps its reasoning."""
    cached_sizes: list[int]
    """The tokens of each message that the provider has cached. Empty if the cache has gone cold."""
    settled: int
    """The position after the last stub, where the cache has a breakpoint."""
    turn: int
    answer_turn: int
    """The turn in which the model last answered a prompt. If that is this one, a new prompt begins."""
    price: Price
    used_tokens: int
    window: int | None


def choose_batch(now: Situation) -> list[Piece]:
    """Return the pieces to mask before this request, which is usually none.

    There are two candidates: all spent pieces, and only those after the last stub. The second leaves
    the start of the history in the cache.
    """
    everything = list(now.spent)
    if _relieves_crowded_window(everything, now):
        return everything
    after_last_stub = [piece for piece in everything if piece.position >= now.settled]
    gains = [(_rent_less_price(batch, now), batch) for batch in (everything, after_last_stub) if batch]
    gain, batch = max(gains, key=lambda pair: pair[0], default=(0, []))
    return batch if gain > 0 else []


def _relieves_crowded_window(batch: list[Piece], now: Situation) -> bool:
    if not now.window or now.used_tokens < now.window * _CROWDED_SHARE:
        return False
    return sum(piece.freed_tokens for piece in batch) >= now.window * _RELIEF_SHARE


def _rent_less_price(batch: list[Piece], now: Situation) -> float:
    first_edit = min(piece.position for piece in batch)
    dropped = [reasoning for reasoning in now.reasoning if reasoning.position >= first_edit]
    freed = sum(piece.freed_tokens for piece in batch) + sum(reasoning.tokens for reasoning in dropped)

    carried = sum(piece.freed_tokens * now.spent[piece] for piece in batch)
    for reasoning in dropped:
        carried += reasoning.tokens * max(now.turn - reasoning.turn - RECENT_TURNS + 1, 0)
    rent = carried * now.price.cache_read

    # The cache is read up to a breakpoint, and the only one inside the history is at the last stub.
    still_cached = now.settled if first_edit >= now.settled else 0
    cached_again = max(sum(now.cached_sizes[still_cached:]) - freed, 0)
    price = cached_again * (now.price.cache_write - now.price.cache_read)
    if not now.cached_sizes:
        rent += freed * now.price.cache_write  # This request would write them to the cache again.

    if now.turn == now.answer_turn:
        return rent - price
    needed_after = max(now.answer_turn, now.turn - _RETHOUGHT_TURNS)
    thought_again = sum(reasoning.tokens for reasoning in dropped if reasoning.turn > needed_after)
    price += thought_again * now.price.output
    return rent - price * _RENT_PER_PRICE_MID_PROMPT

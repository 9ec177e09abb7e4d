"""Chooses old results to replace with stubs. Each batch breaks the prompt cache, so it has to pay."""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from eco.context.receipt import Shown
from eco.tee import full_output_hint

KEEP_LATEST = 10
STUB_TOKENS = 20
_LEAST_RESULT_TOKENS = 60
_LEAST_FREED_TOKENS = 4_000
# Relative to the price of an input token.
_CACHE_WRITE, _CACHE_READ = 1.25, 0.1
# A run is expected to go on for this share of the requests that it has made so far.
_HORIZON = 0.35


class Item(Struct, frozen=True):
    """One message of the conversation."""

    tokens: int
    shown: Shown | None = None
    """Set for a tool result that is still whole."""
    maskable: bool = False


def choose(items: Sequence[Item], requests: int) -> list[int]:
    """The indices to mask now: all the old results, or more often none."""
    chosen = sorted(_old_results(items))
    freed = sum(items[at].tokens - STUB_TOKENS for at in chosen)
    # All that stays is taken to be cached again, as the Messages API looks back only 20 blocks for a match.
    cost = (sum(item.tokens for item in items) - freed) * (_CACHE_WRITE - _CACHE_READ)
    gain = freed * _CACHE_READ * requests * _HORIZON
    return chosen if freed >= _LEAST_FREED_TOKENS and gain >= cost else []


def _old_results(items: Sequence[Item]) -> Iterator[int]:
    protected: set[str] = set()
    results = [(at, item, item.shown) for at, item in enumerate(items) if item.shown]
    for age, (at, item, shown) in enumerate(reversed(results)):
        worthwhile = item.maskable and item.tokens >= _LEAST_RESULT_TOKENS
        if age >= KEEP_LATEST and worthwhile and shown.label not in protected:
            yield at
        else:
            protected.update(shown.receipt.refers_to)


def stub(shown: Shown, path: str) -> str:
    outcome = f", exit code {shown.receipt.exit_code}" if shown.receipt.exit_code else ""
    return f"[eco: old result masked{outcome}] {full_output_hint(path)}"
